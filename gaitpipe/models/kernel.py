"""Kernel features: how like each of some simulated walks a GEI is."""

from typing import NamedTuple

import numpy as np

from gaitpipe.models.features import Vectors, describe
from gaitpipe.models.metric import squared_distances
from gaitpipe.records import Image

ODD_WEIGHT = 0.75  # shadows and tilted cameras disturb the lopsided half of a description most
KERNEL_WIDTH = 0.25


class Landmarks(NamedTuple):
    """Simulated walks, as `points` (m, r) on `axes` (2h, r) of the faced descriptions about `centre`.

    `facing` (h,) scores a description's odd part: above 0 for a walker who faces left. `view_weights` (m,) turn
    features into a view.
    """

    facing: Vectors
    centre: Vectors
    axes: Vectors
    points: Vectors
    view_weights: Vectors

    def features(self, geis: Image) -> Vectors:
        """(n, m): how like each landmark each GEI is."""
        return likeness((faced(*describe(geis), self.facing) - self.centre) @ self.axes, self.points)

    def views(self, features: Vectors) -> Vectors:
        """Degrees from 0, for someone who walks toward the camera or away, to 90 for someone seen from the side."""
        return (features @ self.view_weights).clip(0, 90)


def faced(even: Vectors, odd: Vectors, facing: Vectors) -> Vectors:
    """Descriptions as if the walker faced left. The odd part fades out toward frontal views, so nothing jumps there."""
    return np.hstack([even, odd * (ODD_WEIGHT * np.tanh(odd @ facing))[:, None]])


def likeness(points: Vectors, landmarks: Vectors) -> Vectors:
    """The Gaussian kernel between each point and each landmark."""
    return np.exp(-KERNEL_WIDTH * squared_distances(points, landmarks))
