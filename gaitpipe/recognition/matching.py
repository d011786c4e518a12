"""Nearest-neighbour matching of a walk against enrolled walks."""

from collections.abc import Sequence

import numpy as np

from gaitpipe.config import MatchingSettings
from gaitpipe.recognition.features import Vectors
from gaitpipe.recognition.model import Model
from gaitpipe.records import Candidate, Match, Walk


class Matcher:
    """Enrolled walks, ready to be searched. `people`, `walk_ids` and `embeddings` have a row per walk."""

    def __init__(self, model: Model, people: Sequence[str], walk_ids: Sequence[int], embeddings: Vectors) -> None:
        self.model, self._people, self._walk_ids, self._embeddings = model, people, walk_ids, embeddings

    def match(self, walk: Walk, settings: MatchingSettings) -> Match:
        if not len(self._people):
            return Match(walk, None, None, 0.6, (), "nobody is enrolled")
        distances = np.linalg.norm(self._embeddings - self.model.embed(walk.gei[None]), axis=1)
        found: dict[str, Candidate] = {}
        for row in np.argsort(distances):
            name = self._people[row]
            found.setdefault(name, Candidate(name, float(distances[row]), int(self._walk_ids[row])))
        best, *_ = candidates = tuple(found.values())[: settings.top]
        return Match(walk, best.person if best.distance <= 0.6 else None, best.distance, 0.6, candidates)


def compare(model: Model, first: Walk, second: Walk, settings: MatchingSettings) -> tuple[float, float]:
    """The distance between two walks, and the threshold at or below which they are taken for one person's."""
    a, b = model.embed(np.stack([first.gei, second.gei]))
    return float(np.linalg.norm(a - b)), 0.6
