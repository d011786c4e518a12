"""Group unlabelled walks into people."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import expit

from gaitpipe.config import MatchingSettings
from gaitpipe.matching.matcher import Matcher, log_ratios
from gaitpipe.matching.naming import overlap
from gaitpipe.models.model import Model
from gaitpipe.records import Match, Walk

Rows = Sequence[int]


class Grouper:
    """Walks that are embedded once, and then referred to by their places. `recordings` has the input of each."""

    def __init__(
        self, walks: Sequence[Walk], recordings: Sequence[Hashable], model: Model, settings: MatchingSettings
    ) -> None:
        self._walks, self._recordings, self._model, self._settings = walks, recordings, model, settings
        self._embeddings = model.embed_walks(walks)

    def groups(self) -> list[int]:
        """Each walk's group, numbered from 1 in order of first appearance."""
        if len(self._walks) < 2:
            return [1] * len(self._walks)
        tree = linkage(squareform(self._model.distances(self._embeddings, self._embeddings), checks=False), "average")
        cut = self._model.calibration.threshold(self._settings.false_match_rate, len(self._walks) ** 0.5)
        numbers: dict[int, int] = {}
        return [numbers.setdefault(label, len(numbers) + 1) for label in fcluster(tree, cut, "distance").tolist()]

    def links(self, groups: Sequence[Rows]) -> list[tuple[int, int, float]]:
        """Pairs of `groups` that may be one person, by their places, with the probability of that, likeliest first."""
        firsts = self._embeddings[[group[0] for group in groups]]
        chances = np.triu(expit(log_ratios(self._model, self._model.distances(firsts, firsts)) - 3), 1)
        pairs = [(a, b, float(chances[a, b])) for a, b in np.argwhere(chances > 0.1).tolist()]
        return sorted((p for p in pairs if not self.clash(groups[p[0]], groups[p[1]])), key=lambda pair: -pair[2])

    def clash(self, first: Rows, second: Rows) -> bool:
        """Whether some walker of the first was in view together with one of the second."""
        walks, recordings = self._walks, self._recordings
        return any(
            recordings[a] == recordings[b] and walks[a].track != walks[b].track and overlap(walks[a], walks[b])
            for a in first
            for b in second
        )

    def match(self, rows: Rows, matcher: Matcher) -> Match:
        """The one answer for these walks, from a matcher that has the same model."""
        return matcher.match_together([self._walks[r] for r in rows], self._settings, self._embeddings[list(rows)])[0]

    def fit(self, rows: Rows) -> list[float]:
        """For each walk, the log likelihood ratio that it belongs with the others."""
        own = self._embeddings[list(rows)]
        ratios = log_ratios(self._model, self._model.distances(own, own))
        return list(map(float, (ratios.sum(axis=1) - ratios.diagonal()) / max(1, len(rows) - 1)))
