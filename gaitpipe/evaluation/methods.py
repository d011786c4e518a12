"""The methods to compare. Each is fitted to training walks, and turns walks into vectors for nearest neighbours."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, get_args

import numpy as np
from msgspec.structs import replace

from gaitpipe.config import EvaluationMethod
from gaitpipe.errors import ModelError, SettingsError
from gaitpipe.evaluation.dataset import LazyWalks, at_rows
from gaitpipe.evaluation.protocols import Rows
from gaitpipe.models.features import Vectors, halved
from gaitpipe.models.metric import Metric, euclidean
from gaitpipe.models.model import Model
from gaitpipe.models.training import fit_model, fit_paper_dlda
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image, Keyframes, Walk

PCA_AXES = 200


class Fitted(NamedTuple):
    """`model` is set where the method is one that `identify` can use, with a calibration of its own."""

    embed: Callable[[Sequence[Walk]], Vectors]
    distances: Metric = euclidean
    model: Model | None = None


class Method(NamedTuple):
    """`fit` takes walks and the numbers of their people. One that is not `trained` is given none."""

    name: str
    fit: Callable[[Sequence[Walk], Rows], Fitted]
    trained: bool = True


def small_geis(walks: Sequence[Walk]) -> Image:
    """The product's GEIs at 64 × 44, as models see them, and any others as they are."""
    geis = (walk.gei for walk in walks)
    return np.array([halved(gei[None])[0] if gei.shape == (GEI_HEIGHT, GEI_WIDTH) else gei for gei in geis])


def pixel_rows(walks: Sequence[Walk]) -> Vectors:
    """A row of pixels for each GEI, from 0 to 1."""
    return small_geis(walks).reshape(len(walks), -1) * np.float32(1 / 255)


def fit_dlda(walks: Sequence[Walk], people: Rows) -> Fitted:
    embedder = fit_paper_dlda(small_geis(walks), people)
    return Fitted(embedder.embed_walks, embedder.distances)


def fit_pca_lda(walks: Sequence[Walk], people: Rows) -> Fitted:
    """scikit-learn's PCA, then its LDA. At the full rank of the within-class scatter LDA overfits, so half is kept."""
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    if (axes := min((len(walks) - len(np.unique(people)) + 1) // 2, PCA_AXES)) < 1:
        raise ModelError("LDA needs two training walks of some person")
    return fit_transformer(make_pipeline(PCA(axes, random_state=0), LinearDiscriminantAnalysis()), walks, people)


def fit_transformer(transformer: Any, walks: Sequence[Walk], people: Rows) -> Fitted:
    """Fit a copy to the pixels that the paper's method gets. One that begins with a GaitEmbedder gets whole walks."""
    from scipy.sparse import issparse
    from sklearn.base import clone
    from sklearn.pipeline import Pipeline

    from gaitpipe.models.transformer import GaitEmbedder

    first = fitted = clone(transformer, safe=False)
    while isinstance(first, Pipeline):
        first = first[0]
    samples: Callable[[Sequence[Walk]], Any] = list if isinstance(first, GaitEmbedder) else pixel_rows

    def embed(probes: Sequence[Walk]) -> Vectors:
        try:
            rows = fitted.transform(samples(probes))
            vectors = np.asarray(rows.toarray() if issparse(rows) else rows, np.float32).reshape(len(probes), -1)
        except ValueError as error:
            raise ModelError(str(error)) from error
        if not np.isfinite(vectors).all():
            raise ModelError("it gives values that are not finite")
        return vectors

    try:
        if len(walks):
            fitted.fit(samples(walks), people)
    except ValueError as error:  # as scikit-learn refuses data that does not suit an estimator
        raise ModelError(str(error)) from error
    return Fitted(embed)


def fit_default(walks: Sequence[Walk], people: Rows) -> Fitted:
    return _fitted(fit_model(walks, list(map(str, people))))


def _fitted(model: Model) -> Fitted:
    return Fitted(model.embed_walks, model.distances, model)


def as_method(given: Any) -> Method:
    """From a method's name, a Model or its path, or a scikit-learn transformer or pipeline."""
    if isinstance(given, str):
        if given not in get_args(EvaluationMethod):
            raise SettingsError(f"there is no method {given}; choose from {', '.join(get_args(EvaluationMethod))}")
        if given == "builtin":
            return as_method(Model.builtin())._replace(name=given)
        if given == "raw":
            return Method(given, lambda walks, people: Fitted(pixel_rows), trained=False)
        return Method(given, {"pca-lda": fit_pca_lda, "dlda": fit_dlda, "default": fit_default}[given])
    if isinstance(given, os.PathLike):
        return as_method(Model.load(given))._replace(name=os.fspath(given))
    if isinstance(given, Model):
        return Method("model", lambda walks, people: _fitted(given), trained=False)
    steps = getattr(given, "steps", ())
    if len(steps) > 1 and not hasattr(given, "transform"):  # the protocol's nearest neighbours replace its classifier
        given, steps = given[:-1], steps[:-1]
    if isinstance(given, type) or not (hasattr(given, "fit") and hasattr(given, "transform")):
        what = f"the class {given.__name__}" if isinstance(given, type) else type(given).__name__
        raise SettingsError(f"a method is a name, a Model, or a scikit-learn transformer or pipeline, not {what}")
    name = "+".join(name for name, _ in steps) or type(given).__name__.lower()
    needs_fit = not hasattr(given, "__sklearn_tags__") or given.__sklearn_tags__().requires_fit
    return Method(name, partial(fit_transformer, given), bool(steps) or needs_fit)


def as_methods(given: Any) -> list[Method]:
    """From one method, several, or a mapping from names to methods. Each gets a name of its own."""
    if isinstance(given, Mapping):
        return [as_method(one)._replace(name=str(name)) for name, one in given.items()]
    several = isinstance(given, Iterable) and not isinstance(given, str) and not hasattr(given, "fit")
    distinct = {one if isinstance(one, str | os.PathLike) else id(one): one for one in (given if several else [given])}
    return list(map(as_method, distinct.values()))


def named_apart(methods: Iterable[Method]) -> list[Method]:
    """Number the second and later methods of one name."""
    named: dict[str, Method] = {}
    for method in methods:
        name, number = method.name, 1
        while name in named:
            name = f"{method.name} {(number := number + 1)}"
        named[name] = method._replace(name=name)
    return list(named.values())


def fit_on(method: Method, walks: Sequence[Walk], people: Rows, rows: Rows, mirror: bool) -> Fitted:
    """Fit to the samples at `rows`, and to their mirror images if asked."""
    if not method.trained:
        return method.fit([], people[:0])
    if (count := len(np.unique(people[rows]))) < 2:
        raise ModelError(f"training needs at least 2 people, and has {count}")
    if not mirror:
        return method.fit(at_rows(walks, rows), people[rows])
    both = LazyWalks(np.r_[rows, ~rows], lambda row: walks[row] if row >= 0 else _mirrored(walks[~row]))
    return method.fit(both, np.tile(people[rows], 2))


def _mirrored(walk: Walk) -> Walk:
    frames = walk.keyframes and Keyframes(walk.keyframes.silhouettes[..., ::-1].copy(), walk.keyframes.phases)
    return replace(walk, gei=walk.gei[:, ::-1].copy(), keyframes=frames)
