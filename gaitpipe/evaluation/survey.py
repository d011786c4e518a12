"""A data set's inputs, each with its person, sequence and view. None of them is read yet."""

import os
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from natsort import natsorted

from gaitpipe.config import Settings
from gaitpipe.datasets.converted import StoredInput
from gaitpipe.datasets.inputs import find_inputs, path_below
from gaitpipe.datasets.layouts import EMPTY_SCENE, Label, Layout, plain_view, recognise_layout
from gaitpipe.errors import InputError
from gaitpipe.sources.inputs import Input, Unreadable

_GEI_FOLDER = re.compile(r"(?:(?:nm|bg|cl)-0\d|[\\/]\d{3}-0[01])$")  # CASIA-B's sequences, OU-MVLP's views
_KINDS = ("gei", "silhouettes", "footage")

Labelled = tuple[Label, Input | Unreadable]


class Survey(NamedTuple):
    """`strays` are the inputs whose names do not fit the layout."""

    folder: Path
    layout: Layout
    inputs: list[Labelled]
    strays: list[str]

    @property
    def people(self) -> list[str]:
        return natsorted({label.person for label, _ in self.inputs})

    def missing(self, labels: Sequence[Label]) -> int:
        """How many sequences the layout expects of these people in these conditions and are absent, view by view."""
        people, conditions = {label.person for label in labels}, {label.condition for label in labels}
        sequences = [name for name in self.layout.sequences if self.layout.condition(name) in conditions]
        return len(set(product(people, sequences, self.layout.views or [""])) - {label[:3] for label in labels})


def survey(folder: str | Path, settings: Settings, layout: Layout | None = None) -> Survey:
    """Find a folder's inputs, and label them by `layout` or by the one that their paths show."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder; give a data set, or a folder with a folder for each person")
    found = _find(os.fspath(folder), settings)
    layout = layout or recognise_layout(list(found))
    inputs, strays = [], []
    for path, item in found.items():
        if (label := layout.label(path)) is None:
            strays.append(item.source)
            continue
        if isinstance(item, StoredInput) and not layout.sequences:
            origin = item.record.origin
            label = Label(label.person, origin.sequence or label.sequence, origin.view or label.view)
        if label.sequence != EMPTY_SCENE:
            inputs.append((label._replace(view=plain_view(label.view)), item))
    if not inputs:
        causes = (item.reason for item in found.values() if isinstance(item, Unreadable))
        advice = "unpack its archives" if any(Path(folder).glob("*.tar*")) else "give each person a folder"
        raise InputError(f"{folder}: {next(causes, 'no input is named for a person')}; {advice}")
    return Survey(Path(folder), layout, _one_copy(inputs) if layout.sequences else inputs, strays)


def _find(folder: str, settings: Settings) -> dict[str, Input | Unreadable]:
    """The inputs by their paths below the folder. Where a data set keeps only GEIs, their looks do not matter."""
    as_gei = replace(settings, input=replace(settings.input, kind="gei"))
    found = {}
    for first in find_inputs([folder], settings):
        again = settings.input.kind is None and _GEI_FOLDER.search(first.source) and Path(first.source).is_dir()
        for item in find_inputs([first.source], as_gei) if again else [first]:
            found[path_below(item, folder)] = item
    return found


def _one_copy(inputs: list[Labelled]) -> list[Labelled]:
    """Where a walk is there both as video and as silhouettes or a GEI, keep the form that has come furthest."""

    def rank(item: Input | Unreadable) -> int:
        return _KINDS.index(item.kind) if isinstance(item, Input) else len(_KINDS)

    best: dict[Label, int] = {}
    for label, item in inputs:
        best[label] = min(best.get(label, len(_KINDS)), rank(item))
    return [(label, item) for label, item in inputs if rank(item) == best[label]]
