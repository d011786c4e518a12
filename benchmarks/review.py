"""The review page with 5,000 simulated walks: the CPU time of what the user waits for."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.table import Row
from gaitpipe.config import DEFAULTS
from gaitpipe.datasets.records import Origin
from gaitpipe.gallery.store import Gallery
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.web.review import commands
from gaitpipe.web.review.messages import group_message, state_message
from gaitpipe.web.review.places import FoundWalk
from gaitpipe.web.review.session import ReviewSession
from gaitpipe.web.server import to_json

PEOPLE, WALKS_EACH, WALKS_A_VIDEO = 250, 20, 100
NAMED = 20


def many_walks() -> Iterator[FoundWalk]:
    """Each is a blend of two simulated walks of its person, which is much quicker than simulating it."""
    rng = np.random.default_rng(0)
    pairs = [np.array([simulate_gei(Person.seeded(seed), walk=n) for n in (0, 1)], float) for seed in range(PEOPLE)]
    for row, person in enumerate(rng.permutation(PEOPLE * WALKS_EACH) % PEOPLE):
        share, (video, track) = rng.random(), divmod(row, WALKS_A_VIDEO)
        gei = np.rint(share * pairs[person][0] + (1 - share) * pairs[person][1]).astype(np.uint8)
        gei[0, :2] = divmod(row, 256)
        walk = Walk(gei, track, 10.0 * track, 10.0 * track + 4, 4, 1.0, "left", 0.9)
        yield FoundWalk(walk, Origin(f"{video}.mp4", "", "footage", str(video)))


def measure() -> Iterator[Row]:
    def timed(work: Callable[..., object], *arguments: object, **options: object) -> float:
        began = time.process_time()
        work(*arguments, **options)
        return time.process_time() - began

    def click(kind: type, **fields: object) -> None:
        session.execute(kind(version=session.version, **fields))
        to_json(state_message(session))

    label, found = f"Review of {PEOPLE * WALKS_EACH:,} walks", list(many_walks())
    with TemporaryDirectory() as scratch:
        began, session = time.process_time(), ReviewSession(found, Gallery(Path(scratch, "gallery.db")), DEFAULTS)
        yield Row(
            f"{label}: from the walks to {len(session.draft.groups)} groups", time.process_time() - began, "s", "<=", 30
        )
        keys = list(session.draft.groups)
        naming = [timed(click, commands.Name, groups=(key,), name=f"p{n}") for n, key in enumerate(keys[:NAMED])]
        yield Row(f"{label}: naming a group", 1000 * float(np.median(naming)), "ms", "<=", 300)
        yield Row(f"{label}: opening a group", 1000 * timed(group_message, session, keys[-1], 36), "ms", "<=", 100)
        yield Row(f"{label}: saving {len(session.draft.unsaved)} of them", timed(click, commands.Save), "s", "<=", 5)
        naming = [timed(click, commands.Discard, groups=(key,)) for key in keys[NAMED : NAMED + 5]]
        yield Row(f"{label}: a decision after that", 1000 * float(np.median(naming)), "ms", "<=", 300)
