"""The manifest of an output folder: a row for each GEI, and one for each input that gave nothing."""

import csv
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gaitpipe.errors import InputError
from gaitpipe.spreadsheet import read_csv

MANIFEST = "manifest.csv"
COLUMNS = (
    *("source", "status", "file", "person", "sequence", "view", "walk", "cycle", "track", "start", "end", "cycles"),
    *("stride_seconds", "direction", "quality", "silhouettes", "reason", "warnings", "root"),
)
_TELLING_COLUMNS = {"source", "status", "file", "stride_seconds", "root"}


class Listed(NamedTuple):
    """One GEI image. `file` is below the manifest's folder, and `source`, the recording it is from, below the root."""

    file: str
    source: str
    person: str
    sequence: str
    view: str


def read_manifest(folder: str | Path) -> list[Listed] | None:
    """The GEIs that a folder's manifest lists, or None if it has no manifest that `gei` wrote."""
    path = Path(folder, MANIFEST)
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            heading = file.readline(4096).decode("utf-8-sig", "replace")
        if not set(heading.strip().replace('"', "").split(",")) >= _TELLING_COLUMNS:
            return None
        listed = [Listed(*(row.get(name, "") for name in Listed._fields)) for row in read_csv(path) if row["file"]]
    except (OSError, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}") from error
    for row in listed:
        if row.file.startswith("/") or (".." in row.file and ".." in PurePosixPath(row.file).parts):
            raise InputError(f"{path} lists {row.file}, which is outside its folder")
    return listed
