"""Where each input's files go in the output folder, and whose walk it is."""

import os
import re
from collections.abc import Container, Iterable, Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.datasets.layouts import PEOPLE, Layout
from gaitpipe.datasets.trees import is_hidden
from gaitpipe.errors import InputError, SettingsError

_NUMBER = re.compile(r"~\d+\Z")


class Place(Struct, frozen=True):
    """`stem` begins the names of an input's files, and `opengait` is its person, sequence and view for OpenGait.

    `sequence` and `view` are set only by a layout that the user gave.
    """

    stem: str
    opengait: tuple[str, str, str]
    person: str = ""
    sequence: str = ""
    view: str = ""

    @property
    def plain_stem(self) -> str:
        """The stem without the number that tells it from an earlier input's."""
        return _NUMBER.sub("", self.stem)


def choose_root(given: Sequence[str], found: Container[str]) -> str:
    """The one folder that was given, unless it is itself an input, or else the common parent. All are absolute."""
    if len(set(given)) == 1 and Path(given[0]).is_dir() and given[0] not in found:
        return given[0]
    try:
        return os.path.commonpath([Path(path).parent for path in given] or [Path.cwd()])
    except ValueError:
        raise SettingsError("the inputs are on several drives; convert one drive at a time") from None


def is_below(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


def key_of(path: str, root: str) -> str:
    """An absolute path as seen from the root, with forward slashes. A path outside the root keeps only its name."""
    return path[len(root) :].lstrip(os.sep).replace(os.sep, "/") if is_below(path, root) else Path(path).name


def place_of(key: str, is_file: bool, layout: Layout = PEOPLE, given: bool = False) -> Place:
    """Mirror the key, or file it under its person, sequence and view if the user has `given` the layout."""
    parts = [part for part in key.split("/") if part not in ("", ".", "..")] or ["frames"]
    parts = [f"_{part}" if is_hidden(part) else part for part in parts]  # or the folder would be read without it
    bare = [*parts[:-1], (parts[-1].rpartition(".")[0] if is_file else "") or parts[-1]]
    label = layout.label("/".join(parts)) if given or layout is not PEOPLE else None
    if label:
        opengait = label.person, label.sequence.replace("/", "-") or bare[-1], label.view or "any"
    elif given:
        raise InputError(f"its name does not fit the layout {layout.name}")
    else:
        opengait = (bare[0], "-".join(bare[1:-1]), bare[-1]) if len(bare) >= 3 else (bare[0], bare[-1], "any")
    if label and given:
        return Place("/".join(filter(None, (*label[:3], parts[-1]))), opengait, *label[:3])
    return Place("/".join(parts), opengait, parts[0] if len(parts) > 1 else "")


class Claims:
    """Keeps two inputs from one name, in any letter case: the later gets "~2". A claim from an earlier run holds."""

    def __init__(self, earlier: Iterable[tuple[str, Place]]) -> None:
        self._owners: dict[tuple[str, ...], str] = {}
        self._earlier = dict(earlier)
        for owner, place in self._earlier.items():
            self._owners[_folded(place.stem)] = self._owners[_folded(*place.opengait)] = owner

    def claim(self, owner: str, place: Place) -> Place:
        def is_free(*name: str) -> bool:
            return self._owners.setdefault(_folded(*name), owner) == owner

        def numbered(name: str, held: str) -> Iterable[str]:
            if _NUMBER.sub("", held) == name:
                yield held
            yield name
            yield from (f"{name}~{number}" for number in count(2))

        before, (person, sequence, view) = self._earlier.get(owner, place), place.opengait
        stem = next(name for name in numbered(place.stem, before.stem) if is_free(name))
        sequence = next(s for s in numbered(sequence, before.opengait[1]) if is_free(person, s, view))
        return replace(place, stem=stem, opengait=(person, sequence, view))


def _folded(*name: str) -> tuple[str, ...]:
    return tuple(part.casefold() for part in name)
