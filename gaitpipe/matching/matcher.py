"""Nearest-neighbour matching of a walk against enrolled walks, and the decision between a name and "unknown"."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gaitpipe.config import MatchingSettings
from gaitpipe.matching.facts import Facts
from gaitpipe.models.calibration import count_chances
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model
from gaitpipe.records import Candidate, Match, Walk

TOO_CLOSE_TO_CALL = 1.05  # the ratio of two people's distances, where both are within the threshold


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
        self.model, self.people, self.walk_ids, self.embeddings = model, people, walk_ids, embeddings
        numbers: dict[str, int] = {}
        self._owners = np.array([numbers.setdefault(name, len(numbers)) for name in people], np.intp)
        self._names = list(numbers)
        self._chances = count_chances(np.bincount(self._owners))

    def match(self, walk: Walk, settings: MatchingSettings) -> Match:
        """The answer for one walk by itself."""
        return self.match_each([walk], settings)[0]

    def match_each(
        self, walks: Sequence[Walk], settings: MatchingSettings, embeddings: Vectors | None = None
    ) -> list[Match]:
        """The answer for each walk by itself. `embeddings` are the model's of `walks`, where they are at hand."""
        embeddings = self.model.embed_walks(walks) if embeddings is None else embeddings
        return [self._match(walk, row[None], settings) for walk, row in zip(walks, embeddings, strict=True)]

    def match_together(
        self, walks: Sequence[Walk], settings: MatchingSettings, embeddings: Vectors | None = None
    ) -> list[Match]:
        """One answer for walks that are known to be one person's, repeated for each."""
        best = min(self.match_each(walks, settings, embeddings), key=lambda answer: answer.distance or 0)
        return [replace(best, walk=walk) for walk in walks]

    def _match(self, walk: Walk, embedding: Vectors, settings: MatchingSettings) -> Match:
        """Of the `neighbors` nearest enrolled walks, those within the threshold vote. A tie goes to the nearest."""
        calibration, rate = self.model.calibration, settings.false_match_rate
        if not self._names:
            return Match(walk, None, None, calibration.threshold(rate), (), "nobody is enrolled")
        (distances,) = self.model.distances(embedding, self.embeddings)
        by_person = np.full(len(self._names), np.inf, distances.dtype)
        np.minimum.at(by_person, self._owners, distances)
        ranked = _smallest(by_person, max(settings.top, 2))
        threshold = calibration.threshold(rate, self._chances, np.delete(by_person, ranked[0]))
        candidates = self._candidates(ranked[: settings.top], by_person, distances)

        within = np.flatnonzero(distances <= threshold)
        votes = Counter(self._owners[within[_smallest(distances[within], settings.neighbors)]].tolist())
        if not votes:
            return Match(walk, None, candidates[0].distance, threshold, candidates)
        ((winner, most),) = votes.most_common(1)
        name, distance = self._names[winner], float(by_person[winner])
        for rival in ranked[:2].tolist():
            undecided = rival != winner and most <= max(1, votes[rival])
            if undecided and by_person[rival] <= min(threshold, TOO_CLOSE_TO_CALL * distance):
                reason = f"the walk is about as like {self._names[rival]}'s as {name}'s"
                return Match(walk, None, candidates[0].distance, threshold, candidates, reason)
        return Match(walk, name, distance, threshold, candidates)

    def _candidates(self, people: NDArray[np.intp], by_person: Vectors, distances: Vectors) -> tuple[Candidate, ...]:
        near = np.flatnonzero(distances <= by_person[people[-1]])
        nearest_rows = near[distances[near] == by_person[self._owners[near]]][::-1]
        rows = dict(zip(self._owners[nearest_rows].tolist(), nearest_rows.tolist(), strict=True))
        odds = np.exp(log_ratios(self.model, by_person)) / len(by_person)
        shares = odds / (1 + odds.sum())
        return tuple(
            Candidate(
                self._names[person], float(by_person[person]), int(self.walk_ids[rows[person]]), float(shares[person])
            )
            for person in people.tolist()
        )


def log_ratios(model: Model, distances: Vectors) -> Vectors:
    """The log likelihood ratio of one person against two, for walks at these distances."""
    reach, steepness = model.calibration.reach, model.calibration.steepness
    return -0.85 * steepness * np.log(np.maximum(distances / reach, 0.2)) - 1.9


def _smallest(values: Vectors, count: int) -> NDArray[np.intp]:
    """Where the `count` smallest values are, smallest first, and of equal ones the earlier first."""
    most = np.partition(values, count - 1)[count - 1] if count < len(values) else np.inf
    places = np.flatnonzero(values <= most)
    return places[np.argsort(values[places], kind="stable")[:count]]


def compare(model: Model, first: Walk, second: Walk, settings: MatchingSettings) -> tuple[float, float]:
    """The distance between two walks, and the threshold at or below which they are taken for one person's."""
    one, other = np.split(model.embed_walks([first, second]), 2)
    return model.distances(one, other).item(), model.calibration.threshold(settings.false_match_rate)
