"""The evidence between the tracks of an unlabelled pile, in the light of the whole pile."""

import numpy as np

from gaitpipe.matching.evidence import whitening
from gaitpipe.matching.templates import Templates, spread_evenly, unit
from gaitpipe.models.calibration import SimilarityCalibration
from gaitpipe.models.features import Vectors

MAX_RATIO = 15.0  # so that a copy of a walk does not outweigh all the other walks of a group
MAX_SAMPLE = 64  # tracks that show how strangers score
OWN_RATIO = 0.0  # the LLR from which a track of that sample may well be the same person, and is left out
PEOPLE_FOR_HALF = 4  # with so many, the pile's own space has half of the weight that it can have
WHITENED_SLOPE = 30.0
WHITENED_EVEN = 0.15  # the cosine there, above the median, at which one person and two are equally likely


class PileEvidence:
    """Symmetric LLRs between the rows of `tracks`.

    In a pile of many people, half of each is the model's own. The other half is from the two tracks' cosine once the
    pile's covariance is whitened away. That discounts whatever many tracks share, such as a bag or a common build.
    """

    def __init__(self, tracks: Templates) -> None:
        self._tracks, calibration = tracks, tracks.model.calibration
        self._calibration = calibration if isinstance(calibration, SimilarityCalibration) else None
        if not self._calibration:
            return
        count, vectors = len(tracks.facts), unit(tracks.vectors)
        sample = spread_evenly(count, MAX_SAMPLE)
        comparison, itself = (
            tracks.comparison(tracks.take(sample), self._calibration),
            np.arange(count)[:, None] == sample,
        )
        ratios = self._calibration.log_ratios(comparison)
        strangers = (ratios < OWN_RATIO) & ~itself

        # How much higher than usual each track scores against strangers, but for the likest, who is on trial.
        levels = self._calibration.cohort_levels(comparison, strangers) / self._calibration.score_scale
        self._levels = levels[np.arange(count), np.where(itself, -np.inf, ratios).argmax(axis=1)].astype(np.float32)

        self._whitened = unit(vectors @ whitening(vectors.T @ vectors / count))
        self._even = WHITENED_EVEN + float(np.median(self._whitened[sample] @ self._whitened[sample].T))
        people = 1 / float(1 - strangers.mean())
        self._share = 0.5 * people**2 / (people**2 + PEOPLE_FOR_HALF**2)

    def log_ratios(self, rows: slice, columns: slice) -> Vectors:
        first, second = self._tracks.take(rows), self._tracks.take(columns)
        if not self._calibration:
            return first.log_ratios(second).clip(-MAX_RATIO, MAX_RATIO)
        comparison = first.comparison(second, self._calibration)
        levels = self._levels[rows, None] / 2 + self._levels[columns] / 2
        own = self._calibration.log_ratios(comparison._replace(score=comparison.score - levels))
        whitened = WHITENED_SLOPE * (self._whitened[rows] @ self._whitened[columns].T - self._even)
        return (own + self._share * (whitened - own)).clip(-MAX_RATIO, MAX_RATIO)
