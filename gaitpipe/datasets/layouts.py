"""Telling from its paths which data set a folder holds, and whose walk each input is."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.datasets.inputs import find_inputs
from gaitpipe.datasets.manifest import read_manifest
from gaitpipe.errors import InputError
from gaitpipe.sources.inputs import Input, Unreadable


class Label(NamedTuple):
    """Inputs with one person and `sequence` are one recording: its cycles, or its views from several cameras."""

    person: str
    sequence: str
    view: str = ""
    condition: str = "all"


class Layout(NamedTuple):
    """A data set's naming, and the sequences and views that each of its people should have."""

    name: str
    patterns: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()
    gallery: tuple[str, ...] = ()
    views: tuple[str, ...] = ("",)
    condition: Callable[[str], str] = lambda sequence: "all"

    def label(self, path: str) -> Label | None:
        for pattern in self.patterns:
            if found := re.search(pattern, path):
                sequence, view = found["sequence"], found.groupdict().get("view", "")
                view = view and str(int(view))
                if sequence in self.sequences and view in self.views:
                    return Label(found["person"], sequence, view, self.condition(sequence))
        return None


_NORMAL = tuple(f"nm-0{number}" for number in range(1, 7))
CASIA_B = Layout(
    "CASIA-B",
    (r"(?:^|/)(?P<person>[^/]+?)[-/_](?P<sequence>(?:nm|bg|cl)-0\d)[-/_](?P<view>\d{3})(?!\d)",),
    (*_NORMAL, "bg-01", "bg-02", "cl-01", "cl-02"),
    _NORMAL[:4],
    tuple(map(str, range(0, 181, 18))),
    lambda sequence: sequence[:2],
)
CASIA_A = Layout(
    "CASIA-A",
    (r"(?:^|/)(?P<person>[^/]+?)[-/](?P<view>00|45|90)_(?P<sequence>[1-4])(?!\d)",),
    ("1", "2", "3", "4"),
    ("1", "2"),
    ("0", "45", "90"),
    lambda sequence: "nm",
)
CASIA_C = Layout(
    "CASIA-C",
    (
        r"(?:^|/)01(?P<person>\d{3})(?P<sequence>f[nqsb]0\d)(?!\d)",
        r"(?:^|/)(?P<person>[^/]+?)[-/_](?P<sequence>f[nqsb]0\d)(?!\d)",
    ),
    ("fn00", "fn01", "fn02", "fn03", "fq00", "fq01", "fs00", "fs01", "fb00", "fb01"),
    ("fn00", "fn01"),
    condition=lambda sequence: sequence[:2],
)
TREE = Layout("a folder for each person")

_EMPTY_SCENE = re.compile(r"bkgrd")
_GEI_FOLDER = re.compile(r"(?:nm|bg|cl)-0\d$")
_WALK_SUFFIX = re.compile(r"\.walk\d+(\.cycle\d+)?(\.png)?$")
_KINDS = ("gei", "silhouettes", "footage")


class Survey(NamedTuple):
    """A folder's labelled inputs, none of them read yet. `strays` have names that do not fit its layout."""

    folder: Path
    layout: Layout
    inputs: list[tuple[Label, Input | Unreadable]]
    strays: list[str]

    @property
    def people(self) -> list[str]:
        return sorted({label.person for label, _ in self.inputs}, key=natural)

    def missing(self, conditions: Sequence[str]) -> int:
        """How many of the sequences that the layout expects are not there, counting each view."""
        sequences = [name for name in self.layout.sequences if self.layout.condition(name) in conditions]
        return len(set(product(self.people, sequences, self.layout.views)) - {label[:3] for label, _ in self.inputs})


def natural(name: str) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", name))]


def survey(folder: str | Path, settings: Settings) -> Survey:
    """Find and label a folder's inputs. It is a CASIA data set if most of them are named as that set's are."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder; give a CASIA data set, or a folder with a folder for each person")
    found = {path: item for path, item in _find(os.fspath(folder), settings).items() if not _EMPTY_SCENE.search(path)}
    for layout in (CASIA_B, CASIA_A, CASIA_C):
        labels = {path: layout.label(path) for path in found}
        if 2 * sum(map(bool, labels.values())) > len(found):
            break
    else:
        layout, labels = TREE, _tree_labels(folder, list(found))
    inputs = [(label, found[path]) for path, label in labels.items() if label]
    if not inputs:
        causes = (item.reason for item in found.values() if isinstance(item, Unreadable))
        advice = "unpack its archives" if any(Path(folder).glob("*.tar*")) else "give each person a folder"
        raise InputError(f"{folder}: {next(causes, 'no input is named for a person')}; {advice}")
    strays = [found[path].source for path, label in labels.items() if not label]
    return Survey(Path(folder), layout, inputs if layout is TREE else _one_copy(inputs), strays)


def _find(folder: str, settings: Settings) -> dict[str, Input | Unreadable]:
    """The inputs by their paths below the folder. Images directly in a CASIA-B sequence's folder can only be GEIs."""
    as_gei = replace(settings, input=replace(settings.input, kind="gei"))
    found = {}
    for first in find_inputs([folder], settings):
        again = settings.input.kind is None and _GEI_FOLDER.search(first.source) and Path(first.source).is_dir()
        for item in find_inputs([first.source], as_gei) if again else [first]:
            found[item.source.removeprefix(folder).replace(os.sep, "/").lstrip("/")] = item
    return found


def _tree_labels(folder: str | Path, paths: list[str]) -> dict[str, Label | None]:
    """The first folder is the person. Files that `gei` made of one recording share its name, or their sequence."""
    listed = {row.file: row for row in read_manifest(folder) or ()}
    labels: dict[str, Label | None] = {}
    for path in paths:
        person, _, below = path.partition("/")
        row = listed.get(path)
        sequence = row.sequence if row and row.sequence else _WALK_SUFFIX.sub("", below)
        labels[path] = Label(person, sequence, row.view if row else "") if below else None
    return labels


def _one_copy(inputs: list[tuple[Label, Input | Unreadable]]) -> list[tuple[Label, Input | Unreadable]]:
    """Where a walk is there both as video and as silhouettes or a GEI, keep the form that has come furthest."""

    def rank(item: Input | Unreadable) -> int:
        return _KINDS.index(item.kind) if isinstance(item, Input) else len(_KINDS)

    best: dict[Label, int] = {}
    for label, item in inputs:
        best[label] = min(best.get(label, len(_KINDS)), rank(item))
    return [(label, item) for label, item in inputs if rank(item) == best[label]]
