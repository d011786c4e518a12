"""Fitting a model to one's own people."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import Method
from gaitpipe.errors import ModelError
from gaitpipe.models.calibration import MOST_WIDENING
from gaitpipe.models.dlda import DirectLDA, NoSpreadError
from gaitpipe.models.features import Vectors, halved
from gaitpipe.models.metric import across_views, euclidean, on_sphere
from gaitpipe.models.model import Model
from gaitpipe.records import Image

Labels = NDArray[np.intp]

TRUSTS = (0.5, 0.1, 2.0, 8.0)  # weights of one's own scatter against the built-in model's; the first wins a tie
CLEAR_GAIN = 0.9  # another weight must cut the held-out errors to this share
MOST_FOLDS = 5
MOST_HELD_OUT = 2000  # walks compared in one fold
MOST_TAUGHT = 400  # people in one fold of the paper's method, whose cost is their number cubed
DOUBLING_DEGREES = 150.0  # training closes most of the gap between views, above all for the people trained on
PEOPLE_FOR_HALF = 10  # with this many people, their mean and their calibration count as much as the built-in model's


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


def fit_model(geis: Image, people: Sequence[str], method: Method = "default") -> Model:
    """Fit to uint8 GEIs of (n, 128, 88) or (n, 64, 44), given the person in each. No view is needed."""
    check_method(method)
    if len(geis) != len(people):
        raise ModelError(f"there are {len(geis)} GEIs and {len(people)} names")
    names, labels = np.unique(people, return_inverse=True)
    if len(names) < 2:
        raise ModelError(f"training needs the walks of at least 2 people, and has those of {len(names)}")
    if len(names) == len(labels):
        raise ModelError("training needs two or more walks of some people, and has one of each")
    try:
        return (_fit_paper if method == "dlda" else _fit_default)(np.asarray(geis), labels)
    except NoSpreadError as error:
        raise ModelError(f"these walks cannot be trained on, as {error}") from error


def _fit_paper(geis: Image, labels: Labels) -> Model:
    """Pixels, no shrinkage, every axis and Euclidean distance. Only the threshold is ours."""
    samples = halved(geis).reshape(len(geis), -1)
    strangers = []
    for taught, held in _folds(labels):
        taught &= np.isin(labels, np.unique(labels[taught])[:MOST_TAUGHT])
        try:
            embeddings = _fit_axes(samples[taught], labels[taught])(samples[held])
        except NoSpreadError:
            continue
        strangers.append(_held_out(euclidean(embeddings, embeddings), labels[held])[1])
    axes = _fit_axes(samples, labels)
    if not strangers:
        # Too few people to hold any out, and the axes were chosen to part these. All that can be said of strangers
        # is that they come no nearer than a person's own walks do.
        rows = _some(np.arange(len(labels)), labels)
        embeddings = axes(samples[rows])
        strangers = [euclidean(embeddings, embeddings)[np.triu(labels[rows, None] == labels[rows], 1)]]
    usual = Model.builtin().calibration
    flatter = usual._replace(steepness=min(len(axes.discriminability), usual.steepness))
    calibration = flatter.measured(np.concatenate(strangers))
    return Model.assemble(None, axes.mean / 255, axes.projection * 255, axes.discriminability, calibration)


def _fit_default(geis: Image, labels: Labels) -> Model:
    """DLDA on the built-in model's axes, with one's own scatter added to that of the simulated people."""
    base = Model.builtin()
    samples, views = base.project(geis)
    errors, strangers = np.zeros(len(TRUSTS)), [list[Vectors]() for _ in TRUSTS]
    for taught, held in _folds(labels):
        adapted = _adaptation(base, samples[taught], labels[taught])
        for index, trust in enumerate(TRUSTS):
            axes = adapted(trust)
            embeddings = on_sphere(axes(samples[held]), views[held], axes.discriminability, DOUBLING_DEGREES)
            error, distances = _held_out(across_views(embeddings, embeddings), labels[held])
            errors[index] += error
            strangers[index].append(distances)
    best = int(errors.argmin()) if errors.min() < CLEAR_GAIN * errors[0] else 0

    calibration = base.calibration._replace(doubling_degrees=DOUBLING_DEGREES)
    if strangers[best]:
        calibration = calibration.blended(calibration.measured(np.concatenate(strangers[best])), _own_share(labels))
    # The people trained on lie unusually far apart, so a gallery of them widens the threshold as far as it can go.
    calibration = calibration._replace(reach=calibration.reach / MOST_WIDENING)
    axes = _adaptation(base, samples, labels)(TRUSTS[best])
    mean = base.mean + base.projection @ np.linalg.solve(base.projection.T @ base.projection, axes.mean)
    return Model.assemble(base.landmarks, mean, base.projection @ axes.projection, axes.discriminability, calibration)


def _own_share(labels: Labels) -> float:
    people = len(np.unique(labels))
    return people / (people + PEOPLE_FOR_HALF)


def _adaptation(base: Model, samples: Vectors, labels: Labels) -> Callable[[float], Axes]:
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
    count = min(MOST_FOLDS, (labels.max() + 1) // 2)
    for fold in range(count if count > 1 else 0):
        held = labels % count == fold
        yield ~held, _some(np.flatnonzero(held), labels)


def _some(rows: Labels, labels: Labels) -> Labels:
    """At most MOST_HELD_OUT of `rows`, with several walks of each of several people."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    walks = np.split(rows, np.flatnonzero(np.diff(labels[rows])) + 1)
    return np.concatenate([own[:: 1 + 20 * len(own) // MOST_HELD_OUT] for own in walks])[:MOST_HELD_OUT]


def _held_out(distances: Vectors, labels: Labels) -> tuple[float, Vectors]:
    """How often a stranger's walk is nearer than one's own, and each walk's distance to each other person.

    `distances` are between all the walks, which are in order of person.
    """
    same = labels[:, None] == labels
    own, others = distances[np.triu(same, 1)], np.sort(distances[~same])
    error = float(np.searchsorted(others, own).mean() / len(others)) if len(own) else 0.0
    people, starts = np.unique(labels, return_index=True)
    return error, np.minimum.reduceat(distances, starts, axis=1)[labels[:, None] != people]
