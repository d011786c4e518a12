"""Fitting a model to labelled GEIs."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from gaitpipe.recognition.dlda import DirectLDA
from gaitpipe.recognition.features import pixels
from gaitpipe.recognition.model import Model
from gaitpipe.records import Image

Method = Literal["default", "dlda"]


def fit_model(geis: Image, people: Sequence[str], method: Method = "default") -> Model:
    """Fit to uint8 GEIs of (n, 128, 88) and the person in each."""
    small = pixels(np.asarray(geis))
    if method == "default":
        small = (small + small[..., ::-1]) / 2
    dlda = (DirectLDA() if method == "dlda" else DirectLDA(32, 3.0)).fit(small.reshape(len(small), -1), people)
    return Model(method, dlda.mean_.astype(np.float32), dlda.projection_.astype(np.float32))
