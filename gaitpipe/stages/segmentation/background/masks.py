"""The fine mask within one box: what differs from the background, less shadows and reflections."""

from functools import cache

import cv2
import numpy as np

from gaitpipe.records import Box, Image

FINEST_ROWS = 220  # a higher box is segmented at half size, which is still about a GEI's
MIN_CHANGE_LEVELS = 7
NOISE_MARGIN = 4.0  # times the change that three in ten pixels of the box stay under
ROW_SHARE = 0.35  # of the strongest change in its rows, which a pixel needs: a shadow is fainter than who casts it
LEG_SHARE = 0.4  # of the thighs' change, which lower pixels need, as reflections are faint; the same above the head
SHADOW_DEPTH = 0.28  # of the background's brightness; a greater change needs neither share
EDGE_SHARE = 0.45  # of the nearby peak, where an outline is drawn: blur spreads a strong contrast further
OUTLINE_GAIN = 2.2  # a step between neighbours is sharp if this many times it would pass the threshold
COLOUR_GAIN, COLOUR_NOISE_LEVELS = 2, 6
BODY_WIDTH, SOLES_WIDTH = 0.65, 0.3  # in body heights; a mask within both has no shadow on the ground
MIN_SHADOW_LENGTH = 0.27  # in body heights

_BODY_LEVELS = np.array([0.007, 0.03, 0.55, 0.68, 0.82])  # crown, face, hips, thighs and knees, as shares of contrast
_DIFFERENCES = np.arange(256) - 128
_LIGHT_CHANGE = np.rint(np.where(_DIFFERENCES > 0, 1.3, -1) * _DIFFERENCES).astype(np.uint8)  # no shadow brightens


@cache
def kernel(width: int, height: int) -> Image:
    return np.ones((height | 1, width | 1), np.uint8)


def segment(planes: list[Image], background: list[Image], tolerance: Image, xyxy: Box) -> Image:
    """The 0 or 255 mask of a box with even corners. `tolerance` is the change that each place has by itself."""
    left, top, right, bottom = xyxy
    whole, half = np.s_[top:bottom, left:right], np.s_[top // 2 : bottom // 2, left // 2 : right // 2]
    luma, behind, tolerance = planes[0][whole], background[0][whole], tolerance[whole]
    halved = bottom - top > FINEST_ROWS
    if halved:
        size = (right - left) // 2, (bottom - top) // 2
        luma, behind, tolerance = cv2.resize(luma, size), cv2.resize(behind, size), cv2.resize(tolerance, size)

    # Smoothing the signed difference cancels sensor noise and the shimmer of fine texture.
    change = cv2.LUT(cv2.GaussianBlur(cv2.addWeighted(luma, 1, behind, -1, 128), (3, 3), 0), _LIGHT_CHANGE)
    if len(planes) > 1:
        cb, cr = cv2.absdiff(planes[1][half], background[1][half]), cv2.absdiff(planes[2][half], background[2][half])
        colour = cv2.addWeighted(cb, COLOUR_GAIN, cr, COLOUR_GAIN, -COLOUR_NOISE_LEVELS)
        change = cv2.add(change, colour if halved else cv2.resize(colour, luma.shape[::-1]))

    shadow = cv2.convertScaleAbs(behind, alpha=SHADOW_DEPTH)
    level = _thresholds(change, shadow, tolerance)
    peak = cv2.dilate(change, kernel(3, 3))
    mask: Image = cv2.compare(change, cv2.max(level, cv2.convertScaleAbs(peak, alpha=EDGE_SHARE)), cv2.CMP_GT)
    mask = _smoothed(mask & _outlined(change, peak, level, shadow))
    _erase_ground_shadows(mask)
    if halved:
        return cv2.threshold(cv2.resize(mask, (right - left, bottom - top)), 127, 255, cv2.THRESH_BINARY)[1]
    return mask


def _thresholds(change: Image, shadow: Image, tolerance: Image) -> Image:
    """The level that each pixel's change must pass: above the noise, and above what a shadow in its row would be."""
    sample = np.sort(change[::5, ::5], axis=None, kind="stable")
    floor = min(max(MIN_CHANGE_LEVELS, NOISE_MARGIN * sample.item(len(sample) * 3 // 10)), 255)
    level = np.minimum(shadow, _row_thresholds(change)[:, None])
    return cv2.max(cv2.max(level, np.full_like(level, floor)), tolerance)


def _row_thresholds(change: Image) -> Image:
    """For each row, a share of the body's own contrast there."""
    strongest = cv2.blur(cv2.erode(change, kernel(3, 3)).max(axis=1)[None], (len(change) // 10 | 1, 1))[0]
    running = strongest.cumsum()  # the body is placed by its contrast, as a reflection may double the box's height
    crown, face, hips, low, knees = running.searchsorted(running[-1] * _BODY_LEVELS).tolist()
    thighs = sorted(strongest[hips : knees + 1].tolist())
    by_row = strongest * np.float32(ROW_SHARE)
    by_row[:crown] = LEG_SHARE * strongest.item(face)
    lower = by_row[low:]
    np.maximum(lower, LEG_SHARE * thighs[len(thighs) // 2], out=lower)
    return by_row.astype(np.uint8)


def _outlined(change: Image, peak: Image, level: Image, shadow: Image) -> Image:
    """What lies between sharp or very strong changes. A shadow on a wall fades out, and a body has an outline."""
    sharp: Image = cv2.compare(cv2.addWeighted(peak, OUTLINE_GAIN, change, -OUTLINE_GAIN, 0), level, cv2.CMP_GT)
    sharp |= cv2.compare(change, cv2.add(shadow, shadow), cv2.CMP_GT)
    return cv2.morphologyEx(sharp, cv2.MORPH_CLOSE, kernel(len(change) // 5, len(change) // 16))


def _smoothed(mask: Image) -> Image:
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel(1, max(3, len(mask) // 33)))
    return cv2.threshold(cv2.blur(mask, (3, 3)), 127, 255, cv2.THRESH_BINARY)[1]  # a median, several times as fast


def _erase_ground_shadows(mask: Image) -> None:
    """Erase what lies long and flat. A shadow in sunlight is as dark and sharp as a body, but does not stand up."""
    _, top, width, height = cv2.boundingRect(mask)
    if not height:
        return
    soles = mask[top + height * 7 // 8 : top + height]
    if width < BODY_WIDTH * height and soles.sum(axis=1, dtype=np.uint32).max() < 255 * SOLES_WIDTH * height:
        return
    size = max(height, width // 2)
    flat = cv2.morphologyEx(mask, cv2.MORPH_TOPHAT, kernel(1, size // 7), borderValue=(0,))
    outlines = cv2.findContours(flat, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    long = [outline for outline in outlines if cv2.boundingRect(outline)[2] > MIN_SHADOW_LENGTH * size]
    if long:
        standing = cv2.dilate(mask - flat, kernel(size // 14, 1))
        mask &= cv2.max(cv2.drawContours(np.full_like(mask, 255), long, -1, (0,), cv2.FILLED), standing)
