"""The scene renderer's truth, and the sample videos."""

import numpy as np
import pytest

from gaitpipe.simulation.samples import SEEDS, sample_clips, sample_folder
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import Walker, passing


def test_a_scene_is_seeded():
    first, again, other = (next(Scene((passing(1),), seed=seed).exposures([3.0])).image for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_true_mask_is_where_the_walker_is_painted():
    [with_walker], [empty] = (Scene(who, noise=0, shadow=0).exposures([3.0]) for who in ((passing(1),), ()))
    changed = np.abs(with_walker.image.astype(int) - empty.image).max(axis=2) > 45
    truth = with_walker.truth == 1
    assert np.sum(changed & truth) > 0.8 * np.sum(changed | truth)


def test_the_true_stride_is_the_period_of_the_body():
    walker = Walker.at(1, (0, 5), pace=1.3).mark_time(5)
    now, later, between = (walker.body_at(1 + n * walker.stride_seconds).solids for n in (0, 1, 0.5))
    assert now == pytest.approx(later, abs=1e-4)
    assert np.abs(now - between).max() > 0.1


def test_a_passing_walker_starts_and_ends_out_of_view():
    walker = passing(1)
    seen = [exposure.truth.any() for exposure in Scene((walker,)).exposures([1.0, 3.0, walker.end - 0.01])]
    assert seen == [False, True, False]


def test_the_samples_are_complete_small_and_outside_the_training_set():
    clips = sample_clips()
    assert {clip.path for clip in clips} == set(sample_folder().rglob("*.mp4"))
    assert sum(clip.path.stat().st_size for clip in clips) < 5e6
    assert sum(clip.person is None for clip in clips) == 1
    assert max(SEEDS.values()) < 1_000_000
