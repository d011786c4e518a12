"""Reading a folder that `gei` wrote, in place of the recordings that it was made from.

Beside each recording's GEI images lies a record with its whole walks, so any part of the folder can be read alone.
Format 1 has no records: its measures are in the ledger, and its GEIs in the images.
"""

# ruff: noqa: PTH110, PTH113, PTH118, PTH119, PTH120, PTH123

import glob
import json
import math
import os
import re
import sqlite3
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.datasets.records import RECORD_SUFFIX, Origin, Reading, Record, read_heading, unpack_record
from gaitpipe.errors import InputError
from gaitpipe.files import sqlite_address
from gaitpipe.records import NoWalk, Walk
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import Input, Unreadable

STATE_FOLDER, LEDGER, MANIFEST = ".gaitpipe", "ledger.db", "manifest.csv"
CONTACT_SHEET, SILHOUETTE_FOLDERS = "contact-sheet.jpg", ("silhouettes", "opengait")
INDEX = "/index"  # the ledger's key for the manifest and the contact sheet
WALK_IMAGE = re.compile(r"\.walk\d+(\.cycle\d+)?\.png\Z")
MEASURES = ("track", "start", "end", "cycles", "stride_seconds", "direction", "quality")


class StoredInput(Input, frozen=True):
    """A converted recording. `source` is the recording's path, and `path` the record's. It has no frames.

    `stem` is where the recording would be if it lay beside its record. In format 1, `path` is the first GEI image,
    and `measures` has each walk's.
    """

    stem: str
    record: Record
    warnings: tuple[str, ...] = ()
    measures: tuple[dict[str, Any], ...] | None = None


def has_ledger(folder: str) -> bool:
    """Whether this is the top of a converted folder."""
    return os.path.isfile(os.path.join(folder, STATE_FOLDER, LEDGER))


def is_by_product(folder: str) -> bool:
    """Whether `gei` wrote this folder of silhouettes. In a copy with no ledger, it mirrors the GEIs beside it."""
    top, name = os.path.split(folder)
    if name not in SILHOUETTE_FOLDERS:
        return False
    with suppress(OSError):
        stems = (glob.escape(re.sub(r"\.walk\d+\Z", "", path.name)) for path in Path(folder).iterdir())
        patterns = (f"{stem}{below}*.walk[0-9]*.png" for stem in stems for below in ("", "/**/"))
        return has_ledger(top) or any(any(Path(top).glob(pattern)) for pattern in patterns)
    return False


def stored_inputs(folder: str, names: Collection[str]) -> tuple[list[StoredInput | Unreadable], set[str]]:
    """The converted recordings among one folder's files, and the names of the images that are theirs."""
    found: list[StoredInput | Unreadable] = []
    images: set[str] = set()
    for name in names:
        if name.endswith(RECORD_SUFFIX):
            found.append(item := stored_input(os.path.join(folder, name)))
            if isinstance(item, StoredInput):
                images.update(*item.record.images)
            else:
                images.update(other for other in names if WALK_IMAGE.sub(RECORD_SUFFIX, other) == name)
    if others := {name for name in names if name not in images and WALK_IMAGE.search(name)}:
        for item in _format1_inputs(folder):
            if own := others.intersection(name for walk in item.record.images for name in walk):
                found.append(item)
                images |= own
    return found, images


def stored_input(path: str) -> StoredInput | Unreadable:
    try:
        with open(path, "rb") as file:
            record = read_heading(file)
    except OSError as error:
        return Unreadable(path, f"it cannot be read: {error.strerror}")
    except InputError as error:
        return Unreadable(path, str(error))
    return StoredInput(shown_source(record.origin), Path(path), "gei", path.removesuffix(RECORD_SUFFIX), record)


def shown_source(origin: Origin) -> str:
    """The recording's path as it was given, if that still leads to the same place from here."""
    given = not origin.path or os.path.abspath(origin.source) == origin.path  # noqa: PTH100
    return origin.source if given else origin.path


def read_stored(item: StoredInput, settings: Settings) -> Reading:
    """What the recording gave, between the settings' start and end. To delete a walk's images is to discard it."""
    try:
        if item.measures is None:
            record, reading = unpack_record(item.path.read_bytes())
        else:
            record, reading = format1_reading(item.path.parent, item.record, item.measures)
    except OSError as error:
        return Reading(item.source, reason=f"{item.path} cannot be read: {error.strerror}", failed=True)
    except InputError as error:
        return Reading(item.source, reason=f"{item.path}: {error}", failed=True)

    def is_wanted(one: Walk | NoWalk) -> bool:
        first, last = settings.input.start_seconds, settings.input.end_seconds or math.inf
        return one.start is None or one.end is None or first <= (one.start + one.end) / 2 <= last

    folder, walks, warnings = os.path.dirname(item.path), [], [*item.warnings, *reading.warnings]
    for walk, images in zip(reading.walks, record.images, strict=False):
        if images and not any(os.path.exists(os.path.join(folder, name)) for name in images):
            warnings.append(f"a walk is left out, as its image {os.path.join(folder, images[0])} was removed")
        elif is_wanted(walk):
            walks.append(walk)
    if settings.input.region_xywh:
        warnings.append("it is converted already, so --region has no effect")
    reason = reading.reason or ("none of its converted walks is left in that time" if reading.walks else None)
    return replace(
        reading,
        source=item.source,
        walks=tuple(walks),
        missed=tuple(filter(is_wanted, reading.missed)),
        reason=reading.reason if walks else reason,
        warnings=tuple(warnings),
    )


def manifest_warning(folder: str) -> str | None:
    """What to say if the manifest is not as `gei` left it."""
    ledger, manifest = Path(folder, STATE_FOLDER, LEDGER), Path(folder, MANIFEST)
    with suppress(OSError, sqlite3.Error, ValueError, LookupError, TypeError):
        if not os.path.exists(f"{ledger}-wal"):  # or else a run is writing it, or was killed
            [(_, index)] = _facts(ledger, "key = ?", INDEX.encode())
            if zlib.crc32(manifest.read_bytes()) != index["files"][MANIFEST][1]:
                return f"{manifest} was edited, which changes nothing: gaitpipe reads its own records"
    return None


def hidden_folders(folder: str) -> list[str]:
    """The folders with GEIs that lie below a hidden name, as format 1 mirrored an input in ~/.cache."""
    found = set()
    with suppress(sqlite3.Error, ValueError, LookupError, TypeError):
        for _, entry in _facts(
            Path(folder, STATE_FOLDER, LEDGER), "'/' || json_extract(value, '$.place.stem') LIKE '%/.%'"
        ):
            *parts, _ = entry["place"]["stem"].split("/")
            if entry["walks"] and ".." not in parts:
                found.add(os.path.join(folder, *parts))
    return sorted(filter(os.path.isdir, found))


def format1_record(root: str, key: str, entry: dict[str, Any]) -> tuple[Record, tuple[dict[str, Any], ...]]:
    """A heading and each walk's measures, from an entry of a format 1 ledger. Size and time stand for the content."""
    path, place = os.path.normpath(os.path.join(root, key)), entry["place"]
    words: list[Any] = entry["recipe"].split() or ["", "footage", path]
    _, kind, *stamp = words
    origin = Origin(path, path, kind, " ".join(stamp), sequence=place["sequence"], view=place["view"])
    images = [[os.path.basename(image["file"]) for image in walk["images"]] for walk in entry["walks"]]
    return Record(origin, images), tuple({name: walk[name] for name in MEASURES} for walk in entry["walks"])


def format1_reading(folder: Path, record: Record, measures: tuple[dict[str, Any], ...]) -> tuple[Record, Reading]:
    """The walks whose images are still there. One that was saved cycle by cycle is the mean of its cycles."""
    walks, images = [], []
    for names, fields in zip(record.images, measures, strict=True):
        if geis := [read_gei(folder / name) for name in names if (folder / name).exists()]:
            walks.append(Walk(np.mean(geis, axis=0).round().astype(np.uint8), **fields))
            images.append(names)
    return replace(record, images=images), Reading(record.origin.source, tuple(walks))


def _format1_inputs(folder: str) -> Iterator[StoredInput]:
    here = Path(folder).resolve()
    for top in (here, *here.parents):
        with suppress(OSError):
            ledger = top / STATE_FOLDER / LEDGER
            for stem, record, measures in _format1_ledger(ledger, ledger.stat().st_mtime_ns).get(here, ()):
                first, stem = Path(folder, record.images[0][0]), os.path.join(folder, stem)
                yield StoredInput(record.origin.source, first, "gei", stem, record, measures=measures)
            return


@lru_cache(maxsize=1)
def _format1_ledger(ledger: Path, modified: int) -> dict[Path, list[tuple[str, Record, Any]]]:
    """By folder, each recording's name, heading and measures. If the ledger is damaged, the images are plain GEIs."""
    found = defaultdict(list)
    with suppress(sqlite3.Error, ValueError, LookupError, TypeError, AttributeError):
        facts = dict(_facts(ledger))
        for key, entry in facts.items():
            if not key.startswith("/") and "path" not in entry and entry["walks"]:
                stem = ledger.parent.parent / entry["place"]["stem"]
                found[stem.parent].append((stem.name, *format1_record(facts["/root"], key, entry)))
    return found


def _facts(ledger: Path, condition: str = "1", *values: bytes) -> list[tuple[str, Any]]:
    """Rows of a ledger, read without a lock or a write, so that a folder on a read-only disk opens."""
    with closing(sqlite3.connect(sqlite_address(ledger.absolute(), "immutable=1"), uri=True)) as database:
        rows = database.execute(f"SELECT key, value FROM facts WHERE {condition}", values)
        return [(os.fsdecode(key), json.loads(value)) for key, value in rows]
