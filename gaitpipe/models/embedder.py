"""What every kind of model can do, and the simplest kind: the paper's projection of a GEI's pixels."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from gaitpipe.models.features import COLUMNS, ROWS, Vectors, pixels
from gaitpipe.models.metric import euclidean
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image, Walk

Arrays = Mapping[str, NDArray[Any]]

BATCH_WALKS = 256


class Embedder(Protocol):
    """Turns walks into embeddings, and says how unlike two embeddings are."""

    def embed_walks(self, walks: Sequence[Walk]) -> Vectors:
        """(n, size). An embedding depends on its own walk alone."""

    def vectors(self, embeddings: Vectors) -> Vectors:
        """(n, d): the part of each embedding that says who it is, fit for plain Euclidean neighbours."""

    def views(self, embeddings: Vectors) -> Vectors:
        """(n,) degrees, from 0 for someone who walks toward the camera or away, to 90 for a side view."""

    def circumstances(self, embeddings: Vectors) -> Vectors:
        """(n, 3): a bag and a coat, each from 0 to 1, and the slant, cos(view) × |sin(view)|. Zeros if not known."""

    def distances(self, probes: Vectors, enrolled: Vectors) -> Vectors:
        """The (p, n) distances between embeddings of (p, size) and of (n, size)."""

    def to_arrays(self) -> Arrays:
        """What a model file holds of it."""


class PixelEmbedder(NamedTuple):
    """The paper's method: `(pixels - mean) @ projection`, compared by Euclidean distance. It knows of no views.

    The spread within a person is 1 along each axis, and `discriminability` is the spread between people.
    """

    mean: Vectors
    projection: Vectors
    discriminability: Vectors

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(*checked_projection(arrays, ROWS * COLUMNS))

    def to_arrays(self) -> Arrays:
        return {name: array.astype(np.float32) for name, array in self._asdict().items()}

    def embed_geis(self, geis: Image) -> Vectors:
        """GEIs of (n, rows, columns), like those that it was fitted to."""
        embeddings = np.empty((len(geis), self.projection.shape[1]), np.float32)
        for rows in batches(len(geis)):
            batch = np.asarray(geis[rows])
            batch = pixels(batch) if batch.shape[1:] == (GEI_HEIGHT, GEI_WIDTH) else batch * np.float32(1 / 255)
            embeddings[rows] = (batch.reshape(len(batch), -1) - self.mean) @ self.projection
        return embeddings

    def embed_walks(self, walks: Sequence[Walk]) -> Vectors:
        return self.embed_geis(np.array([walk.gei for walk in walks]))

    def vectors(self, embeddings: Vectors) -> Vectors:
        return embeddings

    def views(self, embeddings: Vectors) -> Vectors:
        return np.zeros(embeddings.shape[:-1], np.float32)

    def circumstances(self, embeddings: Vectors) -> Vectors:
        return np.zeros((*embeddings.shape[:-1], 3), np.float32)

    def distances(self, probes: Vectors, enrolled: Vectors) -> Vectors:
        return euclidean(probes, enrolled)


def batches(count: int) -> Iterator[slice]:
    return (slice(start, start + BATCH_WALKS) for start in range(0, count, BATCH_WALKS))


def checked_projection(arrays: Arrays, features: int) -> tuple[Vectors, Vectors, Vectors]:
    """A stored DLDA's mean, projection and discriminability."""
    projection = checked(arrays, "projection", features, None)
    spreads = checked(arrays, "discriminability", projection.shape[1])
    if spreads.min() <= 0:
        raise ValueError("a spread is not positive")
    return checked(arrays, "mean", features), projection, spreads


def checked(arrays: Arrays, name: str, *shape: int | None) -> Vectors:
    """A stored array as float32, times its scale if it has one. It must be finite, and None is any length."""
    array = arrays[name].astype(np.float32, casting="same_kind")
    with np.errstate(all="ignore"):
        if f"{name}_scale" in arrays:
            array *= arrays[f"{name}_scale"]
    fits = all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
    if not fits or not array.size or not -1e9 < array.min() <= array.max() < 1e9:
        raise ValueError(f"{name} is not a finite array of {shape}")
    return array
