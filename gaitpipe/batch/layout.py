"""Where each input's files go in the output folder, and whose walk it is."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.errors import InputError, SettingsError

PRESETS = {"casia-b": "{person}-{sequence}-{view}"}
# A sequence takes what the others leave, so that 001-nm-01-090 has the sequence nm-01.
_FIELDS = {"person": "[^/]+?", "sequence": "[^/]+", "view": "[^/]+?"}
_TOKEN = re.compile(r"(\{[^{}]*\}|<[^<>]*>|\*)")


class Place(Struct, frozen=True):
    """`stem` begins the names of an input's GEIs, and `opengait` is its person, sequence and view for OpenGait."""

    stem: str
    opengait: tuple[str, str, str]
    person: str = ""
    sequence: str = ""
    view: str = ""


class Layout:
    """A pattern such as "{person}-{sequence}-{view}", matched against the end of a path, with or without its suffix."""

    def __init__(self, pattern: str) -> None:
        self.pattern = PRESETS.get(pattern, pattern)
        parts, seen = [], set()
        for position, token in enumerate(_TOKEN.split(self.pattern)):
            if position % 2 == 0:
                parts.append(re.escape(token))
            elif token == "*":
                parts.append("[^/]*?")
            elif (name := token[1:-1]) in _FIELDS and name not in seen:
                seen.add(name)
                parts.append(f"(?P<{name}>{_FIELDS[name]})")
            else:
                raise SettingsError(f"the layout may hold {{person}}, {{sequence}} and {{view}} once each, not {token}")
        if "person" not in seen:
            raise SettingsError(f'the layout {pattern} has no {{person}}; try "{PRESETS["casia-b"]}"')
        self._expression = re.compile(f"(?:^|/){''.join(parts)}\\Z")

    def fields(self, path: str, bare: str) -> dict[str, str]:
        found = self._expression.search(bare) or self._expression.search(path)
        if not found or any(value.startswith(".") for value in found.groupdict().values()):
            raise InputError(f"its name does not fit the layout {self.pattern}")
        return found.groupdict()


def absolute(path: str | Path) -> str:
    """The path from the top, with its links kept: a tree of links is mirrored under the links' names."""
    return os.path.abspath(path)  # noqa: PTH100


def choose_root(given: Sequence[str], found: Iterable[str]) -> str:
    """The one folder that was given, unless it is itself an input, or else the common parent. All are absolute."""
    if len(set(given)) == 1 and Path(given[0]).is_dir() and given[0] not in found:
        return given[0]
    try:
        return os.path.commonpath([Path(path).parent for path in given] or [Path.cwd()])
    except ValueError:
        raise SettingsError("the inputs are on several drives; convert one drive at a time") from None


def key_of(path: str, root: str) -> str:
    """An absolute path as seen from the root, with forward slashes: the name that an input has from run to run."""
    if path.startswith(root + os.sep):
        return path[len(root) + 1 :].replace(os.sep, "/")
    try:
        return os.path.relpath(path, root).replace(os.sep, "/")
    except ValueError:  # on another drive
        return "../" + path.replace(os.sep, "/").replace(":", "")


def place_of(key: str, is_file: bool, layout: Layout | None) -> Place:
    """Mirror the key, or with a layout file it under its person, sequence and view."""
    parts = [part for part in key.split("/") if part not in ("", ".", "..")] or ["frames"]
    bare = [*parts[:-1], (parts[-1].rpartition(".")[0] if is_file else "") or parts[-1]]
    if layout:
        fields = layout.fields("/".join(parts), "/".join(bare))
        person, sequence, view = (fields.get(name, "") for name in _FIELDS)
        stem = "/".join(filter(None, (person, sequence, view, parts[-1])))
        return Place(stem, (person, sequence or bare[-1], view or "any"), person, sequence, view)
    opengait = (bare[0], "-".join(bare[1:-1]), bare[-1]) if len(bare) >= 3 else (bare[0], bare[-1], "any")
    return Place("/".join(parts), opengait, parts[0] if len(parts) > 1 else "")


class Claims:
    """Keeps two inputs from one name: the later gets "~2". A claim from an earlier run holds."""

    def __init__(self, earlier: Iterable[tuple[str, Place]]) -> None:
        self.owners: dict[object, str] = {}
        for key, place in earlier:
            self.owners[place.stem] = self.owners[place.opengait] = key

    def claim(self, key: str, place: Place) -> Place:
        def first_free(names: Iterable[object]) -> int:
            return next(n for n, name in enumerate(names, 1) if self.owners.setdefault(name, key) == key)

        def stem(n: int) -> str:
            return place.stem if n == 1 else f"{place.stem}~{n}"

        def opengait(n: int) -> tuple[str, str, str]:
            person, sequence, view = place.opengait
            return person, sequence if n == 1 else f"{sequence}~{n}", view

        return replace(
            place, stem=stem(first_free(map(stem, count(1)))), opengait=opengait(first_free(map(opengait, count(1))))
        )
