"""A model as a scikit-learn transformer."""

import math
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gaitpipe.config import Method
from gaitpipe.errors import InputError, ModelError
from gaitpipe.models.features import Vectors
from gaitpipe.models.geis import as_geis
from gaitpipe.models.model import Model
from gaitpipe.models.training import fit_model
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Walk

Samples = ArrayLike | Sequence[Walk]


class GaitEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn GEIs, or walks, into vectors for plain Euclidean or cosine neighbours.

    `X` is GEIs of (n, rows, columns) in any usual size and type, the same as rows of (n, pixels), or `Walk`s.

    Parameters
    ----------
    model : a `Model` or its path. None is the built-in model.
    method : None uses the model as it is, and needs no `fit`. With "default" or "dlda", `fit` trains a model on the
        people `y`, as `gaitpipe train` does.
    image_shape : the rows and columns of GEIs that come as rows of pixels. Square ones, and those in the proportions
        of 128 × 88, need none.

    Attributes
    ----------
    model_ : the model that `fit` loaded or trained.
    """

    def __init__(
        self,
        model: Model | str | os.PathLike[str] | None = None,
        method: Method | None = None,
        image_shape: tuple[int, int] | None = None,
    ) -> None:
        self.model = model
        self.method = method
        self.image_shape = image_shape

    def fit(self, X: Samples, y: ArrayLike | None = None) -> Self:
        if self.method is None:
            self.model_ = self._given_model()
        elif y is None or self.model is not None:
            raise ModelError(f"method={self.method!r} trains a new model, so it needs the people `y` and no `model`")
        else:
            self.model_ = fit_model(self._walks(X), np.asarray(y, str).tolist(), self.method)
        self._n_features_out = self.model_.vectors(self.model_.embed_walks([])).shape[1]
        return self

    def transform(self, X: Samples) -> Vectors:
        """(n, d) float32. The rows have length 1, unless the model is of the `dlda` method."""
        check_is_fitted(self)
        model = getattr(self, "model_", None) or self._given_model()
        return np.ascontiguousarray(model.vectors(model.embed_walks(self._walks(X))))

    def _given_model(self) -> Model:
        if self.model is None:
            return Model.builtin()
        return self.model if isinstance(self.model, Model) else Model.load(self.model)

    def _walks(self, X: Any) -> Sequence[Walk]:
        samples = list(X if isinstance(X, Sequence) else np.atleast_1d(X))
        if all(isinstance(sample, Walk) for sample in samples):
            return samples
        images = [np.reshape(row, self._shape_of(len(row))) if np.ndim(row) == 1 else row for row in samples]
        return [Walk(gei) for gei in as_geis(images)]

    def _shape_of(self, pixels: int) -> tuple[int, int]:
        rows = round(math.sqrt(pixels * GEI_HEIGHT / GEI_WIDTH))
        usual = [(rows, rows * GEI_WIDTH // GEI_HEIGHT), (math.isqrt(pixels), math.isqrt(pixels))]
        for shape in [self.image_shape] if self.image_shape else usual:
            if math.prod(shape) == pixels:
                return shape
        raise InputError(f"rows of {pixels} pixels are of no known shape; give image_shape, or (n, rows, columns)")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.target_tags.required = self.method is not None
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
