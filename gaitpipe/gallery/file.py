"""The gallery's SQLite file: its transactions, and what is said when it cannot be used."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from gaitpipe.errors import GalleryError
from gaitpipe.files import create_folder, is_there, set_mode, sqlite_address, unwritable
from gaitpipe.gallery import schema

LOCK_WAIT_SECONDS = 60.0
FULLY_CHECKED_BYTES = 2**24  # a file up to this size is checked whole before each change; a larger one as it is read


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
                if version := _format(database, path):
                    if version < schema.FORMAT:
                        schema.view_as_present(database, version)
                    yield database
                    return
        with closing(sqlite3.connect(":memory:")) as database:
            schema.create(database)
            yield database


@contextmanager
def writing(path: Path, revise: bool = True) -> Iterator[sqlite3.Connection]:
    """One transaction, which is kept only if the block ends without error and has changed something.

    The file is made if it is not there, and migrated if it is older. Without `revise`, matchers are not made again.
    """
    with _explained(path):
        if not is_there(path):
            create_folder(path.resolve().parent)
            with suppress(FileExistsError):
                path.resolve().touch(0o600, exist_ok=False)
        with closing(_connect(path)) as database:
            version = _begin_writing(database, path)
            if not version:
                set_mode(path, 0o600)
                schema.create(database)
            elif version < schema.FORMAT:
                schema.migrate(database, version)
            unchanged = database.total_changes
            yield database
            if database.total_changes > unchanged:
                if revise:
                    database.execute("UPDATE state SET revision = randomblob(16)")
                database.execute("COMMIT")


def check_writable(path: Path) -> None:
    """Refuse now what `writing` would refuse after an hour of video has been read. Nothing is made or changed."""
    with _explained(path):
        if problem := unwritable(path):
            raise UnavailableError(f"cannot use the gallery {path}: {problem}")
        if is_there(path):
            with closing(_connect(path)) as database:
                _begin_writing(database, path)


def shrink(path: Path) -> None:
    """Give back the file's unused space, if that is most of it. Nothing is lost if it cannot be done now."""
    with suppress(GalleryError), _explained(path), closing(_connect(path)) as database:
        free, total = database.execute("SELECT * FROM pragma_freelist_count, pragma_page_count").fetchone()
        if 2 * free > total:
            database.execute("VACUUM")


def _connect(path: Path) -> sqlite3.Connection:
    if not path.is_file():
        raise GalleryError(f"{path} is not a file; name the gallery's file, such as gallery.db")
    address = sqlite_address(path.absolute(), "mode=rw")  # so that SQLite does not create the file
    database = sqlite3.connect(address, timeout=LOCK_WAIT_SECONDS, isolation_level=None, uri=True)
    database.execute("PRAGMA secure_delete = ON")
    return database


def _begin_writing(database: sqlite3.Connection, path: Path) -> int:
    """Take the lock, check the file, and return its format."""
    database.execute("PRAGMA page_size = 16384")  # of a new file
    database.execute("BEGIN IMMEDIATE")
    version = _format(database, path)
    if version and path.stat().st_size <= FULLY_CHECKED_BYTES and not _is_sound(database):
        raise Damaged("its tables and indexes disagree")
    return version


def _format(database: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file, which is what an unfinished first enrolment leaves. Anything foreign is refused."""
    (application,) = database.execute("PRAGMA application_id").fetchone()  # takes the lock, and rolls back a crash
    if not path.stat().st_size:
        return 0
    if application != schema.APPLICATION_ID:
        raise _foreign(path)
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > schema.FORMAT:
        raise GalleryError(
            f"{path} has gallery format {version}, and this gaitpipe reads up to {schema.FORMAT}; upgrade gaitpipe"
        )
    if not schema.is_whole(database, version):
        raise Damaged("its tables are not a gallery's")
    return int(version)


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
    except (sqlite3.Error, Damaged, msgspec.ValidationError, UnicodeDecodeError) as error:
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
