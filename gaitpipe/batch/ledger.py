"""The output folder's record of what `gei` wrote there, from which a run resumes and knows its own files.

Only the run's main process touches the folder proper. Workers leave their files in a staging folder within it, and
each is recorded and then moved into place, so that a run killed at any moment leaves no file torn or unaccounted for.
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

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.batch.export import SavedWalk, Staged
from gaitpipe.batch.layout import Place
from gaitpipe.errors import OutputError

STATE_FOLDER = ".gaitpipe"
FORMAT = 1
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Blocked(OutputError):
    """The files of one input cannot be put in place. Those of others may be."""


class Stamp(Struct, frozen=True, array_like=True):
    """How a file of ours is known again. The checksum is needed only once the time has changed, as in a copy."""

    size: int
    checksum: int
    modified_ns: int


class Entry(Struct, frozen=True):
    """What one input gave. `recipe` sums up the input and the settings, and is empty if it should be tried again.

    `former` are our earlier files that `files` were about to replace when this was recorded.
    """

    recipe: str = ""
    place: Place | None = None
    walks: tuple[SavedWalk, ...] = ()
    reason: str | None = None
    failed: bool = False
    warnings: tuple[str, ...] = ()
    files: dict[str, Stamp] = {}
    former: dict[str, Stamp] = {}


class Ledger:
    """The entries of one output folder, by input. Use `open_ledger`."""

    def __init__(self, folder: Path, database: sqlite3.Connection, staging: Path) -> None:
        self.folder, self.database, self.staging = folder, database, staging
        stored = {
            os.fsdecode(key): json.loads(value) for key, value in database.execute("SELECT key, value FROM facts")
        }
        self.root: str | None = msgspec.convert(stored.pop("/root", None), str | None)
        self.index = msgspec.convert(stored.pop("/index", {}), Entry)
        self.entries = {key: msgspec.convert(value, Entry) for key, value in stored.items()}

    def set_root(self, root: str) -> None:
        self.root = root
        self._store("/root", root)

    def is_intact(self, entry: Entry) -> bool:
        return all(self._matches(name, stamp) for name, stamp in entry.files.items())

    def record(self, key: str, entry: Entry) -> None:
        """Replace an entry, and leave the files as they are."""
        self._store(key, entry)
        if key == "/index":
            self.index = entry
        else:
            self.entries[key] = entry

    def install(self, key: str, entry: Entry, files: Sequence[Staged] = ()) -> Entry:
        """Replace an input's entry and files. Raises Blocked where a file that is not ours is in the way."""
        try:
            return self._install(key, self.entries.get(key, Entry()), entry, files)
        except OSError as error:
            fault = OutputError if error.errno in _DISK_FAULTS else Blocked
            raise fault(f"cannot write {error.filename2 or error.filename}: {error.strerror}") from error

    def install_index(self, files: Sequence[Staged]) -> None:
        """Replace the files that describe the whole folder."""
        self._install("/index", self.index, Entry(), files)

    def check_index(self, names: Sequence[str]) -> None:
        ours = self._ours(self.index)
        for name in names:
            if name not in ours and os.path.lexists(self.folder / name):
                raise self._in_the_way(name)

    def forget(self, key: str) -> None:
        """Remove an input's entry, and those of its files that nobody has changed."""
        self.install(key, Entry())
        self.database.execute("DELETE FROM facts WHERE key = ?", [os.fsencode(key)])
        del self.entries[key]

    def _install(self, key: str, old: Entry, entry: Entry, files: Sequence[Staged]) -> Entry:
        ours, stamps, moves = self._ours(old), {}, []
        for file in files:
            target = self.folder / file.name
            if not os.path.lexists(target):
                moves.append((file.path, target))
            elif self._matches(file.name, Stamp(file.size, file.checksum, -1)):
                stamps[file.name] = Stamp(file.size, file.checksum, target.stat().st_mtime_ns)
                Path(file.path).unlink()
                continue
            elif file.name in ours:
                moves.append((file.path, target))
            else:
                raise self._in_the_way(file.name)
            stamps[file.name] = Stamp(file.size, file.checksum, Path(file.path).stat().st_mtime_ns)
        entry = replace(entry, files=stamps, former={n: s for n, s in ours.items() if stamps.get(n, s) != s})
        try:
            for name in ours.keys() - stamps.keys():
                self._remove(name)
            self.record(key, entry)
            for path, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                Path(path).replace(target)
        except BaseException:  # the manifest that is written on the way out must list no missing file
            self.record(key, Entry(place=entry.place, files=stamps, former=ours))
            raise
        return entry

    def _ours(self, entry: Entry) -> dict[str, Stamp]:
        """The entry's files that are as we left them, or were emptied by a power cut."""
        empty = Stamp(0, 0, -1)
        return {
            name: found
            for name, stamp in (*entry.former.items(), *entry.files.items())
            for found in (empty, stamp)
            if self._matches(name, found)
        }

    def _matches(self, name: str, stamp: Stamp) -> bool:
        path = f"{self.folder}/{name}"
        try:
            status = os.lstat(path)
            if not stat.S_ISREG(status.st_mode) or status.st_size != stamp.size:
                return False
            return status.st_mtime_ns == stamp.modified_ns or zlib.crc32(Path(path).read_bytes()) == stamp.checksum
        except OSError:
            return False

    def _remove(self, name: str) -> None:
        (self.folder / name).unlink()
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (self.folder / parent).rmdir()

    def _store(self, key: str, value: object) -> None:
        # Names need not be valid Unicode, which bytes and the standard library's JSON can bear.
        row = os.fsencode(key), json.dumps(msgspec.to_builtins(value))
        self.database.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", row)

    def _in_the_way(self, name: str) -> Blocked:
        return Blocked(
            f"{self.folder / name} is in the way: gaitpipe did not write it, or it was changed since. "
            "Move it, or choose another output folder"
        )


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """Hold an output folder for one run, and clear away what a killed run left half done."""
    state = folder / STATE_FOLDER
    path, staging = state / "ledger.db", state / "staging" / os.urandom(4).hex()
    database = None
    try:
        state.mkdir(parents=True, exist_ok=True)
        database = sqlite3.connect(path, timeout=1, isolation_level=None)
        # The exclusive lock keeps out a second run, and lets the write-ahead log work on a network disk.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise OutputError(f"{folder} was written by a newer gaitpipe; upgrade, or choose another output folder")
        database.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA user_version = {FORMAT};
            CREATE TABLE IF NOT EXISTS facts (key BLOB PRIMARY KEY, value TEXT NOT NULL)"""
        )
        try:
            ledger = Ledger(folder, database, staging.absolute())
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            raise sqlite3.DatabaseError(str(error)) from error
        shutil.rmtree(staging.parent, ignore_errors=True)
        staging.mkdir(parents=True)
        try:
            yield ledger
        finally:
            shutil.rmtree(staging.parent, ignore_errors=True)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OutputError(f"another run is writing to {folder}; wait for it to end") from error
        raise OutputError(f"cannot write {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise OutputError(f"{path} is damaged ({error}); delete it and the manifest to convert again") from error
    except OSError as error:
        raise OutputError(f"cannot write in {folder}: {error.strerror or error}") from error
    finally:
        if database:
            database.close()
