"""Fitting a model to one's own people."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gaitpipe.config import Method
from gaitpipe.errors import ModelError
from gaitpipe.models.calibration import BUILTIN, Calibration, DistanceCalibration
from gaitpipe.models.dlda import DirectLDA, NoSpreadError
from gaitpipe.models.embedder import PixelEmbedder
from gaitpipe.models.features import Vectors, halved
from gaitpipe.models.kernel import KernelEmbedder
from gaitpipe.models.metric import across_views, euclidean, on_sphere
from gaitpipe.models.model import Model, walk_digest
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image, Walk

Labels = NDArray[np.intp]

TRUSTS = (0.5, 0.1, 2.0, 8.0)  # weights of one's own scatter against the built-in model's; the first wins a tie
CLEAR_GAIN = 0.9  # another weight must cut the held-out errors to this share
MAX_FOLDS = 5
MAX_HELD_OUT = 2000  # walks compared in one fold
MAX_TRAINING_PEOPLE = 400  # people in one fold of the paper's method, whose cost is their number cubed
DOUBLING_DEGREES = 150.0  # training closes most of the gap between views, above all for the people trained on
PEOPLE_FOR_HALF = 10  # with this many people, their mean counts as much as the built-in model's


class Axes(NamedTuple):
    """A fitted projection with unit spread within a person."""

    mean: Vectors
    projection: Vectors
    discriminability: Vectors

    def __call__(self, samples: NDArray[Any]) -> Vectors:
        return (samples - self.mean) @ self.projection


def check_method(method: str) -> None:
    if method not in get_args(Method):
        raise ModelError(f"there is no method {method!r}: choose from {', '.join(get_args(Method))}")


def fit_model(walks: Sequence[Walk] | Image, people: Sequence[str], method: Method = "default") -> Model:
    """Fit to walks, or to uint8 GEIs of (n, 128, 88) or (n, 64, 44), given the person in each. No view is needed."""
    check_method(method)
    if len(walks) != len(people):
        raise ModelError(f"there are {len(walks)} walks and {len(people)} names")
    names, labels = np.unique(people, return_inverse=True)
    if len(names) < 2:
        raise ModelError(f"training needs the walks of at least 2 people, and has those of {len(names)}")
    if len(names) == len(labels):
        raise ModelError("training needs two or more walks of some people, and has one of each")
    walks = [walk if isinstance(walk, Walk) else Walk(walk) for walk in walks]
    try:
        embedder, calibration = (_fit_paper if method == "dlda" else _fit_default)(walks, labels)
    except NoSpreadError as error:
        raise ModelError(f"these walks cannot be trained on, as {error}") from error
    return Model.assemble(embedder, calibration, names.tolist(), map(walk_digest, walks))


def fit_paper_dlda(geis: Image, people: ArrayLike) -> PixelEmbedder:
    """The paper's method: pixels, no shrinkage and every axis. GEIs of (n, 128, 88) are halved, and others are not."""
    samples = halved(geis) if geis.shape[1:] == (GEI_HEIGHT, GEI_WIDTH) else geis
    axes = _fit_axes(samples.reshape(len(geis), -1), np.asarray(people))
    return PixelEmbedder(axes.mean / 255, axes.projection * 255, axes.discriminability)


def _fit_paper(walks: Sequence[Walk], labels: Labels) -> tuple[PixelEmbedder, Calibration]:
    """Only the calibration is ours."""
    samples = np.concatenate([halved(walk.gei[None]) for walk in walks])
    strangers = []
    for training, held in _folds(labels):
        training &= np.isin(labels, np.unique(labels[training])[:MAX_TRAINING_PEOPLE])
        try:
            embeddings = fit_paper_dlda(samples[training], labels[training]).embed_geis(samples[held])
        except NoSpreadError:
            continue
        strangers.append(_held_out(euclidean(embeddings, embeddings), labels[held])[1])
    axes = fit_paper_dlda(samples, labels)
    if not strangers:
        # Too few people to hold any out, and the axes were chosen to part these. All that can be said of strangers
        # is that they come no nearer than a person's own walks do.
        rows = _some(np.arange(len(labels)), labels)
        embeddings = axes.embed_geis(samples[rows])
        strangers = [euclidean(embeddings, embeddings)[np.triu(labels[rows, None] == labels[rows], 1)]]
    return axes, DistanceCalibration.measured(np.concatenate(strangers), len(axes.discriminability))


def _fit_default(walks: Sequence[Walk], labels: Labels) -> tuple[KernelEmbedder, Calibration]:
    """DLDA on the built-in model's axes, with one's own scatter added to that of the simulated people."""
    base = Model.builtin().embedder
    assert isinstance(base, KernelEmbedder)
    samples, views = base.project(walks)
    errors, strangers = np.zeros(len(TRUSTS)), [list[Vectors]() for _ in TRUSTS]
    usual = []
    for training, held in _folds(labels):
        usual.append(_stranger_cosines(on_sphere(samples[held], views[held], base.discriminability, 1), labels[held]))
        adapted = _adaptation(base, samples[training], labels[training])
        for index, trust in enumerate(TRUSTS):
            axes = adapted(trust)
            embeddings = on_sphere(axes(samples[held]), views[held], axes.discriminability, DOUBLING_DEGREES)
            errors[index] += _held_out(across_views(embeddings, embeddings), labels[held])[0]
            strangers[index].append(_stranger_cosines(embeddings, labels[held]))
    best = int(errors.argmin()) if errors.min() < CLEAR_GAIN * errors[0] else 0

    calibration = BUILTIN.rescaled(np.concatenate(strangers[best]), np.concatenate(usual)) if usual else BUILTIN
    axes = _adaptation(base, samples, labels)(TRUSTS[best])
    mean = base.mean + base.projection @ np.linalg.solve(base.projection.T @ base.projection, axes.mean)
    return KernelEmbedder(
        base.kernel, mean, base.projection @ axes.projection, axes.discriminability, DOUBLING_DEGREES
    ), calibration


def _stranger_cosines(embeddings: Vectors, labels: Labels) -> Vectors:
    return (embeddings[:, :-1] @ embeddings[:, :-1].T)[labels[:, None] < labels]


def _own_share(labels: Labels) -> float:
    people = len(np.unique(labels))
    return people / (people + PEOPLE_FOR_HALF)


def _adaptation(base: KernelEmbedder, samples: Vectors, labels: Labels) -> Callable[[float], Axes]:
    """A function from the trust put in these samples to the axes of their scatter and the built-in model's together."""
    _, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), samples.shape[1]), np.float32)
    np.add.at(means, index, samples)
    means /= counts[:, None]
    within = (samples.T @ samples - (means.T * counts) @ means) / max(1, len(samples) - len(counts))
    between, share = np.cov(means.T, bias=True), _own_share(labels)

    def adapted(trust: float) -> Axes:
        # On its own axes the built-in model's within-person scatter is the identity, and its other is diagonal.
        joint_within = np.eye(len(within)) + trust * within
        joint_between = np.diag(base.discriminability) + trust * share * between
        axes = _fit_axes(*_people_with_scatter(joint_between, joint_within))
        return axes._replace(mean=share * means.mean(axis=0))

    return adapted


def _people_with_scatter(between: NDArray[Any], within: NDArray[Any]) -> tuple[NDArray[Any], Labels]:
    """The fewest made-up people, with two samples each, whose covariances are these."""
    size = len(between)
    means, deviations = (np.linalg.cholesky(scatter * size).T for scatter in (between, within))
    samples = [side * means + turn * deviations for turn in (1, -1) for side in (1, -1)]
    return np.concatenate(samples), np.tile(np.arange(2 * size), 2)


def _fit_axes(samples: NDArray[Any], labels: Labels) -> Axes:
    dlda = DirectLDA().fit(samples, labels)
    parts = dlda.mean_, dlda.projection_ * np.sqrt(len(samples)), dlda.discriminability_
    return Axes(*(part.astype(np.float32) for part in parts))


def _folds(labels: Labels) -> Iterator[tuple[NDArray[np.bool_], Labels]]:
    """Which walks teach and which are held out, with two or more people on each side and nobody on both."""
    count = min(MAX_FOLDS, (labels.max() + 1) // 2)
    for fold in range(count if count > 1 else 0):
        held = labels % count == fold
        yield ~held, _some(np.flatnonzero(held), labels)


def _some(rows: Labels, labels: Labels) -> Labels:
    """At most MAX_HELD_OUT of `rows`, with several walks of each of several people."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    walks = np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1)
    return np.concatenate([own[:: 1 + 20 * len(own) // MAX_HELD_OUT] for own in walks])[:MAX_HELD_OUT]


def _held_out(distances: Vectors, labels: Labels) -> tuple[float, Vectors]:
    """How often a stranger's walk is nearer than one's own, and each walk's distance to each other person.

    `distances` are between all the walks, which are in order of person.
    """
    same = labels[:, None] == labels
    own, others = distances[np.triu(same, 1)], np.sort(distances[~same])
    error = float(np.searchsorted(others, own).mean() / len(others)) if len(own) else 0.0
    people, starts = np.unique(labels, return_index=True)
    return error, np.minimum.reduceat(distances, starts, axis=1)[labels[:, None] != people]
