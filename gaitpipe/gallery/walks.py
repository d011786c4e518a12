"""People and walks as rows of the gallery."""

from __future__ import annotations

from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from gaitpipe.errors import GalleryError
from gaitpipe.gallery.file import Damaged
from gaitpipe.gallery.names import checked_name, name_key, spelling
from gaitpipe.models.model import walk_digest
from gaitpipe.packing import DAMAGE, pack_walk, unpack_walk
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Direction, MaskKind, Walk

FACTS = ("track", "start", "end", "cycles", "stride_seconds", "direction", "quality", "segmenter")
SELECT_WALKS = f"SELECT w.id, name, source, enrolled, {', '.join(FACTS)} FROM walks w JOIN people p ON p.id = person_id"


class EnrolledWalk(Struct, frozen=True, array_like=True):
    """What a gallery knows of a walk, but for its pictures. `enrolled` is in ISO 8601. An `id` is never reused."""

    id: int
    person: str
    source: str | None
    enrolled: str
    track: int | None
    start: float | None
    end: float | None
    cycles: int | None
    stride_seconds: float | None
    direction: Direction | None
    quality: float | None
    segmenter: MaskKind | None = None


class Entry(Struct, frozen=True):
    """A walk that is ready to be stored, and small enough to keep by the hundred thousand.

    `digest` is that of its GEI, and `recording` the identity of its input's content, where that is known.
    """

    person: str
    source: str | None
    recording: str | None
    digest: bytes
    packed: bytes
    facts: tuple[Any, ...]

    @classmethod
    def of(cls, name: str, walk: Walk, source: str | None, recording: str | None = None) -> Entry:
        if not isinstance(walk, Walk):
            raise GalleryError(f"a gallery stores Walk records, not {type(walk).__name__}; `enroll` takes paths")
        gei = walk.gei
        if gei.shape != (GEI_HEIGHT, GEI_WIDTH) or gei.dtype != np.uint8:
            raise GalleryError(f"a GEI must be uint8 of {(GEI_HEIGHT, GEI_WIDTH)}, not {gei.dtype} of {gei.shape}")
        source = source and str(source).encode(errors="backslashreplace").decode()
        facts = msgspec.to_builtins(tuple(getattr(walk, fact) for fact in FACTS), enc_hook=np.generic.item)
        return cls(checked_name(name), source, recording, walk_digest(walk), pack_walk(walk), facts)

    def fact(self, name: str) -> Any:
        return self.facts[FACTS.index(name)]


def unpacked(data: Any) -> Walk:
    try:
        return unpack_walk(data)
    except DAMAGE as error:
        raise Damaged("a walk is not whole") from error


def stored_walk(database: Connection, walk_id: int) -> Walk:
    return unpacked(
        *database.execute("SELECT (SELECT data FROM packed_walks WHERE walk_id = ?)", (walk_id,)).fetchone()
    )


def last_walk_id(database: Connection) -> int:
    return int(database.execute("SELECT coalesce(max(id), 0) FROM walks").fetchone()[0])


def count_walks(database: Connection) -> int:
    return int(database.execute("SELECT count(*) FROM walks").fetchone()[0])


def select_walks(database: Connection, clause: str, *values: object) -> list[EnrolledWalk]:
    return msgspec.convert(database.execute(f"{SELECT_WALKS} {clause}", values).fetchall(), list[EnrolledWalk])


def walk_ids_of(database: Connection, person_id: int) -> list[int]:
    return [own for (own,) in database.execute("SELECT id FROM walks WHERE person_id = ? ORDER BY id", (person_id,))]


def find_person(database: Connection, name: str) -> tuple[int, str] | None:
    """The id and stored name of the person who is meant. A gallery from format 1 may hold both "Ada" and "ada"."""
    name = spelling(name)
    rows = database.execute("SELECT id, name FROM people WHERE name_key = ?", (name_key(name),)).fetchall()
    alike = msgspec.convert(rows, list[tuple[int, str]])
    meant = [person for person in alike if person[1] == name] or alike
    if len(meant) > 1:
        raise GalleryError(f"{name} could be {' or '.join(found for _, found in meant)}; spell it as one of them")
    return meant[0] if meant else None


def person_for(database: Connection, name: str) -> int:
    """The id of the person with this name, who is added if need be."""
    if found := find_person(database, name):
        return found[0]
    name = checked_name(name)
    return database.execute("INSERT INTO people VALUES (NULL, ?, ?)", (name, name_key(name))).lastrowid or 0


def insert_walk(database: Connection, entry: Entry, now: str) -> int:
    row = person_for(database, entry.person), entry.digest, entry.recording, entry.source, now, *entry.facts
    walk_id = database.execute(f"INSERT INTO walks VALUES (NULL, {'?, ' * len(row)}NULL)", row).lastrowid
    database.execute("INSERT INTO packed_walks VALUES (?, ?)", (walk_id, entry.packed))
    return walk_id or 0


def replace_walk(database: Connection, walk_id: int, entry: Entry) -> None:
    """Give a walk the entry's pictures and measures. Rows move, so a full `sweep` must follow in the transaction."""
    columns = ", ".join(f"{column} = ?" for column in ("digest", "recording", *FACTS))
    database.execute(f"UPDATE walks SET {columns} WHERE id = ?", (entry.digest, entry.recording, *entry.facts, walk_id))
    database.execute("UPDATE packed_walks SET data = ? WHERE walk_id = ?", (entry.packed, walk_id))


def digests_of(database: Connection, walk_ids: Sequence[int]) -> list[bytes]:
    rows = (database.execute("SELECT digest FROM walks WHERE id = ?", (walk_id,)) for walk_id in walk_ids)
    return [digest for row in rows for (digest,) in row]
