"""The fine mask within one box: what differs from the background, less shadows and reflections."""

from functools import cache

import cv2
import numpy as np

from gaitpipe.records import Box, Image

FINEST_ROWS = 220  # a higher box is segmented at half size, which still exceeds a GEI's
LEAST_CHANGE = 9  # levels
EDGE = 12  # levels that a body's outline rises within two pixels, and a soft shadow's does not
DARKEST_SHADOW = 0.5  # share of the light that is left


@cache
def kernel(width: int, height: int) -> Image:
    return np.ones((height | 1, width | 1), np.uint8)


def segment(planes: list[Image], background: list[Image], noise: Image, xyxy: Box) -> Image:
    """The 0 or 255 mask of a box with even corners. `noise` is each place's usual change, at half size."""
    left, top, right, bottom = xyxy
    whole = np.s_[top:bottom, left:right]
    half = np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
    luma, behind, noise = planes[0][whole], background[0][whole], noise[half]
    colour = None
    if len(planes) > 1:
        colour = cv2.add(
            cv2.absdiff(planes[1][half], background[1][half]), cv2.absdiff(planes[2][half], background[2][half])
        )
    if len(luma) > FINEST_ROWS:
        luma, behind = cv2.resize(luma, noise.shape[::-1]), cv2.resize(behind, noise.shape[::-1])
    else:
        noise = cv2.resize(noise, luma.shape[::-1], interpolation=cv2.INTER_NEAREST)
        colour = None if colour is None else cv2.resize(colour, luma.shape[::-1])
    rows = len(luma)
    three = kernel(3, 3)

    light = cv2.absdiff(luma, behind)
    change = light if colour is None else cv2.addWeighted(light, 1, colour, 1.0, 0)
    change = cv2.subtract(change, noise)

    # Shadows and uneven light scale the brightness and keep the colour. Nothing else needs an outline to be believed.
    allowed = cv2.convertScaleAbs(behind, alpha=1 - DARKEST_SHADOW)
    certain = cv2.compare(change, allowed, cv2.CMP_GT)
    if colour is not None:
        certain |= cv2.compare(cv2.addWeighted(colour, 1, light, -0.25, -LEAST_CHANGE), noise, cv2.CMP_GT)
    rise = cv2.subtract(change, cv2.erode(change, three))
    outlined = cv2.threshold(rise, EDGE, 255, cv2.THRESH_BINARY)[1] | certain
    enclosed = cv2.morphologyEx(outlined, cv2.MORPH_CLOSE, kernel(rows // 6, 1))

    # Blur spreads a strong contrast further than a weak one, so the outline is drawn at a share of the nearby peak.
    level = cv2.max(cv2.convertScaleAbs(cv2.dilate(change, three), alpha=0.45), LEAST_CHANGE)
    mask = cv2.compare(change, level, cv2.CMP_GT) & enclosed
    mask = cv2.medianBlur(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, three), 3)
    if rows < bottom - top:
        mask = cv2.threshold(cv2.resize(mask, (right - left, bottom - top)), 127, 255, cv2.THRESH_BINARY)[1]
    return mask
