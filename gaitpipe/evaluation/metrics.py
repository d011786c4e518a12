"""Ranks and error rates, from the distances between probes and enrolled people."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitpipe.evaluation.protocols import Rows, Split, Trial
from gaitpipe.models.features import Vectors
from gaitpipe.models.metric import Metric, euclidean

MOST_RANKS = 20
MOST_IMPOSTORS = 10_000_000  # beyond this many distances to other people, a seeded sample of them is kept
CHUNK_DISTANCES = 2**22
DRAWS = 4000
ROC_RATES = np.geomspace(1e-5, 1, 101)

Floats = NDArray[np.float64]


class Outcomes(NamedTuple):
    """Probes of one view and condition against one gallery. `ranks` start at 1, and a tie counts against the probe.

    `genuine` is each probe's distance to its own person, and `impostors` the distances to the others `enrolled`.
    """

    gallery_view: str
    probe_view: str
    condition: str
    people: Rows
    ranks: Rows
    genuine: Vectors
    impostors: Vectors
    enrolled: int


class Figures(NamedTuple):
    """All in percent, but for the false-match rates that are the keys of `true_match_rates` and `roc`.

    `cmc` is the share of probes right by each rank. Intervals are 95%, over people. A true-match rate is None where
    there are too few pairs of different people to measure that false-match rate.
    """

    probes: int
    people: int
    rank1: float
    rank1_interval: tuple[float, float]
    rank5: float
    rank5_interval: tuple[float, float]
    equal_error_rate: float
    true_match_rates: dict[float, float | None]
    cmc: list[float]
    roc: dict[float, float]


def impostor_share(split: Split) -> float:
    trials = [trial for fold in split.folds for trial in fold.trials]
    return min(MOST_IMPOSTORS / sum(len(t.probes) * len(np.unique(split.people[t.gallery])) for t in trials), 1.0)


def run_trial(vectors: Vectors, metric: Metric, trial: Trial, split: Split, share: float = 1.0) -> Iterator[Outcomes]:
    """Match each probe to its nearest enrolled sample. `share` of the distances to other people are kept."""
    rows = trial.gallery[np.argsort(split.people[trial.gallery], kind="stable")]
    enrolled, starts = np.unique(split.people[rows], return_index=True)
    centre = vectors[rows].mean(axis=0) if metric is euclidean else 0  # near the origin, single precision is enough
    gallery, step, rng = vectors[rows] - centre, max(CHUNK_DISTANCES // len(rows), 1), np.random.default_rng(0)
    views, conditions = split.views[trial.probes], split.conditions[trial.probes]
    for view, condition in sorted(set(zip(views.tolist(), conditions.tolist(), strict=True))):
        cell = trial.probes[(views == view) & (conditions == condition)]
        for probes in np.split(cell, range(step, len(cell), step)):
            distances = metric(vectors[probes] - centre, gallery)
            if split.recordings is not None:
                distances[split.recordings[probes, None] == split.recordings[rows]] = np.inf
            distances = np.minimum.reduceat(distances, starts, axis=1)
            own = split.people[probes, None] == enrolled
            genuine = distances[own]
            impostors = distances[~own if share == 1 else ~own & (rng.random(own.shape, np.float32) < share)]
            ranks = (distances <= genuine[:, None]).sum(axis=1)
            yield Outcomes(trial.view, view, condition, split.people[probes], ranks, genuine, impostors, len(enrolled))


def figures(cells: Sequence[Sequence[Outcomes]], false_match_rates: Sequence[float]) -> Figures:
    """Sum up the outcomes in some cells of the table. In ranks each cell counts alike, as in the table's mean."""
    outcomes = [outcome for cell in cells for outcome in cell]
    people, ranks, genuine, impostors = (np.concatenate([o[field] for o in outcomes]) for field in range(3, 7))
    sizes = [sum(len(outcome.ranks) for outcome in cell) for cell in cells]
    weights = np.repeat([1 / (size * len(cells)) for size in sizes], sizes)
    cmc = 100 * np.bincount(ranks, weights, MOST_RANKS + 1)[1 : MOST_RANKS + 1].cumsum()
    genuine.sort()
    impostors.sort()
    roc = {float(rate): true_match_rate(genuine, impostors, rate) for rate in ROC_RATES}
    return Figures(
        probes=len(ranks),
        people=len(np.unique(people)),
        rank1=float(cmc[0]),
        rank1_interval=interval(ranks <= 1, weights, people),
        rank5=float(cmc[4]),
        rank5_interval=interval(ranks <= 5, weights, people) if max(o.enrolled for o in outcomes) > 5 else (100, 100),
        equal_error_rate=equal_error_rate(genuine, impostors),
        true_match_rates={rate: true_match_rate(genuine, impostors, rate) for rate in false_match_rates},
        cmc=cmc.tolist(),
        roc={rate: value for rate, value in roc.items() if value is not None},
    )


def interval(hits: NDArray[np.bool_], weights: Floats, people: Rows) -> tuple[float, float]:
    """A 95% interval for the weighted share of hits, in percent, from a Bayesian bootstrap over people.

    One person's probes succeed or fail together, so it is people who are redrawn. Half a person who is always right
    and half a one who is always wrong join them, or a few people with no error would get an interval of no width.
    With one probe a person this is the Jeffreys interval.
    """
    _, index = np.unique(people, return_inverse=True)
    right, total = np.bincount(index, weights * hits), np.bincount(index, weights)
    share, typical = right.sum() / total.sum(), total.mean()
    rng = np.random.default_rng(0)
    draws = rng.standard_exponential((DRAWS, len(total)), np.float32)
    always, never = typical * rng.gamma(0.5, size=(2, DRAWS))
    shares = (draws @ right.astype(np.float32) + always) / (draws @ total.astype(np.float32) + always + never)
    low, high = np.quantile(shares, (0.025, 0.975))
    return 100 * float(min(low, share)), 100 * float(max(high, share))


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
