"""The person network's path beside its bare model calls, in CPU time of one process."""

import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import cv2

from benchmarks.table import Row
from benchmarks.video import encoded, joined, one_pass
from gaitpipe.config import DEFAULTS, Settings, changed
from gaitpipe.pipeline import process, process_input
from gaitpipe.pipeline.redo import Redo
from gaitpipe.records import Frame
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.scenes import Scene, following
from gaitpipe.simulation.walkers import Walker
from gaitpipe.sources.inputs import Input
from gaitpipe.stages.segmentation.person.weights import network_problem

SECONDS = 20
BACKGROUND = changed(DEFAULTS, "segmentation", segmenter="background")


class Cost(NamedTuple):
    """CPU seconds in all, from a doubted frame to the network's walks, and within the models."""

    seconds: float
    path: float
    bare: float
    calls: int


def measure() -> Iterator[Row]:
    if problem := network_problem(DEFAULTS):
        raise SystemExit(problem)
    cv2.setNumThreads(1)
    wide = Camera((1280, 720))
    runner = Walker.at(1, (0, 4.5)).mark_time(SECONDS)
    walker = Walker.at(1, (2.5, 4.5))
    while walker.end < SECONDS:
        walker = walker.walk_to((-2.5, 4.5)).walk_to((2.5, 4.5))
    scenes = {
        "A treadmill": Scene((runner,), wide, seconds=SECONDS),
        "A following camera": Scene((walker,), wide, seconds=SECONDS, slide=following(walker, wide)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, scene in scenes.items():
            video = encoded(scene, Path(scratch, "clip.mp4"))
            whole = min(reading(video, DEFAULTS, walkers=1) for _ in range(3))
            yield Row(f"{name}, 720p: the network's path over its bare calls", whole.path / whole.bare, "×", "<=", 1.3)
            yield Row(f"{name}: the same with decoding and background subtraction", whole.seconds / whole.bare, "×")
            yield Row(f"{name}: model calls for each second", whole.calls / SECONDS, "calls", "<=", 16)

        video = joined([encoded(one_pass(wide.size), Path(scratch, "clip.mp4"))] * 5, Path(scratch, "long.mp4"))
        turns = [[reading(video, settings, walkers=5) for settings in (DEFAULTS, BACKGROUND)] for _ in range(7)]
        ours, plain = map(min, zip(*turns, strict=True))
        yield Row("Clean 720p: CPU time of auto over background", ours.seconds / plain.seconds, "×", "<=", 1.05)
        yield Row("Clean 720p: model calls", ours.calls, "calls", "<=", 0)

    pair = tuple(Walker.at(who, (x, 5)).mark_time(SECONDS) for who, x in ((1, -1.2), (2, 1.2)))
    live = cost(process(list(Scene(pair, Camera((640, 480)), fps=30, seconds=SECONDS).frames()), live=True), 2)
    yield Row(
        "Live, two on treadmills, 480p at 30 frames a second: one core's load", live.seconds / SECONDS, "", "<=", 1
    )


def reading(video: Path, settings: Settings, walkers: int) -> Cost:
    return cost(process_input(Input(video.name, video, "footage"), settings), walkers)


def cost(frames: Iterable[Frame], walkers: int) -> Cost:
    """Speed that loses a walker is no result."""
    from ai_edge_litert.interpreter import Interpreter

    spent, calls = defaultdict[str, float](float), Counter[str]()

    def timed(owner: type, name: str) -> AbstractContextManager[object]:
        method = getattr(owner, name)

        def call(*given: object) -> None:
            began = time.thread_time()
            method(*given)
            spent[name] += time.thread_time() - began
            calls[name] += 1

        return patch.object(owner, name, call)

    with timed(Interpreter, "invoke"), timed(Redo, "add"):
        began = time.process_time()
        tracks = {walk.track for frame in frames for walk in frame.walks}
        seconds = time.process_time() - began
    if len(tracks) != walkers:
        raise RuntimeError(f"{len(tracks)} walkers were found of {walkers}")
    return Cost(seconds, spent["add"], spent["invoke"], calls["invoke"])
