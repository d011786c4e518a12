"""The gallery's cache of embeddings, which can always be made again from its GEIs."""

from collections.abc import Callable, Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from gaitpipe.gallery.file import Damaged
from gaitpipe.gallery.walks import count_walks, unpacked
from gaitpipe.models.model import Model
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH

CHUNK = 256
Advance = Callable[[int], object]


class Embedded(NamedTuple):
    """Some walks, with a row of `vectors` each."""

    walk_ids: Sequence[int]
    person_ids: Sequence[int]
    vectors: NDArray[np.float32]

    def checksums(self) -> list[int]:
        """These cover whose vector it is too, so that one flipped bit cannot give a walk to someone else."""
        sums = self.vectors.view("<u4").sum(axis=1, dtype=np.int64)
        return (sums + np.array(self.walk_ids, np.int64) + 65537 * np.array(self.person_ids, np.int64)).tolist()


def embed_geis(database: Connection, model: Model, after_id: int = 0) -> Iterator[Embedded]:
    """Embed the stored GEIs whose ids are above `after_id`, a chunk at a time."""
    rows = database.execute(
        "SELECT id, person_id, pixels FROM walks LEFT JOIN geis ON walk_id = id WHERE id > ? ORDER BY id", (after_id,)
    )
    while chunk := rows.fetchmany(CHUNK):
        walk_ids, person_ids, blobs = zip(*msgspec.convert(chunk, list[tuple[int, int, object]]), strict=True)
        vectors = model.embed(np.array([unpacked(blob) for blob in blobs]))
        yield Embedded(walk_ids, person_ids, np.ascontiguousarray(vectors, "<f4"))


def cache_embeddings(database: Connection, model: Model, after_id: int, advance: Advance | None = None) -> None:
    """Store embeddings for the walks above `after_id`, or for all if the stored ones are another model's."""
    if not is_embedded_with(database, model):
        after_id = 0
        database.execute("DELETE FROM embeddings")
        database.execute("UPDATE state SET embedded_with = ?", (model.fingerprint,))
    for chunk in embed_geis(database, model, after_id):
        rows = zip(
            chunk.walk_ids, chunk.person_ids, chunk.checksums(), map(bytes, chunk.vectors.view("B")), strict=True
        )
        database.executemany("INSERT INTO embeddings VALUES (?, ?, ?, ?)", rows)
        if advance:
            advance(len(chunk.walk_ids))


def is_embedded_with(database: Connection, model: Model) -> bool:
    return bool(database.execute("SELECT 1 FROM state WHERE embedded_with = ?", (model.fingerprint,)).fetchone())


def read_embeddings(database: Connection, model: Model) -> Embedded:
    """Every walk's embedding: from the cache if that is this model's, and else from the GEIs."""
    count = count_walks(database)
    width = model.embed(np.zeros((1, GEI_HEIGHT, GEI_WIDTH), np.uint8)).shape[1]
    walk_ids: list[int] = []
    person_ids: list[int] = []
    vectors = np.empty((count, width), np.float32)
    for chunk in _cached(database, width) if is_embedded_with(database, model) else embed_geis(database, model):
        if len(walk_ids) + len(chunk.walk_ids) > count:
            raise Damaged("it has more embeddings than walks")
        vectors[len(walk_ids) : len(walk_ids) + len(chunk.walk_ids)] = chunk.vectors
        walk_ids += chunk.walk_ids
        person_ids += chunk.person_ids
    if len(walk_ids) != count:
        raise Damaged("it has fewer embeddings than walks")
    return Embedded(walk_ids, person_ids, vectors)


def _cached(database: Connection, width: int) -> Iterator[Embedded]:
    rows = database.execute("SELECT walk_id, person_id, checksum, vector FROM embeddings ORDER BY walk_id")
    while chunk := rows.fetchmany(CHUNK):
        walk_ids, person_ids, checksums, blobs = zip(*chunk, strict=True)
        try:
            embedded = Embedded(walk_ids, person_ids, np.frombuffer(b"".join(blobs), "<f4").reshape(len(chunk), width))
            intact = embedded.checksums() == list(checksums)
        except (TypeError, ValueError):
            intact = False
        if not intact:
            raise Damaged("an embedding fails its checksum, which `gaitpipe gallery use-model` can mend")
        yield embedded
