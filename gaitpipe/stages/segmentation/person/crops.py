"""Squares of a picture, made ready for the network."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import Box, Image, Picture

CROP_HEIGHTS = 1.45  # a crop's side, in heights of the body that it is fitted to
BLACK_LEVEL = 16
DIM_LEVELS = 90  # a crop is dim if nine tenths of it are less than this over black,
LIT_LEVELS = 160  # and is stretched to this,
MAX_GAIN = 8.0  # or by this much at most
MAX_NOISE_LEVELS = 4.0  # a background that is further from most of a crop is not the true one
FADE_LEVEL, FADE_SHARE = 200, 0.6  # what is unchanged in a dim crop goes so far toward this grey


class Crop(NamedTuple):
    """An upright square of a picture, by its centre and side in pixels. It may reach beyond the picture."""

    x: float
    y: float
    side: float

    @classmethod
    def around(cls, box: Box) -> "Crop":
        """The crop for a person who fills this box."""
        left, top, right, bottom = box
        return cls((left + right) / 2, (top + bottom) / 2, CROP_HEIGHTS * (bottom - top))

    def to_picture(self, pixels: int, step: int = 1) -> NDArray[np.float64]:
        """The affine map from this crop at `pixels` a side to a plane with a sample every `step` picture pixels."""
        scale = self.side / pixels / step
        left, top = ((centre - self.side / 2) / step + scale / 2 - 0.5 for centre in (self.x, self.y))
        return np.array([[scale, 0, left], [0, scale, top]])


def cropped(picture: Picture, crop: Crop, pixels: int, background: Picture | None = None) -> Image:
    """The crop in RGB at `pixels` a side, black beyond the picture.

    A dim one is stretched, and paled wherever it shows the `background`, or the network loses dark clothes in it.
    """
    luma, rgb = _warped(picture, crop, pixels)
    levels = np.sort(luma[4::8, 4::8], axis=None)
    levels = levels[levels.searchsorted(1) :]
    if not len(levels) or (bright := levels.item(len(levels) * 9 // 10) - BLACK_LEVEL) >= DIM_LEVELS:
        return rgb
    dark = max(levels.item(len(levels) // 100) - BLACK_LEVEL, 0)
    gain = min(LIT_LEVELS / max(bright - dark, 1), MAX_GAIN)
    lit = cv2.addWeighted(rgb, gain, rgb, 0, -gain * dark * 255 / 219)
    if background is None:
        return lit
    return _faded(lit, cv2.subtract(rgb, _warped(background, crop, pixels)[1], dtype=cv2.CV_32F), luma > 0)


def _faded(lit: Image, difference: Image, in_picture: Image) -> Image:
    small = cv2.resize(difference, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    change = np.abs(cv2.GaussianBlur(small, (3, 3), 0)) @ np.full(3, 1 / 3, np.float32)
    noise = max(float(np.quantile(change[::4, ::4][in_picture[4::8, 4::8]], 0.6)), 0.5)
    if noise > MAX_NOISE_LEVELS:
        return lit
    changed = cv2.morphologyEx((change / (3 * noise) - 0.5).clip(0, 1), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    fade = cv2.resize(FADE_SHARE * (1 - cv2.GaussianBlur(changed, (3, 3), 0)), lit.shape[:2])
    return cv2.blendLinear(lit, np.full_like(lit, FADE_LEVEL), 1 - fade, fade)


def _warped(picture: Picture, crop: Crop, pixels: int) -> tuple[Image, Image]:
    """The crop's luma, which is 0 beyond the picture, and its RGB."""

    def plane_of(plane: Image, step: int, outside: int) -> Image:
        size, flags = pixels // step, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(plane, crop.to_picture(size, step), (size, size), flags=flags, borderValue=(outside,))

    luma = plane_of(picture.luma, 1, 0)
    chroma = [plane_of(plane, 2, 128).reshape(-1, pixels) for plane in picture.chroma or ()]
    planes = np.concatenate([luma, *(chroma or [np.full((pixels // 2, pixels), 128, np.uint8)])])
    return luma, cv2.cvtColor(planes, cv2.COLOR_YUV2RGB_I420)
