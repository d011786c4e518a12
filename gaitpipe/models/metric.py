"""Embeddings, and the distances between them."""

from collections.abc import Callable

import numpy as np

from gaitpipe.models.features import Vectors

Metric = Callable[[Vectors, Vectors], Vectors]
"""From embeddings of (p, D) and of (n, D) to their (p, n) distances."""

HALF_WEIGHT = 0.5  # an axis of this discriminability counts half as much in a distance as a perfect one
MAX_BONUS = 0.6  # with no limit, the rare stranger who looks alike across views would pass the threshold
_NEARLY_ONE = np.float32(1 - 1e-7)


def on_sphere(projected: Vectors, discriminability: Vectors) -> Vectors:
    """Vectors of length 1, in which each DLDA axis is weighted by how well it tells people apart."""
    weighted = projected * np.sqrt(discriminability / (discriminability + HALF_WEIGHT))
    return weighted / np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-12)


def across_views(cosines: Vectors, view_gaps: Vectors) -> Vectors:
    """Distances from 0 to 2 that mean the same whatever the two views are. A gap of 1 doubles a faint similarity.

    The further apart two views are, the less alike any two people look in them, so a similarity found there is worth
    more. Without this, a stranger enrolled from the probe's view would beat the right person enrolled from another.
    """
    similarity = np.arctanh(cosines.clip(-_NEARLY_ONE, _NEARLY_ONE))
    bonus = similarity * np.square(view_gaps)
    return np.sqrt(2 - 2 * np.tanh(similarity + MAX_BONUS * np.tanh(bonus / MAX_BONUS)))


def euclidean(probes: Vectors, enrolled: Vectors) -> Vectors:
    return np.sqrt(np.maximum(squared_distances(probes, enrolled), 0))


def squared_distances(points: Vectors, others: Vectors) -> Vectors:
    return np.vecdot(points, points)[:, None] + np.vecdot(others, others) - 2 * (points @ others.T)
