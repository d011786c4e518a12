"""The gallery's tables in each format, and the way from an older format to the present one.

An upgrade is one query for each of today's tables. To read an older file, the queries become views, so that it is not
changed and may be read-only. To change it, they fill the new tables within the change's own transaction.

For a new format: keep the present `TABLES` and `INDEXES` as an `OlderFormat`, bring each upgrade's queries up to
date, and add a file of the new format to the tests.
"""

import zlib
from collections.abc import Mapping
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from gaitpipe.gallery.names import name_key
from gaitpipe.packing import DAMAGE, pack_walk
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Walk

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"GAIT")

# A stored file is compared with this text, so any change to it is a new format.
TABLES = {
    "state": "revision BLOB NOT NULL, embedded_with TEXT NOT NULL",
    "model": "fingerprint TEXT NOT NULL, npz BLOB NOT NULL",
    "people": "id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, name_key TEXT NOT NULL",
    "walks": "id INTEGER PRIMARY KEY AUTOINCREMENT, person_id INTEGER NOT NULL, digest BLOB NOT NULL, "
    "recording TEXT, source TEXT, enrolled TEXT NOT NULL, track INTEGER, start REAL, end REAL, cycles INTEGER, "
    "stride_seconds REAL, direction TEXT, quality REAL, segmenter TEXT, checksum INTEGER",
    "packed_walks": "walk_id INTEGER PRIMARY KEY, data BLOB NOT NULL",
    "embeddings": "walk_id INTEGER PRIMARY KEY, data BLOB NOT NULL",
    "review_marks": "step INTEGER NOT NULL, action TEXT NOT NULL, digest BLOB NOT NULL, name TEXT, owner TEXT, "
    "place BLOB",
}
INDEXES = {
    "people_by_key": "people (name_key)",
    "walks_by_person": "walks (person_id)",
    "walks_by_digest": "walks (digest)",
    "walks_by_recording": "walks (recording, end, start) WHERE recording IS NOT NULL",
}
CREATE_TABLES = tuple(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items())
CREATE_INDEXES = tuple(f"CREATE INDEX {name} ON {columns}" for name, columns in INDEXES.items())


class OlderFormat(NamedTuple):
    """The statements that made such a file, and a query of it for each of today's tables that is not to be empty."""

    statements: tuple[str, ...]
    upgrade: Mapping[str, str]


_FACTS_1 = "track, start, end, cycles, stride_seconds, direction, quality"
OLDER_FORMATS = {
    1: OlderFormat(
        (
            "CREATE TABLE state (revision BLOB NOT NULL, embedded_with TEXT NOT NULL)",
            "CREATE TABLE model (fingerprint TEXT NOT NULL, npz BLOB NOT NULL)",
            "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
            "CREATE TABLE walks (id INTEGER PRIMARY KEY AUTOINCREMENT, person_id INTEGER NOT NULL REFERENCES people, "
            "digest BLOB NOT NULL UNIQUE, source TEXT, enrolled TEXT NOT NULL, track INTEGER, start REAL, end REAL, "
            "cycles INTEGER, stride_seconds REAL, direction TEXT, quality REAL)",
            "CREATE TABLE geis (walk_id INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE, pixels BLOB NOT NULL)",
            "CREATE TABLE embeddings (walk_id INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE, "
            "person_id INTEGER NOT NULL, checksum INTEGER NOT NULL, vector BLOB NOT NULL)",
        ),
        {
            "state": "SELECT revision, '' AS embedded_with FROM main.state",
            "model": "SELECT fingerprint, npz FROM main.model",
            "people": "SELECT id, name, name_key(name) AS name_key FROM main.people",
            "walks": f"SELECT id, person_id, digest, NULL AS recording, source, enrolled, {_FACTS_1}, "
            "NULL AS segmenter, NULL AS checksum FROM main.walks",
            "packed_walks": f"SELECT walk_id, pack_format1(pixels, {_FACTS_1}) AS data "
            "FROM main.geis JOIN main.walks ON id = walk_id",
        },
    )
}


def create(database: Connection) -> None:
    """Make an empty gallery."""
    _create_tables(database)
    database.execute("INSERT INTO state VALUES (x'', '')")


def is_whole(database: Connection, version: int) -> bool:
    """Whether the file has the tables of its format. Others that a user added do no harm."""
    stored = {text for (text,) in database.execute("SELECT sql FROM sqlite_master")}
    if version in OLDER_FORMATS:
        return stored.issuperset(OLDER_FORMATS[version].statements)
    return version == FORMAT and stored.issuperset(CREATE_TABLES + CREATE_INDEXES)


def view_as_present(database: Connection, version: int) -> None:
    """Let this connection read an older file as if it had been migrated."""
    _stand_in(database, version, "VIEW")


def migrate(database: Connection, version: int) -> None:
    """Bring an older file to the present format, within the caller's transaction. Ids are kept, and stay unused."""
    last_ids = database.execute("SELECT seq, name FROM sqlite_sequence").fetchall()
    _stand_in(database, version, "TABLE")
    for statement in OLDER_FORMATS[version].statements:
        if statement.startswith("CREATE TABLE"):
            database.execute(f"DROP TABLE main.{statement.split()[2]}")
    _create_tables(database)
    for table in TABLES:
        database.execute(f"INSERT INTO main.{table} SELECT * FROM temp.{table}")
        database.execute(f"DROP TABLE temp.{table}")
    database.executemany("DELETE FROM sqlite_sequence WHERE name = ?", [(name,) for _, name in last_ids])
    database.executemany("INSERT INTO sqlite_sequence (seq, name) VALUES (?, ?)", last_ids)


def _create_tables(database: Connection) -> None:
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT}")
    for statement in CREATE_TABLES:
        database.execute(statement)
    for name, columns in INDEXES.items():
        database.execute(f"CREATE INDEX main.{name} ON {columns}")


def _stand_in(database: Connection, version: int, kind: str) -> None:
    """Make today's tables as temporary ones, which hide the file's own."""
    database.create_function("name_key", 1, name_key, deterministic=True)
    database.create_function("pack_format1", -1, _pack_format1, deterministic=True)
    upgrade = OLDER_FORMATS[version].upgrade
    for table, columns in TABLES.items():
        made = f"{kind} {table} AS {upgrade[table]}" if table in upgrade else f"TABLE {table} ({columns})"
        database.execute(f"CREATE TEMP {made}")


def _pack_format1(pixels: bytes, *facts: Any) -> bytes:
    """A damaged GEI is carried over as it is, so that it stops nothing but its own use."""
    try:
        gei = np.frombuffer(zlib.decompress(pixels), np.uint8).reshape(GEI_HEIGHT, GEI_WIDTH)
    except DAMAGE:
        return pixels
    return pack_walk(Walk(gei, *facts))
