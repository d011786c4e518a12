"""What a user's paths hold: videos, image sequences and GEIs, found in trees without opening any video."""

# os.path keeps a path as it was given, where pathlib would tidy it, and its tests never raise.
# ruff: noqa: PTH110, PTH112, PTH113, PTH114, PTH116, PTH118, PTH119

import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from gaitpipe.config import DEFAULTS, Kind, Settings
from gaitpipe.errors import InputError
from gaitpipe.files import content_identity
from gaitpipe.sources.images import recognise
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.sources.sequences import FEWEST_FRAMES, IMAGE_SUFFIXES, is_image
from gaitpipe.sources.stream import without_secrets

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".f4v", ".mpg"),
    *(".mpeg", ".m2v", ".vob", ".mod", ".ts", ".mts", ".m2ts", ".ogv", ".mxf", ".dv", ".rm", ".rmvb", ".dav", ".nut"),
    *(".ivf", ".y4m", ".gif", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"),
)
_CLUTTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def find_inputs(paths: Iterable[str | Path], settings: Settings = DEFAULTS) -> Iterator[Input | Unreadable]:
    """Yield the inputs at or below each path: one at least for each, and a tree's in the order of their names."""
    for source in map(str, paths):
        if not os.path.isdir(source):
            yield _file_input(source, settings.input.kind)
            continue
        found = _walk(source, settings.input.kind)
        yield next(found, None) or Unreadable(source, "the folder holds no videos, numbered images or GEIs")
        yield from found


def find_people(folder: str | Path, settings: Settings = DEFAULTS) -> Iterator[tuple[str, Input | Unreadable]]:
    """Yield each input of FOLDER/<person>/... with its person. An input that is in no person's folder is Unreadable."""
    root = os.fspath(folder)
    if not os.path.isdir(root):
        raise InputError(f"{root} is not a folder; give one that holds a folder for each person")
    try:
        entries = _entries(root)
    except OSError as error:
        raise InputError(f"cannot read {root}: {error.strerror}") from error
    listed = _through_manifest(root, entries)
    for item in listed or ():
        person, _, below = os.path.relpath(item.source, root).partition(os.sep)
        yield (person, item) if below else _nobodys(item.source)
    for entry in entries if listed is None else ():
        if _is_folder(entry):
            yield from ((entry.name, item) for item in find_inputs([entry.path], settings))
        elif _is_video(entry.name):
            yield _nobodys(entry.path)


def identity(item: Input) -> str:
    """A digest of the input's content, which stays the same when it is copied or renamed. Raises InputError."""
    try:
        return content_identity(files_of(item))
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error


def identities(items: Iterable[Input | Unreadable]) -> Iterator[str]:
    """The identities of those inputs that can be read, for an `OutputFile`."""
    for item in items:
        with suppress(InputError):
            if isinstance(item, Input):
                yield identity(item)


def files_of(item: Input) -> list[str]:
    """The input's file, or its folder's images. Raises OSError."""
    if not item.path.is_dir():
        return [os.fspath(item.path)]
    return [entry.path for entry in _entries(os.fspath(item.path)) if is_image(entry.name) and entry.is_file()]


def _nobodys(source: str) -> tuple[str, Unreadable]:
    return "", Unreadable(source, "it is in no person's folder; the layout is FOLDER/<person>/<inputs>")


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
    if not source.lower().endswith(IMAGE_SUFFIXES):
        return Input(source, Path(source), "footage")
    try:
        if (kind or recognise(source)) == "gei":
            return Input(source, Path(source), "gei")
    except InputError as error:
        return Unreadable(source, str(error))
    hint = "" if kind else "; if it is a GEI, say --as gei"
    return Unreadable(source, f"one image is not a walk: give the folder of numbered frames or silhouettes{hint}")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not entry.name.startswith(".") and entry.name not in _CLUTTER]
    return sorted(kept, key=lambda entry: entry.name)


def _walk(root: str, kind: Kind | None) -> Iterator[Input | Unreadable]:
    """Visit each folder once. Linked folders come last, so that a folder is found under its own name if it can be."""
    folders, links, visited = [root], deque[str](), set()
    while folders or links:
        folder = folders.pop() if folders else links.popleft()
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in visited:
                continue
            visited.add((status.st_dev, status.st_ino))
            entries = _entries(folder)
        except OSError as error:
            yield Unreadable(folder, f"the folder cannot be read: {error.strerror}")
            continue
        if (listed := _through_manifest(folder, entries)) is not None:
            yield from listed
            continue
        below, videos, images = [], [], []
        for entry in entries:
            if _is_folder(entry):
                below.append(entry)
            elif is_image(entry.name):
                images.append(entry.path)
            elif _is_video(entry.name):
                videos.append(entry)
        for entry in videos:
            plain = not entry.is_symlink() and entry.is_file()
            yield Input(entry.path, Path(entry.path), "footage") if plain else _file_input(entry.path, kind)
        if images:
            yield from _image_inputs(folder, images, kind, alone=not (videos or below))
        folders += [entry.path for entry in reversed(below) if not entry.is_symlink()]
        links += [entry.path for entry in below if entry.is_symlink() and not _leads_up(entry.path, folder, root)]


def _leads_up(link: str, *folders: str) -> bool:
    target = Path(link).resolve()
    return any(Path(folder).resolve().is_relative_to(target) for folder in folders)


def _image_inputs(folder: str, images: list[str], kind: Kind | None, alone: bool) -> Iterator[Input | Unreadable]:
    """The inputs among one folder's images. A few pictures beside videos or folders are taken for thumbnails."""
    strays = not alone and len(images) < FEWEST_FRAMES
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


def _through_manifest(folder: str, entries: list[os.DirEntry[str]]) -> list[Input | Unreadable] | None:
    """The GEIs of a folder that `gei` wrote, and so neither its contact sheet nor its silhouettes. Otherwise None."""
    if not any(entry.name.endswith(".csv") for entry in entries):
        return None
    from gaitpipe.datasets.manifest import read_manifest  # the batch package imports this module

    try:
        rows = read_manifest(folder)
    except InputError as error:
        return [Unreadable(folder, str(error))]
    if rows is None:
        return None
    sources = (os.path.join(folder, *row.file.split("/")) for row in rows)
    return [Input(source, Path(source), "gei") for source in sources]
