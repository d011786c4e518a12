"""A trained model and its file."""

import hashlib
import io
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import Method
from gaitpipe.errors import ModelError
from gaitpipe.files import written_whole
from gaitpipe.models.calibration import Calibration
from gaitpipe.models.features import COLUMNS, DESCRIPTION_SIZE, ROWS, Vectors, pixels
from gaitpipe.models.kernel import Landmarks
from gaitpipe.models.metric import EMBEDDING_SIZE, Metric, across_views, euclidean, on_sphere
from gaitpipe.records import Image

FORMAT = 1
BUILTIN_PATH = Path(__file__).with_name("builtin.npz")
MOST_BYTES = 2**27
_BATCH = 256


class Model:
    """Turns GEIs into embeddings, whose `distances` say how unlike two walkers are.

    `(features - mean) @ projection` is a DLDA projection with unit spread within a person, and `discriminability`
    is the spread between people along each axis. The features are likenesses to `landmarks`, or pixels where there
    are none: the paper's method. A model is always read from its bytes, so a saved one gives the same answers.
    """

    def __init__(self, data: bytes, arrays: dict[str, NDArray[Any]]) -> None:
        self._data = data
        self.mean, self.projection, self.discriminability = (
            _checked(arrays, name, axes) for name, axes in (("mean", 1), ("projection", 2), ("discriminability", 1))
        )
        self.calibration = Calibration(*_checked(arrays, "calibration", 1).tolist())
        self.landmarks = None
        features = ROWS * COLUMNS
        if str(arrays["method"]) != "dlda":
            parts = zip(Landmarks._fields, (1, 1, 2, 2, 1), strict=True)
            self.landmarks = Landmarks(*(_checked(arrays, name, axes) for name, axes in parts))
            features, rank = self.landmarks.points.shape
            size = DESCRIPTION_SIZE
            shapes = [(size,), (2 * size,), (2 * size, rank), (features, rank), (features,)]
            if [part.shape for part in self.landmarks] != shapes or str(arrays["method"]) != "default":
                raise ValueError("the landmarks do not fit the method")
        if (len(self.mean), *self.projection.shape) != (features, features, len(self.discriminability)):
            raise ValueError("the projection does not fit the features")
        if min(self.calibration) <= 0 or self.discriminability.min() <= 0:
            raise ValueError("a spread is not positive")

    @classmethod
    def assemble(
        cls,
        landmarks: Landmarks | None,
        mean: NDArray[Any],
        projection: NDArray[Any],
        discriminability: NDArray[Any],
        calibration: Calibration,
    ) -> Self:
        """A model from its fitted parts."""
        arrays: dict[str, Any] = {"mean": mean, "projection": projection, "discriminability": discriminability}
        arrays |= landmarks._asdict() if landmarks else {}
        halves = ("axes", "points", "projection") if landmarks else ()
        arrays = {name: array.astype(np.float16 if name in halves else np.float32) for name, array in arrays.items()}
        method = "default" if landmarks else "dlda"
        np.savez(file := io.BytesIO(), format=FORMAT, method=method, calibration=calibration, **arrays)
        return cls.from_bytes(file.getvalue(), "the trained model")

    @classmethod
    @cache
    def builtin(cls) -> Self:
        """The model that ships with gaitpipe, trained on simulated people alone."""
        return cls.load(BUILTIN_PATH)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with Path(path).open("rb") as file:
                data = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
        return cls.from_bytes(data, str(path))

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Self:
        """`name` is what errors call it."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as stored:
                if sum(member.file_size for member in stored.zip.infolist()) > MOST_BYTES:
                    raise ModelError(f"{name} holds more than the {MOST_BYTES >> 20} MB that a model may")
                if (version := int(stored["format"])) != FORMAT:
                    raise ModelError(f"{name} is a model of format {version}, not {FORMAT}: use a newer gaitpipe")
                return cls(data, dict(stored))
        except ModelError:
            raise
        except Exception as error:  # damage surfaces as any of a dozen kinds from zipfile, zlib and NumPy's parser
            raise ModelError(f"{name} is not a gaitpipe model, or is damaged") from error

    def to_bytes(self) -> bytes:
        return self._data

    def save(self, path: str | Path) -> None:
        """Write the file, readable by its owner alone: a model holds statistics of the people it was trained on."""
        with written_whole(Path(path)) as partial:
            partial.touch(0o600)
            partial.write_bytes(self._data)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models only if their files are."""
        return hashlib.sha256(self._data).hexdigest()[:16]

    @property
    def method(self) -> Method:
        return "default" if self.landmarks else "dlda"

    @property
    def distances(self) -> Metric:
        """`distances(probes, enrolled)` gives the (p, n) distances between embeddings of (p, D) and of (n, D)."""
        return across_views if self.landmarks else euclidean

    def project(self, geis: Image, axes: int | None = None) -> tuple[Vectors, Vectors]:
        """uint8 GEIs of (n, 128, 88) on the first `axes` DLDA axes, or on all, and the view of each in degrees."""
        projection = self.projection[:, :axes]
        projected, views = np.empty((len(geis), projection.shape[1]), np.float32), np.zeros(len(geis), np.float32)
        for start in range(0, len(geis), _BATCH):
            rows = slice(start, start + _BATCH)
            batch = np.asarray(geis[rows])
            if self.landmarks:
                features = self.landmarks.features(batch)
                views[rows] = self.landmarks.views(features)
            else:
                features = pixels(batch).reshape(len(batch), -1)
            np.matmul(features - self.mean, projection, out=projected[rows])
        return projected, views

    def embed(self, geis: Image) -> Vectors:
        """uint8 GEIs of (n, 128, 88) as (n, D)."""
        if self.landmarks is None:
            return self.project(geis)[0]
        return on_sphere(*self.project(geis, EMBEDDING_SIZE), self.discriminability, self.calibration.doubling_degrees)


def _checked(arrays: dict[str, NDArray[Any]], name: str, axes: int) -> Vectors:
    array = arrays[name].astype(np.float32, casting="same_kind")
    if array.ndim != axes or not array.size or not -1e9 < array.min() <= array.max() < 1e9:
        raise ValueError(f"{name} is not a finite array of {axes} axes")
    return array
