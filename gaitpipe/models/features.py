"""What a model sees of a walk: a GEI's pixels, or descriptions of its GEI and of its keyframes.

A description has an even and an odd part. Mirroring a walk keeps the first and negates the second.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

Vectors = NDArray[np.float32]

ROWS, COLUMNS = GEI_HEIGHT // 2, GEI_WIDTH // 2
DIRECTIONS = 8
CELLS_ACROSS = (10, 2)  # narrow cells say where an edge is; halves of a row say how it slopes, wherever it is
LEVELS = np.linspace(0.1, 0.9, 5, dtype=np.float32)  # shares of the time for which the body covers a place
REACH_WEIGHT = 0.55  # gives the reaches half as much variance as the HOG has
HOG_SIZE = DIRECTIONS * ROWS // 2 * sum(CELLS_ACROSS) // 2
GEI_FEATURES = HOG_SIZE + (len(LEVELS) + 2) * ROWS
CHUNK_IMAGES = 16  # which stay in the processor's cache

_OFFSETS = np.arange(COLUMNS, dtype=np.float32) - (COLUMNS - 1) / 2


def _cells(count: int) -> Vectors:
    """(columns, count): each column's share in each cell of a row, with soft borders."""
    width = COLUMNS / count
    centres = (np.arange(count) - (count - 1) / 2) * width
    return np.clip((width / 2 + 1 - abs(_OFFSETS[:, None] - centres)) / 2, 0, 1).astype(np.float32)


_LEFT_CELLS = np.hstack([_cells(count)[:, : count // 2] for count in CELLS_ACROSS])
_CELLS = np.hstack([_LEFT_CELLS, _LEFT_CELLS[::-1]])
_MIRRORED_DIRECTIONS = (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS


def halved(geis: Image) -> Image:
    """uint8 GEIs of (n, 128, 88) as (n, 64, 44), which is all that models use. Those of that size pass unchanged."""
    if geis.dtype != np.uint8 or geis.shape[1:] not in ((GEI_HEIGHT, GEI_WIDTH), (ROWS, COLUMNS)):
        raise ValueError(f"GEIs must be uint8 of (n, {GEI_HEIGHT}, {GEI_WIDTH}), not {geis.dtype} of {geis.shape}")
    if geis.shape[1] == ROWS or not len(geis):
        return geis.reshape(-1, ROWS, COLUMNS)
    small = cv2.resize(geis.reshape(-1, GEI_WIDTH), (COLUMNS, ROWS * len(geis)), interpolation=cv2.INTER_AREA)
    return small.reshape(-1, ROWS, COLUMNS)


def pixels(geis: Image) -> Vectors:
    """GEIs as (n, 64, 44), from 0 to 1."""
    return halved(geis) * np.float32(1 / 255)


def describe(geis: Image) -> tuple[Vectors, Vectors]:
    """The even and odd parts, each (n, GEI_FEATURES), of each GEI's HOG and of how far its rows reach."""
    sides = np.empty((2, len(geis), GEI_FEATURES), np.float32)
    for start in range(0, len(geis), CHUNK_IMAGES):
        images = pixels(geis[start : start + CHUNK_IMAGES])
        images = _shifted(images, _uprighting_shifts(images))
        parts = np.sqrt(_hog(images)), REACH_WEIGHT * _reaches(images)
        np.concatenate(parts, axis=2, out=sides[:, start : start + CHUNK_IMAGES])
    return sides[0] + sides[1], sides[0] - sides[1]


def describe_keyframes(sequences: Sequence[Image]) -> tuple[Vectors, Vectors]:
    """The even and odd parts, each (n, HOG_SIZE), of the HOG of single silhouettes, pooled over each sequence.

    They keep the outlines of swinging limbs, which a GEI blurs.
    """
    sides = np.empty((2, len(sequences), HOG_SIZE), np.float32)
    for index, silhouettes in enumerate(sequences):
        images = pixels(silhouettes)
        images = _shifted(images, _uprighting_shifts(images.mean(axis=0, keepdims=True)))
        sides[:, index] = np.sqrt(_hog(images, pooled=True))[:, 0]
    return sides[0] + sides[1], sides[0] - sides[1]


def _uprighting_shifts(images: Vectors) -> Vectors:
    """(n, rows): a shear that puts the lower half's centroid under the upper's, to undo most of a camera's roll."""
    halves = images.reshape(-1, 2, ROWS // 2, COLUMNS).sum(axis=2)
    upper, lower = np.hsplit(halves @ _OFFSETS / np.maximum(halves.sum(axis=2), 1e-6), 2)
    return upper + (lower - upper) * (np.arange(ROWS, dtype=np.float32) / ROWS - 0.28) / 0.45


def _shifted(images: Vectors, shifts: Vectors) -> Vectors:
    """Each row moved left, by hand: OpenCV rounds the fraction, and not in the same way for a mirror image."""
    whole, margin = np.floor(shifts), COLUMNS + 1
    padded = np.zeros((len(images), ROWS, COLUMNS + 2 * margin), np.float32)
    padded[..., margin:-margin] = images
    starts = margin + whole.astype(np.intp).clip(-margin, COLUMNS)
    moved = sliding_window_view(padded, COLUMNS + 1, axis=2)[np.arange(len(images))[:, None], np.arange(ROWS), starts]
    return moved[..., :-1] + (shifts - whole)[..., None] * np.diff(moved)


def _hog(images: Vectors, pooled: bool = False) -> Vectors:
    """(2, n, HOG_SIZE) histograms of oriented gradients: of the left side, and of the right as seen in a mirror.

    `pooled` gives their mean instead, with n = 1.
    """
    down, across = (gradient.ravel() for gradient in np.gradient(images, axis=(1, 2)))
    edges = np.flatnonzero((down != 0) | (across != 0))
    down, across = down[edges], across[edges]
    strength = np.sqrt(down * down + across * across)
    turn = np.arctan2(down, across) * np.float32(DIRECTIONS / 2 / np.pi) + DIRECTIONS
    first, second_share = turn.astype(np.intp), strength * (turn - np.floor(turn))
    count = 1 if pooled else len(images)
    plane = count * ROWS // 2 * COLUMNS
    places = (edges // (2 * COLUMNS) * COLUMNS + edges % COLUMNS) % plane
    bins = np.concatenate([first % DIRECTIONS * plane + places, (first + 1) % DIRECTIONS * plane + places])
    planes = np.bincount(bins, np.concatenate([strength - second_share, second_share]), DIRECTIONS * plane)
    cells = planes.astype(np.float32).reshape(-1, COLUMNS) @ (_CELLS * (count / len(images)))
    cells = cells.reshape(DIRECTIONS, count, ROWS // 2, 2, -1).swapaxes(0, 1)
    return np.array([cells[..., 0, :], cells[:, _MIRRORED_DIRECTIONS, :, 1].swapaxes(0, 1)]).reshape(2, count, -1)


def _reaches(images: Vectors) -> Vectors:
    """For each side of each row: how far out it reaches at each level, its hollow within that, and how much moves."""
    inward = np.moveaxis(np.array([images, images[..., ::-1]])[..., : COLUMNS // 2], -1, 0).copy()
    filled = inward.copy()
    for column in range(1, len(filled)):  # many times as fast as np.maximum.accumulate
        np.maximum(filled[column - 1], filled[column], out=filled[column])
    reach = [(5 * (filled - level) + 0.5).clip(0, 1).sum(axis=0) for level in LEVELS]
    hollow, moving = (filled - inward).sum(axis=0), abs(inward * (1 - inward)).sum(axis=0)
    return np.sqrt(np.stack([*reach, 2 * np.sqrt(hollow), 4 * np.sqrt(moving)], axis=2) + 2).reshape(2, len(images), -1)
