"""The built-in model's cost, how its false-match rate holds as a gallery grows, and training on a crowd."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, product

import numpy as np

from benchmarks.gallery import least_seconds
from benchmarks.table import Row
from gaitpipe.config import DEFAULTS, Method
from gaitpipe.evaluation.simulated import simulated_geis
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.features import halved
from gaitpipe.models.model import Model
from gaitpipe.models.training import fit_model
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.population import training_walks

PROBES = 1000
# People, the views of each one's enrolled walks, and the views that probes take in turn.
GALLERIES = {
    "1 person, 1 side view": (1, [90], [90]),
    "1 person, 8 side views": (1, [90] * 8, [90]),
    "30 people, 2 side views each": (30, [90] * 2, [90]),
    "3,000 people, 2 side views each": (3000, [90] * 2, [90]),
    "10 people from 11 views, probes from all": (10, range(0, 181, 18), range(0, 181, 18)),
    "100 people from 11 views, probes from all": (100, range(0, 181, 18), range(0, 181, 18)),
    "100 people from the side, probes from the front": (100, [90] * 2, [0]),
}


def measure(crowd: int = 10_000) -> Iterator[Row]:
    for method in ("default", "dlda"):
        # A spawned child's peak memory would start from this process's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as child:
            seconds, peak = child.submit(train_a_crowd, crowd, method).result()
        label = f"Training by the `{method}` method on {crowd:,} people, {14 * crowd:,} GEIs"
        yield Row(f"{label}: peak memory, the GEIs included", peak / 1e9, "GB", "<=", 2)
        yield Row(f"{label}: time", seconds, "s")

    model, gei = Model.builtin(), simulate_gei(Person.seeded(0))[None]
    yield Row("The built-in model's file", len(model.to_bytes()) / 1e6, "MB", "<=", 15)
    yield Row("Embedding one GEI", 1e3 * least_seconds(lambda: model.embed(gei), 50), "ms", "<=", 2)
    walks = [training_walks(0)[0].walk]
    yield Row(
        "Embedding a walk with keyframes", 1e3 * least_seconds(lambda: model.embed_walks(walks), 50), "ms", "<=", 5
    )
    for label, gallery in GALLERIES.items():
        strangers, enrolled = named(model, *gallery)
        yield Row(f"{label}: strangers given a name", strangers, "%", "<=", 100 * DEFAULTS.matching.false_match_rate)
        yield Row(f"{label}: enrolled people named", enrolled, "%")


def named(model: Model, people: int, views: Sequence[int], probe_views: Sequence[int]) -> tuple[float, float]:
    """The percentages of strangers who get a name and of the enrolled who get their own, over fresh galleries."""
    strangers, enrolled = [], []
    galleries = max(1, 100 // people)
    for first in range(0, galleries * people, people):
        rows = list(product(range(first, first + people), views))
        geis = np.array([simulate_gei(Person.seeded(seed), view, walk=n) for n, (seed, view) in enumerate(rows, 1)])
        matcher = Matcher(model, [str(seed) for seed, _ in rows], range(len(rows)), model.embed(geis))
        for probe, view in zip(range(PROBES // galleries), cycle(probe_views)):
            seeds = 10**5 + first * PROBES // galleries + probe, first + probe % people
            walks = (Walk(simulate_gei(Person.seeded(seed), view, walk=10**6 + probe)) for seed in seeds)
            stranger, own = (matcher.match(walk, DEFAULTS.matching).person for walk in walks)
            strangers.append(stranger is not None)
            enrolled.append(own == str(first + probe % people))
    return 100 * float(np.mean(strangers)), 100 * float(np.mean(enrolled))


def train_a_crowd(people: int, method: Method) -> tuple[float, int]:
    """Seconds and peak bytes. Each person is a noisy blend of two simulated ones: rendering all would take minutes."""
    rng = np.random.default_rng(0)
    bases = halved(np.array([gei for _, gei in simulated_geis(40, ["nm-01"])])).reshape(40, 11, 64, 44)
    geis = np.empty((people, 14, 64, 44), np.uint8)
    for person in geis:
        share, (first, second) = rng.random(), bases[rng.integers(40, size=2)][:, np.arange(14) % 11]
        person[:] = 0.9 * (share * first + (1 - share) * second) + rng.integers(25, size=person.shape, dtype=np.uint8)
    began = time.perf_counter()
    fit_model(geis.reshape(-1, 64, 44), [str(row // 14) for row in range(14 * people)], method)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - began, peak
