"""A long recording in pieces: the same walks on one core or several, and none lost or doubled at a seam."""

import math
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from worker_tasks import run_here

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.packing import pack_walk
from gaitpipe.records import Frame, Picture, Walk
from gaitpipe.rendering.encoding import video_writer
from gaitpipe.runner import chain, pieces, workers
from gaitpipe.runner.reading import read_inputs
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.sources.inputs import Input

LENGTH = 1200
VIDEO = Input("long.mp4", Path("long.mp4"), "footage")


def read(item, jobs, **options):
    [reading] = read_inputs([item], changed(DEFAULTS, "batch", jobs=jobs), **options)
    return reading


def scripted(patch, passes, lag=0):
    """A pipeline that sees `passes`, a record a second. In pieces after the first, each track lasts `lag` s longer."""

    def trace(item, settings, every_frame):
        start = int(settings.input.start_seconds)
        seen = [(max(a, start), b, b + lag * (start > 0)) for a, b in passes if b > start]
        for now in range(start, LENGTH):
            tracks = tuple(n for n, (a, _, gone) in enumerate(seen, 1) if a <= now < gone)
            walks = tuple(Walk(None, n, a, b) for n, (a, b, gone) in enumerate(seen, 1) if now == gone)
            yield Frame(now, now, Picture(None, None, (2, 2), (0, 0, 2, 2)), tracks=tracks, walks=walks)

    patch.setattr(chain, "process_input", trace)
    patch.setattr(chain, "stated_length", lambda item: LENGTH)
    patch.setattr(workers.Pool, "run", run_here)


@given(st.lists(st.tuples(st.integers(0, 890), st.integers(2, 250)), unique_by=lambda p: p[0]), st.integers(0, 40))
def test_each_pass_is_found_once_and_whole_with_a_track_of_its_own(starts, lag):
    passes = sorted((start, start + length) for start, length in starts)
    with pytest.MonkeyPatch.context() as patch:
        scripted(patch, passes, lag=0)
        assert sorted((walk.start, walk.end) for walk in read(VIDEO, 2).walks) == passes
        scripted(patch, passes, lag)
        alone, shared = ([(w.track, w.start, w.end) for w in read(VIDEO, jobs).walks] for jobs in (1, 2))
    assert alone == shared and sorted(found[1:] for found in shared) == passes
    assert len({found[0] for found in shared}) == len(passes)


def test_a_piece_that_gave_up_is_read_again_if_it_is_needed(monkeypatch):
    scripted(monkeypatch, [(140, 155), (200, 210)], lag=40)
    assert [walk.start for walk in read(VIDEO, 2).walks] == [140, 200]


class Watcher(list):
    def __init__(self, item):
        super().__init__()

    def __call__(self, frame):
        self.append(frame)


def test_an_observer_sees_each_moment_once_with_the_tracks_of_the_results(monkeypatch):
    scripted(monkeypatch, [(10, 20), (145, 160), (200, 210), (700, 705)])
    reading = read(VIDEO, 2, observer=Watcher)
    assert [frame.seconds for frame in reading.observed] == list(range(LENGTH))
    seen = [walk.track for frame in reading.observed for walk in frame.walks]
    assert seen == [walk.track for walk in reading.walks] == [walk.track for walk in read(VIDEO, 2).walks]


@given(st.floats(1, 1e6) | st.just(math.inf), st.floats(0, 1000))
def test_a_start_moves_no_edge_and_no_piece_is_short(length, start):
    whole = pieces.first_piece(VIDEO, DEFAULTS, length).edges
    later = pieces.first_piece(VIDEO, changed(DEFAULTS, "input", start_seconds=start), length).edges
    assert set(later[1:]) <= set(whole) and len(whole) <= pieces.MAX_PIECES + 1
    assert len(whole) == 2 or min(b - a for a, b in pairwise(whole)) >= pieces.MIN_HALF_SECONDS - 1


def test_real_workers_give_the_bytes_that_one_gives(tmp_path):
    """The recording is mostly a still scene at few frames a second, to be quick. The second walker crosses the edge."""
    scene = Scene(tuple(passing(n, distance=4.5, start=start) for n, start in enumerate((5, 59, 90))), noise=0)
    busy = [n / 20 for n in range(2440) if any(w.end - 6 <= n / 20 <= w.end + 1 for w in scene.walkers) or n % 10 == 0]
    with video_writer(tmp_path / "long.mp4", preset="ultrafast") as write:
        for exposure in scene.exposures(busy):
            write(exposure.image, exposure.seconds)
    item, gains = Input("long", tmp_path / "long.mp4", "footage"), []
    alone, shared = read(item, 1), read(item, 2, progress=gains.append)
    assert len(pieces.first_piece(item, DEFAULTS, chain.stated_length(item)).edges) == 3
    assert [round(walk.start / 30) for walk in shared.walks] == [0, 2, 3] and sum(gains) == pytest.approx(1)
    assert list(map(pack_walk, alone.walks)) == list(map(pack_walk, shared.walks))
