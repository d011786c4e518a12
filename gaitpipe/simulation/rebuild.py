"""Train the built-in model on simulated people: `python -m gaitpipe.simulation.rebuild [OUTPUT]`."""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain, islice

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from tqdm import trange

from gaitpipe.models.dlda import DirectLDA
from gaitpipe.models.features import describe, describe_keyframes
from gaitpipe.models.kernel import KernelEmbedder, KernelMap, faced, rbf_kernel
from gaitpipe.models.model import BUILTIN_PATH, Model
from gaitpipe.records import Walk
from gaitpipe.simulation.population import Example, training_walks

PEOPLE = 5000
KERNEL_PEOPLE = 2000  # the first so many fix the kernel's points and the space that they lie in
POINTS = 2400
GEI_AXES, KEYFRAME_AXES, PLACE_AXES = 800, 400, 450
KEYFRAME_WEIGHT = 1.0  # the spread of the keyframes' descriptions against that of the GEIs'
DAMPED_AXES = 20  # about this many of the ways in which one person's walks differ most are shrunk before the kernel
DLDA_AXES = 320  # more than an embedding has, for `train` to choose from
VECTOR_SIZE = 188
SHRINKAGE = 1.5
DOUBLING_DEGREES = 50.0
OUTFIT_MARGIN = 0.25  # a bag's and a coat's estimates aim this far beyond 0 and 1, so that clipping steadies them


def build(people: Iterable[Sequence[Example]], kernel_people: int = KERNEL_PEOPLE, points: int = POINTS) -> Model:
    """Fit to people who have the same number of walks each."""
    people = iter(people)
    first = list(islice(people, kernel_people))
    kernel = fit_kernel(first, points)

    # Every other walk has only its GEI, so that one projection serves both kinds.
    places, truths = [], list[tuple[float, ...]]()
    for number, examples in enumerate(chain(first, people)):
        walks = [walk if (number + index) % 2 else Walk(walk.gei) for index, (walk, *_) in enumerate(examples)]
        places.append(kernel.places(walks))
        truths += map(_truths, examples)

    # Nyström's map makes dot products of features equal to the kernel, which is the space that shrinkage is meant in.
    values, vectors = np.linalg.eigh(rbf_kernel(kernel.points, kernel.points).astype(np.float64))
    nystrom = (vectors / np.sqrt(np.maximum(values, 1e-4))).astype(np.float32)
    chunks = np.array_split(np.concatenate(places), len(truths) // 1000 + 1)
    samples = np.concatenate([rbf_kernel(chunk, kernel.points) @ nystrom for chunk in chunks])

    dlda = DirectLDA(DLDA_AXES, SHRINKAGE).fit(samples, np.repeat(np.arange(len(places)), len(first[0])))
    mean = np.linalg.solve(nystrom.T, dlda.mean_)
    projection = nystrom @ dlda.projection_ * np.sqrt(len(samples))
    weights = nystrom @ Ridge(0.1, fit_intercept=False, copy_X=False).fit(samples, np.array(truths, np.float32)).coef_.T
    parts = mean, projection, dlda.discriminability_, VECTOR_SIZE, DOUBLING_DEGREES, weights[:, 0], weights[:, 1:]
    return Model.assemble(KernelEmbedder(kernel, *parts), None)


def fit_kernel(people: Sequence[Sequence[Example]], count: int) -> KernelMap:
    """`count` of the people's walks, in a space where what varies within a person counts for less."""
    walks, views, _ = zip(*chain.from_iterable(people), strict=True)

    # 1. Which way each walker faces.
    even, odd = describe(np.array([walk.gei for walk in walks]))
    ridge = Ridge(30 * float(np.square(odd).mean()) * len(odd), fit_intercept=False)
    facing = 2 * ridge.fit(odd, np.tanh(3 * np.sin(np.radians(views))).astype(np.float32)).coef_
    leftward = np.tanh(odd @ facing)

    # 2. The principal components of the GEIs' descriptions, and of the keyframes'.
    solver = "covariance_eigh" if len(walks) > odd.shape[1] else "full"
    of_geis = PCA(min(GEI_AXES, count), svd_solver=solver)
    gei_parts = of_geis.fit_transform(faced(even, odd, leftward))
    even, odd = describe_keyframes([walk.keyframes.silhouettes for walk in walks])
    of_keyframes = PCA(min(KEYFRAME_AXES, count), svd_solver=solver)
    keyframe_parts = of_keyframes.fit_transform(faced(even, odd, leftward))
    weight = KEYFRAME_WEIGHT * np.sqrt(of_geis.explained_variance_.sum() / of_keyframes.explained_variance_.sum())
    parts = np.hstack([gei_parts, weight * keyframe_parts], dtype=np.float32)

    # 3. Damp the scatter within people, and keep the widest axes of what is left, with a variance of 1 in all.
    by_person = parts.reshape(len(people), -1, parts.shape[1])
    within = PCA().fit((by_person - by_person.mean(axis=1, keepdims=True)).reshape(parts.shape))
    damping = within.components_.T / np.sqrt(within.explained_variance_ + within.explained_variance_[DAMPED_AXES])
    widest = PCA(min(PLACE_AXES, count // 2), svd_solver="covariance_eigh").fit(parts @ damping)
    placing = damping @ widest.components_.T / np.sqrt(widest.explained_variance_.sum())
    from_geis, from_keyframes = np.vsplit(placing, [gei_parts.shape[1]])
    sequence_axes = np.vstack([of_geis.components_.T @ from_geis, weight * of_keyframes.components_.T @ from_keyframes])

    # 4. A GEI alone goes where least squares expects its walk to be. Its components are uncorrelated.
    places = parts @ placing
    axes = of_geis.components_.T @ (gei_parts.T @ places / np.square(gei_parts).sum(axis=0)[:, None])
    points = places[np.random.default_rng(0).choice(len(places), count, replace=False)]
    sequence_centre = np.concatenate([of_geis.mean_, of_keyframes.mean_])
    return KernelMap(facing, points, of_geis.mean_, axes, sequence_centre, sequence_axes)


def _truths(example: Example) -> tuple[float, ...]:
    """What a model estimates beside identity: the view from 0 to 90, a bag, a coat and the slant."""
    sideways, ahead = abs(np.sin(np.radians(example.view))), np.cos(np.radians(example.view))
    bag, coat = (1 + OUTFIT_MARGIN if example.condition == outfit else -OUTFIT_MARGIN for outfit in ("bag", "coat"))
    return np.degrees(np.arcsin(sideways)), bag, coat, ahead * sideways


if __name__ == "__main__":
    model = build(map(training_walks, trange(PEOPLE, unit="people", disable=None)))
    if len(sys.argv) > 1:
        model.save(sys.argv[1])
    else:
        BUILTIN_PATH.write_bytes(model.to_bytes())
