"""Embeddings, and the distances between them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitpipe.models.features import Vectors

Metric = Callable[[Vectors, Vectors], Vectors]
"""From embeddings of (p, D) and of (n, D) to their (p, n) distances."""

EMBEDDING_SIZE = 160
HALF_WEIGHT = 0.5  # an axis of this discriminability counts half as much in a distance as a perfect one
MAX_BONUS = 0.6  # with no limit, the rare stranger who looks alike across views would pass the threshold
_NEARLY_ONE = np.float32(1 - 1e-7)


def on_sphere(projected: Vectors, views: Vectors, discriminability: NDArray[Any], doubling_degrees: float) -> Vectors:
    """The best axes, each weighted by how well it tells people apart, at length 1, and then the view.

    A faint likeness between views that are `doubling_degrees` apart will count twice as much as one within a view.
    """
    best = discriminability[:EMBEDDING_SIZE].astype(np.float32)
    weighted = projected[:, :EMBEDDING_SIZE] * np.sqrt(best / (best + HALF_WEIGHT))
    weighted /= np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-12)
    return np.column_stack([weighted, views / doubling_degrees])


def across_views(probes: Vectors, enrolled: Vectors) -> Vectors:
    """Distances from 0 to 2 between embeddings from `on_sphere`, which mean the same whatever the two views are.

    The further apart two views are, the less alike any two people look in them, so a likeness found there is worth
    more. Without this, a stranger enrolled from the probe's view would beat the right person enrolled from another.
    """
    similarity = np.arctanh((probes[:, :-1] @ enrolled[:, :-1].T).clip(-_NEARLY_ONE, _NEARLY_ONE))
    bonus = similarity * np.square(probes[:, -1:] - enrolled[:, -1])
    return np.sqrt(2 - 2 * np.tanh(similarity + MAX_BONUS * np.tanh(bonus / MAX_BONUS)))


def euclidean(probes: Vectors, enrolled: Vectors) -> Vectors:
    return np.sqrt(np.maximum(squared_distances(probes, enrolled), 0))


def squared_distances(points: Vectors, others: Vectors) -> Vectors:
    return np.vecdot(points, points)[:, None] + np.vecdot(others, others) - 2 * (points @ others.T)
