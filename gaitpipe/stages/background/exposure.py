"""Follow auto-exposure, white balance and lights by mapping the background's levels to the frame's."""

import cv2
import numpy as np

from gaitpipe.records import Image

LEVELS = np.arange(256)
BANDS = 8
MOST_PIXELS = 2000


def tone_curve(before: Image, after: Image, *, is_luma: bool) -> Image:
    """A table from the levels of `before` to those of `after`, two rows of pixels from the same places.

    Medians over bands of brightness ignore walkers, and follow the bend that a camera gives its highlights.
    """
    step = len(before) // MOST_PIXELS + 1
    before, after = before[::step], after[::step]
    each = len(before) // BANDS
    order = before.argsort(kind="stable")[: each * BANDS].reshape(BANDS, each)
    levels = before[order[:, each // 2]].astype(float)
    changes = np.partition(after[order].astype(np.int16) - before[order], each // 2)[:, each // 2].astype(float)
    if is_luma:
        levels, changes = np.append(min(16, levels[0] - 1), levels), np.append(0, changes)  # black stays black
        if levels[-1] < 225:  # brighter things follow the same gain
            gain = changes[-1] / max(levels[-1] - 16, 32)
            levels, changes = np.append(levels, 235), np.append(changes, changes[-1] + gain * (235 - levels[-1]))
    mapped = np.maximum.accumulate(LEVELS + np.interp(LEVELS, levels, changes))
    return np.rint(mapped.clip(0, max(235, int(after.max())))).astype(np.uint8)


def toned(planes: list[Image], curves: list[Image] | None) -> list[Image]:
    if curves is None:
        return planes
    return [cv2.LUT(plane, curve) for plane, curve in zip(planes, curves, strict=True)]
