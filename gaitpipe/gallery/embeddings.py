"""The gallery's cache of embeddings, which can always be made again from its walks."""

from collections.abc import Callable, Iterable, Iterator
from sqlite3 import Connection

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitpipe.gallery.file import Damaged
from gaitpipe.gallery.walks import unpacked
from gaitpipe.matching.facts import FACT_FIELDS, FactRow, as_facts
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model

CHUNK = 256
PERSON_WEIGHT = 65537  # in a checksum, which covers whose walk it is so that no flipped bit gives it to someone else
Advance = Callable[[int], object]


def is_embedded_with(database: Connection, model: Model) -> bool:
    return bool(database.execute("SELECT 1 FROM state WHERE embedded_with = ?", (model.fingerprint,)).fetchone())


def clear_embeddings(database: Connection) -> None:
    database.execute("DELETE FROM embeddings")
    database.execute("UPDATE state SET embedded_with = ''")


def cache_embeddings(database: Connection, model: Model, after_id: int, advance: Advance | None = None) -> None:
    """Store embeddings for the walks above `after_id`, or for all if the stored ones are another model's."""
    if not is_embedded_with(database, model):
        after_id = 0
        clear_embeddings(database)
        database.execute("UPDATE state SET embedded_with = ?", (model.fingerprint,))
    checksums: list[tuple[int, int]] = []
    for walk_ids, person_ids, vectors in _embedded(database, model, after_id, advance):
        rows = zip(walk_ids, map(bytes, vectors.view("B")), strict=True)
        database.executemany("INSERT INTO embeddings VALUES (?, ?)", rows)
        checksums += zip(_checksums(vectors, walk_ids, person_ids).tolist(), walk_ids, strict=True)
    database.executemany("UPDATE walks SET checksum = ? WHERE id = ?", checksums)


def give_walks(database: Connection, walk_ids: Iterable[int], person_id: int) -> None:
    """Make walks another person's, and keep their checksums true."""
    database.executemany(
        f"UPDATE walks SET checksum = checksum + {PERSON_WEIGHT} * (:to - person_id), person_id = :to WHERE id = :id",
        ({"to": person_id, "id": walk_id} for walk_id in walk_ids),
    )


def read_matcher(database: Connection, model: Model, advance: Advance | None = None) -> Matcher:
    """Everyone enrolled, with embeddings from the cache if that is this model's, and else from the walks."""
    names = msgspec.convert(dict(database.execute("SELECT id, name FROM people")), dict[int, str])
    rows = database.execute("SELECT id, person_id, coalesce(checksum, 0) FROM walks ORDER BY id").fetchall()
    walk_ids, person_ids, checksums = np.array(msgspec.convert(rows, list[tuple[int, int, int]]), int).reshape(-1, 3).T
    if names.keys() != set(person_ids.tolist()):
        raise Damaged("its people and its walks disagree")
    vectors, filled = np.zeros((len(rows), model.size), "<f4"), 0
    cached = is_embedded_with(database, model)
    try:
        for chunk in _cached(database) if cached else (made for *_, made in _embedded(database, model, 0, advance)):
            vectors[filled : (filled := filled + len(chunk))] = chunk
        intact = filled == len(rows) and (not cached or (_checksums(vectors, walk_ids, person_ids) == checksums).all())
    except (TypeError, ValueError):
        intact = False
    if not intact:
        raise Damaged("an embedding fails its checksum, which `gaitpipe gallery use-model` can mend")
    measures = database.execute(f"SELECT {', '.join(FACT_FIELDS)} FROM walks ORDER BY id").fetchall()
    facts = as_facts(msgspec.convert(measures, list[FactRow]))
    return Matcher(model, [names[person_id] for person_id in person_ids.tolist()], walk_ids.tolist(), vectors, facts)


def _checksums(vectors: Vectors, walk_ids: ArrayLike, person_ids: ArrayLike) -> NDArray[np.int64]:
    return vectors.view("<u4").sum(axis=1, dtype=np.int64) + walk_ids + PERSON_WEIGHT * np.asarray(person_ids)


def _embedded(
    database: Connection, model: Model, after_id: int, advance: Advance | None
) -> Iterator[tuple[tuple[int, ...], tuple[int, ...], Vectors]]:
    """The ids, person ids and new embeddings of the walks above `after_id`, a chunk at a time."""
    rows = database.execute(
        "SELECT id, person_id, (SELECT data FROM packed_walks WHERE walk_id = w.id) FROM walks w WHERE id > ? "
        "ORDER BY id",
        (after_id,),
    )
    while chunk := rows.fetchmany(CHUNK):
        walk_ids, person_ids, packed = zip(*msgspec.convert(chunk, list[tuple[int, int, object]]), strict=True)
        yield walk_ids, person_ids, np.ascontiguousarray(model.embed_walks(list(map(unpacked, packed))), "<f4")
        if advance:
            advance(len(chunk))


def _cached(database: Connection) -> Iterator[Vectors]:
    rows = database.execute("SELECT data FROM walks CROSS JOIN embeddings ON walk_id = id ORDER BY id")
    while chunk := rows.fetchmany(CHUNK):
        yield np.frombuffer(b"".join(data for (data,) in chunk), "<f4").reshape(len(chunk), -1)
