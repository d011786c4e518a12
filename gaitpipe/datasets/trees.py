"""Searching a tree for videos, image sequences, GEIs and converted recordings. No video is opened."""

# os.path keeps a path as it was given, where pathlib would tidy it, and its tests never raise.
# ruff: noqa: PTH110, PTH112, PTH113, PTH114, PTH116, PTH119

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from gaitpipe.config import Kind
from gaitpipe.datasets.converted import (
    CONTACT_SHEET,
    WALK_IMAGE,
    StoredInput,
    has_ledger,
    hidden_folders,
    is_by_product,
    manifest_warning,
    stored_input,
    stored_inputs,
)
from gaitpipe.datasets.records import RECORD_SUFFIX
from gaitpipe.errors import InputError
from gaitpipe.sources.images import recognise
from gaitpipe.sources.inputs import PICKLE_SUFFIX, Input, Unreadable
from gaitpipe.sources.sequences import IMAGE_SUFFIXES, MIN_FRAMES, is_image
from gaitpipe.sources.stream import without_secrets

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".f4v", ".mpg"),
    *(".mpeg", ".m2v", ".vob", ".mod", ".ts", ".mts", ".m2ts", ".ogv", ".mxf", ".dv", ".rm", ".rmvb", ".dav", ".nut"),
    *(".ivf", ".y4m", ".gif", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"),
)
_CLUTTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def is_video(name: str) -> bool:
    return name.lower().endswith(VIDEO_SUFFIXES)


def is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()  # is_dir raises on a link to itself


def file_input(source: str, kind: Kind | None) -> Input | Unreadable:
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


def visible_entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not is_hidden(entry.name)]
    return sorted(kept, key=lambda entry: entry.name)


def search(root: str, kind: Kind | None) -> Iterator[Input | Unreadable]:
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
            entries = visible_entries(folder)
        except OSError as error:
            yield Unreadable(folder, f"the folder cannot be read: {error.strerror}")
            continue
        below, files = [], {}
        for entry in entries:
            if is_folder(entry):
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
    recordings = [entry for entry in files if is_video(entry.name)]
    if not (recordings or images):
        recordings = [entry for entry in files if entry.name.lower().endswith(PICKLE_SUFFIX)]
    for entry in recordings:
        plain = not entry.is_symlink() and entry.is_file()
        yield _recording(entry.path, kind) if plain else file_input(entry.path, kind)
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
