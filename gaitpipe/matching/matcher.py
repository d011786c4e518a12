"""Nearest-neighbour matching of a walk against enrolled walks, and the decision between a name and "unknown"."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import MatchingSettings
from gaitpipe.models.calibration import count_chances
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model
from gaitpipe.records import Candidate, Match, Walk

TOO_CLOSE_TO_CALL = 1.05  # the ratio of two people's distances, where both are within the threshold


class Matcher:
    """Enrolled walks, ready to be searched. `people`, `walk_ids` and `embeddings` have a row per walk."""

    def __init__(self, model: Model, people: Sequence[str], walk_ids: Sequence[int], embeddings: Vectors) -> None:
        self.model, self._walk_ids, self._embeddings = model, walk_ids, embeddings
        numbers: dict[str, int] = {}
        self._owners = np.array([numbers.setdefault(name, len(numbers)) for name in people], np.intp)
        self._names = list(numbers)
        self._chances = count_chances(np.bincount(self._owners))

    def match(self, walk: Walk, settings: MatchingSettings) -> Match:
        """Of the `neighbors` nearest enrolled walks, those within the threshold vote. A tie goes to the nearest."""
        calibration, rate = self.model.calibration, settings.false_match_rate
        if not self._names:
            return Match(walk, None, None, calibration.threshold(rate), (), "nobody is enrolled")
        (distances,) = self.model.distances(self.model.embed(walk.gei[None]), self._embeddings)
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
        return tuple(
            Candidate(self._names[person], float(by_person[person]), int(self._walk_ids[rows[person]]))
            for person in people.tolist()
        )


def _smallest(values: Vectors, count: int) -> NDArray[np.intp]:
    """Where the `count` smallest values are, smallest first, and of equal ones the earlier first."""
    most = np.partition(values, count - 1)[count - 1] if count < len(values) else np.inf
    places = np.flatnonzero(values <= most)
    return places[np.argsort(values[places], kind="stable")[:count]]


def compare(model: Model, first: Walk, second: Walk, settings: MatchingSettings) -> tuple[float, float]:
    """The distance between two walks, and the threshold at or below which they are taken for one person's."""
    one, other = np.split(model.embed(np.stack([first.gei, second.gei])), 2)
    return model.distances(one, other).item(), model.calibration.threshold(settings.false_match_rate)
