"""Ranks and error rates, from the distances between probes and enrolled people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gaitpipe.evaluation.decisions import Decisions
from gaitpipe.evaluation.intervals import Interval, interval
from gaitpipe.evaluation.protocols import ALL_VIEWS, Rows, Split, Trial
from gaitpipe.models.features import Vectors
from gaitpipe.models.metric import Metric, euclidean

MAX_RANK = 20
MAX_IMPOSTORS = 10_000_000  # beyond this many distances to other people, a seeded sample of them is kept
CHUNK_DISTANCES = 2**20
ROC_RATES = np.geomspace(1e-5, 1, 101)


class Outcomes(NamedTuple):
    """Probes of one view and condition against one gallery. `ranks` start at 1, and a tie counts against the probe.

    `genuine` is each probe's distance to its own person, `nearest_other` that to anyone else, and `impostors` are
    the distances to all the others `enrolled`.
    """

    gallery_view: str
    probe_view: str
    condition: str
    people: Rows
    ranks: Rows
    genuine: Vectors
    nearest_other: Vectors
    impostors: Vectors
    enrolled: int


class Figures(NamedTuple):
    """All in percent, but for the false-match rates that are the keys of the dictionaries.

    `cmc` is the share of probes right by each rank. Intervals are 95%, over people. `open_set_rates` are the probes
    named rightly by the threshold that would name that share of them if they were strangers. A rate is None where
    there are too few pairs or probes to measure it, and rank-5 where no gallery holds six people.
    """

    probes: int
    people: int
    enrolled: int
    rank1: float
    rank1_interval: Interval
    rank5: float | None
    rank5_interval: Interval | None
    equal_error_rate: float
    true_match_rates: dict[float, float | None]
    open_set_rates: dict[float, float | None]
    cmc: list[float]
    roc: dict[float, float]
    decisions: Decisions | None = None


def impostor_share(split: Split) -> float:
    pairs = sum(len(trial.probes) * len(np.unique(split.people[trial.gallery])) for trial in split.trials)
    return min(MAX_IMPOSTORS / pairs, 1.0)


def run_trial(vectors: Vectors, metric: Metric, trial: Trial, split: Split, share: float = 1.0) -> Iterator[Outcomes]:
    """Match each probe to its nearest enrolled sample. `share` of the distances to other people are kept."""
    rows = trial.gallery[np.argsort(split.people[trial.gallery], kind="stable")]
    enrolled, starts = np.unique(split.people[rows], return_index=True)
    centre = vectors[rows].mean(axis=0) if metric is euclidean else 0  # near the origin, single precision is enough
    gallery, step, rng = vectors[rows] - centre, max(CHUNK_DISTANCES // len(rows), 1), np.random.default_rng(0)
    views, conditions = split.views[trial.probes], split.conditions[trial.probes]
    if trial.view == ALL_VIEWS:
        views = np.full(len(views), ALL_VIEWS)
    for view, condition in sorted(set(zip(views.tolist(), conditions.tolist(), strict=True))):
        cell = trial.probes[(views == view) & (conditions == condition)]
        for probes in np.split(cell, range(step, len(cell), step)):
            distances = metric(vectors[probes] - centre, gallery)
            if split.recordings is not None:
                distances[split.recordings[probes, None] == split.recordings[rows]] = np.inf
            if len(enrolled) < len(rows):
                distances = np.minimum.reduceat(distances, starts, axis=1)
            own = np.arange(len(probes)), np.searchsorted(enrolled, people := split.people[probes])
            genuine, distances[own] = distances[own], np.inf
            ranks = 1 + np.count_nonzero(distances <= genuine[:, None], axis=1)
            pairs = distances.ravel()
            if share < 1:
                pairs = pairs[rng.integers(len(pairs), size=rng.binomial(len(pairs), share))]
            found = people, ranks, genuine, distances.min(axis=1), pairs[pairs < np.inf]
            yield Outcomes(trial.view, view, condition, *found, len(enrolled))


def figures(cells: Sequence[Sequence[Outcomes]], false_match_rates: Sequence[float]) -> Figures:
    """Sum up the outcomes in some cells of the table. In ranks each cell counts alike, as in the table's mean."""
    outcomes = [outcome for cell in cells for outcome in cell]
    people, ranks, genuine, nearest_other, impostors = (np.concatenate([o[n] for o in outcomes]) for n in range(3, 8))
    sizes = [sum(len(outcome.ranks) for outcome in cell) for cell in cells]
    weights = np.repeat([1 / (size * len(cells)) for size in sizes], sizes)
    cmc = (100 * np.bincount(ranks, weights, MAX_RANK + 1)[1 : MAX_RANK + 1].cumsum()).round(9)
    when_first = np.where(ranks == 1, genuine, np.inf)
    for distances in (genuine, impostors, when_first, nearest_other):
        distances.sort()
    roc = {float(rate): true_match_rate(genuine, impostors, rate) for rate in ROC_RATES}
    enrolled = max(outcome.enrolled for outcome in outcomes)
    return Figures(
        probes=len(ranks),
        people=len(np.unique(people)),
        enrolled=enrolled,
        rank1=float(cmc[0]),
        rank1_interval=interval(ranks <= 1, people, weights),
        rank5=float(cmc[4]) if enrolled > 5 else None,
        rank5_interval=interval(ranks <= 5, people, weights) if enrolled > 5 else None,
        equal_error_rate=equal_error_rate(genuine, impostors),
        true_match_rates={rate: true_match_rate(genuine, impostors, rate) for rate in false_match_rates},
        open_set_rates={rate: true_match_rate(when_first, nearest_other, rate) for rate in false_match_rates},
        cmc=cmc.tolist(),
        roc={rate: value for rate, value in roc.items() if value is not None},
    )


def true_match_rate(genuine: Vectors, impostors: Vectors, rate: float) -> float | None:
    """The percentage of sorted genuine distances under the threshold that lets in `rate` of the sorted impostors."""
    allowed = int(rate * len(impostors) + 1e-9)
    if allowed < 1:
        return None
    threshold = impostors[allowed] if allowed < len(impostors) else np.inf
    return 100 * int(np.searchsorted(genuine, threshold)) / len(genuine)


def equal_error_rate(genuine: Vectors, impostors: Vectors) -> float:
    """The least percentage that some threshold keeps both kinds of error to. Both arrays are sorted."""
    false_matches = np.searchsorted(impostors, genuine, side="right") / max(len(impostors), 1)
    false_rejections = 1 - np.searchsorted(genuine, genuine, side="right") / len(genuine)
    return 100 * float(np.maximum(false_matches, false_rejections).min())
