"""Follow auto-exposure, white balance and lights by mapping the background's levels to the frame's."""

import cv2
import numpy as np

from gaitpipe.records import Image

LEVELS = np.arange(256)
BANDS = 8  # of brightness
MAX_PIXELS = 2000  # from which a curve is fitted
CLIPPED_LEVEL = 232
MAX_CONTRAST_RATIO = 4.0  # beyond this, as in a black frame or a flash, no curve leads from one picture to the other
CONTRAST_FLOOR_LEVELS = 3  # added to a contrast, so that two plain walls are alike
MIN_COLOUR_LEVELS = 3  # from neutral, for a cell to have a colour
BLACK_LEVEL = 16
LIT_LEVELS = 100  # above black, which the bright parts of a scene are amplified to reach
MAX_GAIN, GAIN_STEP = 8.0, 1.5
GREY_SHARE, COLOURED_SHARE = 0.002, 0.1  # of cells with a colour: under the first a picture is grey
FIELD_CELLS = 24  # a side, of the grid on which uneven light is measured

_BRIGHTNESS = (LEVELS - 16) / 219
_TERMS = np.stack([_BRIGHTNESS, np.ones(256), 4 * _BRIGHTNESS * (1 - _BRIGHTNESS)], axis=1)
_Y, _X = np.mgrid[-1 : 1 : FIELD_CELLS * 1j, -1 : 1 : FIELD_CELLS * 1j].reshape(2, -1)
_SURFACE = np.stack([np.ones_like(_X), _X, _Y, _X * _X, _X * _Y, _Y * _Y])
_STIFFNESS = np.diag([1e-6, 0.03, 0.03])


def gain_for(luma: Image, present: float = 1.0) -> float:
    """The gain that makes a dim scene as bright as thresholds in levels suppose. It stays, unless it is a step off."""
    sparse = luma[::8, ::8]
    bright = float(np.partition(sparse, rank := sparse.size * 19 // 20, axis=None)[rank]) - BLACK_LEVEL
    gain = min(max(LIT_LEVELS / max(bright, 1), 1.0), MAX_GAIN)
    return present if 1 / GAIN_STEP < gain / present < GAIN_STEP else gain


def amplified(planes: list[Image], gain: float) -> list[Image]:
    if gain == 1:
        return planes
    zeros = BLACK_LEVEL, 128, 128
    return [
        cv2.addWeighted(plane, gain, plane, 0, zero * (1 - gain)) for plane, zero in zip(planes, zeros, strict=False)
    ]


def contrast(luma: Image) -> float:
    return cv2.meanStdDev(luma)[1].item() + CONTRAST_FLOOR_LEVELS


def same_contrast(one: Image, other: Image) -> bool:
    return 1 / MAX_CONTRAST_RATIO < contrast(one) / contrast(other) < MAX_CONTRAST_RATIO


def colour_switched(before: list[Image], after: list[Image]) -> bool:
    """Whether a scene has lost its colour or gained it, as when a camera's night mode switches."""
    if len(before) < 3:
        return False
    had, has = _coloured_share(before), _coloured_share(after)
    # A walker may bring colour into a grey room, but not into most of the picture.
    return (had > COLOURED_SHARE and has < GREY_SHARE) or (had < GREY_SHARE and has > 0.5)


def _coloured_share(planes: list[Image]) -> float:
    low, high = (128 - MIN_COLOUR_LEVELS,), (128 + MIN_COLOUR_LEVELS,)
    neutral = cv2.bitwise_and(cv2.inRange(planes[1], low, high), cv2.inRange(planes[2], low, high))
    return 1 - cv2.countNonZero(neutral) / neutral.size


def tone_curves(before: list[Image], after: list[Image], cells: Image | None) -> list[Image]:
    """Each plane's table from its levels `before` to those `after`, judged at the indices `cells` or everywhere."""
    cells = np.arange(before[0].size) if cells is None else cells
    cells = cells[:: len(cells) // MAX_PIXELS + 1 | 1]
    luma, *chroma = [(old.take(cells), new.take(cells)) for old, new in zip(before, after, strict=True)]
    return [_luma_curve(*luma), *(_table(LEVELS + _middle(new.astype(np.int16) - old)) for old, new in chroma)]


def _luma_curve(before: Image, after: Image) -> Image:
    """Medians over bands of brightness ignore walkers, and follow the bend that a camera gives its highlights."""
    each = max(len(before) // BANDS, 1)
    order = np.resize(before.argsort(kind="stable"), (BANDS, each))
    levels = before[order[:, each // 2]].astype(float)
    changes = np.partition(after[order].astype(np.int16) - before[order], each // 2)[:, each // 2].astype(float)
    # A gain, with as much offset and bend as the bands really ask for: a free curve would take shadows for tone.
    unclipped = (levels + changes < CLIPPED_LEVEL) & (levels < CLIPPED_LEVEL)
    terms = _TERMS[levels.astype(int)] * (0.02 + unclipped[:, None])
    weights = np.linalg.solve(terms.T @ terms + _STIFFNESS, terms.T @ (changes * (0.02 + unclipped)))
    mapped = np.maximum.accumulate(LEVELS + _TERMS @ weights)
    return _table(np.minimum(mapped, max(235, int(after.max()))))


def exposed_like(planes: list[Image], model: list[Image]) -> list[Image]:
    """The planes at the model's exposure and white balance. Walkers may be in either, so only a gain is fitted."""
    sparse = [(plane[::6, ::6].astype(np.float32), other[::6, ::6]) for plane, other in zip(planes, model, strict=True)]
    gain = _middle((sparse[0][1] - np.float32(8)) / np.maximum(sparse[0][0] - 8, 1))
    curves = [8 + gain * (LEVELS - 8), *(LEVELS + _middle(other - plane) for plane, other in sparse[1:])]
    return toned(planes, [_table(curve) for curve in curves])


def _table(levels: Image) -> Image:
    return np.rint(levels.clip(0, 255)).astype(np.uint8)


def _middle(values: Image) -> float:
    return float(np.partition(values, values.size // 2, axis=None)[values.size // 2])


def relit(planes: list[Image], before: Image, after: Image) -> list[Image]:
    """The planes under a light that has changed unevenly, from small copies of the luma before and after."""
    size = FIELD_CELLS, FIELD_CELLS
    ratios = ((cv2.resize(after, size) + 1.0) / (cv2.resize(before, size) + 1.0)).ravel()
    fitted = np.full_like(ratios, _middle(ratios))
    for _ in range(4):  # a smooth surface, reweighted so that walkers and their shadows do not bend it
        errors = np.abs(ratios - fitted)
        weighted = _SURFACE / (1 + (errors / (_middle(errors) + 0.01)) ** 2)
        fitted = np.linalg.solve(weighted @ _SURFACE.T, weighted @ ratios) @ _SURFACE
    field = cv2.resize(fitted.reshape(size).astype(np.float32), planes[0].shape[::-1])
    return [cv2.multiply(planes[0], field, dtype=cv2.CV_8U), *planes[1:]]


def toned(planes: list[Image], curves: list[Image]) -> list[Image]:
    return [cv2.LUT(plane, curve) for plane, curve in zip(planes, curves, strict=True)]
