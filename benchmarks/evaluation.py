"""DLDA at the size of the paper's experiment, against scikit-learn's PCA + LDA, and at a far larger size."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.table import Row
from gaitpipe.batch.export import at_size
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.evaluation.layouts import CASIA_B
from gaitpipe.evaluation.methods import PCA_AXES, fit_on, method_named
from gaitpipe.evaluation.protocols import split
from gaitpipe.evaluation.scoring import score
from gaitpipe.evaluation.simulated import simulated_geis
from gaitpipe.recognition.dlda import DirectLDA


def measure(people: int = 124, crowd: int = 10_000) -> Iterator[Row]:
    # First, and in a process of its own: a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        seconds, peak = child.submit(fit_a_crowd, crowd).result()
    label = f"`DirectLDA` on {crowd:,} people, {14 * crowd:,} GEIs of 64 × 44"
    yield Row(f"{label}: peak memory, the GEIs included", peak / 1e9, "GB", "<=", 2)
    yield Row(f"{label}: time", seconds, "s")
    yield from papers_size(people)


def papers_size(people: int) -> Iterator[Row]:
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


def fit_a_crowd(people: int) -> tuple[float, int]:
    """Seconds and peak bytes. Each person is a noisy blend of two simulated ones: rendering all would take minutes."""
    rng = np.random.default_rng(0)
    bases = np.array([at_size(gei, (64, 44)) for _, gei in simulated_geis(40, ["nm-01"])]).reshape(40, 11, -1)
    geis = np.empty((people, 14, 64 * 44), np.uint8)
    for person in geis:
        share, (first, second) = rng.random(), bases[rng.integers(40, size=2)][:, np.arange(14) % 11]
        person[:] = 0.9 * (share * first + (1 - share) * second) + rng.integers(25, size=person.shape, dtype=np.uint8)
    began = time.perf_counter()
    DirectLDA(shrinkage=0.1).fit(geis.reshape(people * 14, -1), np.arange(people).repeat(14))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - began, peak
