"""Which samples train, which are enrolled and which are probes. The paper's protocols, and leave-one-out."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from gaitpipe.config import EvaluationSettings
from gaitpipe.datasets.layouts import CASIA_B, Label, Layout
from gaitpipe.errors import SettingsError

Rows = NDArray[np.intp]
"""Positions among a data set's samples."""

MOST_FOLDS = 5
SIDE_VIEW, SIDE_PROBE_VIEWS = "90", ("0", "18", "36", "54", "72")
NORMAL = ("nm", "fn", "all")
_TRAINING_SHARES = {"disjoint": 74 / 124, "side-gallery": 62 / 124}


class Trial(NamedTuple):
    """Probes against one gallery, that of `view`."""

    view: str
    gallery: Rows
    probes: Rows


class Fold(NamedTuple):
    """One fit, and the trials that it serves."""

    training: Rows
    trials: list[Trial]


class Split(NamedTuple):
    """A protocol applied to labels. The arrays have an entry per sample, and number people and recordings from 0.

    `views` are all "" where the protocol takes no notice of them. Where there are `recordings`, a probe is not
    compared with the samples of its own.
    """

    folds: list[Fold]
    people: Rows
    views: NDArray[np.str_]
    conditions: NDArray[np.str_]
    recordings: Rows | None
    train_people: int | None = None


def conditions_needed(labels: Sequence[Label], settings: EvaluationSettings, layout: Layout) -> list[str]:
    """The paper's joint and side-gallery tables have normal walks only, so the others need not be read."""
    if layout is CASIA_B and settings.protocol in ("joint", "side-gallery"):
        return ["nm"]
    return sorted({label.condition for label in labels} | set(map(layout.condition, layout.sequences)))


def split(labels: Sequence[Label], everyone: Sequence[str], layout: Layout, settings: EvaluationSettings) -> Split:
    """Apply the protocol. `everyone` gives the order of people, of whom the first are the ones to train on."""
    number = {person: position for position, person in enumerate(everyone)}
    people = np.array([number[label.person] for label in labels], np.intp)
    _, sequences, views, conditions = (np.array([label[field] for label in labels], np.str_) for field in range(4))
    order, counts = _recording_order(labels)
    taught = _train_people(len(everyone), settings)
    if settings.protocol == "leave-one-out":
        rows, folds = np.arange(len(labels)), []
        for fold in range(MOST_FOLDS):
            held = (order % MOST_FOLDS == fold) & (counts > 1)
            folds.append(Fold(rows[~held], [Trial("", rows, rows[held])]))
        recordings = people * (order.max(initial=0) + 1) + order
        return _checked(Split(folds, people, np.full(len(labels), ""), conditions, recordings), settings)

    enrolled = 2 * order < counts if not layout.gallery else np.isin(sequences, layout.gallery)
    normal, tested = np.isin(conditions, NORMAL), people >= (taught or 0)
    training = np.flatnonzero(enrolled if taught is None else normal & ~tested)
    if settings.protocol == "side-gallery":
        if layout is not CASIA_B:
            raise SettingsError("the protocol side-gallery needs CASIA-B's views; try disjoint or leave-one-out")
        probes = np.flatnonzero(tested & normal & np.isin(views, SIDE_PROBE_VIEWS))
        trials = [Trial(SIDE_VIEW, np.flatnonzero(tested & normal & (views == SIDE_VIEW)), probes)]
    else:
        probes = np.flatnonzero(tested & ~enrolled)
        trials = [
            Trial(view, np.flatnonzero(tested & enrolled & (views == view)), probes)
            for view in natsorted(set(views.tolist()))
        ]
    return _checked(Split([Fold(training, trials)], people, views, conditions, None, taught), settings)


def _recording_order(labels: Sequence[Label]) -> tuple[Rows, Rows]:
    """For each sample, which of its person's recordings it is from, and how many they have."""
    recordings: defaultdict[str, set[str]] = defaultdict(set)
    for label in labels:
        recordings[label.person].add(label.sequence)
    order = {p: {name: n for n, name in enumerate(natsorted(names))} for p, names in recordings.items()}
    return (
        np.array([order[label.person][label.sequence] for label in labels], np.intp),
        np.array([len(order[label.person]) for label in labels], np.intp),
    )


def _train_people(total: int, settings: EvaluationSettings) -> int | None:
    share = _TRAINING_SHARES.get(settings.protocol)
    if share is None:
        if settings.train_people is not None:
            raise SettingsError(f"--train-people is for disjoint and side-gallery; {settings.protocol} trains on all")
        return None
    taught = max(min(round(share * total), total - 2), 0) if settings.train_people is None else settings.train_people
    if taught and taught > total - 2:
        raise SettingsError(
            f"training on {taught} of {total} people leaves fewer than 2 to test; "
            f"give --train-people {max(total - 2, 0)} or less"
        )
    return taught


def _checked(made: Split, settings: EvaluationSettings) -> Split:
    """Drop the probes of people who are not in a gallery, and the trials in which there is nobody to mistake."""
    folds = []
    for fold in made.folds:
        trials = []
        for view, gallery, probes in fold.trials:
            enrolled = np.unique(made.people[gallery])
            known = probes[np.isin(made.people[probes], enrolled)]
            if len(enrolled) > 1 and len(known):
                trials.append(Trial(view, gallery, known))
        if trials:
            folds.append(Fold(fold.training, trials))
    if not folds:
        raise SettingsError(
            f"the protocol {settings.protocol} finds nothing to test: it needs at least 2 people in the gallery, "
            "and a probe from another recording of one of them"
        )
    return made._replace(folds=folds)
