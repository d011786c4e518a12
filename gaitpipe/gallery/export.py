"""A gallery as a folder of GEI images, which `enroll --from`, `train` and `evaluate` can read."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import cv2

from gaitpipe.errors import OutputError
from gaitpipe.files import PARTIAL_PREFIX
from gaitpipe.gallery.walks import EnrolledWalk
from gaitpipe.records import Image
from gaitpipe.spreadsheet import csv_writer

LONGEST_FOLDER_BYTES = 240
NOT_PORTABLE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^\.|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))', re.I)


def folder_name(name: str, taken: set[str]) -> str:
    """The name, changed only as far as any file system needs and to tell it from the case-folded names `taken`."""
    base = NOT_PORTABLE.sub("_", name.encode()[:LONGEST_FOLDER_BYTES].decode(errors="ignore"))
    chosen, number = base, 1
    while chosen.casefold() in taken:
        chosen = f"{base} ({(number := number + 1)})"
    taken.add(chosen.casefold())
    return chosen


def export(walks: Iterable[tuple[EnrolledWalk, Image]], folder: Path) -> None:
    """Write walks, which come person by person, into a new or empty folder that only its owner can read."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise OutputError(f"{folder} is not empty; export into a new folder")
        target = folder.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=PARTIAL_PREFIX, dir=target.parent))
        try:
            _fill(partial, walks)
            if target.exists():  # it may be someone's working folder, so it is filled and not replaced
                target.chmod(0o700)
                for entry in list(partial.iterdir()):
                    shutil.move(entry, target)
            else:
                partial.rename(target)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise OutputError(f"cannot write {folder}: {error.strerror}") from error


def _fill(folder: Path, walks: Iterable[tuple[EnrolledWalk, Image]]) -> None:
    columns = EnrolledWalk.__struct_fields__
    taken = {"walks.csv"}
    with csv_writer(folder / "walks.csv", ("file", *columns)) as write:
        for person, theirs in groupby(walks, lambda pair: pair[0].person):
            (own := folder / folder_name(person, taken)).mkdir()
            for walk, gei in theirs:
                (file := own / f"walk{walk.id}.png").write_bytes(cv2.imencode(".png", gei)[1].tobytes())
                write({"file": f"{own.name}/{file.name}"} | {column: getattr(walk, column) for column in columns})
