"""The decision between a name and "unknown"."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gaitpipe.config import MatchingSettings
from gaitpipe.matching.evidence import evidence_for
from gaitpipe.matching.facts import FACT_FIELDS, Facts, as_facts
from gaitpipe.matching.templates import Rows, Templates, spread_evenly
from gaitpipe.models.calibration import min_log_odds
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model
from gaitpipe.records import Candidate, Match, Walk

MIN_SHORTLIST = 32  # the nearest people, whose evidence is weighed. The others' probability is taken as 0
MAX_POOLED_WALKS = 64
CONTRARY_RATIO = -2.5  # the mean LLR below which part of a track is not the person of the rest
MIN_LEAD = 9.0  # a name is given only if it is this many times as likely as all the other names together


class Matcher:
    """Enrolled walks, ready to be searched. `people`, `walk_ids`, `embeddings` and `facts` have a row per walk."""

    def __init__(
        self,
        model: Model,
        people: Sequence[str],
        walk_ids: Sequence[int],
        embeddings: Vectors,
        facts: Facts | None = None,
    ) -> None:
        facts = as_facts([[None] * len(FACT_FIELDS)]).repeat(len(people), 0) if facts is None else facts
        self.model, self.walk_ids, self.enrolled = model, walk_ids, Templates(model, embeddings, facts)
        numbers: dict[str, int] = {}
        self.owners = np.array([numbers.setdefault(name, len(numbers)) for name in people], np.intp)
        self.names = list(numbers)
        self._evidence = evidence_for(self.enrolled, self.owners)

    def match(self, walk: Walk, settings: MatchingSettings) -> Match:
        """The answer for one walk by itself."""
        return self.match_together([walk], settings)[0]

    def match_each(
        self, walks: Sequence[Walk], settings: MatchingSettings, embeddings: Vectors | None = None
    ) -> list[Match]:
        """The answer for each walk by itself. `embeddings` are the model's of `walks`, if they are made already."""
        probes = Templates.of(self.model, walks, embeddings)
        return [self.match_pooled(walk, probes.take([row]), settings) for row, walk in enumerate(walks)]

    def match_together(
        self, walks: Sequence[Walk], settings: MatchingSettings, embeddings: Vectors | None = None
    ) -> list[Match]:
        """One answer for a track's walks, in order of time, repeated for each.

        A track can pass from one person to another. If its first or last walks speak plainly against the person whom
        the rest would make it, the two parts are answered apart.
        """
        probes, rows = Templates.of(self.model, walks, embeddings), spread_evenly(len(walks), MAX_POOLED_WALKS)
        answer, support = self._decide(walks[0], probes.take(rows), settings)
        if (answer.person or answer.likely) and (place := _change_of_walker(support)):
            parts = slice(rows[place]), slice(rows[place], None)
            return [
                one for part in parts for one in self.match_together(walks[part], settings, probes.embeddings[part])
            ]
        return [replace(answer, walk=walk) for walk in walks]

    def match_pooled(self, walk: Walk, probes: Templates, settings: MatchingSettings) -> Match:
        """The one answer for `probes`, which are taken to be one person's. `walk` stands for them in it."""
        return self._decide(walk, probes.take(spread_evenly(len(probes.facts), MAX_POOLED_WALKS)), settings)[0]

    def _decide(self, walk: Walk, probes: Templates, settings: MatchingSettings) -> tuple[Match, NDArray]:
        """The answer, and each probe's own LLR for the best candidate."""
        if not self.names:
            return Match(walk, None, None, 0.0, (), "nobody is enrolled"), np.zeros(0)

        # 1. The nearest people, and the nearest walk of each.
        each_distances = probes.distances(self.enrolled)
        each_by_person = np.full((len(each_distances), len(self.names)), np.inf, np.float32)
        for least, row in zip(each_by_person, each_distances, strict=True):
            np.minimum.at(least, self.owners, row)
        distances, by_person = each_distances.min(axis=0), each_by_person.min(axis=0)
        people = _smallest(by_person, max(settings.top, MIN_SHORTLIST))
        rows = self._nearest_rows(people, by_person, distances)

        # 2. Each one's odds against a stranger, who is as likely beforehand as all the enrolled together.
        ratios, slopes, each_ratios = self._evidence.weigh(probes, people, each_by_person, rows)
        order = np.argsort(-ratios, kind="stable")
        people, rows, log_odds = people[order], rows[order], ratios[order].astype(float) - math.log(len(self.names))
        probabilities = np.exp(log_odds - np.logaddexp.reduce(log_odds, initial=-np.inf if settings.closed_set else 0))
        candidates = [
            Candidate(self.names[person], float(by_person[person]), int(self.walk_ids[row]), float(probability))
            for person, row, probability in zip(people, rows, probabilities, strict=True)
        ]

        # 3. The distance at which each one's odds would be just enough, all else being as it is.
        surplus = log_odds - min_log_odds(settings.false_match_rate)
        thresholds = self._evidence.shifted(by_person[people].astype(float), surplus / slopes[order])

        # 4. The winner.
        limits = np.full(len(people), np.inf) if settings.closed_set else np.where(surplus >= 0, thresholds, -1)
        place, outvoted = self._vote(people, limits, distances, settings.neighbors)
        best, reason = candidates[place], None
        named = settings.closed_set or surplus[place] >= 0
        if named and not (settings.closed_set or outvoted) and probabilities[0] < MIN_LEAD * probabilities[1:].sum():
            named, reason = False, f"the walk is about as like {candidates[1].person}'s as {best.person}'s"
        listed = tuple(candidates[: settings.top])
        answer = Match(walk, best.person if named else None, best.distance, float(thresholds[place]), listed, reason)
        return answer, each_ratios[:, order[place]]

    def _nearest_rows(self, people: Rows, by_person: Vectors, distances: Vectors) -> Rows:
        near = np.flatnonzero(distances <= by_person[people[-1]])
        nearest = near[distances[near] == by_person[self.owners[near]]][::-1]
        rows = dict(zip(self.owners[nearest].tolist(), nearest.tolist(), strict=True))
        return np.array([rows[person] for person in people.tolist()])

    def _vote(self, people: Rows, limits: NDArray, distances: Vectors, neighbors: int) -> tuple[int, bool]:
        """Of the `neighbors` nearest enrolled walks, those within their person's limit vote.

        Returns the winner's place in `people`, and whether votes chose it. Without a majority it is the likeliest.
        """
        if neighbors == 1:
            return 0, False
        places = dict(zip(people.tolist(), range(len(people)), strict=True))
        nearest = ((places.get(int(self.owners[row])), distances[row]) for row in _smallest(distances, neighbors))
        votes = Counter(place for place, distance in nearest if place is not None and distance <= limits[place])
        (winner, most), (_, next_most) = [*votes.most_common(2), (0, 0), (0, 0)][:2]
        return (winner, True) if most > max(1, next_most) else (0, False)


def compare(model: Model, first: Sequence[Walk], second: Sequence[Walk], settings: MatchingSettings) -> Match:
    """Each set of walks against a gallery of the other alone, and of the two answers the less sure.

    It has a `person` if the two sets are taken for one person's.
    """
    settings = MatchingSettings(false_match_rate=settings.false_match_rate)
    one, other = Templates.of(model, first), Templates.of(model, second)
    answers = []
    for own, probes in ((one, other), (other, one)):
        matcher = Matcher(model, ["same"] * len(own.facts), range(len(own.facts)), own.embeddings, own.facts)
        answers.append(matcher.match_pooled(first[0], probes, settings))
    return min(answers, key=lambda answer: answer.threshold)


def _change_of_walker(ratios: NDArray) -> int:
    """The place that best parts a track's LLRs for one person into a contrary run and the rest, or else 0."""
    runs = [(run, place) for place in range(1, len(ratios)) for run in (ratios[:place], ratios[place:])]
    return min(((run.sum(), place) for run, place in runs if run.mean() < CONTRARY_RATIO), default=(0, 0))[1]


def _smallest(values: Vectors, count: int) -> Rows:
    """Where the `count` smallest values are, smallest first, and of equal ones the earlier first."""
    most = np.partition(values, count - 1)[count - 1] if count < len(values) else np.inf
    places = np.flatnonzero(values <= most)
    return places[np.argsort(values[places], kind="stable")[:count]]
