"""What the evidence needs to know of a walk besides its embedding."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

FACT_FIELDS = ("cycles", "quality", "stride_seconds", "direction")
FactRow = tuple[float | None, float | None, float | None, str | None]
HEADINGS = {"left": -1.0, "right": 1.0}

Facts = NDArray[np.float32]
"""(n, 4): a row of FACT_FIELDS for each walk, with NaN for what is not known. The direction is in HEADINGS, or 0."""


def as_facts(rows: Sequence[Sequence[Any]]) -> Facts:
    """From tuples of FACT_FIELDS."""
    return np.array([(*row[:3], HEADINGS.get(row[3], 0)) for row in rows], np.float32).reshape(
        len(rows), len(FACT_FIELDS)
    )


def facts_of(walks: Iterable[Any]) -> Facts:
    """From `Walk` or `EnrolledWalk` records."""
    return as_facts(list(map(attrgetter(*FACT_FIELDS), walks)))
