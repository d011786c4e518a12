"""The default method: DLDA on a walk's RBF kernel values against some simulated walks."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gaitpipe.models.embedder import Arrays, PixelEmbedder, batches, checked
from gaitpipe.models.features import DESCRIPTION_SIZE, Vectors, describe
from gaitpipe.models.metric import EMBEDDING_SIZE, across_views, on_sphere, squared_distances
from gaitpipe.records import Image, Walk

ODD_WEIGHT = 0.75  # shadows and tilted cameras disturb the lopsided half of a description most
RBF_GAMMA = 0.25


class KernelMap(NamedTuple):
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
        """(n, m): how like each point each GEI is."""
        return rbf_kernel((faced(*describe(geis), self.facing) - self.centre) @ self.axes, self.points)


class KernelEmbedder(NamedTuple):
    """`(features - mean) @ projection` is a DLDA projection with unit spread within a person.

    `discriminability` is the spread between people along each axis. An embedding is the best axes at length 1, and
    then the view in units of `doubling_degrees`.
    """

    kernel: KernelMap
    mean: Vectors
    projection: Vectors
    discriminability: Vectors
    doubling_degrees: float

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        axes = checked(arrays, "axes", 2 * DESCRIPTION_SIZE, None)
        points = checked(arrays, "points", None, axes.shape[1])
        facing, centre = checked(arrays, "facing", DESCRIPTION_SIZE), checked(arrays, "centre", len(axes))
        kernel = KernelMap(facing, centre, axes, points, checked(arrays, "view_weights", len(points)))
        if (degrees := float(checked(arrays, "doubling_degrees"))) <= 0:
            raise ValueError("doubling_degrees is not positive")
        return cls(kernel, *PixelEmbedder.from_arrays(arrays, len(points)), degrees)

    def to_arrays(self) -> Arrays:
        arrays = self._asdict() | self.kernel._asdict()
        del arrays["kernel"]
        halves = "axes", "points", "projection"
        return {name: np.asarray(array, np.float16 if name in halves else np.float32) for name, array in arrays.items()}

    def project(self, walks: Sequence[Walk], axes: int | None = None) -> tuple[Vectors, Vectors]:
        """Walks on the first `axes` DLDA axes, or on all, and the view of each in degrees."""
        projection = self.projection[:, :axes]
        projected, views = np.empty((len(walks), projection.shape[1]), np.float32), np.zeros(len(walks), np.float32)
        for rows in batches(len(walks)):
            features = self.kernel.features(np.array([walk.gei for walk in walks[rows]]))
            views[rows] = (features @ self.kernel.view_weights).clip(0, 90)
            np.matmul(features - self.mean, projection, out=projected[rows])
        return projected, views

    def embed_walks(self, walks: Sequence[Walk]) -> Vectors:
        return on_sphere(*self.project(walks, EMBEDDING_SIZE), self.discriminability, self.doubling_degrees)

    def vectors(self, embeddings: Vectors) -> Vectors:
        return embeddings[..., :-1]

    def views(self, embeddings: Vectors) -> Vectors:
        return embeddings[..., -1] * np.float32(self.doubling_degrees)

    def distances(self, probes: Vectors, enrolled: Vectors) -> Vectors:
        return across_views(probes, enrolled)


def faced(even: Vectors, odd: Vectors, facing: Vectors) -> Vectors:
    """Descriptions as if the walker faced left. The odd part fades out toward frontal views, so nothing jumps there."""
    return np.hstack([even, odd * (ODD_WEIGHT * np.tanh(odd @ facing))[:, None]])


def rbf_kernel(points: Vectors, others: Vectors) -> Vectors:
    return np.exp(-RBF_GAMMA * squared_distances(points, others))
