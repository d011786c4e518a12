"""The walks of recordings, kept between runs so that a data set's videos are decoded once."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.datasets.inputs import absolute, stamp
from gaitpipe.datasets.records import Origin, Reading, Recipe, Record, pack_record, unpack_record
from gaitpipe.errors import InputError, OutputError
from gaitpipe.files import create_file, create_folder
from gaitpipe.sources.inputs import Input


class Cache:
    """Records by their input's path. One serves until the input is touched or the recipe changes."""

    def __init__(self, database: sqlite3.Connection, settings: Settings) -> None:
        self._database, self._recipe = database, Recipe(settings)
        self._stamps: dict[bytes, str] = {}

    def holds(self, item: Input) -> bool:
        """Ask before an input is read, so that one which changes meanwhile is read again. A stale record is erased."""
        key = _key(item)
        with suppress(InputError):
            self._stamps[key] = stamp(item)
        row = self._database.execute("SELECT stamp, recipe FROM inputs WHERE path = ?", [key]).fetchone()
        if row and row[0] == self._stamps.get(key) and self._recipe.accepts(item.kind, row[1]):
            return True
        self._database.execute("DELETE FROM inputs WHERE path = ?", [key])
        return False

    def get(self, item: Input) -> Reading | None:
        for (data,) in self._database.execute("SELECT record FROM inputs WHERE path = ?", [_key(item)]).fetchall():
            with suppress(InputError):
                return replace(unpack_record(data)[1], source=item.source, cached=True)
        return None

    def put(self, item: Input, reading: Reading) -> None:
        if not reading.failed and (key := _key(item)) in self._stamps:
            record = pack_record(Record(Origin("", "", item.kind, "")), reading)
            row = key, self._stamps[key], self._recipe.of(item.kind, reading), record
            self._database.execute("INSERT OR REPLACE INTO inputs VALUES (?, ?, ?, ?)", row)


def default_cache() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("gaitpipe", appauthor=False)


@contextmanager
def open_cache(folder: Path | None, settings: Settings) -> Iterator[Cache | None]:
    """The cache in `folder`, if there is to be one. The walks of every input that is gone are first erased from it."""
    if folder is None:
        yield None
        return
    path = folder / "walks.db"
    try:
        create_folder(folder)
        create_file(path)
        for older in folder.glob(f"geis-1-{'[0-9a-f]' * 16}.db*"):  # release 0.1.0 kept a file for each data set
            older.unlink()
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            database.executescript(
                """PRAGMA auto_vacuum = FULL; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON;
                PRAGMA journal_mode = TRUNCATE;
                CREATE TABLE IF NOT EXISTS inputs (path BLOB PRIMARY KEY, stamp, recipe, record)"""
            )
            database.create_function("is_there", 1, os.path.exists)
            database.execute("DELETE FROM inputs WHERE NOT is_there(path)")
            yield Cache(database, settings)
    except (OSError, sqlite3.Error) as error:
        raise OutputError(f"cannot use the cache {path} ({error}); delete it, or run with --no-cache") from error


def _key(item: Input) -> bytes:
    return os.fsencode(absolute(item.path))
