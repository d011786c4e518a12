"""Checking where a file is to go, and writing it whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitpipe.errors import OutputError

PARTIAL_PREFIX = ".gaitpipe-partial-"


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


@contextmanager
def written_whole(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`, with its suffix, that becomes `target` if the block ends without error."""
    partial = target.with_name(f"{PARTIAL_PREFIX}{os.urandom(6).hex()}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"cannot write {target}: {error.strerror or error}") from error
