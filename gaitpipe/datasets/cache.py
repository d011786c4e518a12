"""The GEIs of a data set, kept between runs so that its videos are decoded once."""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gaitpipe.batch.layout import absolute
from gaitpipe.batch.plan import method_digest, recipe_of
from gaitpipe.config import Settings
from gaitpipe.errors import InputError, OutputError
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.runner.reading import read_inputs
from gaitpipe.runner.workers import Advance
from gaitpipe.sources.inputs import Input, Unreadable


class Gathered(NamedTuple):
    """One input's GEIs as (n, 128, 88), the longest walk first, and the rest of its Reading."""

    geis: Image
    reason: str | None
    failed: bool
    blank_frames: int
    cached: bool


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gaitpipe")


@contextmanager
def open_cache(cache: Path | None, folder: Path) -> Iterator[sqlite3.Connection]:
    """The cache of one data set's folder, readable by its owner alone. With no `cache`, nothing is kept."""
    path = cache and cache / f"geis-1-{hashlib.sha256(os.fsencode(absolute(folder))).hexdigest()[:16]}.db"
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        with closing(sqlite3.connect(path or ":memory:", timeout=60, isolation_level=None)) as database:
            database.executescript(
                """PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; PRAGMA journal_mode = TRUNCATE;
                CREATE TABLE IF NOT EXISTS inputs (path BLOB PRIMARY KEY, recipe, geis, reason, blank_frames)"""
            )
            yield database
    except (OSError, sqlite3.Error) as error:
        raise OutputError(f"cannot use the cache {path} ({error}); delete it, or run with --no-cache") from error


def forget_others(database: sqlite3.Connection, inputs: Sequence[Input | Unreadable]) -> None:
    """Erase the GEIs of inputs that have left the data set."""
    stored = {path for (path,) in database.execute("SELECT path FROM inputs")}
    database.executemany("DELETE FROM inputs WHERE path = ?", [(path,) for path in stored - set(map(_key, inputs))])


def gather_geis(
    inputs: Sequence[Input | Unreadable], settings: Settings, database: sqlite3.Connection, progress: Advance | None
) -> list[Gathered]:
    """Read the inputs that are new or changed, in parallel, and keep each at once, so that a stopped run resumes."""
    method = method_digest(settings)
    gathered: dict[int, Gathered] = {}
    recipes: dict[int, str] = {}
    for number, item in enumerate(inputs):
        with suppress(InputError, zlib.error, ValueError, TypeError):  # a spoilt row is read again from its input
            if isinstance(item, Input):
                recipes[number] = recipe_of(item, method)
                query = "SELECT geis, reason, blank_frames FROM inputs WHERE path = ? AND recipe = ?"
                if row := database.execute(query, (_key(item), recipes[number])).fetchone():
                    gathered[number] = Gathered(_images(zlib.decompress(row[0])), row[1], False, int(row[2]), True)
    if progress:
        progress(len(gathered))
    fresh = [number for number in range(len(inputs)) if number not in gathered]
    with closing(read_inputs([inputs[number] for number in fresh], settings, progress)) as readings:
        for number, reading in zip(fresh, readings, strict=True):
            walks = sorted(reading.walks, key=lambda walk: (walk.start or 0) - (walk.end or 0))
            pixels = b"".join(walk.gei.tobytes() for walk in walks)
            gathered[number] = Gathered(_images(pixels), reading.reason, reading.failed, reading.blank_frames, False)
            if not reading.failed and number in recipes:
                row = _key(inputs[number]), recipes[number], zlib.compress(pixels, 1), reading.reason
                database.execute("INSERT OR REPLACE INTO inputs VALUES (?, ?, ?, ?, ?)", (*row, reading.blank_frames))
    return [gathered[number] for number in range(len(inputs))]


def _key(item: Input | Unreadable) -> bytes:
    return os.fsencode(absolute(item.source))


def _images(pixels: bytes) -> Image:
    return np.frombuffer(pixels, np.uint8).reshape(-1, GEI_HEIGHT, GEI_WIDTH)
