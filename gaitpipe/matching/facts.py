"""What the evidence needs to know of a walk besides its embedding."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

FACT_FIELDS = ("cycles", "quality", "stride_seconds")
FactRow = tuple[float | None, float | None, float | None]

Facts = NDArray[np.float32]
"""(n, 3): a row of FACT_FIELDS for each walk, with NaN for what is not known, as of a GEI image."""


def as_facts(rows: Sequence[Sequence[float | None]]) -> Facts:
    """From tuples of FACT_FIELDS."""
    return np.array(rows, np.float32).reshape(len(rows), len(FACT_FIELDS))


def facts_of(walks: Iterable[Any]) -> Facts:
    """From `Walk` or `EnrolledWalk` records."""
    return as_facts(list(map(attrgetter(*FACT_FIELDS), walks)))
