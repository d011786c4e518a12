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
    """How near strangers come. `typical` is the median distance from a walk to another person's nearest.

    `doubling_degrees` is the gap between two views across which strangers look half as alike.
    """

    reach: float
    steepness: float
    typical: float
    doubling_degrees: float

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

    def measured(self, strangers: NDArray) -> Self:
        """Fitted to distances from walks to other people's nearest walks, and no steeper than it was."""
        share = max(0.02, min(0.25, 3 / len(strangers)))
        near, typical = np.maximum(np.quantile(strangers, (share, 0.5)), 1e-6).tolist()
        steepness = float(np.clip(np.log(0.5 / share) / np.log(typical / near + 1e-6), 1, self.steepness))
        return self._replace(reach=near / share ** (1 / steepness), steepness=steepness, typical=typical)

    def blended(self, other: Self, share: float) -> Self:
        """Moved by `share` of the way to `other`, but less if that is laxer: a few people may hold no look-alikes."""
        if other.threshold(0.01) > self.threshold(0.01):
            share **= 2
        return type(self)(*(mine + share * (theirs - mine) for mine, theirs in zip(self, other, strict=True)))


def count_chances(walks_per_person: NDArray) -> float:
    """How many people with one walk each would give a stranger as many chances as this gallery does."""
    return max(1.0, float((walks_per_person**WALKS_POWER).sum()))
