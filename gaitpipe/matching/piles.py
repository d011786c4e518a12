"""The evidence between the tracks of an unlabelled pile, in the light of the whole pile."""

import numpy as np

from gaitpipe.matching.evidence import whitening
from gaitpipe.matching.templates import Templates, spread_evenly, unit
from gaitpipe.models.calibration import PRIOR_PEOPLE, SimilarityCalibration
from gaitpipe.models.features import Vectors

MAX_RATIO = 15.0  # so that a copy of a walk does not outweigh all the other walks of a group
MAX_SAMPLE = 64  # tracks that show how strangers score
OWN_RATIO = 1.0  # the LLR from which a track of that sample may well be the same person
MAX_WHITENED_SHARE = 0.75
WHITENED_SLOPE = 35.0
WHITENED_EVEN = 0.34  # the cosine there, above the median, at which one person and two are even if nothing has changed


class PileEvidence:
    """Symmetric LLRs between the rows of `tracks`.

    In a pile of many people, a part of each is the model's own. The rest is from the two tracks' cosine once the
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
        alike = (ratios > OWN_RATIO) | itself
        strangers = (ratios < 0) & ~(alike @ alike[sample])  # neither like the track, nor like one that is like it

        # How much higher than usual each track scores against strangers, but for the likest, who is on trial.
        levels = self._calibration.cohort_levels(comparison, strangers)
        self._levels = levels[np.arange(count), np.where(itself, -np.inf, ratios).argmax(axis=1)].astype(np.float32)

        self._whitened = unit(vectors @ whitening(vectors.T @ vectors / count))
        self._median = float(np.median(self._whitened[sample] @ self._whitened[sample].T))
        people = 1 / float(1 - strangers.mean())
        self._share = MAX_WHITENED_SHARE * people**2 / (people**2 + PRIOR_PEOPLE**2)

    def log_ratios(self, rows: slice, columns: slice) -> Vectors:
        first, second = self._tracks.take(rows), self._tracks.take(columns)
        if not self._calibration:
            return first.log_ratios(second).clip(-MAX_RATIO, MAX_RATIO)
        comparison = first.comparison(second, self._calibration)
        levels = self._levels[rows, None] / 2 + self._levels[columns] / 2
        own = self._calibration.log_ratios(comparison._replace(score=comparison.score - levels))
        even = self._median + WHITENED_EVEN * comparison.sameness
        whitened = WHITENED_SLOPE * (self._whitened[rows] @ self._whitened[columns].T - even)
        return (own + self._share * (whitened - own)).clip(-MAX_RATIO, MAX_RATIO)
