"""What a model sees of a GEI: its pixels, or a description of its edges and of how far each row reaches."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

Vectors = NDArray[np.float32]

ROWS, COLUMNS = GEI_HEIGHT // 2, GEI_WIDTH // 2
DIRECTIONS = 8
CELLS_ACROSS = (10, 2)  # narrow cells say where an edge is; halves of a row say how it slopes, wherever it is
LEVELS = np.linspace(0.1, 0.9, 5, dtype=np.float32)  # shares of the time for which the body covers a place
REACH_WEIGHT = 0.55  # gives the reaches half as much variance as the edges have
DESCRIPTION_SIZE = DIRECTIONS * ROWS // 2 * sum(CELLS_ACROSS) // 2 + (len(LEVELS) + 2) * ROWS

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
    """The even and odd parts, each (n, DESCRIPTION_SIZE). Mirroring a GEI keeps the first and negates the second."""
    sides = np.empty((2, len(geis), DESCRIPTION_SIZE), np.float32)
    for index, image in enumerate(map(_upright, pixels(geis))):
        np.concatenate([_hog(image), REACH_WEIGHT * _reaches(image)], axis=1, out=sides[:, index])
    left, right = sides
    return left + right, left - right


def _upright(image: Vectors) -> Vectors:
    """Shear the lower half's centroid under the upper half's, which undoes most of a camera's roll."""
    halves = image.reshape(2, ROWS // 2, COLUMNS).sum(axis=1)
    upper, lower = halves @ _OFFSETS / np.maximum(halves.sum(axis=1), 1e-6)
    shifts = upper + (lower - upper) * (np.arange(ROWS, dtype=np.float32) / ROWS - 0.28) / 0.45
    # Between whole pixels by hand: OpenCV rounds the fraction, and not in the same way for a mirror image.
    whole = np.floor(shifts)
    columns = (np.arange(COLUMNS + 1) + whole.astype(np.intp)[:, None]).clip(-1, COLUMNS)
    padded = np.zeros((ROWS, COLUMNS + 1), np.float32)
    padded[:, :-1] = image
    moved = np.take_along_axis(padded, columns, axis=1)
    return moved[:, :-1] + (shifts - whole)[:, None] * np.diff(moved, axis=1)


def _hog(image: Vectors) -> Vectors:
    """Histograms of oriented gradients: a row for the left side, and one for the right as seen in a mirror."""
    down, across = np.gradient(image)
    strength = np.sqrt(down * down + across * across).ravel()
    turn = np.arctan2(down, across).ravel() * np.float32(DIRECTIONS / 2 / np.pi) + DIRECTIONS
    first, places = turn.astype(np.intp), np.arange(ROWS * COLUMNS)
    second_share = strength * (turn - np.floor(turn))
    planes = np.zeros((DIRECTIONS, ROWS * COLUMNS), np.float32)
    planes[first % DIRECTIONS, places] = strength - second_share
    planes[(first + 1) % DIRECTIONS, places] = second_share
    cells = (planes.reshape(-1, COLUMNS) @ _CELLS).reshape(DIRECTIONS, ROWS, 2, -1)
    histograms = np.sqrt(cells[:, ::2] + cells[:, 1::2])
    return np.array([histograms[:, :, 0], histograms[_MIRRORED_DIRECTIONS, :, 1]]).reshape(2, -1)


def _reaches(image: Vectors) -> Vectors:
    """For each side of each row: how far out it reaches at each level, its hollow within that, and how much moves."""
    inward = np.array([image[:, : COLUMNS // 2].T, image[:, ::-1][:, : COLUMNS // 2].T])
    filled = np.maximum.accumulate(inward, axis=1)
    reach = (5 * (filled - LEVELS[:, None, None, None]) + 0.5).clip(0, 1).sum(axis=2)
    hollow, moving = (filled - inward).sum(axis=1), abs(inward * (1 - inward)).sum(axis=1)
    return np.sqrt(np.stack([*reach, 2 * np.sqrt(hollow), 4 * np.sqrt(moving)], axis=1) + 2).reshape(2, -1)
