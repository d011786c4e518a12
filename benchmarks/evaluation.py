"""DLDA at the size of the paper's experiment, and a whole evaluation at the size of OU-MVLP."""

import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks.table import Row
from benchmarks.video import cost
from gaitpipe.batch.export import at_size
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.layouts import CASIA_B, OU_MVLP
from gaitpipe.evaluation.methods import PCA_AXES, as_method, fit_on
from gaitpipe.evaluation.protocols import split
from gaitpipe.evaluation.scoring import score
from gaitpipe.evaluation.simulated import simulated_geis
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person

DISTINCT_PEOPLE = 21


def measure() -> Iterator[Row]:
    yield from paper_size()
    yield from ou_mvlp_size()


def paper_size(people: int = 124) -> Iterator[Row]:
    labels, small = zip(*simulated_geis(people, CASIA_B.sequences[:6]), strict=True)
    walks = [Walk(at_size(gei, (240, 240))) for gei in small]
    joint = split(labels, CASIA_B, "joint", None)
    training = joint.folds[0].training

    began = time.perf_counter()
    scored = score(as_method("dlda"), walks, joint, changed(DEFAULTS, "evaluation", protocol="joint"))
    seconds = time.perf_counter() - began
    assert np.shape(scored.results[0].matrix) == (11, 11)
    yield Row(
        f"Fitting DLDA to {len(training):,} GEIs of 240 × 240, and the whole 11 × 11 table", seconds, "s", "<=", 5
    )

    began = time.perf_counter()
    fit_on(as_method("pca-lda"), walks, joint.people, training, mirror=False)
    ratio = (time.perf_counter() - began) / scored.seconds["fit"]
    yield Row(f"That fit's speed over scikit-learn's randomised PCA ({PCA_AXES} axes) + LDA", ratio, "×", ">=", 10)


def ou_mvlp_size(people: int = 10_307) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_ou_mvlp(Path(folder), people)
        used = cost("-m", "gaitpipe", "evaluate", folder, "--json", "--no-cache")
    label = f"`evaluate` on GEI images of {people:,} people from 14 views, with OU-MVLP's protocol"
    yield Row(f"{label}: CPU time", used.seconds / 60, "min", "<=", 10)
    yield Row(f"{label}: peak memory", used.megabytes / 1000, "GB", "<=", 4)


def write_ou_mvlp(folder: Path, people: int) -> None:
    """A few simulated people's GEIs, linked under many names: they cost what distinct ones do, and measure no more."""
    for view, sequence in product(map(int, OU_MVLP.views), OU_MVLP.sequences):
        (here := folder / f"{view:03d}-{sequence}").mkdir(parents=True)
        for number in range(people):
            path = here / f"{number + 1:05d}.png"
            if number < DISTINCT_PEOPLE:
                cv2.imwrite(str(path), simulate_gei(Person.seeded(number), view, "normal", int(sequence)))
            else:
                path.hardlink_to(here / f"{number % DISTINCT_PEOPLE + 1:05d}.png")


if __name__ == "__main__":
    print(*(row.markdown() for row in ou_mvlp_size(*map(int, sys.argv[1:]))), sep="\n")
