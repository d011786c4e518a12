"""A trained model and its file."""

import hashlib
import io
import os
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from gaitpipe.config import Method
from gaitpipe.errors import ModelError
from gaitpipe.files import OutputFile
from gaitpipe.models.calibration import BUILTIN, Calibration, DistanceCalibration
from gaitpipe.models.embedder import Arrays, Embedder, PixelEmbedder, checked
from gaitpipe.models.features import Vectors
from gaitpipe.models.kernel import KernelEmbedder
from gaitpipe.records import Walk

FORMAT = 2
BUILTIN_PATH = Path(__file__).with_name("builtin.npz")
MAX_BYTES = 2**27


class Header(msgspec.Struct, frozen=True):
    """What a file holds beside its embedder's arrays."""

    method: Method
    people: tuple[str, ...] | None
    calibration: Calibration | None  # None in the built-in model, whose own is `BUILTIN`
    walk_digests: tuple[bytes, ...] = ()


class Model:
    """Turns walks into embeddings, whose `distances` say how unlike two walkers are.

    `people` are those it was trained on: nobody for the built-in model, and None where a file of format 1 cannot say.
    `walk_digests` holds the `walk_digest` of each walk that it was trained on, which tells them under any name.
    A model is always read from its bytes, so a saved one gives the same answers.
    """

    def __init__(self, data: bytes, header: Header, embedder: Embedder) -> None:
        self._data, self._header, self.embedder = data, header, embedder
        self.method, self.people, self.calibration = header.method, header.people, header.calibration or BUILTIN
        self.walk_digests = frozenset(header.walk_digests)

    @classmethod
    def assemble(
        cls,
        embedder: Embedder,
        calibration: Calibration | None,
        people: Iterable[str] = (),
        walk_digests: Iterable[bytes] = (),
    ) -> Self:
        """A model from its fitted parts."""
        method: Method = "dlda" if isinstance(embedder, PixelEmbedder) else "default"
        header = Header(method, tuple(sorted(set(people))), calibration, tuple(sorted(walk_digests)))
        text = np.frombuffer(msgspec.json.encode(header, enc_hook=np.generic.item), np.uint8)
        arrays: dict[str, Any] = {"format": FORMAT, "header": text, **embedder.to_arrays()}
        np.savez(file := io.BytesIO(), **arrays)
        return cls.from_bytes(file.getvalue(), "the trained model")

    def with_people(self, people: Iterable[str]) -> Self:
        """The same model, for people who now have these names."""
        return self.assemble(self.embedder, self.calibration, people, self.walk_digests)

    @classmethod
    @cache
    def builtin(cls) -> Self:
        """The model that ships with gaitpipe, trained on simulated people alone."""
        return cls.load(BUILTIN_PATH)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        if not isinstance(path, str | os.PathLike):
            raise ModelError(f"a model is loaded from a path, not from {type(path).__name__}")
        try:
            with Path(path).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ModelError(f"cannot read the model {path}: {error.strerror}") from error
        return cls.from_bytes(data, str(path))

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> Self:
        """`name` is what errors call it."""
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as stored:
                if sum(member.file_size for member in stored.zip.infolist()) > MAX_BYTES:
                    raise ModelError(f"{name} holds more than the {MAX_BYTES >> 20} MB that a model may")
                if (version := int(stored["format"])) > FORMAT:
                    raise ModelError(f"{name} is a model of format {version}, not {FORMAT}: use a newer gaitpipe")
                header, arrays = {1: _read_format1, 2: _read_format2}[version](dict(stored))
            if header.method == "dlda":
                return cls(data, header, PixelEmbedder.from_arrays(arrays))
            return cls(data, header, KernelEmbedder.from_arrays(arrays))
        except ModelError:
            raise
        except Exception as error:  # damage surfaces as any of a dozen kinds from zipfile, zlib and NumPy's parser
            raise ModelError(f"{name} is not a gaitpipe model, or is damaged") from error

    def to_bytes(self) -> bytes:
        return self._data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file, readable by its owner alone: a model holds statistics of the people it was trained on."""
        OutputFile(path, "model", ()).write(self._data)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models only if their files are."""
        return hashlib.sha256(self._data).hexdigest()[:16]

    @cached_property
    def size(self) -> int:
        """The length of an embedding."""
        return self.embed_walks([]).shape[1]

    def embed_walks(self, walks: Sequence[Walk]) -> Vectors:
        """(n, size). Walks with keyframes and walks with only a GEI can be compared with each other."""
        return self.embedder.embed_walks(walks)

    def embed(self, geis: ArrayLike) -> Vectors:
        """Many GEIs as (n, size), or one as (size,). They may be of any usual size, and bytes or floats."""
        from gaitpipe.models.geis import as_geis  # whose imports would slow the start of every command

        if isinstance(geis, np.ndarray) and geis.ndim == 2:
            return self.embed(geis[None])[0]
        return self.embed_walks([Walk(gei) for gei in as_geis(geis)])

    def vectors(self, embeddings: Vectors) -> Vectors:
        """Embeddings without their view, for plain neighbours. Those of the `default` method have length 1."""
        return self.embedder.vectors(embeddings)

    def views(self, embeddings: Vectors) -> Vectors:
        """Degrees, from 0 for a walk toward the camera or away to 90 for a side view. The `dlda` method gives 0."""
        return self.embedder.views(embeddings)

    def circumstances(self, embeddings: Vectors) -> Vectors:
        """(n, 3) estimates of what is not identity: a bag and a coat, from 0 to 1, and cos(view) × |sin(view)|.

        A model that makes no such estimates gives zeros.
        """
        return self.embedder.circumstances(embeddings)

    def distances(self, probes: Vectors, enrolled: Vectors) -> Vectors:
        """The (p, n) distances between embeddings of (p, size) and of (n, size)."""
        return self.embedder.distances(np.atleast_2d(probes), np.atleast_2d(enrolled))


def walk_digest(walk: Walk) -> bytes:
    return hashlib.blake2b(walk.gei.tobytes(), digest_size=16).digest()


def _read_format2(arrays: Arrays) -> tuple[Header, Arrays]:
    return msgspec.json.decode(arrays["header"].tobytes(), type=Header), arrays


def _read_format1(arrays: Arrays) -> tuple[Header, Arrays]:
    if (constants := checked(arrays, "calibration", 4)).min() <= 0:
        raise ValueError("the calibration is not positive")
    method: Method = msgspec.convert(str(arrays["method"]), Method)
    calibration = DistanceCalibration(*constants[:3].tolist())
    return Header(method, None, calibration), {**arrays, "doubling_degrees": constants[3], "vector_size": np.array(160)}
