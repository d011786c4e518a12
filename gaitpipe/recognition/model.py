"""A trained model and its file."""

import hashlib
import io
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from gaitpipe.errors import ModelError
from gaitpipe.files import written_whole
from gaitpipe.recognition.features import Vectors, pixels
from gaitpipe.records import Image

FORMAT = 1
BUILTIN_PATH = Path(__file__).with_name("builtin.npz")


@dataclass(frozen=True, eq=False)
class Model:
    """Turns GEIs into embeddings, between which Euclidean distance measures how unlike two walkers are."""

    method: str
    mean: Vectors
    projection: Vectors

    @classmethod
    @cache
    def builtin(cls) -> Self:
        return cls.load(BUILTIN_PATH)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls.from_bytes(Path(path).read_bytes(), str(path))
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from error

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Self:
        try:
            with np.load(io.BytesIO(data)) as stored:
                return cls(str(stored["method"]), stored["mean"], stored["projection"])
        except Exception as error:
            raise ModelError(f"{name} is not a gaitpipe model, or is damaged") from error

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), format=FORMAT, method=self.method, mean=self.mean, projection=self.projection)
        return buffer.getvalue()

    def save(self, path: str | Path) -> None:
        with written_whole(Path(path)) as partial:
            partial.write_bytes(self.to_bytes())

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.projection.tobytes()).hexdigest()[:16]

    def embed(self, geis: Image) -> Vectors:
        """Embed uint8 GEIs of (n, 128, 88) as (n, D)."""
        if not len(geis):
            return np.empty((0, self.projection.shape[1]), np.float32)
        small = pixels(geis)
        if self.method == "dlda":
            return (small.reshape(len(geis), -1) - self.mean) @ self.projection
        projected = ((small + small[..., ::-1]).reshape(len(geis), -1) / 2 - self.mean) @ self.projection
        return projected / np.linalg.norm(projected, axis=1, keepdims=True)
