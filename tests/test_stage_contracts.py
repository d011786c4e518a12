"""Each stage can be replaced by one that was written from the docs, and the others still give the walk."""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
import stand_ins
from hypothesis import given
from hypothesis.extra.numpy import arrays

import gaitpipe
from gaitpipe import Patch, SettingsError
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing

WALKER = passing(1, distance=4.5, start=0.3)
OURS = {
    "segment": gaitpipe.subtract_background,
    "extract": gaitpipe.extract_silhouettes,
    "track": gaitpipe.track,
    "align": gaitpipe.align,
    "cycles": gaitpipe.detect_cycles,
    "average": gaitpipe.average,
    "match": partial(gaitpipe.match, matcher=stand_ins.Everyone()),
}


@cache
def footage():
    return list(Scene((WALKER,), shadow=0).frames())


def walks_with(frames, **stages):
    for stage in (OURS | stages).values():
        frames = stage(frames)
    return [match.walk for frame in frames for match in frame.matches]


def overlap(a, b):
    return np.minimum(a, b).sum() / np.maximum(a, b).sum()


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        ("segment", stand_ins.difference),
        ("extract", stand_ins.components),
        ("track", stand_ins.one_track),
        ("track", lambda frames: gaitpipe.repair_masks(stand_ins.one_track(frames))),
        ("align", stand_ins.centre_on_mass),
        ("cycles", partial(stand_ins.fixed_cycles, stride=WALKER.stride_seconds)),
        ("average", stand_ins.plain_mean),
    ],
)
def test_a_stand_in_gives_the_same_walk(name, stage):
    [ours] = walks_with(footage())
    theirs = walks_with(footage(), **{name: stage})
    assert len(theirs) == (ours.cycles if name == "average" else 1)
    assert overlap(ours.gei, theirs[0].gei) > 0.75


def test_a_walker_who_is_still_in_view_at_the_end_gives_a_walk():
    [walk] = walks_with(footage()[: len(footage()) * 2 // 3], track=stand_ins.one_track)
    assert walk.track == 7 and walk.stride_seconds == pytest.approx(WALKER.stride_seconds, rel=0.08)


def test_a_segmenter_with_no_background_keeps_the_smaller_of_two_people():
    pair = Scene((passing(1, distance=3.6, start=2.5), passing(2, view=270, distance=8, start=0.3)), shadow=0)
    frames = gaitpipe.extract_silhouettes(stand_ins.difference(pair.frames()))
    heights = [sorted(len(body.mask) for body in frame.silhouettes if not body.flaw) for frame in frames]
    assert sum(len(both) == 2 and both[0] < 0.5 * both[1] for both in heights) > 10


@given(arrays(bool, (4, 3)))
def test_a_mask_is_whatever_is_not_zero(mask):
    for given_mask in (mask, mask.astype(np.uint8), mask * np.uint8(255), mask * 1.0, mask * np.int64(3)):
        kept = Patch((0, 0, 3, 4), given_mask).mask
        assert kept.dtype == np.uint8 and np.array_equal(kept, mask * 255)


def test_workers_run_the_segmenter_that_the_settings_name(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=":")
    clips = [Scene((passing(n, distance=4.5),), shadow=0).write(tmp_path / f"{n}.mp4") for n in (1, 2)]
    gallery = gaitpipe.Gallery(tmp_path / "gallery.db")
    gallery.enroll("ada", clips[0])
    settings = changed(DEFAULTS, "segmentation", segmenter="stand_ins:difference")
    assert [match.walk.segmenter for match in gaitpipe.identify(clips, gallery, settings=settings)] == [None, None]
    assert [match.walk.segmenter for match in gaitpipe.identify(clips, gallery)] == ["background", "background"]


def test_a_segmenter_that_is_not_there_is_named():
    with pytest.raises(SettingsError, match="stand_ins:absent cannot be imported"):
        list(gaitpipe.process(footage(), changed(DEFAULTS, "segmentation", segmenter="stand_ins:absent")))
