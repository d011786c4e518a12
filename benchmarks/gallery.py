"""A large gallery beside a small one: opening it, matching against it, and changing it."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

import gaitpipe
from benchmarks.table import Row
from gaitpipe.config import DEFAULTS
from gaitpipe.gallery.store import Gallery
from gaitpipe.gallery.walks import Entry
from gaitpipe.records import Walk

WALKS_EACH = 4


def measure(size: int = 100_000) -> Iterator[Row]:
    walks = sample_walks()
    entries = distinct_entries(walks)
    with tempfile.TemporaryDirectory() as scratch:
        small, large = Gallery(Path(scratch, "small.db")), Gallery(Path(scratch, "large.db"))
        fill(small, 100, entries, walks)
        fill(large, size, entries, walks)
        label = f"{size:,} walks of {size // WALKS_EACH:,} people"
        yield Row(f"Gallery of {label}, on disk", large.path.stat().st_size / size / 1e3, "KB a walk", "<=", 20)
        yield Row("Opening it, ready to match", least_seconds(lambda: Gallery(large.path).matcher(), 3), "s", "<=", 1)
        match = partial(large.matcher().match, walks[0], DEFAULTS.matching)
        yield Row("Matching one walk against it", 1e3 * least_seconds(match, 30), "ms", "<=", 10)

        def enrol(gallery: Gallery) -> None:
            gallery.store([next(entries) for _ in range(WALKS_EACH)])

        into_small, into_large = (least_seconds(partial(enrol, gallery), 20) for gallery in (small, large))
        yield Row(f"Storing one more person's {WALKS_EACH} walks in it", 1e3 * into_large, "ms")
        yield Row("The same, over a gallery of 100 walks", into_large / into_small, "×", "<=", 1.1)
        names = iter(large.people())
        yield Row("Erasing one person from it", least_seconds(lambda: large.remove(next(names)), 3), "s", "<=", 1)


def sample_walks() -> list[Walk]:
    clips = sorted(gaitpipe.sample_folder().glob("enroll/*/*.mp4"))
    return [walk for clip in clips for frame in gaitpipe.process(gaitpipe.read_video(clip)) for walk in frame.walks]


def distinct_entries(walks: Sequence[Walk]) -> Iterator[Entry]:
    """The same few walks again and again, each time under another digest, as if from another recording."""
    rng, entries = np.random.default_rng(0), [Entry.of("someone", walk, None) for walk in walks]
    for number in count():
        person = f"person {number // WALKS_EACH}"
        origin = {"source": f"people/{person}/{number:06d}.mp4", "recording": rng.bytes(16).hex()}
        yield replace(entries[number % len(entries)], person=person, digest=rng.bytes(16), **origin)


def fill(gallery: Gallery, size: int, entries: Iterator[Entry], walks: Sequence[Walk]) -> None:
    """Embedding so many would take minutes, so their embeddings are those of `walks`, with noise."""
    rng, model = np.random.default_rng(1), gallery.model
    known = model.embed_walks(walks)

    def embed(some: Sequence[Walk]) -> np.ndarray:
        chosen = known[rng.integers(len(known), size=len(some))]
        return (chosen * rng.uniform(0.5, 1.5, chosen.shape)).astype(np.float32)

    with patch.object(model, "embed_walks", embed):
        gallery.store([next(entries) for _ in range(size)])


def least_seconds(call: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))
