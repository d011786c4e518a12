"""Decoded frames and BGR images to Pictures at working size, and Pictures back to BGR."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from av import VideoFrame
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Box, Image, Picture

MAX_SIDE = 8192
MIN_SIDE = 16

_LEVELS = np.arange(256)
_VIDEO_LUMA = np.rint(16 + _LEVELS * 219 / 255).astype(np.uint8)
_VIDEO_CHROMA = np.rint(128 + (_LEVELS - 128) * 224 / 255).astype(np.uint8)
_BLACK = (16, 128, 128)


class Framing(NamedTuple):
    """The part `source_xyxy` of an upright frame of `full_size` becomes a picture of `size` (width, height)."""

    full_size: tuple[int, int]
    source_xyxy: Box
    size: tuple[int, int]


class Orientation(NamedTuple):
    """What makes a stored frame upright: first the transposition, then the flips."""

    transposed: bool = False
    flip_x: bool = False
    flip_y: bool = False


def check_size(width: int, height: int) -> None:
    """Refuse a frame or image that is past the size limit."""
    if max(width, height) > MAX_SIDE:
        raise InputError(f"the picture is {width} × {height} pixels, and the limit is {MAX_SIDE} a side")


def region_box(width: int, height: int, settings: Settings) -> Box:
    """The part of an upright frame that the settings ask for, cut to the frame."""
    x, y, across, down = settings.input.region_xywh or (0, 0, width, height)
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + across, width), min(y + down, height)
    if min(right - left, bottom - top) >= MIN_SIDE:
        return left, top, right, bottom
    if settings.input.region_xywh is None:
        raise InputError(f"the picture is {width} × {height} pixels, and the least is {MIN_SIDE} a side")
    raise InputError(
        f"the region {x},{y},{across},{down} covers less than {MIN_SIDE} pixels a side "
        f"of the {width} × {height} picture"
    )


def frame_region(width: int, height: int, settings: Settings) -> Framing:
    """Choose the whole reduction factor, and leave out the last rows and columns that would make the size odd."""
    left, top, right, bottom = region_box(width, height, settings)
    left, top = left & ~1, top & ~1  # chroma samples cover two pixels
    factor = math.ceil(max(right - left, bottom - top) / settings.input.working_pixels)
    across, down = max((right - left) // factor & ~1, 2), max((bottom - top) // factor & ~1, 2)
    box = left, top, min(left + across * factor, right), min(top + down * factor, bottom)
    return Framing((width, height), box, (across, down))


def resized(image: Image, size: tuple[int, int]) -> Image:
    """A contiguous copy of `size` (width, height)."""
    rows, columns = image.shape[:2]
    if (columns, rows) == size:
        return image.copy()
    if columns > 2 * size[0] or rows > 2 * size[1]:  # INTER_AREA is several times slower but for exact halving
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return cv2.resize(image, size)


def orientation_of(frame: VideoFrame) -> Orientation:
    """Read the display matrix, which holds mirroring as well as the rotation that `frame.rotation` reports."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return Orientation(True, c < 0, b < 0) if abs(b) > abs(a) else Orientation(False, a < 0, d < 0)


class PictureMaker:
    """Turns the decoded frames of one recording into Pictures, all with the size of the first.

    `pixel_aspect` is a stored pixel's width over its height. The work is planned once, and again whenever the
    frames' size or format changes.
    """

    def __init__(self, settings: Settings = DEFAULTS, pixel_aspect: float = 1.0) -> None:
        self._settings = settings
        self.pixel_aspect = pixel_aspect
        self._framing: Framing | None = None
        self._planned_for: tuple[object, ...] = ()
        self._convert: Callable[[VideoFrame], Picture]

    def __call__(self, frame: VideoFrame) -> Picture:
        kind = (frame.width, frame.height, frame.format.name, frame.color_range, frame.interlaced_frame)
        if kind != self._planned_for:
            self._convert, self._planned_for = self._plan(frame), kind
        return self._convert(frame)

    def _plan(self, first: VideoFrame) -> Callable[[VideoFrame], Picture]:
        check_size(first.width, first.height)
        orientation = orientation_of(first)
        stretch = self.pixel_aspect if abs(self.pixel_aspect - 1) > 0.01 and 0.25 <= self.pixel_aspect <= 4 else 1
        shown = (round(first.width * stretch), first.height)[:: -1 if orientation.transposed else 1]
        self._framing = self._framing or frame_region(shown[0], shown[1], self._settings)
        full_size, source_xyxy, _ = self._framing
        window, margins = _fit(self._framing, shown[0] / shown[1])
        luma, cb, cr = (_plane_reader(first, self._framing, window, margins, orientation, plane) for plane in range(3))

        name = first.format.name
        grey = name.startswith(("gray", "ya", "mono"))
        direct = name in ("yuv420p", "yuvj420p", "gray")
        full_range = grey or (direct and (name == "yuvj420p" or first.color_range == ColorRange.JPEG))
        reformat = VideoReformatter().reformat
        target, levels = ("gray", ColorRange.JPEG) if grey else ("yuv420p", ColorRange.MPEG)
        matrix = Colorspace.ITU601 if first.format.is_rgb or first.format.has_palette else None

        def convert(frame: VideoFrame) -> Picture:
            if not direct:
                frame = reformat(frame, format=target, dst_colorspace=matrix, dst_color_range=levels, threads=1)
            planes = frame.planes
            y = cv2.LUT(luma(planes[0]), _VIDEO_LUMA) if full_range else luma(planes[0])
            if grey:
                return Picture(y, None, full_size, source_xyxy)
            u, v = cb(planes[1]), cr(planes[2])
            chroma = (cv2.LUT(u, _VIDEO_CHROMA), cv2.LUT(v, _VIDEO_CHROMA)) if full_range else (u, v)
            return Picture(y, chroma, full_size, source_xyxy)

        return convert


def _fit(framing: Framing, aspect: float) -> tuple[tuple[float, ...], Box]:
    """Place a frame of this aspect in the first frame's outline as a player would, between black bars if need be.

    Returns the part of the frame that is seen (left, top, right, bottom from 0 to 1) and the picture's margins.
    """
    (width, height), box, size = framing
    ratio = aspect * height / width
    shares = (1.0, 1.0) if 0.9 < ratio < 1.1 else (min(ratio, 1), min(1 / ratio, 1))
    window, margins = [0.0] * 4, [0] * 4
    for axis, share in enumerate(shares):
        low, high = ((box[side] / framing.full_size[axis] - 0.5) / share + 0.5 for side in (axis, axis + 2))
        pixels = size[axis] / (high - low)
        window[axis], window[axis + 2] = min(max(low, 0), 0.98), max(min(high, 1), 0.02)
        margins[axis] = min(int(max(-low, 0) * pixels) & ~1, size[axis] - 2)
        margins[axis + 2] = min(int(max(high - 1, 0) * pixels) & ~1, size[axis] - 2 - margins[axis])
    return tuple(window), (margins[0], margins[1], margins[2], margins[3])


def _plane_reader(
    first: VideoFrame, framing: Framing, window: tuple[float, ...], margins: Box, orientation: Orientation, index: int
) -> Callable[[VideoPlane], Image]:
    """Plan the crop, reduction and turn of plane `index` of 4:2:0 frames such as `first`."""
    step = 2 if index else 1
    transposed, flip_x, flip_y = orientation
    xs = (1 - window[2], 1 - window[0]) if flip_x else (window[0], window[2])
    ys = (1 - window[3], 1 - window[1]) if flip_y else (window[1], window[3])
    left, top, right, bottom = (margin // step for margin in margins)
    size = framing.size[0] // step - left - right, framing.size[1] // step - top - bottom
    if transposed:
        xs, ys, size = ys, xs, (size[1], size[0])
    (x0, x1), (y0, y1) = (
        [round(x * side) // step for x in span] for span, side in ((xs, first.width), (ys, first.height))
    )
    fields = 2 if first.interlaced_frame else 1  # one field alone shows one moment, with no comb on moving legs
    crop = slice(y0, max(y1, y0 + 1), fields), slice(x0, max(x1, x0 + 1))
    flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((flip_x, flip_y))
    barred = any(margins)

    def read(plane: VideoPlane) -> Image:
        line = plane.line_size
        stored: Image = np.ndarray((plane.height, abs(line)), np.uint8, plane)  # type: ignore[arg-type]
        image = resized((stored if line > 0 else stored[::-1])[crop], size)
        if transposed:
            image = cv2.transpose(image)
        if flip is not None:
            image = cv2.flip(image, flip)
        if barred:
            image = cv2.copyMakeBorder(image, top, bottom, left, right, cv2.BORDER_CONSTANT, value=_BLACK[index])
        return image

    return read


def picture_from_bgr(image: Image, settings: Settings = DEFAULTS) -> Picture:
    """An upright 8-bit image, BGR or grey, as a Picture."""
    height, width = image.shape[:2]
    check_size(width, height)
    full_size, (left, top, right, bottom), (across, down) = frame_region(width, height, settings)
    image = image[top:bottom, left:right]
    if image.shape[:2] != (down, across):
        image = resized(image, (across, down))
    if image.ndim == 2:
        return Picture(cv2.LUT(image, _VIDEO_LUMA), None, full_size, (left, top, right, bottom))
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    cb, cr = planes[down:].reshape(2, down // 2, across // 2)
    return Picture(planes[:down], (cb, cr), full_size, (left, top, right, bottom))


def picture_from_mask(mask: Image, settings: Settings = DEFAULTS) -> Picture:
    """A silhouette of 0 and 255 as a Picture's luma, at its own size."""
    height, width = mask.shape
    if settings.input.region_xywh is None:
        return Picture(mask, None, (width, height), (0, 0, width, height))
    left, top, right, bottom = box = region_box(width, height, settings)
    return Picture(mask[top:bottom, left:right].copy(), None, (width, height), box)


def to_bgr(picture: Picture) -> Image:
    """A new BGR image of the picture, at working size."""
    if picture.chroma is None:
        return cv2.cvtColor(
            cv2.addWeighted(picture.luma, 255 / 219, picture.luma, 0, -16 * 255 / 219), cv2.COLOR_GRAY2BGR
        )
    planes = np.concatenate([plane.ravel() for plane in (picture.luma, *picture.chroma)])
    return cv2.cvtColor(planes.reshape(-1, picture.luma.shape[1]), cv2.COLOR_YUV2BGR_I420)
