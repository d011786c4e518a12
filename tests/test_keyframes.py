"""What `align` and `average` keep of a walk beside its GEI."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gaitpipe
from gaitpipe.packing import pack_walk, unpack_walk
from gaitpipe.records import Cycle, Frame, Picture, Silhouette
from gaitpipe.stages.energy import MAX_KEYFRAMES

PICTURE = Picture(np.zeros((2, 2), np.uint8), None, (2, 2), (0, 0, 2, 2))


def averaged(cycles, frames_per_cycle, landmarks=True):
    """The records of a walk whose landmarks hold their frame's time, and whose silhouettes are as wide as its phase."""
    frames = []
    for number in range(cycles):
        times = number + np.arange(frames_per_cycle) / frames_per_cycle
        silhouettes = tuple(np.tile(np.uint8(255) * (np.arange(88) < 88 * (time % 1)), (128, 1)) for time in times)
        points = tuple(np.full((33, 3), time, np.float32) for time in times) if landmarks else None
        cycle = Cycle(1, number, number + 1, 1.0, "left", tuple(times), silhouettes, landmarks=points)
        frames.append(Frame(number, number + 1, PICTURE, segmenter="person", cycles=(cycle,)))
    return list(gaitpipe.average(frames))


@given(st.integers(1, 40), st.integers(6, 33))
@settings(max_examples=20, deadline=None)
def test_keyframes_cover_every_phase(cycles, frames_per_cycle):
    records = averaged(cycles, frames_per_cycle)
    (walk,) = records[-1].walks
    silhouettes, phases, times = walk.keyframes.silhouettes, walk.keyframes.phases, walk.keyframes.landmarks[:, 0, 0]
    assert min(frames_per_cycle, MAX_KEYFRAMES) <= len(phases) <= MAX_KEYFRAMES
    assert silhouettes.mean(axis=(1, 2)) / 255 == pytest.approx(phases, abs=0.02)
    assert (times - phases + 0.5) % 1 == pytest.approx(0.5, abs=0.04)
    gaps = [later - earlier for earlier, later in pairwise([*phases, phases[0] + 1])]
    assert max(gaps) <= 1 / MAX_KEYFRAMES + 1.01 / frames_per_cycle
    assert walk.segmenter == "person" and records[0].growing[0].keyframes is not None


@pytest.mark.parametrize("landmarks", [True, False])
def test_a_stored_walk_comes_back_exactly(landmarks):
    (walk,) = averaged(3, 14, landmarks)[-1].walks
    ours, stored = walk.keyframes, unpack_walk(pack_walk(walk)).keyframes
    assert (ours.landmarks is not None) == landmarks
    for part in ("silhouettes", "phases", "landmarks"):
        assert np.array_equal(getattr(ours, part), getattr(stored, part))


def test_landmarks_are_aligned_with_their_silhouette():
    points = np.tile(np.float32([[110, 50, 1], [130, 250, 0.5], [100, 150, 0]]), (11, 1))
    body = Silhouette((100, 50, 120, 250), np.full((200, 20), 255, np.uint8), landmarks=points)
    (frame,) = gaitpipe.align([Frame(0, 0.0, PICTURE, silhouettes=(body,))])
    assert np.allclose(frame.silhouettes[0].aligned_landmarks[:3], [[0, 0, 1], [0.1, 1, 0.5], [-0.05, 0.5, 0]])
