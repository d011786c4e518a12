"""The inputs at a user's paths: whose each one is, and how it is known again."""

# os.path keeps a path as it was given, where pathlib would tidy it, and its tests never raise.
# ruff: noqa: PTH112, PTH113, PTH116, PTH119

import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.datasets.converted import (
    WALK_IMAGE,
    StoredInput,
    has_ledger,
    is_by_product,
    shown_source,
)
from gaitpipe.datasets.layouts import OU_MVLP, recognise_layout
from gaitpipe.datasets.records import RECORD_SUFFIX, Origin
from gaitpipe.datasets.trees import file_input, is_folder, is_video, search, visible_entries
from gaitpipe.errors import InputError
from gaitpipe.files import content_identity
from gaitpipe.sources.inputs import ArrayInput, Input, Unreadable
from gaitpipe.sources.sequences import is_image


def find_inputs(paths: Iterable[str | Path | Input], settings: Settings = DEFAULTS) -> Iterator[Input | Unreadable]:
    """Yield the inputs at or below each path: one at least for each, and a tree's in the order of their names."""
    given = [path if isinstance(path, Input) else os.fspath(path) for path in paths]
    named = {path for path in given if isinstance(path, str)}
    for source in given:
        if isinstance(source, Input):
            yield source
        elif os.path.isdir(source):
            found = list(search(source, settings.input.kind))
            doubles = _doubles(found)
            yield from (item for item in found if id(item) not in doubles)
            if not found:
                yield Unreadable(source, "the folder holds no videos, numbered images or GEIs")
        elif not (WALK_IMAGE.search(source) and WALK_IMAGE.sub(RECORD_SUFFIX, source) in named):  # as in geis/ada/*
            yield file_input(source, settings.input.kind)


def find_people(folder: str | Path, settings: Settings = DEFAULTS) -> Iterator[tuple[str, Input | Unreadable]]:
    """Yield each input of FOLDER/<person>/... with its person. An input that is in no person's folder is Unreadable."""
    root = os.fspath(folder)
    if not os.path.isdir(root):
        raise InputError(f"{root} is not a folder; give one that holds a folder for each person")
    try:
        entries = visible_entries(root)
    except OSError as error:
        raise InputError(f"cannot read {root}: {error.strerror}") from error
    found: list[Input | Unreadable] = []
    if has_ledger(root) or any(is_by_product(entry.path) for entry in entries):
        found += search(root, settings.input.kind)
    else:
        for entry in entries:
            if is_folder(entry) or is_video(entry.name) or entry.name.endswith(RECORD_SUFFIX):
                found += find_inputs([entry.path], settings)
    doubles, folders = _doubles(found), {entry.name for entry in entries if is_folder(entry)}
    paths = [(path_below(item, root), item) for item in found if id(item) not in doubles]
    layout = recognise_layout([path for path, _ in paths if "/" in path or path in folders])
    for path, item in paths:
        person, _, below = path.partition("/")
        if not below and (person not in folders or isinstance(item, StoredInput)):
            yield "", Unreadable(item.source, "it is in no person's folder; the layout is FOLDER/<person>/<inputs>")
            continue
        label = layout.label(path) if layout is OU_MVLP else None  # views come first
        names = item.record.names if isinstance(item, StoredInput) else {}
        yield label.person if label else names.get(person, person), item


def path_below(item: Input | Unreadable, folder: str) -> str:
    """Where in `folder` an input was found, with forward slashes. A converted one stands where its recording would.

    If `folder` was converted into a folder inside itself, that is where the recording was.
    """
    found, was = (item.stem, item.record.origin.path) if isinstance(item, StoredInput) else (item.source, "")
    path = found.removeprefix(folder).replace(os.sep, "/").lstrip("/")
    if was and was.startswith(top := absolute(folder) + os.sep) and has_ledger(top + path.partition("/")[0]):
        return was.removeprefix(top).replace(os.sep, "/")
    return path


def _doubles(items: list[Input | Unreadable]) -> set[int]:
    """The `id` of each converted input whose recording is among the others, as when a tree holds its own GEIs."""
    stored = [item for item in items if isinstance(item, StoredInput)]
    paths = {absolute(item.path) for item in items if type(item) is Input} if stored else set()
    return {id(item) for item in stored if item.record.origin.path in paths and footage_of(item.record.origin)}


def absolute(path: str | Path) -> str:
    """The path from the top, with its links kept: a tree of links is mirrored under the links' names."""
    return os.path.abspath(path)  # noqa: PTH100


def identity(item: Input) -> str:
    """A digest of the input's content, which stays the same when it is copied, renamed or converted."""
    if isinstance(item, StoredInput):
        return item.record.origin.identity
    if isinstance(item, ArrayInput):
        return item.identity()
    with _reading():
        return content_identity(files_of(item))


def identities(items: Iterable[Input | Unreadable]) -> Iterator[str]:
    """The identities of those inputs that can be read, for an `OutputFile`."""
    for item in items:
        with suppress(InputError):
            if isinstance(item, Input):
                yield identity(item)


def stamp(item: Input) -> str:
    """A text that changes whenever the input's files are touched, and costs no reading of them."""
    with _reading():
        files = [(s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for s in map(os.stat, files_of(item))]
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]


def files_of(item: Input) -> list[str]:
    """The input's file, or its folder's images. Raises OSError."""
    if not os.path.isdir(item.path):
        return [os.fspath(item.path)]
    return [entry.path for entry in visible_entries(os.fspath(item.path)) if is_image(entry.name) and entry.is_file()]


def origin_of(item: Input, settings: Settings = DEFAULTS) -> Origin:
    """The recording behind an input, as it is now. Raises InputError."""
    if isinstance(item, StoredInput):
        return item.record.origin
    path = "" if isinstance(item, ArrayInput) else absolute(item.path)
    return Origin(item.source, path, item.kind, identity(item), settings.input.fps)


def footage_of(origin: Origin) -> Input | None:
    """The recording, if it has frames and is still where it was, with the same content."""
    item = Input(shown_source(origin), Path(origin.path), origin.kind)
    with suppress(InputError):
        if origin.kind != "gei" and origin.path and (os.path.isfile(origin.path) or os.path.isdir(origin.path)):
            return item if origin.identity in (identity(item), format1_identity(item)) else None
    return None


def format1_identity(item: Input) -> str:
    """How format 1 of a converted folder knew an input: by its size and time, or by those of its frames."""
    with _reading():
        files = [(os.path.basename(file), (s := os.stat(file)).st_size, s.st_mtime_ns) for file in files_of(item)]
    if os.path.isdir(item.path):
        return f"{len(files)} {zlib.crc32(ascii(files).encode()):x}"
    return f"{files[0][1]} {files[0][2]}"


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
