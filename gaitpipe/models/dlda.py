"""Direct linear discriminant analysis, as a scikit-learn transformer."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigh
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gaitpipe.errors import ModelError

Array = NDArray[Any]

KEPT_DTYPES = [np.float64, np.float32, np.uint8]  # used as they are, without a copy; any other becomes float64
CHUNK_VALUES = 2**22
MIN_CHUNK_ROWS = 128  # matrix products of fewer rows run far below the processor's speed


class NoSpreadError(ModelError, ValueError):
    """The samples do not vary within their classes, or the classes do not differ."""


class DirectLDA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Whiten the between-class scatter S_b, then diagonalise the within-class scatter S_w in what is left.

    With K classes and d features, the largest matrix made is K × d, and samples are read a chunk at a time. uint8
    and float32 samples are multiplied in single precision.

    Parameters
    ----------
    n_components : the most axes to keep. None keeps all: the rank of S_b, which is at most min(K − 1, d).
    shrinkage : this many times the mean eigenvalue of S_w is added to its diagonal. 0 is the paper's method.

    Attributes
    ----------
    classes_ : (K,) the labels.
    mean_ : (d,) the mean of all samples.
    projection_ : (d, r), most discriminant axis first. `transform` is `(X - mean_) @ projection_`, and the shrunk
        S_w, a sum over all samples, becomes the identity.
    discriminability_ : (r,) the between-class scatter over the shrunk within-class scatter along each axis.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None],
        "shrinkage": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(self, n_components: int | None = None, shrinkage: float = 0.0) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to samples `X` of (n, d) with labels `y` of (n,)."""
        self._validate_params()
        samples, labels = validate_data(self, X, y, dtype=KEPT_DTYPES)
        check_classification_targets(labels[:1] if labels.dtype.kind in "iuU" else labels)
        classes, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise NoSpreadError("DLDA needs samples of at least 2 classes, and got 1 class")

        # 1. The class means give S_b = BᵀB, where row k of B is √n_k (m_k − m).
        used = _columns(samples.min(axis=0) < samples.max(axis=0))
        means = _class_means(samples, index, counts)
        mean = counts @ means / len(samples)
        means = _take(means, used)
        centres = means.astype(_working_dtype(samples))
        rounding = len(samples) * (4 * np.finfo(centres.dtype).eps) ** 2 * (mean @ mean)
        means -= _take(mean, used)
        means *= np.sqrt(counts)[:, None]

        # 2. Diagonalise S_b and drop its null space: Yᵀ S_b Y = D_b, and Z = Y D_b^(−1/2).
        between, axes = _principal_axes(means, rounding)
        del means
        scale = between**-0.5

        # 3. Diagonalise the within-class scatter there: Uᵀ (Zᵀ S_w Z) U = D_w, smallest first.
        scatter, total = _within_scatter(samples, used, index, centres, axes)
        del centres
        scatter[np.diag_indices_from(scatter)] += self.shrinkage * total / samples.shape[1]
        scatter *= scale
        scatter *= scale[:, None]
        within, rotation = eigh(scatter.T, overwrite_a=True, check_finite=False, driver="evd")
        if total <= rounding or within[-1] <= np.finfo(np.float64).eps ** 1.5:
            raise NoSpreadError("there is no spread within any class: some class needs two samples that differ")
        # Few samples leave zeros in D_w. They are raised to the least spread that was seen along any axis.
        within = np.maximum(within, within[within > 1e-6 * min(within[-1], 1.0)][0])[: self.n_components]

        # 4. The projection is Z U D_w^(−1/2), with each axis signed so that fits repeat on any machine.
        projection = np.zeros((samples.shape[1], len(within)))
        projection[slice(None) if used is None else used] = axes @ (
            rotation[:, : len(within)] * scale[:, None] / np.sqrt(within)
        )
        projection *= np.where(projection.max(axis=0) < -projection.min(axis=0), -1.0, 1.0)

        self.classes_, self.mean_, self.projection_, self.discriminability_ = classes, mean, projection, 1 / within
        self._n_features_out = len(within)
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Project samples of (n, d) to (n, r)."""
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=KEPT_DTYPES, reset=False)
        dtype = _working_dtype(samples)
        used = _columns(np.count_nonzero(self.projection_, axis=1) > 0)
        mean, projection = (_take(array, used, 0).astype(dtype) for array in (self.mean_, self.projection_))
        projected = np.empty((len(samples), projection.shape[1]), dtype)
        for rows in _chunks(*samples.shape):
            np.matmul(_take(samples[rows], used) - mean, projection, out=projected[rows])
        return projected

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _working_dtype(samples: Array) -> np.dtype[Any]:
    return np.promote_types(samples.dtype, np.float32)


def _columns(varying: Array) -> Array | None:
    """The features worth multiplying, or None for all. Constant ones, such as a GEI's margins, add to no scatter."""
    return np.flatnonzero(varying) if 0 < varying.mean() < 0.75 else None


def _take(array: Array, used: Array | None, axis: int = -1) -> Array:
    return array if used is None else array.take(used, axis, mode="clip")  # which skips the check of each index


def _chunks(rows: int, columns: int) -> Iterator[slice]:
    step = max(MIN_CHUNK_ROWS, CHUNK_VALUES // columns)
    return (slice(start, start + step) for start in range(0, rows, step))


def _class_means(samples: Array, index: Array, counts: Array) -> Array:
    """(K, d) in double precision."""
    sums = np.zeros((len(counts), samples.shape[1]))
    adder = np.uint32 if samples.dtype == np.uint8 else np.float64
    for total, members in zip(sums, np.split(np.argsort(index, kind="stable"), counts.cumsum()[:-1]), strict=True):
        for rows in _chunks(len(members), samples.shape[1]):
            total += samples[members[rows]].sum(axis=0, dtype=adder)
    sums /= counts[:, None]
    return sums


def _principal_axes(weighted: Array, rounding: float) -> tuple[Array, Array]:
    """The eigenvalues (r,) and orthonormal eigenvectors (d, r) of BᵀB outside its null space.

    This is the thin SVD of B, taken through the Gram matrix of its shorter side, which is many times quicker.
    """
    wide = len(weighted) <= weighted.shape[1]
    gram = weighted @ weighted.T if wide else weighted.T @ weighted
    values, vectors = eigh(gram.T, overwrite_a=True, check_finite=False, driver="evd")
    tolerance = max(values[-1] * max(weighted.shape) * np.finfo(np.float64).eps, rounding)
    rank = min(int((values > tolerance).sum()), len(weighted) - 1)
    if not rank:
        raise NoSpreadError("every class has the same mean, so no axis tells them apart")
    values, vectors = values[-rank:], vectors[:, -rank:]
    return values, weighted.T @ (vectors / np.sqrt(values)) if wide else vectors


def _within_scatter(
    samples: Array, used: Array | None, index: Array, centres: Array, axes: Array
) -> tuple[Array, float]:
    """Yᵀ S_w Y of (r, r) for the `axes` Y, and the trace of the whole of S_w."""
    # With more classes than features Y drops next to nothing, and is cheaper applied to the sum than to each sample.
    early = axes.astype(centres.dtype, copy=False) if len(centres) <= len(axes) else None
    scatter = np.zeros((len(axes) if early is None else axes.shape[1],) * 2)
    total = 0.0
    for rows in _chunks(*samples.shape):
        residuals = centres[index[rows]]
        np.subtract(_take(samples[rows], used), residuals, out=residuals)
        total += float(np.vecdot(residuals, residuals).sum(dtype=np.float64))
        if early is not None:
            residuals = residuals @ early
        scatter += residuals.T @ residuals
    return (axes.T @ scatter @ axes if early is None else scatter), total
