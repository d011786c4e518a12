"""From a false-match rate to a threshold on distance.

The share of strangers who come within a distance d of one enrolled walk is taken to be (d / reach) ** steepness,
as it is for points spread through a space of that many dimensions. A gallery's rate is shared out among its people.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

WALKS_POWER = 0.4  # one person's walks are alike, so n of them give a stranger only n ** 0.4 times the chances
PRIOR_PEOPLE = 3  # the model's `typical` counts as this many people seen from the probe
MOST_WIDENING = 1.08


class Calibration(NamedTuple):
    """How near strangers come. `typical` is the median distance from a walk to another person's nearest."""

    reach: float
    steepness: float
    typical: float

    def threshold(self, false_match_rate: float, chances: float = 1.0, others: NDArray | None = None) -> float:
        """The distance within which that share of strangers' walks come to anyone in a gallery.

        `chances` is `count_chances` of the gallery. `others` are the probe's distances to the enrolled people but
        the nearest. They show how far this camera sets people apart: one that makes all look alike gets a tighter
        threshold.
        """
        scale = 1.0
        if others is not None and len(others):
            seen = float(np.partition(others, (len(others) - 1) // 2)[(len(others) - 1) // 2]) / self.typical
            scale = min(MOST_WIDENING, (len(others) * seen + PRIOR_PEOPLE) / (len(others) + PRIOR_PEOPLE))
        return float(scale * self.reach * (false_match_rate / chances) ** (1 / self.steepness))

    @classmethod
    def measured(cls, strangers: NDArray, most_steepness: float) -> Self:
        """Fit to distances from walks to other people's nearest walks."""
        share = max(0.02, min(0.25, 3 / len(strangers)))
        near, typical = np.maximum(np.quantile(strangers, (share, 0.5)), 1e-6)
        steepness = float(np.clip(np.log(0.5 / share) / np.log(typical / near + 1e-6), 1, most_steepness))
        return cls(float(near / share ** (1 / steepness)), steepness, float(typical))

    def blended(self, other: Self, share: float) -> Self:
        """This calibration moved by `share` of the way to `other`."""
        return type(self)(*(mine + share * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))


def count_chances(walks_per_person: NDArray) -> float:
    """How many people with one walk each would give a stranger as many chances as this gallery does."""
    return max(1.0, float((walks_per_person**WALKS_POWER).sum()))
