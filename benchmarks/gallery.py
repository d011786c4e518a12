"""A large gallery beside a small one: opening it, matching against it, and changing it."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.table import Row
from gaitpipe.config import DEFAULTS
from gaitpipe.gallery.store import Gallery
from gaitpipe.gallery.walks import Entry
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person

WALKS_EACH = 4


def measure(geis: int = 100_000) -> Iterator[Row]:
    walks = distinct_walks()
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Gallery(Path(scratch, "small.db")), Gallery(Path(scratch, "large.db"))
        for gallery, size in ((small, 100), (large, geis)):
            gallery.store([Entry.of(f"person {n // WALKS_EACH}", next(walks), f"{n}.mp4") for n in range(size)])
        label = f"{geis:,} GEIs of {geis // WALKS_EACH:,} people"
        yield Row(f"Gallery of {label}, on disk", large.path.stat().st_size / 1e6, "MB")
        yield Row("Opening it, ready to match", least_seconds(lambda: Gallery(large.path).matcher(), 3), "s", "<=", 1)
        match = partial(large.matcher().match, next(walks), DEFAULTS.matching)
        yield Row("Matching one walk against it", 1e3 * least_seconds(match, 30), "ms", "<=", 10)
        numbers = count()

        def enrol(gallery: Gallery) -> None:
            gallery.add(f"newcomer {next(numbers)}", [next(walks) for _ in range(WALKS_EACH)])

        into_small, into_large = (least_seconds(partial(enrol, gallery), 20) for gallery in (small, large))
        yield Row(f"Storing one more person's {WALKS_EACH} walks in it", 1e3 * into_large, "ms")
        yield Row("The same, over a gallery of 100 GEIs", into_large / into_small, "×", "<=", 1.1)
        yield Row("Erasing one person from it", least_seconds(lambda: large.remove("person 7"), 1), "s")


def distinct_walks() -> Iterator[Walk]:
    """Blends of two simulated people, each marked with its number, since simulating every one would take minutes."""
    people = np.array([simulate_gei(Person.seeded(seed)) for seed in range(300)], np.uint16)
    rng = np.random.default_rng(0)
    for number in count():
        gei = (people[rng.integers(len(people), size=2)].sum(axis=0, dtype=np.uint16) // 2).astype(np.uint8)
        gei[0, :8] = [number >> 4 * digit & 15 for digit in range(8)]
        yield Walk(gei)


def least_seconds(call: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))
