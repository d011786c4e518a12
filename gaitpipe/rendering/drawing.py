"""Outlines and masks drawn on a frame."""

import cv2
import numpy as np

from gaitpipe.records import Frame, Image, Silhouette

Colour = tuple[int, int, int]
"""Blue, green and red."""

GREY: Colour = (170, 170, 170)
_TRACK_COLOURS = ((0, 159, 230), (233, 180, 86), (115, 190, 0), (167, 121, 204), (66, 228, 240), (60, 110, 240))


def track_colour(track: int | None) -> Colour:
    return GREY if track is None else _TRACK_COLOURS[(track - 1) % len(_TRACK_COLOURS)]


def foreground(frame: Frame) -> Image:
    """The union of a frame's patches, at working size."""
    mask = np.zeros_like(frame.picture.luma)
    for patch in frame.patches:
        left, top, right, bottom = patch.xyxy
        mask[top:bottom, left:right] |= patch.mask
    return mask


def full_size_foreground(frame: Frame) -> Image:
    """The foreground in the pixels of the whole upright frame. Outside a region it is empty."""
    (width, height), (left, top, right, bottom) = frame.picture.full_size, frame.picture.source_xyxy
    full = np.zeros((height, width), np.uint8)
    if frame.patches:
        enlarged = cv2.resize(foreground(frame), (right - left, bottom - top))
        full[top:bottom, left:right] = cv2.threshold(enlarged, 127, 255, cv2.THRESH_BINARY)[1]
    return full


def draw_outline(image: Image, silhouette: Silhouette, scale: float = 1.0) -> None:
    """Outline a body in its track's colour, or in grey if it is left out. The image is `scale` times working size."""
    contours, _ = cv2.findContours(silhouette.mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=silhouette.xyxy[:2])
    outlines = [np.rint(((contour + 0.5) * scale - 0.5) * 16).astype(np.int32) for contour in contours]
    colour = GREY if silhouette.flaw else track_colour(silhouette.track)
    cv2.polylines(image, outlines, True, colour, max(round(max(image.shape) / 280), 1), cv2.LINE_AA, 4)


def draw_label(image: Image, ink: Image, middle: float, bottom: float, colour: Colour) -> None:
    """Put lettering in black on a coloured tab that stands on a point, moved as needed to stay in the image."""
    ink = ink[: image.shape[0], : image.shape[1]]
    height, width = ink.shape
    left = int(np.clip(middle - width / 2, 0, image.shape[1] - width))
    top = int(np.clip(bottom - height, 0, image.shape[0] - height))
    image[top : top + height, left : left + width] = (1 - ink[..., None] / 255) * colour
