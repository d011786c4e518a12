"""The default method: DLDA on a walk's RBF kernel values against some simulated walks."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gaitpipe.models.embedder import Arrays, batches, checked, checked_projection
from gaitpipe.models.features import GEI_FEATURES, HOG_SIZE, Vectors, describe, describe_keyframes
from gaitpipe.models.metric import across_views, on_sphere, squared_distances
from gaitpipe.records import Walk

ODD_WEIGHT = 0.75  # shadows and tilted cameras disturb the lopsided half of a description most
RBF_GAMMA = 0.25
MIN_KEYFRAMES = 5  # fewer say less than the GEI does
SEQUENCE_FEATURES = 2 * (GEI_FEATURES + HOG_SIZE)

# Whole numbers with a scale for each column load ten times as fast as float16.
_INTEGER_TYPES: dict[str, Any] = {"axes": np.int8, "sequence_axes": np.int8, "points": np.int16, "projection": np.int16}


class KernelMap(NamedTuple):
    """Puts walks in a space of r dimensions, which holds some simulated walks as `points` (m, r).

    A walk with keyframes is placed by `sequence_centre` and `sequence_axes`. One with only a GEI is placed by `centre`
    and `axes`, where its keyframes would be expected to put it. Models of format 1 read no keyframes. `facing` scores
    the odd part of a GEI's description: above 0 for a walker who faces left.
    """

    facing: Vectors
    points: Vectors
    centre: Vectors
    axes: Vectors
    sequence_centre: Vectors | None = None
    sequence_axes: Vectors | None = None

    def places(self, walks: Sequence[Walk]) -> Vectors:
        """(n, r)."""
        even, odd = describe(np.array([walk.gei for walk in walks]))
        leftward = np.tanh(odd @ self.facing)
        descriptions = faced(even, odd, leftward)
        sequences = {
            row: walk.keyframes.silhouettes
            for row, walk in enumerate(walks)
            if walk.keyframes and len(walk.keyframes.silhouettes) >= MIN_KEYFRAMES
        }
        if self.sequence_centre is None or self.sequence_axes is None or not sequences:
            return (descriptions - self.centre) @ self.axes
        rows, places = list(sequences), np.empty((len(walks), self.axes.shape[1]), np.float32)
        pooled = faced(*describe_keyframes(list(sequences.values())), leftward[rows])
        places[rows] = (np.hstack([descriptions[rows], pooled]) - self.sequence_centre) @ self.sequence_axes
        others = [row for row in range(len(walks)) if row not in sequences]
        places[others] = (descriptions[others] - self.centre) @ self.axes
        return places


class KernelEmbedder(NamedTuple):
    """With a walk's kernel values k (m,), `(k - mean) @ projection` has unit spread within a person.

    `discriminability` is the spread between people along each of those DLDA axes. An embedding is the best
    `vector_size` axes at length 1, then the circumstances, and last the view in units of `doubling_degrees`.
    `view_weights` (m,) estimate the view, and `circumstance_weights` (m, 3) a bag, a coat and the slant.
    """

    kernel: KernelMap
    mean: Vectors
    projection: Vectors
    discriminability: Vectors
    vector_size: int
    doubling_degrees: float
    view_weights: Vectors
    circumstance_weights: Vectors | None = None

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        def optional(name: str, *shape: int) -> Vectors | None:
            return checked(arrays, name, *shape) if name in arrays else None

        count, rank = (points := checked(arrays, "points", None, None)).shape
        kernel = KernelMap(
            checked(arrays, "facing", GEI_FEATURES),
            points,
            checked(arrays, "centre", 2 * GEI_FEATURES),
            checked(arrays, "axes", 2 * GEI_FEATURES, rank),
            optional("sequence_centre", SEQUENCE_FEATURES),
            optional("sequence_axes", SEQUENCE_FEATURES, rank),
        )
        mean, projection, spreads = checked_projection(arrays, count)
        size, degrees = int(checked(arrays, "vector_size")), float(checked(arrays, "doubling_degrees"))
        if min(size, degrees) <= 0:
            raise ValueError("vector_size or doubling_degrees is not positive")
        estimators = checked(arrays, "view_weights", count), optional("circumstance_weights", count, 3)
        return cls(kernel, mean, projection, spreads, min(size, len(spreads)), degrees, *estimators)

    def to_arrays(self) -> Arrays:
        parts = self._asdict() | self.kernel._asdict() | {"kernel": None}
        arrays = {name: np.asarray(part, np.float32) for name, part in parts.items() if part is not None}
        for name in sorted(_INTEGER_TYPES.keys() & arrays.keys()):
            dtype = _INTEGER_TYPES[name]
            arrays[f"{name}_scale"] = scale = np.maximum(abs(arrays[name]).max(axis=0), 1e-20) / np.iinfo(dtype).max
            arrays[name] = np.rint(arrays[name] / scale).astype(dtype)
        return arrays

    def project(self, walks: Sequence[Walk], axes: int | None = None) -> tuple[Vectors, Vectors]:
        """Walks on the first `axes` DLDA axes, or on all, and each one's circumstances and view in degrees."""
        projection = self.projection[:, :axes]
        projected = np.empty((len(walks), projection.shape[1]), np.float32)
        estimates = np.empty((len(walks), 1 if self.circumstance_weights is None else 4), np.float32)
        for rows in batches(len(walks)):
            values = rbf_kernel(self.kernel.places(walks[rows]), self.kernel.points)
            np.matmul(values - self.mean, projection, out=projected[rows])
            estimates[rows, -1] = (values @ self.view_weights).clip(0, 90)
            if self.circumstance_weights is not None:
                estimates[rows, :-1] = (values @ self.circumstance_weights).clip((0, 0, -0.5), (1, 1, 0.5))
        return projected, estimates

    def embed_projected(self, projected: Vectors, estimates: Vectors) -> Vectors:
        """The embeddings of what `project` gives."""
        vectors = on_sphere(projected[:, : self.vector_size], self.discriminability[: self.vector_size])
        return np.hstack([vectors, estimates[:, :-1], estimates[:, -1:] / np.float32(self.doubling_degrees)])

    def embed_walks(self, walks: Sequence[Walk]) -> Vectors:
        return self.embed_projected(*self.project(walks, self.vector_size))

    def vectors(self, embeddings: Vectors) -> Vectors:
        return embeddings[..., : self.vector_size]

    def views(self, embeddings: Vectors) -> Vectors:
        return embeddings[..., -1] * np.float32(self.doubling_degrees)

    def circumstances(self, embeddings: Vectors) -> Vectors:
        if self.circumstance_weights is None:
            return np.zeros((*embeddings.shape[:-1], 3), np.float32)
        return embeddings[..., self.vector_size : -1]

    def distances(self, probes: Vectors, enrolled: Vectors) -> Vectors:
        return across_views(self.vectors(probes) @ self.vectors(enrolled).T, probes[:, -1:] - enrolled[:, -1])


def faced(even: Vectors, odd: Vectors, leftward: Vectors) -> Vectors:
    """Descriptions as if the walker faced left. `leftward` (n,) passes through 0 at frontal views, so nothing jumps."""
    return np.hstack([even, odd * (ODD_WEIGHT * leftward)[:, None]])


def rbf_kernel(points: Vectors, others: Vectors) -> Vectors:
    return np.exp(-RBF_GAMMA * squared_distances(points, others))
