"""What `identify` would have answered, for the enrolled and for strangers, and how true its probabilities were."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import MatchingSettings
from gaitpipe.evaluation.intervals import Interval, interval
from gaitpipe.evaluation.protocols import Rows, Split, Trial
from gaitpipe.matching.facts import Facts
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model
from gaitpipe.records import LIKELY, Walk

MAX_SEARCHES = 2000  # of one condition and scope; beyond this, a seeded sample is made
STRANGER_GROUPS = 5  # each is left out of the gallery in turn
PROBABILITY_EDGES = (0, 0.1, 0.3, LIKELY, 0.7, 0.9, 1)


class Answer(NamedTuple):
    """`first_right` says that the first candidate, who has this `probability`, is the walker."""

    condition: str
    scope: str
    person: int
    stranger: bool
    named: bool
    named_rightly: bool
    first_right: bool
    probability: float


class Band(NamedTuple):
    """The answers whose first candidate had a probability from `low` to `high`. All but the count are in percent."""

    low: float
    high: float
    answers: int
    mean_probability: float
    right: float
    right_interval: Interval


class Decisions(NamedTuple):
    """Percentages of `probes`, with 95% intervals over people. A stranger is a probe whose person is not enrolled.

    `likely_rightly` were unknown, but "probably" the right person. `calibration_error` is the mean gap between a
    band's probability and its share of right answers. In a closed set there are no strangers.
    """

    probes: int
    named_rightly: float
    named_wrongly: float
    strangers_named: float | None
    likely_rightly: float
    first_right: float
    intervals: dict[str, Interval]
    calibration_error: float
    reliability: list[Band]


def chosen_searches(split: Split) -> list[list[Trial]]:
    """Each fold's trials, with only as many probes as are needed in each condition and scope."""

    def kinds(trial: Trial) -> list[tuple[str, str]]:
        scopes = trial.scopes(split.views[trial.probes])
        return list(zip(split.conditions[trial.probes].tolist(), scopes.tolist(), strict=True))

    totals, rng = Counter(kind for trial in split.trials for kind in kinds(trial)), np.random.default_rng(0)

    def thinned(trial: Trial) -> Trial:
        chances = [MAX_SEARCHES / totals[kind] for kind in kinds(trial)]
        return trial._replace(probes=trial.probes[rng.random(len(chances)) < chances])

    return [list(map(thinned, fold.trials)) for fold in split.folds]


def decide(
    model: Model,
    walks: Sequence[Walk],
    embeddings: Vectors,
    facts: Facts,
    trial: Trial,
    split: Split,
    settings: MatchingSettings,
) -> Iterator[Answer]:
    """Identify each probe twice: in a gallery without its own group of people, and in one without the next group.

    So half of the walkers are strangers, as the probabilities assume.
    """
    gallery = trial.gallery
    if split.recordings is not None:
        gallery = gallery[~np.isin(split.recordings[gallery], split.recordings[trial.probes])]
    people = np.unique(split.people[gallery])
    probes = trial.probes[np.isin(split.people[trial.probes], people)]

    def answers(enrolled: Rows, asked: Rows) -> Iterator[Answer]:
        names = list(map(str, split.people[enrolled].tolist()))
        matcher = Matcher(model, names, enrolled.tolist(), embeddings[enrolled], facts[enrolled])
        matches = matcher.match_each([walks[row] for row in asked], settings, embeddings[asked])
        known = np.isin(split.people[asked], split.people[enrolled]).tolist()
        for row, scope, is_known, match in zip(asked, trial.scopes(split.views[asked]), known, matches, strict=True):
            own, first = int(split.people[row]), match.candidates[0]
            outcome = match.person is not None, match.person == str(own), first.person == str(own), first.probability
            yield Answer(str(split.conditions[row]), str(scope), own, not is_known, *outcome)

    if len(people) < 2 or not len(probes):
        return
    if settings.closed_set:
        yield from answers(gallery, probes)
        return
    count = min(STRANGER_GROUPS, len(people))
    enrolled_groups, probe_groups = (np.searchsorted(people, split.people[rows]) % count for rows in (gallery, probes))
    for group in range(count):
        if len(asked := probes[np.isin(probe_groups, (group, (group - 1) % count))]):
            yield from answers(gallery[enrolled_groups != group], asked)


def tally(answers: Sequence[Answer]) -> dict[tuple[str, str], Decisions]:
    """By condition and scope."""
    kinds = defaultdict(list)
    for answer in answers:
        kinds[answer[:2]].append(answer[2:])
    return {kind: _decisions(*map(np.array, zip(*rows, strict=True))) for kind, rows in kinds.items()}


def _decisions(
    people: Rows,
    stranger: NDArray[np.bool_],
    named: NDArray[np.bool_],
    named_rightly: NDArray[np.bool_],
    first_right: NDArray[np.bool_],
    probability: NDArray[np.float64],
) -> Decisions:
    counted = {
        "named_rightly": (named_rightly, ~stranger),
        "named_wrongly": (named & ~named_rightly, ~stranger),
        "strangers_named": (named, stranger),
        "likely_rightly": (~named & first_right & (probability >= LIKELY), ~stranger),
        "first_right": (first_right, ~stranger),
    }
    shares = {name: 100 * float(hits[among].mean()) for name, (hits, among) in counted.items() if among.any()}
    bands, numbers = [], np.digitize(probability, PROBABILITY_EDGES[1:-1])
    for number, (low, high) in enumerate(pairwise(PROBABILITY_EDGES)):
        if (rows := numbers == number).any():
            means = (100 * float(values[rows].mean()) for values in (probability, first_right))
            spread = interval(first_right[rows], people[rows])
            bands.append(Band(100 * low, 100 * high, int(rows.sum()), next(means), next(means), spread))
    return Decisions(
        probes=int((~stranger).sum()),
        strangers_named=shares.pop("strangers_named", None),
        **shares,
        intervals={name: interval(hits[rows], people[rows]) for name, (hits, rows) in counted.items() if rows.any()},
        calibration_error=sum(band.answers * abs(band.mean_probability - band.right) for band in bands) / len(people),
        reliability=bands,
    )
