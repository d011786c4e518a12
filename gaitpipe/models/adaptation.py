"""The default method of training: the built-in model's DLDA again, with one's own people's scatter added.

What is learnt is kept only if it recognises more of the walks of people who were held out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitpipe.models.calibration import BUILTIN, Calibration
from gaitpipe.models.dlda import DirectLDA
from gaitpipe.models.features import Vectors
from gaitpipe.models.folds import Labels, folds
from gaitpipe.models.kernel import KernelEmbedder
from gaitpipe.models.metric import on_sphere

TRUSTS = (0.25, 1.0, 4.0)  # weights of one's own scatter against the built-in model's
PEOPLE_FOR_HALF = 10  # with this many people, their mean counts as much as the built-in model's
FALSE_PAIR_RATES = (0.005, 0.01, 0.02, 0.04)  # true matches are counted at each, since few pairs make one alone noisy
SAME_VIEW_DEGREES = 20.0  # pairs within this are counted apart from the others, as strangers are more alike there
MIN_GAIN = 0.03  # as a share of the true pairs. A greater trust must gain this much again
MAX_LOSS = 0.01  # among the pairs within a view, or those across views

Axes = tuple[Vectors, Vectors, Vectors]
"""A mean, a projection with unit spread within a person, and the discriminability of its axes."""


def adapt(base: KernelEmbedder, samples: Vectors, views: Vectors, labels: Labels) -> tuple[KernelEmbedder, Calibration]:
    """`samples` and `views` are from `base.project`. Where nothing is gained, the result is `base` itself."""

    def cosines(rows: Labels, axes: Axes | None = None) -> Vectors:
        projected, spreads = samples[rows], base.discriminability
        if axes:
            projected, spreads = (projected - axes[0]) @ axes[1], axes[2]
        vectors = on_sphere(projected[:, : base.vector_size], spreads[: base.vector_size])
        return (vectors @ vectors.T)[np.triu_indices(len(rows), 1)]

    # 1. Score each pair of held-out walks with the built-in axes, and with those of each trust.
    scores, facts = [], []
    for training, held in folds(labels):
        axes_for = _joint_axes(base, samples[training], labels[training])
        scores.append([cosines(held), *(cosines(held, axes_for(trust)) for trust in TRUSTS)])
        first, second = (held[side] for side in np.triu_indices(len(held), 1))
        facts.append([labels[first] == labels[second], abs(views[first] - views[second]) < SAME_VIEW_DEGREES])
    if not scores:
        return base, BUILTIN
    (usual, *trained), (same, near) = np.hstack(scores), np.hstack(facts)

    # 2. Choose the least trust that gains what can be gained.
    chosen, best = None, 0.0
    for index, pairs in enumerate(trained):
        gains = [
            _true_matches(pairs[part], same[part]) - _true_matches(usual[part], same[part]) for part in (near, ~near)
        ]
        harmless = all(gain >= -MAX_LOSS * same[part].sum() for gain, part in zip(gains, (near, ~near), strict=True))
        if harmless and sum(gains) > best + MIN_GAIN * same.sum():
            chosen, best = index, sum(gains)
    if chosen is None:
        return base, BUILTIN

    # 3. Fit to everybody, and fold the result into the built-in projection.
    mean, projection, spreads = _joint_axes(base, samples, labels)(TRUSTS[chosen])
    mean = base.mean + base.projection @ np.linalg.solve(base.projection.T @ base.projection, mean)
    embedder = base._replace(mean=mean, projection=base.projection @ projection, discriminability=spreads)
    return embedder, BUILTIN.rescaled(trained[chosen][~same], usual[~same])


def _true_matches(scores: Vectors, same: NDArray[np.bool_]) -> float:
    """How many of the pairs of one person's walks score above nearly all pairs of strangers."""
    if same.all():
        return 0.0
    thresholds = np.quantile(scores[~same], 1 - np.array(FALSE_PAIR_RATES))
    return float((scores[same, None] > thresholds).sum() / len(thresholds))


def _joint_axes(base: KernelEmbedder, samples: Vectors, labels: Labels) -> Callable[[float], Axes]:
    """A function from the trust put in these samples to the axes of their scatter and the built-in model's together."""
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), samples.shape[1]), np.float32)
    np.add.at(means, index, samples)
    means /= counts[:, None]
    within = (samples.T @ samples - (means.T * counts) @ means) / max(1, len(samples) - len(counts))
    between, share = np.cov(means.T, bias=True), len(counts) / (len(counts) + PEOPLE_FOR_HALF)

    def axes_for(trust: float) -> Axes:
        # On its own axes the built-in model's within-person scatter is the identity, and its other is diagonal.
        joint_within = np.eye(len(within)) + trust * within
        joint_between = np.diag(base.discriminability) + trust * share * between
        people, names = _people_with_scatter(joint_between, joint_within)
        dlda = DirectLDA().fit(people, names)
        projection, spreads = dlda.projection_ * np.sqrt(len(people)), dlda.discriminability_
        return share * means.mean(axis=0), projection.astype(np.float32), spreads.astype(np.float32)

    return axes_for


def _people_with_scatter(between: NDArray[Any], within: NDArray[Any]) -> tuple[NDArray[Any], Labels]:
    """The fewest made-up people, with two samples each, whose covariances are these."""
    size = len(between)
    means, deviations = (np.linalg.cholesky(scatter * size).T for scatter in (between, within))
    samples = [side * means + turn * deviations for turn in (1, -1) for side in (1, -1)]
    return np.concatenate(samples), np.tile(np.arange(2 * size), 2)
