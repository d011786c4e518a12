"""The gallery's SQLite file: its format, its transactions, and what is said when it cannot be used."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from gaitpipe.errors import GalleryError
from gaitpipe.files import is_there, unwritable

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"GAIT")
LOCK_WAIT_SECONDS = 60.0
FULLY_CHECKED_BYTES = 2**24  # a file up to this size is checked whole before each change; a larger one as it is read

# A stored file is compared with this text, so any change to it is a new format.
SCHEMA = (
    "CREATE TABLE state (revision BLOB NOT NULL, embedded_with TEXT NOT NULL)",
    "CREATE TABLE model (fingerprint TEXT NOT NULL, npz BLOB NOT NULL)",
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE walks (id INTEGER PRIMARY KEY AUTOINCREMENT, person_id INTEGER NOT NULL REFERENCES people, "
    "digest BLOB NOT NULL UNIQUE, source TEXT, enrolled TEXT NOT NULL, track INTEGER, start REAL, end REAL, "
    "cycles INTEGER, stride_seconds REAL, direction TEXT, quality REAL)",
    "CREATE INDEX walks_by_person ON walks (person_id)",
    "CREATE TABLE geis (walk_id INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE, pixels BLOB NOT NULL)",
    "CREATE TABLE embeddings (walk_id INTEGER PRIMARY KEY REFERENCES walks ON DELETE CASCADE, "
    "person_id INTEGER NOT NULL, checksum INTEGER NOT NULL, vector BLOB NOT NULL)",
)


class Damaged(Exception):
    """SQLite could read the rows, but they are not what was stored."""


class UnavailableError(GalleryError):
    """Nothing is wrong with the gallery itself, but it is read-only, locked, or on a full disk."""


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view of the gallery. A file that is not there yet reads as an empty one."""
    with _explained(path):
        if is_there(path):
            with closing(_connect(path)) as database:
                database.execute("BEGIN")
                if _is_made(database, path):
                    yield database
                    return
        with closing(sqlite3.connect(":memory:")) as database:
            _make(database)
            yield database


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which is kept only if the block ends without error. The file is made if it is not there."""
    with _explained(path):
        if not is_there(path):
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                path.resolve().touch(0o600, exist_ok=False)
        with closing(_connect(path)) as database:
            database.execute("PRAGMA page_size = 16384")  # of a new file: smaller pages would hold one GEI each
            database.execute("PRAGMA foreign_keys = ON")
            database.execute("PRAGMA secure_delete = ON")
            database.execute("BEGIN IMMEDIATE")
            if not _is_made(database, path):
                path.chmod(0o600)
                _make(database)
            elif path.stat().st_size <= FULLY_CHECKED_BYTES and not _is_sound(database):
                raise Damaged("its tables and indexes disagree")
            unchanged = database.total_changes
            yield database
            if database.total_changes > unchanged:
                database.execute("UPDATE state SET revision = randomblob(16)")
                database.execute("COMMIT")


def check_writable(path: Path) -> None:
    """Refuse now what `writing` would refuse after an hour of video has been read. Nothing is made or changed."""
    with _explained(path):
        if problem := unwritable(path):
            raise UnavailableError(f"cannot use the gallery {path}: {problem}")
    if is_there(path):
        with writing(path):
            pass


def compact(path: Path) -> None:
    """Rewrite the file from its rows. `secure_delete` misses the copies that rows leave as they move about."""
    with _explained(path), closing(_connect(path)) as database:
        database.execute("VACUUM")


def _connect(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise GalleryError(f"{path} is not a file; name the gallery's file, such as gallery.db")
    address = f"{path.absolute().as_uri()}?mode=rw"
    return sqlite3.connect(address, timeout=LOCK_WAIT_SECONDS, isolation_level=None, uri=True)


def _make(database: sqlite3.Connection) -> None:
    for statement in (f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}", *SCHEMA):
        database.execute(statement)
    database.execute("INSERT INTO state VALUES (x'', '')")


def _is_made(database: sqlite3.Connection, path: Path) -> bool:
    """False for an empty file, which is what an unfinished first enrolment leaves. Anything foreign is refused."""
    (application,) = database.execute("PRAGMA application_id").fetchone()  # takes the lock, and rolls back a crash
    if not path.stat().st_size:
        return False
    if application != APPLICATION_ID:
        raise _foreign(path)
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise GalleryError(f"{path} has gallery format {version}, and this gaitpipe reads {FORMAT}; upgrade gaitpipe")
    if not {text for (text,) in database.execute("SELECT sql FROM sqlite_master")}.issuperset(SCHEMA):
        raise Damaged("its tables are not a gallery's")
    return True


def _is_sound(database: sqlite3.Connection) -> bool:
    return bool(database.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",))


def _foreign(path: Path) -> GalleryError:
    return GalleryError(f"{path} is not a gaitpipe gallery; it was left as it is")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GalleryError(f"cannot use the gallery {path}: {error.strerror}") from error
    except (sqlite3.Error, Damaged, zlib.error, msgspec.ValidationError, UnicodeDecodeError) as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                raise _foreign(path) from error
            case sqlite3.SQLITE_READONLY:
                message = f"cannot change {path}: it or its folder is read-only"
            case sqlite3.SQLITE_BUSY:
                message = f"another program has held {path} for {LOCK_WAIT_SECONDS:g} s; try again when it is done"
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                message = f"cannot use {path}: the disk is full or failing ({error}); the gallery is as it was"
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                message = f"cannot open {path}; check that it and its folder are yours to use"
            case _:
                raise GalleryError(f"the gallery {path} is damaged ({error}); it was left as it is") from error
        raise UnavailableError(message) from error
