"""Nearest-neighbour matching of a walk against enrolled walks, and the decision between a name and "unknown"."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import MatchingSettings
from gaitpipe.recognition.calibration import count_chances
from gaitpipe.recognition.features import Vectors
from gaitpipe.recognition.model import Model
from gaitpipe.records import Candidate, Match, Walk


class Matcher:
    """Enrolled walks, ready to be searched. `people`, `walk_ids` and `embeddings` have a row per walk."""

    def __init__(self, model: Model, people: Sequence[str], walk_ids: Sequence[int], embeddings: Vectors) -> None:
        self.model, self._walk_ids, self._embeddings = model, walk_ids, embeddings
        numbers: dict[str, int] = {}
        self._owners = np.array([numbers.setdefault(name, len(numbers)) for name in people], np.intp)
        self._names = list(numbers)
        self._squares = np.vecdot(embeddings, embeddings)
        self._chances = count_chances(np.bincount(self._owners))

    def match(self, walk: Walk, settings: MatchingSettings) -> Match:
        if not self._names:
            return Match(
                walk, None, None, self.model.calibration.threshold(settings.false_match_rate), (), "nobody is enrolled"
            )
        (probe,) = self.model.embed(walk.gei[None])
        squares = np.maximum(self._squares - 2 * (self._embeddings @ probe) + probe @ probe, 0)
        by_person = np.full(len(self._names), np.inf, squares.dtype)
        np.minimum.at(by_person, self._owners, squares)
        ranked = _smallest(by_person, settings.top)
        others = np.sqrt(np.delete(by_person, ranked[0]))
        threshold = self.model.calibration.threshold(settings.false_match_rate, self._chances, others)
        found = {}
        for row in np.flatnonzero((squares <= by_person[ranked[-1]]) & (squares == by_person[self._owners])):
            found.setdefault(self._owners[row], row)
        candidates = tuple(
            Candidate(self._names[o], float(np.sqrt(by_person[o])), int(self._walk_ids[found[o]])) for o in ranked
        )
        best = candidates[0]
        return Match(walk, best.person if best.distance <= threshold else None, best.distance, threshold, candidates)


def _smallest(values: Vectors, count: int) -> NDArray[np.intp]:
    rows = np.argpartition(values, count - 1)[:count] if count < len(values) else np.arange(len(values))
    return rows[np.lexsort((rows, values[rows]))]


def compare(model: Model, first: Walk, second: Walk, settings: MatchingSettings) -> tuple[float, float]:
    """The distance between two walks, and the threshold at or below which they are taken for one person's."""
    a, b = model.embed(np.stack([first.gei, second.gei]))
    return float(np.linalg.norm(a - b)), model.calibration.threshold(settings.false_match_rate)
