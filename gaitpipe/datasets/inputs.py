"""What a user's paths hold: videos, image sequences, GEIs and converted recordings. No video is opened."""

# os.path keeps a path as it was given, where pathlib would tidy it, and its tests never raise.
# ruff: noqa: PTH110, PTH112, PTH113, PTH114, PTH116, PTH119

import hashlib
import os
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Kind, Settings
from gaitpipe.datasets.converted import (
    CONTACT_SHEET,
    WALK_IMAGE,
    StoredInput,
    has_ledger,
    hidden_folders,
    is_by_product,
    manifest_warning,
    shown_source,
    stored_input,
    stored_inputs,
)
from gaitpipe.datasets.layouts import OU_MVLP, recognise_layout
from gaitpipe.datasets.records import RECORD_SUFFIX, Origin
from gaitpipe.errors import InputError
from gaitpipe.files import content_identity
from gaitpipe.sources.images import recognise
from gaitpipe.sources.inputs import PICKLE_SUFFIX, ArrayInput, Input, Unreadable
from gaitpipe.sources.sequences import IMAGE_SUFFIXES, MIN_FRAMES, is_image
from gaitpipe.sources.stream import without_secrets

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".f4v", ".mpg"),
    *(".mpeg", ".m2v", ".vob", ".mod", ".ts", ".mts", ".m2ts", ".ogv", ".mxf", ".dv", ".rm", ".rmvb", ".dav", ".nut"),
    *(".ivf", ".y4m", ".gif", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"),
)
_CLUTTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def find_inputs(paths: Iterable[str | Path | Input], settings: Settings = DEFAULTS) -> Iterator[Input | Unreadable]:
    """Yield the inputs at or below each path: one at least for each, and a tree's in the order of their names."""
    given = [path if isinstance(path, Input) else os.fspath(path) for path in paths]
    named = {path for path in given if isinstance(path, str)}
    for source in given:
        if isinstance(source, Input):
            yield source
        elif os.path.isdir(source):
            found = list(_walk(source, settings.input.kind))
            doubles = _doubles(found)
            yield from (item for item in found if id(item) not in doubles)
            if not found:
                yield Unreadable(source, "the folder holds no videos, numbered images or GEIs")
        elif not (WALK_IMAGE.search(source) and WALK_IMAGE.sub(RECORD_SUFFIX, source) in named):  # as in geis/ada/*
            yield _file_input(source, settings.input.kind)


def find_people(folder: str | Path, settings: Settings = DEFAULTS) -> Iterator[tuple[str, Input | Unreadable]]:
    """Yield each input of FOLDER/<person>/... with its person. An input that is in no person's folder is Unreadable."""
    root = os.fspath(folder)
    if not os.path.isdir(root):
        raise InputError(f"{root} is not a folder; give one that holds a folder for each person")
    try:
        entries = _entries(root)
    except OSError as error:
        raise InputError(f"cannot read {root}: {error.strerror}") from error
    found: list[Input | Unreadable] = []
    if has_ledger(root) or any(is_by_product(entry.path) for entry in entries):
        found += _walk(root, settings.input.kind)
    else:
        for entry in entries:
            if _is_folder(entry) or _is_video(entry.name) or entry.name.endswith(RECORD_SUFFIX):
                found += find_inputs([entry.path], settings)
    doubles, folders = _doubles(found), {entry.name for entry in entries if _is_folder(entry)}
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
    return [entry.path for entry in _entries(os.fspath(item.path)) if is_image(entry.name) and entry.is_file()]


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


def _is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()  # is_dir raises on a link to itself


def _file_input(source: str, kind: Kind | None) -> Input | Unreadable:
    if not os.path.isfile(source):
        if "://" in source:
            return Unreadable(without_secrets(source), "it is an address, not a file; `gaitpipe live` reads streams")
        if os.path.exists(source):
            return Unreadable(source, "it is not a regular file")
        return Unreadable(
            source, "it is a broken link" if os.path.islink(source) else "there is no such file or folder"
        )
    if source.endswith(RECORD_SUFFIX):
        return stored_input(source)
    if not source.lower().endswith(IMAGE_SUFFIXES):
        return _recording(source, kind)
    try:
        if (kind or recognise(source)) == "gei":
            return Input(source, Path(source), "gei")
    except InputError as error:
        return Unreadable(source, str(error))
    hint = "" if kind else "; if it is a GEI, say --as gei"
    return Unreadable(source, f"one image is not a walk: give the folder of numbered frames or silhouettes{hint}")


def _recording(source: str, kind: Kind | None) -> Input:
    masks = kind == "silhouettes" or source.lower().endswith(PICKLE_SUFFIX)
    return Input(source, Path(source), "silhouettes" if masks else "footage")


def is_hidden(name: str) -> bool:
    """Whether a file or folder of this name is passed over in a tree."""
    return name.startswith(".") or name in _CLUTTER


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not is_hidden(entry.name)]
    return sorted(kept, key=lambda entry: entry.name)


def _walk(root: str, kind: Kind | None) -> Iterator[Input | Unreadable]:
    """Visit each folder once. Linked folders come last, so that a folder is found under its own name if it can be.

    Silhouettes that `gei` wrote beside its records are no inputs, unless the search begins among them.
    """
    folders, links, visited = [(root, False)], deque[tuple[str, bool]](), set()
    warning = None
    while folders or links:
        folder, by_product = folders.pop() if folders else links.popleft()
        try:
            status = os.stat(folder)
            place = (status.st_dev, status.st_ino or os.path.realpath(folder))  # some network drives number no file
            if place in visited:
                continue
            visited.add(place)
            entries = _entries(folder)
        except OSError as error:
            yield Unreadable(folder, f"the folder cannot be read: {error.strerror}")
            continue
        below, files = [], {}
        for entry in entries:
            if _is_folder(entry):
                below.append(entry)
            else:
                files[entry.name] = entry
        if has_ledger(folder):
            warning = manifest_warning(folder)
            links += [(hidden, False) for hidden in hidden_folders(folder)]
        stored, taken = stored_inputs(folder, files)
        for item in stored:
            if warning and isinstance(item, StoredInput):
                item, warning = replace(item, warnings=(warning,)), None
            yield item
        others = [entry for name, entry in files.items() if name not in taken and name != CONTACT_SHEET]
        geis = [Input(one.path, Path(one.path), "gei") for one in others if WALK_IMAGE.search(one.name)]
        yield from geis
        if not by_product:
            plain = [one for one in others if not WALK_IMAGE.search(one.name)]
            yield from _plain_inputs(folder, plain, kind, alone=not (below or stored or geis))
        for one in reversed(below):
            if not one.is_symlink():
                folders.append((one.path, by_product or is_by_product(one.path)))
        links += [(one.path, by_product) for one in below if one.is_symlink() and not _leads_up(one.path, folder, root)]


def _plain_inputs(
    folder: str, files: list[os.DirEntry[str]], kind: Kind | None, alone: bool
) -> Iterator[Input | Unreadable]:
    """One folder's videos and images. Pickles count only where there are neither, as most are no silhouettes."""
    images = [entry.path for entry in files if is_image(entry.name)]
    recordings = [entry for entry in files if _is_video(entry.name)]
    if not (recordings or images):
        recordings = [entry for entry in files if entry.name.lower().endswith(PICKLE_SUFFIX)]
    for entry in recordings:
        plain = not entry.is_symlink() and entry.is_file()
        yield _recording(entry.path, kind) if plain else _file_input(entry.path, kind)
    if images:
        yield from _image_inputs(folder, images, kind, alone and not recordings)


def _leads_up(link: str, *folders: str) -> bool:
    target = Path(link).resolve()
    return any(Path(folder).resolve().is_relative_to(target) for folder in folders)


def _image_inputs(folder: str, images: list[str], kind: Kind | None, alone: bool) -> Iterator[Input | Unreadable]:
    """The inputs among one folder's images. A few pictures beside videos or folders are taken for thumbnails."""
    strays = not alone and len(images) < MIN_FRAMES
    try:
        kind = kind or _recognise_all(images)
    except InputError as error:
        if not strays:
            yield Unreadable(folder, str(error))
        return
    if kind == "gei":
        yield from (Input(image, Path(image), kind) for image in images)
    elif not strays:
        yield Input(folder, Path(folder), kind)


def _recognise_all(images: list[str]) -> Kind:
    """Judge a folder by its middle image and one or two more, or by more where these are blank or damaged."""
    order = dict.fromkeys(len(images) * part // 8 for part in (4, 2, 6, 3, 5, 1, 7, 0))
    seen: list[str] = []
    failure = None
    for position in order:
        try:
            look = recognise(images[position])
        except InputError as error:
            failure = InputError(f"{os.path.basename(images[position])}: {error}")
            continue
        seen.append(look)
        if look != "blank" and look != "unclear" and seen.count(look) == min(2, len(images)):
            return look
    if failure and not seen:
        raise failure
    looks = set(seen) - {"blank"}
    if looks == {"gei"}:
        return "gei"
    if looks <= {"silhouettes"}:
        return "silhouettes"
    raise InputError("the images could be frames, silhouettes or GEIs; say which with --as footage|silhouettes|gei")
