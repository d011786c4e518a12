"""The default method of training: the built-in model's DLDA again, with one's own people's scatter added.

What is learnt is kept only if it recognises more of the walks of people who were held out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gaitpipe.models.calibration import BUILTIN, Calibration, fisher_z
from gaitpipe.models.dlda import DirectLDA
from gaitpipe.models.features import Vectors
from gaitpipe.models.folds import Labels, folds
from gaitpipe.models.kernel import KernelEmbedder
from gaitpipe.models.metric import on_sphere

TRUSTS = (0.25, 1.0, 4.0)  # weights of one's own scatter against the built-in model's
PEOPLE_FOR_HALF = 10  # with this many people, the scatter between them has half of the trust
FALSE_PAIR_RATES = (0.005, 0.01, 0.02, 0.04)  # true matches are counted at each, since few pairs make one alone noisy
SMALL_CHANGES = (0.25, 0.5, 0.4, 20.0)  # of bag, coat, slant and view. Strangers are more alike within these
MIN_GAIN = 0.05  # as a share of the true pairs. A greater trust must gain this much again
MIN_GAINED_PAIRS = 24  # each pair is held out in four folds
CAUTION = 0.3  # over the number of people: scores across a change are lowered by this much more
MAX_LOSS = 0.02  # among the pairs with small changes, or among the others

Axes = tuple[Vectors, Vectors]
"""A projection with unit spread within a person, and the discriminability of its axes."""


def adapt(
    base: KernelEmbedder, samples: Vectors, estimates: Vectors, labels: Labels
) -> tuple[KernelEmbedder, Calibration]:
    """`samples` and `estimates` are from `base.project`. Where nothing is gained, the result is `base` itself."""

    def pair_scores(rows: Labels, axes: Axes | None = None) -> Vectors:
        projected, spreads = (samples[rows] @ axes[0], axes[1]) if axes else (samples[rows], base.discriminability)
        vectors = on_sphere(projected[:, : base.vector_size], spreads[: base.vector_size])
        return fisher_z((vectors @ vectors.T)[np.triu_indices(len(rows), 1)])

    # 1. Score each pair of held-out walks with the built-in axes, and with those of each trust.
    scores, facts = [], []
    for training, held in folds(labels):
        axes_for = _joint_axes(base, samples[training], labels[training])
        scores.append([pair_scores(held), *(pair_scores(held, axes_for(trust)) for trust in TRUSTS)])
        first, second = (held[side] for side in np.triu_indices(len(held), 1))
        facts.append(
            [labels[first] == labels[second], (abs(estimates[first] - estimates[second]) < SMALL_CHANGES).all(axis=1)]
        )
    if not scores:
        return base, BUILTIN
    (usual, *trained), (same, near) = np.hstack(scores), np.hstack(facts)
    if not (parts := [part for part in (near, ~near) if (part & same).any() and (part & ~same).any()]):
        return base, BUILTIN

    # 2. Lower each trust's scores until its likest strangers score no higher than before. They are never raised: a few
    # people may hold no look-alikes. Then choose the least trust that gains what can be gained.
    chosen, best = None, 0.0
    for trust, pairs in zip(TRUSTS, trained, strict=True):
        alike, changed = (_excess(pairs[part & ~same], usual[part & ~same]) for part in (near, ~near))
        changed = max(alike, changed)
        lowered = pairs - np.where(near, alike, changed)
        gains = [_gain(lowered[part], usual[part], same[part]) for part in parts]
        harmless = all(gain >= -MAX_LOSS * same[part].sum() for gain, part in zip(gains, parts, strict=True))
        if harmless and sum(gains) > best + max(MIN_GAIN * same.sum(), MIN_GAINED_PAIRS):
            chosen, best = (trust, alike, changed), sum(gains)
    if chosen is None:
        return base, BUILTIN

    # 3. Fit to everybody, and fold the result into the built-in projection.
    trust, alike, changed = chosen
    changed += CAUTION / (labels.max() + 1)
    rotation, spreads = _joint_axes(base, samples, labels)(trust)
    embedder = base._replace(projection=base.projection @ rotation, discriminability=spreads)
    even, rise = BUILTIN.even_score + changed - alike, BUILTIN.even_score_rise - changed + alike
    return embedder, replace(BUILTIN, score_shift=-alike, even_score=float(even), even_score_rise=float(rise))


def _thresholds(strangers: Vectors) -> Vectors:
    return np.quantile(strangers, 1 - np.array(FALSE_PAIR_RATES))


def _excess(strangers: Vectors, usual: Vectors) -> float:
    """How much higher than usual the likest strangers score: outright, or against the rest, as in a gallery."""
    if not len(strangers):
        return 0.0
    outright = float(np.mean(_thresholds(strangers) - _thresholds(usual)))
    return max(0.0, outright, outright - float(strangers.mean() - usual.mean()))


def _gain(scores: Vectors, usual: Vectors, same: NDArray[np.bool_]) -> float:
    """How many more true pairs pass with `scores` than with `usual`, whose thresholds are not lowered for them."""
    before = _thresholds(usual[~same])
    after = np.maximum(before, _thresholds(scores[~same]))
    return float((scores[same, None] > after).sum() - (usual[same, None] > before).sum()) / len(before)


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
        return projection.astype(np.float32), spreads.astype(np.float32)

    return axes_for


def _people_with_scatter(between: NDArray[Any], within: NDArray[Any]) -> tuple[NDArray[Any], Labels]:
    """The fewest made-up people, with two samples each, whose covariances are these."""
    size = len(between)
    means, deviations = (np.linalg.cholesky(scatter * size).T for scatter in (between, within))
    samples = [side * means + turn * deviations for turn in (1, -1) for side in (1, -1)]
    return np.concatenate(samples), np.tile(np.arange(2 * size), 2)
