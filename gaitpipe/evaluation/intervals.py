"""How far a share that was measured on some people may be from that of others."""

import numpy as np
from numpy.typing import NDArray

DRAWS = 4000

Interval = tuple[float, float]


def interval(hits: NDArray[np.bool_], people: NDArray[np.intp], weights: NDArray[np.float64] | None = None) -> Interval:
    """A 95% interval for the weighted share of hits, in percent, from a Bayesian bootstrap over people.

    One person's probes succeed or fail together, so it is people who are redrawn. Half a person who is always right
    and half a one who is always wrong join them, or a few people with no error would get an interval of no width.
    With one probe a person this is the Jeffreys interval.
    """
    weights = np.ones(len(hits)) if weights is None else weights
    right, total = np.bincount(people, weights * hits), np.bincount(people, weights)
    right, total = right[total > 0], total[total > 0]
    share, typical = right.sum() / total.sum(), total.mean()
    rng = np.random.default_rng(0)
    draws = rng.standard_exponential((DRAWS, len(total)), np.float32)
    always, never = typical * rng.gamma(0.5, size=(2, DRAWS))
    shares = (draws @ right.astype(np.float32) + always) / (draws @ total.astype(np.float32) + always + never)
    low, high = np.quantile(shares, (0.025, 0.975))
    return 100 * float(min(low, share)), 100 * float(max(high, share))
