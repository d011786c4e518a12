"""The output folder's account of what `gei` wrote there, from which a run resumes and knows its own files.

Only the run's main process writes. Each file is staged, recorded and then moved into place, and those that it
outdates go last, so that a run killed at any moment loses nothing and leaves no file torn or unaccounted for.
"""

import errno
import json
import os
import shutil
import sqlite3
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.batch.export import File, SavedWalk
from gaitpipe.batch.places import Place, key_of
from gaitpipe.datasets.converted import INDEX, LEDGER, STATE_FOLDER, format1_reading, format1_record
from gaitpipe.datasets.records import FORMAT, RECORD_SUFFIX, pack_record
from gaitpipe.errors import InputError, OutputError
from gaitpipe.files import create_file, create_folder, written_whole
from gaitpipe.records import NoWalk

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Blocked(OutputError):
    """The files of one input cannot be put in place. Those of others may be."""


class Signature(Struct, frozen=True, array_like=True):
    """How a file of ours is known again. The checksum is needed only once the time has changed, as in a copy."""

    size: int
    checksum: int
    modified_ns: int


class LedgerEntry(Struct, frozen=True):
    """What one input gave. It was last seen at `path`, below `root`, with the `stamp` and the content's `identity`.

    `recipe` is empty if it should be tried again. `former` are our earlier files that `files` were about to replace.
    """

    path: str = ""
    root: str = ""
    identity: str = ""
    stamp: str = ""
    recipe: str = ""
    place: Place | None = None
    walks: tuple[SavedWalk, ...] = ()
    missed: tuple[NoWalk, ...] = ()
    reason: str | None = None
    failed: bool = False
    warnings: tuple[str, ...] = ()
    files: dict[str, Signature] = {}
    former: dict[str, Signature] = {}
    root_is_inferred: bool = False  # it is the common parent of what was given

    @property
    def key(self) -> str:
        return key_of(self.path, self.root)


class Ledger:
    """The entries of one output folder, each by a name that means nothing. Use `open_ledger`."""

    def __init__(self, folder: Path, database: sqlite3.Connection, staging: Path) -> None:
        self.folder, self.database, self.staging = folder, database, staging
        stored = {
            os.fsdecode(key): json.loads(value) for key, value in database.execute("SELECT key, value FROM facts")
        }
        root = stored.pop("/root", None)
        self.entries = {name: msgspec.convert(value, LedgerEntry) for name, value in stored.items()}
        self.index = self.entries.pop(INDEX, LedgerEntry())
        for name in self.entries:
            if "path" not in stored[name]:
                self._migrate(name, stored[name], root or "")

    def _migrate(self, name: str, stored: dict[str, Any], root: str) -> None:
        """Give an entry of format 1 its record. Each is one step, and a folder can be read whichever are done."""
        entry = self.entries[name]
        path = os.path.normpath(Path(root, name))
        entry, files = replace(entry, path=path, root=root, recipe=""), []
        if (place := entry.place) and entry.walks:
            record, measures = format1_record(root, name, stored)
            entry = replace(entry, identity=record.origin.identity)
            with suppress(InputError):
                whole = format1_reading((self.folder / place.stem).parent, record, measures)
                files += [(place.stem + RECORD_SUFFIX, pack_record(*whole))] if whole[1].walks else []
        for file, data in files:  # before the entry changes, since readers then look for the record alone
            if not os.path.lexists(self.folder / file):
                with written_whole(self.folder / file) as partial:
                    partial.write_bytes(data)
        self.install(name, entry, files, keep=True)

    def is_intact(self, entry: LedgerEntry) -> bool:
        return all(self._matches(name, signature) for name, signature in entry.files.items())

    def is_foreign(self, name: str) -> bool:
        """Whether one of the files that describe the whole folder is there, and is not as we left it."""
        return os.path.lexists(self.folder / name) and name not in self._ours(self.index)

    def record(self, name: str, entry: LedgerEntry) -> LedgerEntry:
        """Replace an entry, and leave the files as they are."""
        # Paths need not be valid Unicode, which bytes and the standard library's JSON can bear.
        row = os.fsencode(name), json.dumps(msgspec.to_builtins(entry))
        self.database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", row)
        if name == INDEX:
            self.index = entry
        else:
            self.entries[name] = entry
        return entry

    def install(self, name: str, entry: LedgerEntry, files: Sequence[File] = (), keep: bool = False) -> LedgerEntry:
        """Replace an entry and its files, or `keep` those that are not given. Raises Blocked if one is not ours."""
        try:
            return self._install(name, entry, files, keep)
        except OSError as error:
            fault = OutputError if error.errno in _DISK_FAULTS else Blocked
            raise fault(f"cannot write {error.filename2 or error.filename or self.folder}: {error.strerror}") from error

    def forget(self, name: str) -> None:
        """Remove an entry, and those of its files that nobody has changed."""
        self.install(name, LedgerEntry())
        self.database.execute("DELETE FROM facts WHERE key = ?", [os.fsencode(name)])
        del self.entries[name]

    def _install(self, name: str, entry: LedgerEntry, files: Sequence[File], keep: bool) -> LedgerEntry:
        old = self.index if name == INDEX else self.entries.get(name, replace(entry, walks=()))
        ours, signatures, moves = self._ours(old), dict(old.files) if keep else {}, []
        for file, data in files:
            target, signature = self.folder / file, Signature(len(data), zlib.crc32(data), -1)
            if self._matches(file, signature):
                written = target
            elif file in ours or not os.path.lexists(target):
                create_file(written := self.staging / os.urandom(8).hex())
                written.write_bytes(data)
                moves.append((written, target))
            else:
                raise self.in_the_way(file)
            signatures[file] = replace(signature, modified_ns=written.stat().st_mtime_ns)
        outdated = [] if keep else [file for file in ours if file not in signatures]
        if moves:
            self.record(name, replace(entry, recipe="", walks=old.walks, files=signatures, former=ours))
        for written, target in moves:
            create_folder(target.parent)
            written.replace(target)
        if outdated:
            self.record(name, replace(entry, recipe="", files=signatures, former=ours))
        for file in outdated:
            self._remove(file)
        return self.record(name, replace(entry, files=signatures, former=old.former if keep else {}))

    def _ours(self, entry: LedgerEntry) -> dict[str, Signature]:
        """The entry's files that are as we left them, or were emptied by a power cut."""
        empty = Signature(0, 0, -1)
        return {
            name: found
            for name, signature in (*entry.former.items(), *entry.files.items())
            for found in (empty, signature)
            if self._matches(name, found)
        }

    def _matches(self, name: str, signature: Signature) -> bool:
        path = f"{self.folder}/{name}"
        try:
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode) or status.st_size != signature.size:
                return False
            return (
                status.st_mtime_ns == signature.modified_ns or zlib.crc32(Path(path).read_bytes()) == signature.checksum
            )
        except OSError:
            return False

    def _remove(self, name: str) -> None:
        (self.folder / name).unlink()
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (self.folder / parent).rmdir()

    def in_the_way(self, name: str) -> Blocked:
        return Blocked(
            f"{self.folder / name} is in the way: gaitpipe did not write it, or it was changed since. "
            "Move it, or choose another output folder"
        )


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """Hold an output folder for one run, and clear away what a killed run left half done."""
    state = folder / STATE_FOLDER
    path, staging = state / LEDGER, state / "staging"
    database = None
    try:
        create_folder(state)
        create_file(path)
        database = sqlite3.connect(path, timeout=1, isolation_level=None)
        # The exclusive lock keeps out a second run, and lets the write-ahead log work on a network disk.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise OutputError(f"{folder} was written by a newer gaitpipe; upgrade, or choose another output folder")
        database.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
            PRAGMA user_version = {FORMAT};
            CREATE TABLE IF NOT EXISTS facts (key BLOB PRIMARY KEY, value TEXT NOT NULL)"""
        )
        shutil.rmtree(staging, ignore_errors=True)
        try:
            create_folder(staging)
            try:
                ledger = Ledger(folder, database, staging)
            except (ValueError, TypeError, LookupError) as error:
                raise sqlite3.DatabaseError(str(error)) from error
            yield ledger
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OutputError(f"another run is writing to {folder}; wait for it to end") from error
        raise OutputError(f"cannot write {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise OutputError(f"{path} is damaged ({error}); convert into another folder") from error
    except OSError as error:
        raise OutputError(f"cannot write in {folder}: {error.strerror or error}") from error
    finally:
        if database:
            database.close()
