"""The rules for everything that gaitpipe writes.

An output replaces only an earlier output for the same inputs, appears whole or not at all, and is its owner's alone.
"""

import hashlib
import os
import reprlib
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePath
from typing import Self
from urllib.parse import quote

from gaitpipe.errors import OutputError

PARTIAL_PREFIX = ".gaitpipe-partial-"
ABANDONED_SECONDS = 24 * 3600  # a partial file that has not changed for this long was left by `kill -9` or a crash
RECEIPTS = ".gaitpipe-outputs"
"""A folder's list of the outputs that were written there: on each line, a digest of one and those of its inputs."""

SAMPLES, SAMPLE_BYTES = 64, 1 << 16


class InTheWay(OutputError):
    """An output would replace a file that is not an earlier output for the same inputs."""


class OutputFile:
    """A file that a call is going to write. Make it before the work starts: it raises if the file may not be written.

    `kind` is a word for the user, such as "report", and `inputs` are the identities of what it is made from. It may
    replace an unedited file of its kind, all of whose inputs are among its own, so that no result is lost.
    """

    def __init__(self, path: str | os.PathLike[str], kind: str, inputs: Iterable[str]) -> None:
        if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path) or not Path(path).name:
            raise OutputError(f"the {kind} needs the name of a file, not {reprlib.repr(str(path))}")
        self.path, self.kind, self.inputs = Path(path), kind, frozenset(inputs)
        with _writing(self.path):
            self._target = Path(os.path.realpath(path)) if self.path.is_symlink() else self.path
            self._check()

    @classmethod
    def numbered(cls, path: Path, kind: str, inputs: Iterable[str]) -> Self:
        """For a name that gaitpipe chose: the first of page.html, page~2.html and so on that may be written."""
        inputs = frozenset(inputs)
        for number in count(1):
            with suppress(InTheWay):
                return cls(path if number == 1 else path.with_stem(f"{path.stem}~{number}"), kind, inputs)
        raise AssertionError

    @contextmanager
    def written(self) -> Iterator[Path]:
        """Yield a path to write to. The file takes its place if the block ends without error."""
        _clear_abandoned(self._target.parent)
        with written_whole(self._target) as partial:
            yield partial
            self._check()
            _add_receipts(self._target.parent, [partial], self.kind, self.inputs)

    def write(self, data: bytes) -> None:
        with self.written() as partial:
            partial.write_bytes(data)

    def _check(self) -> None:
        _check_replaceable(self._target, [self._target] if is_there(self._target) else [], self.kind, self.inputs)


class OutputFolder:
    """The same for a set of files, such as masks. It replaces all of the folder's files that match `pattern`."""

    def __init__(self, path: str | os.PathLike[str], kind: str, inputs: Iterable[str], pattern: str = "*.png") -> None:
        self.path, self.kind, self.inputs, self.pattern = Path(path), kind, frozenset(inputs), pattern
        with _writing(self.path):
            self._earlier()

    @contextmanager
    def written(self) -> Iterator[Path]:
        """Yield an empty folder to write the files in. They take their places if the block ends without error."""
        with scratch_folder(self.path) as scratch, _writing(self.path):
            yield scratch
            earlier, files, mode = self._earlier(), list(scratch.iterdir()), file_mode(self.path)
            _add_receipts(self.path, files, self.kind, self.inputs)
            for file in earlier:
                file.unlink()
            for file in files:
                set_mode(file, mode)
                file.replace(self.path / file.name)

    def _earlier(self) -> list[Path]:
        files = sorted(self.path.glob(self.pattern))
        _check_replaceable(self.path / RECEIPTS, files, self.kind, self.inputs)
        return files


def _check_replaceable(target: Path, files: list[Path], kind: str, inputs: frozenset[str]) -> None:
    """Raise unless `target`'s folder can be written in, and each of `files` there is empty or an earlier output."""
    if problem := unwritable(target):
        raise OutputError(f"cannot write the {kind}: {problem}")
    receipts: list[list[str]] = []
    with suppress(OSError):
        receipts = [line.split() for line in target.with_name(RECEIPTS).read_text("latin-1").splitlines()]
    given = set(map(_token, inputs))
    ours = {receipt[0] for receipt in receipts if receipt and given.issuperset(receipt[1:])}
    for file in files:
        if not file.is_file() or (file.stat().st_size and _receipt(file, kind) not in ours):
            raise InTheWay(
                f"{file} is there already, and is not gaitpipe's unedited {kind} for the same input; "
                "choose another name, or move it away"
            )


def _add_receipts(folder: Path, files: list[Path], kind: str, inputs: frozenset[str]) -> None:
    made_from = " ".join(sorted(map(_token, inputs)))
    lines = "".join({f"{_receipt(file, kind)} {made_from}\n" for file in files})
    with suppress(PermissionError):  # the list is another user's, so a second run will not know this output again
        create_file(folder / RECEIPTS)
        with (folder / RECEIPTS).open("ab", buffering=0) as receipts:
            receipts.write(lines.encode())


def _receipt(file: Path, kind: str) -> str:
    with file.open("rb") as opened:
        return _token(kind + hashlib.file_digest(opened, "sha256").hexdigest())


def _token(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def content_identity(files: Iterable[str | os.PathLike[str]]) -> str:
    """A digest of what the files hold, whatever their names and times. Over 4 MB, a file is sampled evenly."""
    digest = hashlib.sha256()
    for path in files:
        with open(path, "rb") as file:  # noqa: PTH123
            size = os.fstat(file.fileno()).st_size
            digest.update(size.to_bytes(8))
            if size <= SAMPLES * SAMPLE_BYTES:
                digest.update(file.read())
                continue
            for sample in range(SAMPLES):
                file.seek(sample * (size - SAMPLE_BYTES) // (SAMPLES - 1))
                digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:32]


def sqlite_address(path: PurePath, query: str) -> str:
    """The URI of a database. Slashes are escaped, or a UNC path's server would be taken for a host."""
    return f"file:{quote(os.fsencode(path), safe='')}?{query}"


def is_there(path: Path) -> bool:
    """Raises OSError where that cannot be known, as in a locked folder. Since Python 3.14, `exists` says False."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def unwritable(target: Path) -> str | None:
    """Why no file can be made at `target`, if so. Nothing is made or changed."""
    folder = next(filter(is_there, (*target.resolve().parents, Path("/"))))
    return None if folder.is_dir() and os.access(folder, os.W_OK) else f"{folder} is no folder that you can write in"


def _group_access(folder: Path) -> int:
    """What a folder grants its group, if it was set up for sharing: with set-group-ID, or mode 770."""
    mode = folder.stat().st_mode
    return mode & (stat.S_IRWXG | stat.S_ISGID) if mode & stat.S_ISGID or mode & 0o077 == 0o070 else 0


def file_mode(folder: Path) -> int:
    """The mode of a file that gaitpipe makes in `folder`."""
    return 0o600 | _group_access(folder) & 0o060


def set_mode(path: Path, mode: int) -> None:
    with suppress(OSError):  # memory cards and some network drives have no modes
        path.chmod(mode)


def create_file(path: Path) -> None:
    """Make an empty, private file, unless it is there."""
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
        set_mode(path, file_mode(path.parent))


def create_folder(folder: Path) -> None:
    """Make a private folder, and any that are missing above it. One that is there keeps its mode."""
    if folder.is_dir():
        return
    if not is_there(folder.parent):
        create_folder(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    if shared := _group_access(folder.parent):
        set_mode(folder, 0o700 | shared)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden, private folder in `parent`, which is removed with all that is in it."""
    _clear_abandoned(parent)
    scratch = parent / f"{PARTIAL_PREFIX}{os.urandom(6).hex()}"
    try:
        with _writing(parent):
            create_folder(scratch)
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """Yield a hidden, private file beside `target`, with its suffix, that becomes `target` if the block ends well.

    It replaces whatever is there, so a path that a user gave goes through `OutputFile`.
    """
    partial = target.with_name(f"{PARTIAL_PREFIX}{os.urandom(6).hex()}{target.suffix}")
    with _writing(target):
        create_folder(target.parent)
        try:
            create_file(partial)
            yield partial
            set_mode(partial, file_mode(target.parent))  # the block may have moved another file here
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def _clear_abandoned(folder: Path) -> None:
    """Partial outputs show people too, and nobody would think to look for them."""
    with suppress(OSError):
        for path in folder.glob(f"{PARTIAL_PREFIX}*"):
            if max(one.lstat().st_mtime for one in (path, *path.rglob("*"))) < time.time() - ABANDONED_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write {target}: {error.strerror or error}") from error
