"""Names, walks and GEIs as rows of the gallery."""

from __future__ import annotations

import hashlib
import unicodedata
import zlib
from sqlite3 import Connection
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from gaitpipe.errors import GalleryError
from gaitpipe.gallery.file import Damaged
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Direction, Image, Walk

LONGEST_NAME = 200
FACTS = ("track", "start", "end", "cycles", "stride_seconds", "direction", "quality")
SELECT_WALKS = f"SELECT w.id, name, source, enrolled, {', '.join(FACTS)} FROM walks w JOIN people p ON p.id = person_id"


class EnrolledWalk(Struct, frozen=True, array_like=True):
    """What a gallery knows of a walk, but for its GEI. `enrolled` is a time in ISO 8601. An `id` is never reused."""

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


class Entry(Struct, frozen=True):
    """A walk that is ready to be stored, and small enough to keep by the hundred thousand."""

    person: str
    source: str | None
    digest: bytes
    pixels: bytes
    facts: tuple[Any, ...]

    @classmethod
    def of(cls, name: str, walk: Walk, source: str | None) -> Entry:
        source = source and source.encode(errors="backslashreplace").decode()
        return cls(checked_name(name), source, *packed(walk.gei), tuple(getattr(walk, fact) for fact in FACTS))


def checked_name(name: str) -> str:
    """The name as it is stored: trimmed, and with its accents composed so that every keyboard spells it alike."""
    if len(name := unicodedata.normalize("NFC", name.strip())) > LONGEST_NAME:
        raise GalleryError(f"a name has at most {LONGEST_NAME} characters, and {name[:20]}... has {len(name):,}")
    if not name:
        raise GalleryError("a name cannot be empty")
    if any(character == "\0" or unicodedata.category(character) == "Cs" for character in name):
        raise GalleryError(f"the name {name!a} holds bytes that are not text")
    return name


def packed(gei: Image) -> tuple[bytes, bytes]:
    """A GEI's digest, by which the same walk is known again, and its compressed pixels."""
    if gei.shape != (GEI_HEIGHT, GEI_WIDTH) or gei.dtype != np.uint8:
        raise GalleryError(f"a GEI must be uint8 of shape {(GEI_HEIGHT, GEI_WIDTH)}, not {gei.dtype} of {gei.shape}")
    pixels = gei.tobytes()
    return hashlib.blake2b(pixels, digest_size=16).digest(), zlib.compress(pixels, 1)


def unpacked(blob: object) -> Image:
    inflater = zlib.decompressobj()
    pixels = inflater.decompress(blob, GEI_HEIGHT * GEI_WIDTH + 1) if isinstance(blob, bytes) else b""
    if len(pixels) != GEI_HEIGHT * GEI_WIDTH or not inflater.eof:
        raise Damaged("a GEI is not whole")
    return np.frombuffer(pixels, np.uint8).reshape(GEI_HEIGHT, GEI_WIDTH).copy()


def stored_gei(database: Connection, walk_id: int) -> Image:
    (blob,) = database.execute("SELECT (SELECT pixels FROM geis WHERE walk_id = ?)", (walk_id,)).fetchone()
    return unpacked(blob)


def last_walk_id(database: Connection) -> int:
    return int(database.execute("SELECT coalesce(max(id), 0) FROM walks").fetchone()[0])


def count_walks(database: Connection) -> int:
    return int(database.execute("SELECT count(*) FROM walks").fetchone()[0])


def select_walks(database: Connection, clause: str, *values: object) -> list[EnrolledWalk]:
    return msgspec.convert(database.execute(f"{SELECT_WALKS} {clause}", values).fetchall(), list[EnrolledWalk])


def insert_walk(database: Connection, entry: Entry, now: str) -> tuple[EnrolledWalk, bool]:
    if known := select_walks(database, "WHERE digest = ?", entry.digest):
        return known[0], False
    database.execute("INSERT OR IGNORE INTO people (name) VALUES (?)", (entry.person,))
    walk_id = database.execute(
        f"INSERT INTO walks SELECT NULL, id, ?, ?, ?{', ?' * len(FACTS)} FROM people WHERE name = ?",
        (entry.digest, entry.source, now, *entry.facts, entry.person),
    ).lastrowid
    database.execute("INSERT INTO geis VALUES (?, ?)", (walk_id, entry.pixels))
    return select_walks(database, "WHERE w.id = ?", walk_id)[0], True
