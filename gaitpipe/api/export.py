"""A gallery as a converted folder, which every command can read."""

import shutil
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import cv2
from msgspec.structs import asdict
from pathvalidate import sanitize_filename

from gaitpipe.datasets.records import RECORD_SUFFIX, Origin, Reading, Record, pack_record
from gaitpipe.datasets.trees import is_hidden
from gaitpipe.errors import OutputError
from gaitpipe.files import create_file, create_folder, scratch_folder
from gaitpipe.gallery.walks import EnrolledWalk
from gaitpipe.models.model import walk_digest
from gaitpipe.records import Walk
from gaitpipe.spreadsheet import csv_writer

MAX_FOLDER_BYTES = 240
TABLE = "walks.csv"

Exported = tuple[EnrolledWalk, str | None, Walk]
"""A walk's row, the identity of its recording, and the walk."""


def folder_name(name: str, taken: set[str]) -> str:
    """The name, changed only as far as any file system needs and to tell it from the case-folded names `taken`."""
    base = sanitize_filename(name, "_", max_len=MAX_FOLDER_BYTES).strip() or "_"
    base = f"_{base[1:]}" if base.startswith(".") else base  # or it would be hidden
    chosen, number = base, 1
    while chosen.casefold() in taken:
        chosen = f"{base} ({(number := number + 1)})"
    taken.add(chosen.casefold())
    return chosen


def export(walks: Iterable[Exported], folder: Path) -> int:
    """Write walks, which come person by person, into a new or empty folder, and return how many they were."""
    try:
        if folder.exists() and not all(is_hidden(path.name) for path in folder.iterdir()):
            raise OutputError(f"{folder} is not empty; export into a new folder")
        with scratch_folder(folder) as scratch:
            count = _fill(scratch, walks)
            for entry in list(scratch.iterdir()):
                shutil.move(entry, folder)
    except OSError as error:
        raise OutputError(f"cannot write {folder}: {error.strerror}") from error
    return count


def _fill(folder: Path, walks: Iterable[Exported]) -> int:
    taken, count = {TABLE}, 0
    with csv_writer(folder / TABLE, ("file", *EnrolledWalk.__struct_fields__)) as write:
        for person, theirs in groupby(walks, lambda exported: exported[0].person):
            create_folder(own := folder / folder_name(person, taken))
            for row, recording, walk in theirs:
                image = own / f"walk{row.id}.png"
                source = row.source or f"{own.name}/{image.name}"
                origin = Origin(source, "", "gei", recording or walk_digest(walk).hex())
                record = pack_record(Record(origin, [[image.name]], {own.name: person}), Reading(source, (walk,)))
                _write(image, cv2.imencode(".png", walk.gei)[1].tobytes())
                _write(image.with_suffix(RECORD_SUFFIX), record)
                write({"file": f"{own.name}/{image.name}"} | asdict(row))
                count += 1
    return count


def _write(path: Path, data: bytes) -> None:
    create_file(path)
    path.write_bytes(data)
