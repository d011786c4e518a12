"""Which samples train, which are enrolled and which are probes. The paper's protocols, and leave-one-out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from gaitpipe.config import Protocol
from gaitpipe.datasets.layouts import CASIA_B, Label, Layout
from gaitpipe.errors import SettingsError
from gaitpipe.evaluation.partitions import Partition

Rows = NDArray[np.intp]
"""Positions among a data set's samples."""

MAX_FOLDS = 5
SIDE_VIEW, SIDE_PROBE_VIEWS = "90", ("0", "18", "36", "54", "72")
NORMAL = ("nm", "fn", "all")
ALL_VIEWS = ""


class Trial(NamedTuple):
    """Probes against one gallery: that of `view`, or of ALL_VIEWS."""

    view: str
    gallery: Rows
    probes: Rows

    def scopes(self, views: NDArray[np.str_]) -> NDArray[np.str_]:
        """For probes of these views: "all", "same_view" or "cross_view"."""
        if self.view == ALL_VIEWS:
            return np.full(len(views), "all")
        return np.where(views == self.view, "same_view", "cross_view")


class Fold(NamedTuple):
    """One fit, and the trials that it serves."""

    training: Rows
    trials: list[Trial]


class Split(NamedTuple):
    """A protocol applied to labels. The arrays have an entry per sample, and number people and recordings from 0.

    Where there are `recordings`, a probe is not compared with the samples of its own.
    """

    folds: list[Fold]
    people: Rows
    views: NDArray[np.str_]
    conditions: NDArray[np.str_]
    recordings: Rows | None = None

    @property
    def trials(self) -> list[Trial]:
        return [trial for fold in self.folds for trial in fold.trials]


def is_needed(label: Label, layout: Layout, protocol: Protocol | None) -> bool:
    """The paper's joint and side-gallery tables have normal walks only, so the others need not be read."""
    return label.condition == "nm" or layout.name != CASIA_B.name or protocol not in ("joint", "side-gallery")


def split(labels: Sequence[Label], layout: Layout, protocol: Protocol | None, partition: Partition | None) -> Split:
    """Apply the protocol. Raises SettingsError if it leaves nothing to test."""
    names, sequences, views, conditions = (np.array([label[field] for label in labels], np.str_) for field in range(4))
    people = np.unique(names, return_inverse=True)[1]
    named_views = natsorted(set(views.tolist()) - {ALL_VIEWS})
    order, counts = _recording_order(labels)
    if protocol == "leave-one-out":
        galleries = {ALL_VIEWS: np.arange(len(labels))}
        galleries |= {view: np.flatnonzero(views == view) for view in named_views if len(named_views) > 1}
        folds = []
        for fold in range(MAX_FOLDS):
            held = (order % MAX_FOLDS == fold) & (counts > 1)
            trials = [Trial(view, gallery, np.flatnonzero(held)) for view, gallery in galleries.items()]
            folds.append(Fold(np.flatnonzero(~held), trials))
        recordings = people * (order.max(initial=0) + 1) + order
        return _testable(Split(folds, people, views, conditions, recordings), protocol)

    enrolled = np.isin(sequences, layout.gallery) if layout.gallery else 2 * order < counts
    normal, tested, training = np.isin(conditions, NORMAL), np.ones(len(labels), bool), enrolled
    if partition:
        tested, training = np.isin(names, list(partition.tested)), normal & np.isin(names, list(partition.training))
        if partition.probes:
            enrolled, named_views = ~np.array(list(map(partition.is_probe, labels))), []
    if protocol == "side-gallery":
        if layout.name != CASIA_B.name:
            raise SettingsError("the protocol side-gallery needs CASIA-B's views; try disjoint or leave-one-out")
        probes = np.flatnonzero(tested & normal & np.isin(views, SIDE_PROBE_VIEWS))
        trials = [Trial(SIDE_VIEW, np.flatnonzero(tested & normal & (views == SIDE_VIEW)), probes)]
    else:
        probes = np.flatnonzero(tested & ~enrolled)
        trials = [Trial(view, np.flatnonzero(tested & enrolled & (views == view)), probes) for view in named_views]
        trials = trials or [Trial(ALL_VIEWS, np.flatnonzero(tested & enrolled), probes)]
    return _testable(Split([Fold(np.flatnonzero(training), trials)], people, views, conditions), protocol)


def _recording_order(labels: Sequence[Label]) -> tuple[Rows, Rows]:
    """For each sample, which of its person's recordings it is from, and how many they have."""
    recordings: defaultdict[str, set[str]] = defaultdict(set)
    for label in labels:
        recordings[label.person].add(label.sequence)
    order = {person: {name: n for n, name in enumerate(natsorted(names))} for person, names in recordings.items()}
    return (
        np.array([order[label.person][label.sequence] for label in labels], np.intp),
        np.array([len(order[label.person]) for label in labels], np.intp),
    )


def _testable(made: Split, protocol: Protocol | None) -> Split:
    """Drop the probes whose person has no other recording in a gallery, and the trials with nobody to mistake."""

    def enrolled_with(groups: Rows, trial: Trial) -> Rows:
        return np.bincount(groups[trial.gallery], minlength=groups.max(initial=0) + 1)[groups[trial.probes]]

    folds = []
    for fold in made.folds:
        trials = []
        for trial in fold.trials:
            own = 0 if made.recordings is None else enrolled_with(made.recordings, trial)
            probes = trial.probes[enrolled_with(made.people, trial) > own]
            if len(probes) and len(np.unique(made.people[trial.gallery])) > 1:
                trials.append(trial._replace(probes=probes))
        if trials:
            folds.append(Fold(fold.training, trials))
    if not folds:
        raise SettingsError(
            f"the protocol {protocol} finds nothing to test: it needs at least 2 people in the gallery, "
            "and a probe from another recording of one of them"
        )
    return made._replace(folds=folds)
