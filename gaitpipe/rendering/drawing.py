"""Outlines and masks drawn on a frame."""

import colorsys
import math
from collections.abc import Sequence
from typing import Self

import cv2
import numpy as np
from msgspec import Struct

from gaitpipe.records import Box, Frame, Image, Patch, Picture, Silhouette
from gaitpipe.sources.pictures import to_bgr

Colour = tuple[int, int, int]
"""Blue, green and red."""

GREY: Colour = (170, 170, 170)
FLEETING_SECONDS = 0.7  # a briefer track is mostly scenery that moved, and is given little room
THUMBNAIL_SIDE = 440
PORTRAIT_SIZE = 120, 160
_HUE_STEP = 0.382  # the golden angle, in turns: tracks that are in view together get hues far apart
_TONES = ((0.85, 1.0), (0.45, 1.0), (0.9, 0.85))  # saturation and value


def track_colour(track: int | None) -> Colour:
    """Light enough for black lettering."""
    if track is None:
        return GREY
    saturation, value = _TONES[(track - 1) % len(_TONES)]
    hue = (0.11 + _HUE_STEP * (track - 1)) % 1
    dark = not 0.06 < hue < 0.58  # blues, purples and reds
    red, green, blue = colorsys.hsv_to_rgb(hue, 0.65 * saturation if dark else saturation, value)
    return round(255 * blue), round(255 * green), round(255 * red)


def boxes_meet(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def fresh_silhouettes(frame: Frame) -> list[Silhouette]:
    """Without those that only repeat an earlier one, of someone whom the person network passed over in this frame."""
    if frame.segmenter != "person":
        return list(frame.silhouettes)
    looked_at = {patch.track for patch in frame.patches}
    return [body for body in frame.silhouettes if body.landmarks is None or body.track in looked_at]


def is_between_looks(frame: Frame) -> bool:
    return bool(frame.silhouettes) and not fresh_silhouettes(frame)


def foreground(frame: Frame) -> Image:
    """The union of a frame's patches and silhouettes, at working size."""
    mask = np.zeros_like(frame.picture.luma)
    parts: list[Patch | Silhouette] = [*frame.patches, *frame.silhouettes]
    for patch in parts:
        left, top, right, bottom = patch.xyxy
        mask[top:bottom, left:right] |= patch.mask
    return mask


def full_size_foreground(frame: Frame) -> Image:
    """The foreground in the pixels of the whole upright frame. Outside a region it is empty."""
    (width, height), (left, top, right, bottom) = frame.picture.full_size, frame.picture.source_xyxy
    full = np.zeros((height, width), np.uint8)
    if frame.patches or frame.silhouettes:
        enlarged = cv2.resize(foreground(frame), (right - left, bottom - top))
        full[top:bottom, left:right] = cv2.threshold(enlarged, 127, 255, cv2.THRESH_BINARY)[1]
    return full


class Outline(Struct, frozen=True):
    """The edge of one silhouette, in the pixels of the working picture."""

    track: int | None
    left_out: bool
    xyxy: Box
    contours: Sequence[Image]

    @classmethod
    def of(cls, body: Silhouette) -> Self:
        contours, _ = cv2.findContours(body.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=body.xyxy[:2])
        return cls(body.track, bool(body.flaw), body.xyxy, contours)

    def draw(self, image: Image, scale: float, shift_xy: tuple[float, float] = (0, 0)) -> None:
        """In its track's colour, or in grey if it is left out. It is shifted first, and then scaled."""
        points = [(((contour + 0.5 + shift_xy) * scale - 0.5) * 16).astype(np.int32) for contour in self.contours]
        colour = GREY if self.left_out else track_colour(self.track)
        thickness = 2 if (self.xyxy[3] - self.xyxy[1]) * scale > 140 else 1
        cv2.polylines(image, points, True, colour, thickness, cv2.LINE_AA if thickness == 1 else cv2.LINE_8, 4)

    def centre(self) -> tuple[float, float]:
        """The centroid of its longest contour, which unlike its box does not swing with the legs."""
        moments = cv2.moments(max(self.contours, key=len)) if self.contours else None
        if not (moments and moments["m00"]):
            return self.xyxy[:2]
        return moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]

    def box(self, scale: float, shift_xy: tuple[float, float] = (0, 0)) -> Box:
        left, top, right, bottom = (
            round((side + shift) * scale) for side, shift in zip(self.xyxy, 2 * shift_xy, strict=True)
        )
        return left, top, right, bottom


def thumbnail(image: Image) -> Image:
    scale = THUMBNAIL_SIDE / max(image.shape)
    size = max(round(image.shape[1] * scale), 1), max(round(len(image) * scale), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def portrait(picture: Picture, body: Silhouette) -> Image:
    """The body in colour and outlined, with a little of what is around it."""
    (left, top, right, bottom), (width, height) = body.xyxy, PORTRAIT_SIZE
    across, down = (
        math.ceil(1.2 * side * max((right - left) / width, (bottom - top) / height)) for side in PORTRAIT_SIZE
    )
    x, y = (left + right - across) // 2, (top + bottom - down) // 2
    part = cv2.warpAffine(to_bgr(picture), np.array([[1.0, 0, -x], [0, 1, -y]]), (across, down))
    image = cv2.resize(part, PORTRAIT_SIZE, interpolation=cv2.INTER_AREA if down > height else cv2.INTER_CUBIC)
    Outline.of(body).draw(image, height / down, (-x, -y))
    return image
