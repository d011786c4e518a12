"""The methods to compare. Each is fitted to training GEIs, and then turns GEIs into vectors for nearest neighbours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gaitpipe.errors import ModelError
from gaitpipe.evaluation.protocols import Rows
from gaitpipe.models.dlda import DirectLDA
from gaitpipe.models.features import Vectors, pixels
from gaitpipe.models.model import Model
from gaitpipe.models.training import fit_model
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

PCA_AXES = 200


class Fitted(NamedTuple):
    """`model` is set where the method is one that `identify` can use, with a threshold of its own."""

    embed: Callable[[Image], Vectors]
    model: Model | None = None


class Method(NamedTuple):
    """`fit` takes GEIs and their people. One that is not `trained` ignores them."""

    name: str
    fit: Callable[[Image, Rows], Fitted]
    trained: bool = True


def flattened(geis: Image) -> Vectors:
    """A row of pixels for each GEI: the product's at 64 × 44, as models see them, and any others as they are."""
    return (pixels(geis) if geis.shape[1:] == (GEI_HEIGHT, GEI_WIDTH) else geis).reshape(len(geis), -1)


def fit_dlda(geis: Image, people: Rows) -> Fitted:
    """The paper's method: no shrinkage, every axis, Euclidean distance."""
    estimator = DirectLDA().fit(flattened(geis), people)
    return Fitted(lambda probes: estimator.transform(flattened(probes)))


def fit_pca_lda(geis: Image, people: Rows) -> Fitted:
    """scikit-learn's PCA, then its LDA. At the full rank of the within-class scatter LDA overfits, so half is kept."""
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.pipeline import make_pipeline

    samples = flattened(geis).astype(np.float32, copy=False)
    axes = min((len(samples) - len(np.unique(people)) + 1) // 2, samples.shape[1], PCA_AXES)
    if axes < 1:
        raise ModelError("LDA needs two training GEIs of some person")
    estimator = make_pipeline(PCA(axes, random_state=0), LinearDiscriminantAnalysis()).fit(samples, people)
    return Fitted(lambda probes: estimator.transform(flattened(probes).astype(np.float32, copy=False)))


def fit_default(geis: Image, people: Rows) -> Fitted:
    model = fit_model(geis, list(map(str, people)))
    return Fitted(model.embed, model)


def ready_made(name: str, model: Model) -> Method:
    return Method(name, lambda geis, people: Fitted(model.embed, model), trained=False)


def method_named(name: str) -> Method:
    if name == "builtin":
        return ready_made(name, Model.builtin())
    if name == "raw":
        return Method(name, lambda geis, people: Fitted(flattened), trained=False)
    return Method(name, {"pca-lda": fit_pca_lda, "dlda": fit_dlda, "default": fit_default}[name])


def fit_on(method: Method, geis: Image, people: Rows, rows: Rows, mirror: bool) -> Fitted:
    """Fit to the samples at `rows`, and to their mirror images if asked."""
    if not method.trained:
        return method.fit(geis[:0], people[:0])
    geis, people = geis[rows], people[rows]
    if (count := len(np.unique(people))) < 2:
        raise ModelError(f"training needs at least 2 people, and has {count}")
    if mirror:
        geis, people = np.concatenate([geis, geis[..., ::-1]]), np.tile(people, 2)
    return method.fit(geis, people)
