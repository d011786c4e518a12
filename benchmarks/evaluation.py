"""DLDA at the size of the paper's experiment, against scikit-learn's PCA + LDA."""

import time
from collections.abc import Iterator

import numpy as np

from benchmarks.table import Row
from gaitpipe.batch.export import at_size
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.layouts import CASIA_B
from gaitpipe.evaluation.methods import PCA_AXES, fit_on, method_named
from gaitpipe.evaluation.protocols import split
from gaitpipe.evaluation.scoring import score
from gaitpipe.evaluation.simulated import simulated_geis


def measure(people: int = 124) -> Iterator[Row]:
    labels, small = zip(*simulated_geis(people, CASIA_B.sequences[:6]), strict=True)
    geis = np.array([at_size(gei, (240, 240)) for gei in small])
    settings = changed(DEFAULTS, "evaluation", protocol="joint")
    joint = split(labels, sorted({label.person for label in labels}), CASIA_B, settings.evaluation)
    training = joint.folds[0].training

    began = time.perf_counter()
    scored = score(method_named("dlda"), geis, joint, settings)
    seconds = time.perf_counter() - began
    assert np.shape(scored.results[0].matrix) == (11, 11)
    yield Row(
        f"Fitting DLDA to {len(training):,} GEIs of 240 × 240, and the whole 11 × 11 table", seconds, "s", "<=", 5
    )

    began = time.perf_counter()
    fit_on(method_named("pca-lda"), geis, joint.people, training, mirror=False)
    ratio = (time.perf_counter() - began) / scored.seconds["fit"]
    yield Row(f"That fit's speed over scikit-learn's randomised PCA ({PCA_AXES} axes) + LDA", ratio, "×", ">=", 10)
