"""Embedded walks, and the evidence between any two of them by themselves."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gaitpipe.matching.facts import Facts, facts_of
from gaitpipe.models.calibration import Comparison, DistanceCalibration, SimilarityCalibration, fisher_z
from gaitpipe.models.features import Vectors
from gaitpipe.models.metric import squared_distances
from gaitpipe.models.model import Model
from gaitpipe.records import Walk

Rows = NDArray[np.intp]

USUAL_CYCLES, USUAL_QUALITY = 2.0, 0.85  # taken for a walk that does not say, such as a GEI image


class Templates(NamedTuple):
    """All that matching uses of some walks, with a row for each."""

    model: Model
    embeddings: Vectors
    facts: Facts

    @classmethod
    def of(cls, model: Model, walks: Sequence[Walk], embeddings: Vectors | None = None) -> Self:
        return cls(model, model.embed_walks(walks) if embeddings is None else embeddings, facts_of(walks))

    def take(self, rows: Rows | Sequence[int] | slice) -> Self:
        return type(self)(self.model, self.embeddings[rows], self.facts[rows])

    def means(self, groups: Sequence[Sequence[int]]) -> Self:
        """A row for each group of rows, as if its walks were one long one."""
        sizes = np.array(list(map(len, groups)))
        rows, starts = np.concatenate(groups), np.cumsum(sizes) - sizes
        embeddings = np.add.reduceat(self.embeddings[rows], starts) / sizes[:, None].astype(np.float32)
        known = np.add.reduceat(np.isfinite(self.facts[rows]), starts, dtype=np.float32)
        facts = np.add.reduceat(np.nan_to_num(self.facts[rows]), starts) / np.where(known, known, np.nan)
        facts[:, 0] *= sizes
        return type(self)(self.model, embeddings.astype(np.float32), facts.astype(np.float32))

    @property
    def vectors(self) -> Vectors:
        return self.model.vectors(self.embeddings)

    @property
    def noise(self) -> Vectors:
        """(n,): 0 for a long, clean walk, and up to 2 for one ragged cycle."""
        cycles, quality = np.where(np.isnan(self.facts[:, :2]), (USUAL_CYCLES, USUAL_QUALITY), self.facts[:, :2]).T
        return (1 / np.maximum(cycles, 1) + 1 - quality.clip(0, 1)).astype(np.float32)

    @property
    def conditions(self) -> Vectors:
        """(n, 5): view, heading, bag, coat and slant."""
        circumstances = self.model.circumstances(self.embeddings)[:, :3]
        return np.column_stack([self.model.views(self.embeddings), self.facts[:, 3], circumstances])

    def distances(self, others: Self) -> Vectors:
        return self.model.distances(self.embeddings, others.embeddings)

    def sameness(self, others: Self, calibration: SimilarityCalibration) -> Vectors:
        """(p, n): 1 for two walks in the same view, direction and outfit, and less the more has changed."""
        first, second = (
            np.divide(one.conditions, calibration.half_changes, dtype=np.float32) for one in (self, others)
        )
        return 1 / (1 + np.maximum(squared_distances(first, second), 0))

    def stride_changes(self, others: Self) -> Vectors:
        """(p, n) log ratios of the stride times, or NaN."""
        first, second = (np.log(np.maximum(facts[:, 2], 0.01)) for facts in (self.facts, others.facts))
        return abs(first[:, None] - second)

    def coat_changes(self, others: Self) -> Vectors:
        first, second = (self.model.circumstances(one.embeddings)[:, 1] for one in (self, others))
        return abs(first[:, None] - second)

    def comparison(self, others: Self, calibration: SimilarityCalibration) -> Comparison:
        scores, noise = fisher_z(unit(self.vectors) @ unit(others.vectors).T), self.noise[:, None] + others.noise
        sameness = self.sameness(others, calibration)
        return Comparison(scores, sameness, self.stride_changes(others), noise, self.coat_changes(others))

    def log_ratios(self, others: Self) -> Vectors:
        """(p, n) LLRs of one person against two, with no gallery to show how alike people look here."""
        if isinstance(calibration := self.model.calibration, DistanceCalibration):
            return calibration.log_ratios(self.distances(others))
        return calibration.log_ratios(self.comparison(others, calibration))


def unit(vectors: Vectors) -> Vectors:
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[:, None]


def spread_evenly(count: int, limit: int) -> Rows:
    """At most `limit` of the numbers below `count`, at even steps."""
    return np.arange(count) if count <= limit else np.arange(limit) * count // limit
