"""From a model's scores to log likelihood ratios (LLRs) of one person against two. docs/decisions.md explains both."""

import math
from typing import Annotated, NamedTuple, Self

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

Positive = Annotated[float, Meta(gt=0, lt=1e9)]
Bounded = Annotated[float, Meta(gt=-1e3, lt=1e3)]

STRANGERS_PER_ODDS = 0.08  # about this / x of strangers' walks reach odds of x for somebody in a gallery

MAX_COSINE = 0.995
MAX_COHORT_SCORE = 1.5  # a higher one is the walker's own, and says nothing of strangers
PRIOR_PEOPLE = 3  # what is usual counts as this many people seen from the probe
MAX_STRIDE_CHANGE = 0.15  # as a log ratio. A greater one is a change of pace, which anybody can make
MIN_COAT_CHANGE = 0.15  # a smaller one is within the error of the estimate
WALKS_POWER = 0.4  # one person's walks are alike, so n of them give a stranger only n ** 0.4 times the chances
MAX_WIDENING = 1.08
MAX_STEEPNESS = 14.0


def min_log_odds(false_match_rate: float) -> float:
    """The log odds against a stranger at which a name is given."""
    return math.log(STRANGERS_PER_ODDS / false_match_rate)


def fisher_z(cosines: NDArray) -> NDArray:
    """Cosines as scores whose spread is about the same at every level."""
    return np.arctanh(np.clip(cosines, -MAX_COSINE, MAX_COSINE))


class Comparison(NamedTuple):
    """Probes against people, or against single walks. Each field is (p, m), or can be broadcast to that.

    `score` is a `fisher_z`. `sameness` is 1 where nothing has changed between the two sides, and falls toward 0 as
    their views and outfits part. `stride_change` is a log ratio, and NaN if it is not known. `noise` is the sum over
    the two sides of what short and ragged walks add. `coat_change` is that of the model's estimate, from 0 to 1.
    """

    score: NDArray
    sameness: NDArray
    stride_change: NDArray
    noise: NDArray
    coat_change: NDArray


class SimilarityCalibration(Struct, frozen=True, tag="similarity"):
    """For embeddings of length 1: LLR = slope × (score − the score at which one person and two are equally likely).

    That even score rises with `sameness`, since a person is then expected to be very like themselves, and with the
    probe's scores against other people, which show how alike this camera makes everyone.
    """

    # The change that halves the sameness: of view in degrees, heading, and the model's bag, coat and slant.
    half_changes: tuple[Positive, Positive, Positive, Positive, Positive]
    slope: Positive
    even_score: Bounded  # at a sameness of 0
    even_score_rise: Bounded  # from there to a sameness of 1
    stranger_score: Positive  # the usual one at a sameness of 1, and also the usual deviation from it
    cohort_mean_weight: Bounded
    cohort_spread_weight: Bounded
    stride_weight: Bounded
    noise_weight: Annotated[float, Meta(ge=0, lt=1e3)]
    coat_weight: Annotated[float, Meta(ge=0, lt=1e3)]
    best_walk_weight: Bounded  # of a track's best LLR, against their mean
    score_shift: Bounded = 0.0  # lowers a trained model's scores to those that the built-in model gives strangers

    def slopes(self, comparison: Comparison) -> NDArray:
        """How much each LLR rises with the score."""
        coat_change = np.maximum(comparison.coat_change, MIN_COAT_CHANGE)
        doubt = self.noise_weight * comparison.noise + self.coat_weight * coat_change
        return self.slope / (1 + doubt)

    def log_ratios(self, comparison: Comparison, cohort: NDArray[np.bool_] | None = None) -> NDArray:
        """(p, m). `cohort`, of (m,) or (p, m), marks the columns that are a fair sample of other people."""
        score = comparison.score + self.score_shift
        margin = score - self.even_score - self.even_score_rise * comparison.sameness
        if cohort is not None:
            margin -= self.cohort_levels(comparison, cohort)
        stride = np.minimum(comparison.stride_change, MAX_STRIDE_CHANGE) - MAX_STRIDE_CHANGE / 2
        return self.slopes(comparison) * margin - self.stride_weight * np.nan_to_num(stride)

    def cohort_levels(self, comparison: Comparison, cohort: NDArray[np.bool_]) -> NDArray:
        """How much higher than usual the best strangers score, judged for each column by all the others."""
        score, sameness = comparison.score + self.score_shift, comparison.sameness
        excess = (np.minimum(score, MAX_COHORT_SCORE) - self.stranger_score * (1 + 2 * sameness) / 3) * cohort
        count = cohort.sum(axis=-1, keepdims=True) - cohort
        total, squares = (values.sum(axis=1, keepdims=True) - values for values in (excess, excess**2))
        scatter = np.maximum(squares - total**2 / np.maximum(count, 1), 0)
        variance = (scatter + PRIOR_PEOPLE * self.stranger_score**2) / (np.maximum(count - 1, 0) + PRIOR_PEOPLE)
        mean, spread = total / (count + 1), np.sqrt(variance) - self.stranger_score
        return self.cohort_mean_weight * mean + self.cohort_spread_weight * spread


class DistanceCalibration(Struct, frozen=True, tag="distance"):
    """For models of which only distances are known: those of the `dlda` method, and all of format 1.

    The share of strangers who come within a distance d of one enrolled walk is taken to be (d / reach) ** steepness,
    as it is for points spread through a space of that many dimensions. `typical` is the median distance from a walk
    to another person's nearest.
    """

    reach: Positive
    steepness: Positive
    typical: Positive

    @classmethod
    def measured(cls, strangers: NDArray, dimensions: int) -> Self:
        """Fitted to distances from walks to other people's nearest walks."""
        share = max(0.02, min(0.25, 3 / len(strangers)))
        near, typical = np.maximum(np.quantile(strangers, (share, 0.5)), 1e-6).tolist()
        steepness = float(
            np.clip(np.log(0.5 / share) / np.log(typical / near + 1e-6), 1, min(dimensions, MAX_STEEPNESS))
        )
        return cls(near / share ** (1 / steepness), steepness, typical)

    def threshold(self, false_match_rate: float) -> float:
        """The distance within which that share of strangers' walks come to one enrolled walk."""
        return float(self.reach * false_match_rate ** (1 / self.steepness))

    def log_ratios(self, distances: NDArray, walks: NDArray | None = None) -> NDArray:
        """For distances (p, m) to single walks, or to the nearest of each of m people who have `walks` (m,)."""
        reach: NDArray | float = self.reach
        chances = 1.0
        if walks is not None:
            chances = float(np.mean(walks**WALKS_POWER))
            if others := len(walks) - 1:  # a camera that makes everyone look alike gets a shorter reach
                middle = (others + 1) // 2
                seen = np.partition(distances, middle, axis=1)[:, middle, None] / self.typical
                reach = reach * np.minimum(MAX_WIDENING, (others * seen + PRIOR_PEOPLE) / (others + PRIOR_PEOPLE))
        return math.log(STRANGERS_PER_ODDS / chances) - self.steepness * np.log(np.maximum(distances / reach, 1e-9))


Calibration = SimilarityCalibration | DistanceCalibration

# Real people seen by one camera come much nearer to each other than simulated ones do, so these were fitted to real
# recordings. docs/decisions.md says which, and how.
BUILTIN = SimilarityCalibration(
    half_changes=(25.0, 2.6, 1.0, 1.0, 1.0),
    slope=37.9,
    even_score=0.12,
    even_score_rise=0.64,
    stranger_score=0.22,
    cohort_mean_weight=0.67,
    cohort_spread_weight=1.0,
    stride_weight=3.75,
    noise_weight=0.65,
    coat_weight=4.42,
    best_walk_weight=0.1,
)
