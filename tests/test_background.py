"""Footage that is hard on a background model gives the walk that the clean footage gives."""

from functools import cache

import cv2
import numpy as np
import pytest

from gaitpipe import process
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.inputs import find_inputs
from gaitpipe.pipeline import process_input
from gaitpipe.simulation.scenes import Scene, frames_of, hand_held, write_video
from gaitpipe.simulation.walkers import passing

BACKGROUND = changed(DEFAULTS, "segmentation", segmenter="background")


@cache
def footage(start=0.3, shaky=False):
    slide = hand_held(drift=0.012) if shaky else None
    return list(Scene((passing(1, distance=4.5, start=start),), slide=slide).exposures())


def walks(exposures, change=lambda image, seconds: image, live=False):
    changed_ones = (one._replace(image=change(one.image, one.seconds)) for one in exposures)
    return [walk for frame in process(frames_of(changed_ones), BACKGROUND, live=live) for walk in frame.walks]


def assert_same_walk(found, exposures, overlap=0.9):
    [clean], [walk] = walks(exposures), found
    assert np.minimum(walk.gei, clean.gei).sum() / np.maximum(walk.gei, clean.gei).sum() > overlap


def grey(image):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("span", [(0, 0.01), (0, 0.3), (1.99, 2.01), (3.5, 9)])
def test_blank_frames_anywhere(level, span):
    clip = footage()[:90]
    found = walks(clip, lambda image, t: np.full_like(image, level) if span[0] <= t <= span[1] else image)
    assert_same_walk(found, clip)


def test_a_camera_whose_first_frames_are_black():
    clip = footage(start=1.0)
    assert_same_walk(walks(clip, lambda image, t: image * np.uint8(t > 0.1), live=True), clip)


def test_a_fade_from_black():
    clip = footage(start=1.0)
    assert_same_walk(walks(clip, lambda image, t: cv2.convertScaleAbs(image, alpha=min(t / 0.8, 1))), clip)


@pytest.mark.parametrize("night_first", [False, True])
def test_night_mode_switches_before_the_walk(night_first):
    clip = footage(start=1.5)
    assert_same_walk(walks(clip, lambda image, t: grey(image) if (t < 1) == night_first else image), clip, 0.85)


@pytest.mark.parametrize("bars", [(50, 50, 0, 0), (0, 0, 160, 160)])
def test_black_bars_around_a_shaky_picture(bars):
    clip = footage(shaky=True)
    assert_same_walk(walks(clip, lambda image, t: cv2.copyMakeBorder(image, *bars, cv2.BORDER_CONSTANT)), clip, 0.85)


def test_a_dim_and_noisy_picture():
    rng = np.random.default_rng(0)

    def dim(image, seconds):
        return (0.12 * image + rng.normal(0, 1, image.shape)).round().clip(0, 255).astype(np.uint8)

    assert_same_walk(walks(footage(), dim), footage(), 0.85)


def test_a_walk_after_a_switch_in_an_empty_scene_loses_no_frames(tmp_path):
    clip = [one._replace(image=grey(one.image)) if one.seconds > 6 else one for one in footage(start=6.5)]
    [source] = find_inputs([write_video(tmp_path / "night.mp4", clip)])
    times = [frame.seconds for frame in process_input(source, BACKGROUND) if frame.silhouettes]
    assert np.diff(times).max() < 0.1
