"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gaitpipe.errors import OutputError

PARTIAL_PREFIX = ".gaitpipe-partial-"


def unwritable(target: Path) -> str | None:
    """Why no file can be made at `target`, if so. Nothing is made or changed."""
    folder = next(parent for parent in (*target.resolve().parents, Path("/")) if parent.exists())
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
