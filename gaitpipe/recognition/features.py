"""What a model sees of a GEI: its pixels, or histograms of its edges compared with those of landmark walkers."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

Vectors = NDArray[np.float32]

ROWS, COLUMNS = GEI_HEIGHT // 2, GEI_WIDTH // 2
DIRECTIONS = 8
CELLS_ACROSS = (10, 2)  # narrow cells say where an edge is; halves of a row say how it slopes, wherever it is
HISTOGRAM_SIZE = DIRECTIONS * ROWS // 2 * sum(CELLS_ACROSS) // 2
ODD_WEIGHT = 0.75  # shadows and tilted cameras disturb the lopsided half of the features most
KERNEL_WIDTH = 0.4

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


def _upright(image: Vectors) -> Vectors:
    """Shear the lower half's centroid under the upper half's, which undoes most of a camera's roll."""
    halves = image.reshape(2, ROWS // 2, COLUMNS).sum(axis=1)
    upper, lower = halves @ _OFFSETS / np.maximum(halves.sum(axis=1), 1e-6)
    shifts = upper + (lower - upper) * (np.arange(ROWS, dtype=np.float32) / ROWS - 0.28) / 0.45
    rows, columns = np.indices(image.shape, np.float32)
    return cv2.remap(image, columns + shifts[:, None], rows, cv2.INTER_LINEAR)


def edge_histograms(geis: Image) -> tuple[Vectors, Vectors]:
    """The even and odd parts, each (n, HISTOGRAM_SIZE). Mirroring a GEI keeps the first and negates the second."""
    both = np.empty((len(geis), DIRECTIONS, ROWS // 2, _CELLS.shape[1]), np.float32)
    places = np.arange(ROWS * COLUMNS)
    for histogram, image in zip(both, pixels(geis), strict=True):
        down, across = np.gradient(_upright(image))
        strength = np.sqrt(down * down + across * across).ravel()
        turn = np.arctan2(down, across).ravel() * np.float32(DIRECTIONS / 2 / np.pi) + DIRECTIONS
        first = turn.astype(np.intp)
        second_share = strength * (turn - np.floor(turn))
        planes = np.zeros((DIRECTIONS, ROWS * COLUMNS), np.float32)
        planes[first % DIRECTIONS, places] = strength - second_share
        planes[(first + 1) % DIRECTIONS, places] = second_share
        cells = (planes.reshape(-1, COLUMNS) @ _CELLS).reshape(DIRECTIONS, ROWS, -1)
        np.sqrt(cells[:, ::2] + cells[:, 1::2], out=histogram)
    left, right = np.split(both, 2, axis=-1)
    right = right[:, _MIRRORED_DIRECTIONS]
    return (left + right).reshape(-1, HISTOGRAM_SIZE), (left - right).reshape(-1, HISTOGRAM_SIZE)


def faced(even: Vectors, odd: Vectors, facing: Vectors) -> Vectors:
    """Histograms as if the walker faced left. The odd part fades out toward frontal views, so nothing jumps there."""
    return np.hstack([even, odd * (ODD_WEIGHT * np.tanh(odd @ facing))[:, None]])


def squared_distances(points: Vectors, others: Vectors) -> Vectors:
    return np.vecdot(points, points)[:, None] + np.vecdot(others, others) - 2 * points @ others.T


def likeness(points: Vectors, landmarks: Vectors) -> Vectors:
    """The Gaussian kernel between each point and each landmark."""
    return np.exp(-KERNEL_WIDTH * squared_distances(points, landmarks))


class Landmarks(NamedTuple):
    """Simulated walks, as `points` (m, r) on the principal `axes` (2h, r) of the faced histograms about `centre`.

    `facing` (h,) scores the odd histogram: above 0 for a walker who faces left.
    """

    facing: Vectors
    centre: Vectors
    axes: Vectors
    points: Vectors

    def place(self, geis: Image) -> Vectors:
        return (faced(*edge_histograms(geis), self.facing) - self.centre) @ self.axes

    def features(self, geis: Image) -> Vectors:
        """(n, m): how like each landmark each GEI is."""
        return likeness(self.place(geis), self.points)
