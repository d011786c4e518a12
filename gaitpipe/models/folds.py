"""Cross-validation over people."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.intp]

MAX_GROUPS = 5
MAX_HELD_OUT = 1000  # walks compared in one fold


def folds(labels: Labels) -> Iterator[tuple[NDArray[np.bool_], Labels]]:
    """Which walks are trained on, and the rows of some of the others. Fewer than four people give no fold.

    The people are dealt into groups, and each two groups are held out in turn, so every two people meet as strangers.
    """
    count = min(MAX_GROUPS, labels.max() + 1)
    for pair in combinations(range(count if count >= 4 else 0), 2):
        held = np.isin(labels % count, pair)
        yield ~held, some_rows(np.flatnonzero(held), labels)


def some_rows(rows: Labels, labels: Labels) -> Labels:
    """At most MAX_HELD_OUT of `rows`, in order of person, with several walks of each of several people."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    walks = np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1)
    return np.concatenate([own[:: 1 + 10 * len(own) // MAX_HELD_OUT] for own in walks])[:MAX_HELD_OUT]
