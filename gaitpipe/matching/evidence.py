"""The evidence that a walker is each of a gallery's people, in the light of all the others."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from gaitpipe.matching.templates import Rows, Templates, spread_evenly, unit
from gaitpipe.models.calibration import Comparison, DistanceCalibration, SimilarityCalibration, fisher_z
from gaitpipe.models.features import Vectors

MAX_COHORT = 32  # people who show how strangers score
MAX_TEMPLATE_WALKS = 48  # of one person, in their mean
MAX_SCATTER_PEOPLE = 200
SCATTER_WEIGHT = 30.0  # of a scatter that is learnt on the spot, against the identity matrix
PRIOR_WALKS = 20  # a scatter from this many differences is given half of its weight


class Weighed(NamedTuple):
    """The pooled LLRs (m,) of some people, how much each rises with the score, and the LLRs (p, m) before pooling."""

    log_ratios: NDArray[np.floating]
    slopes: NDArray[np.floating]
    each_log_ratios: NDArray[np.floating]


class Evidence(Protocol):
    def weigh(self, probes: Templates, people: Rows, by_person: Vectors, nearest_rows: Rows) -> Weighed:
        """Pool `probes`, which are one walker's, against `people`.

        `by_person` (p, everyone) has each probe's distance to each person's nearest walk, and `nearest_rows` (m,) the
        nearest walk of each of `people`.
        """

    def shifted(self, distances: NDArray, scores: NDArray) -> NDArray:
        """The distances that score so much lower than these do."""


def evidence_for(enrolled: Templates, owners: Rows) -> Evidence:
    """`owners` numbers the person of each enrolled walk, from 0 and with no gaps."""
    if isinstance(calibration := enrolled.model.calibration, DistanceCalibration):
        return DistanceEvidence(calibration, np.bincount(owners))
    return SimilarityEvidence(calibration, enrolled, owners)


class DistanceEvidence(NamedTuple):
    """By the distance to each person's nearest walk alone. Its score is −log(distance)."""

    calibration: DistanceCalibration
    walks: Rows

    def weigh(self, probes: Templates, people: Rows, by_person: Vectors, nearest_rows: Rows) -> Weighed:
        ratios = self.calibration.log_ratios(by_person, self.walks)[:, people]
        return Weighed(ratios.mean(axis=0), np.full(len(people), self.calibration.steepness), ratios)

    def shifted(self, distances: NDArray, scores: NDArray) -> NDArray:
        return np.maximum(distances, 1e-9 * self.calibration.reach) * np.exp(scores)


class SimilarityEvidence:
    """By a probe's cosines with each person's walks, in a space that is adapted to the gallery."""

    def __init__(self, calibration: SimilarityCalibration, enrolled: Templates, owners: Rows) -> None:
        self._calibration, self._enrolled = calibration, enrolled
        self._order, self._counts = np.argsort(owners, kind="stable"), np.bincount(owners)
        self._starts = np.cumsum(self._counts) - self._counts
        self._cohort = spread_evenly(len(self._counts), MAX_COHORT)

    def weigh(self, probes: Templates, people: Rows, by_person: Vectors, nearest_rows: Rows) -> Weighed:
        columns = np.array([*dict.fromkeys([*people.tolist(), *self._cohort.tolist()])])
        comparison = self.compare(probes, columns, dict(enumerate(nearest_rows.tolist())))
        ratios = self._calibration.log_ratios(comparison, (columns[:, None] == self._cohort).any(axis=1))
        # Passes that look alike repeat each other's errors, and add up only as far as they differ.
        independent = 1 / max(float(np.square(probes.vectors.mean(axis=0)).sum()), 1 / len(ratios))
        # All repeat the camera's bias, and it takes two other people to show that.
        independent **= min(len(self._counts) - 1, 2) / 2
        ratios, slopes = ratios[:, : len(people)], self._calibration.slopes(comparison)[:, : len(people)]
        mean, best = ratios.mean(axis=0), ratios.max(axis=0)
        pooled = independent * (mean + self._calibration.best_walk_weight * (best - mean))
        return Weighed(pooled, independent * slopes.mean(axis=0), ratios)

    def shifted(self, distances: NDArray, scores: NDArray) -> NDArray:
        return np.sqrt(2 - 2 * np.tanh(fisher_z(1 - distances**2 / 2) - scores))

    def compare(self, probes: Templates, people: Rows, also: dict[int, int]) -> Comparison:
        """Each probe against each of `people`. `also` has a row that must be among the walks of some columns.

        A score is halfway between that of the person's likest walk and that of their mean, in which the walks that are
        most like the probe in view and outfit count most.
        """
        members = [self._rows_of(person, also.get(column)) for column, person in enumerate(people.tolist())]
        sizes = np.array(list(map(len, members)))
        starts, walks = np.cumsum(sizes) - sizes, self._enrolled.take(np.concatenate(members))
        first, second = unit(probes.vectors @ self._whitening), unit(walks.vectors @ self._whitening)
        cosines, sameness = first @ second.T, probes.sameness(walks, self._calibration)
        weights = sameness / np.repeat(np.add.reduceat(sameness, starts, axis=1), sizes, axis=1)

        def mean(values: NDArray) -> NDArray:
            return np.add.reduceat(weights * values, starts, axis=1)

        means = np.array([weights[:, own] @ second[own] for own in map(slice, starts, starts + sizes)])
        to_mean = mean(cosines) / np.maximum(np.linalg.norm(means, axis=2).T, 1e-6)
        scores = (fisher_z(to_mean) + fisher_z(np.maximum.reduceat(cosines, starts, axis=1))) / 2

        # The mean sameness asks too little of a crowd enrolled from many views, one of which is the probe's. So the
        # larger the gallery, and the more a person's walks differ in sameness, the more the highest counts.
        lowest, highest = (extreme.reduceat(sameness, starts, axis=1) for extreme in (np.minimum, np.maximum))
        crowd, sameness = len(self._counts) / (len(self._counts) + MAX_COHORT), mean(sameness)
        sameness += crowd * (1 - lowest / highest) * (highest - sameness)
        # How much the evidence counts is taken from the best-scoring person for all. Otherwise, where nobody scores
        # well, the one about whom least is known would come first.
        best = (scores - self._calibration.even_score_rise * sameness).argmax(axis=1, keepdims=True)
        noise, coat_change = (
            np.take_along_axis(values, best, axis=1).repeat(len(people), axis=1)
            for values in (probes.noise[:, None] + mean(weights * walks.noise), mean(probes.coat_changes(walks)))
        )
        return Comparison(scores, sameness, mean(probes.stride_changes(walks)), noise, coat_change)

    def _rows_of(self, person: int, also: int | None = None) -> Rows:
        start, count = self._starts[person], self._counts[person]
        if count <= MAX_TEMPLATE_WALKS:
            return self._order[start : start + count]
        rows = self._order[start + spread_evenly(int(count), MAX_TEMPLATE_WALKS)]
        return rows if also is None else np.union1d(rows, [also])

    @cached_property
    def _whitening(self) -> Vectors:
        """(d, d). It shrinks the directions in which the enrolled people's own walks differ."""
        sample = spread_evenly(len(self._counts), MAX_SCATTER_PEOPLE)
        people = [self._enrolled.vectors[self._rows_of(person)] for person in sample.tolist()]
        residuals = np.concatenate([walks - walks.mean(axis=0) for walks in people])
        return whitening(residuals.T @ residuals / (len(residuals) - len(people) + PRIOR_WALKS))


def whitening(scatter: Vectors) -> Vectors:
    """(d, d): a map that shrinks the directions in which a covariance of unit vectors is large."""
    return np.linalg.cholesky(np.linalg.inv(np.eye(len(scatter)) + SCATTER_WEIGHT * scatter)).astype(np.float32)
