"""Each stage alone, on masks and records made for it."""

from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gaitpipe.flaws import Flaw
from gaitpipe.pipeline import process
from gaitpipe.records import Cycle, Ending, Frame, Patch, Picture
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.stages.alignment import aligned, upper_centroid
from gaitpipe.stages.bodies import bodies
from gaitpipe.stages.camera_motion.registration import STILL, Registration
from gaitpipe.stages.cycles.period import Rhythm, find_rhythm
from gaitpipe.stages.energy import average, cycle_energy
from gaitpipe.stages.outcomes import walks_of
from gaitpipe.stages.segmentation.background import subtract_background
from gaitpipe.stages.segmentation.background.exposure import tone_curves
from gaitpipe.stages.segmentation.background.learning import pixel_median
from gaitpipe.stages.silhouettes import extract_silhouettes
from gaitpipe.stages.tracking.association import MAX_WALKERS, track

WALKER = passing(1, distance=4.5, start=0.2)


def picture(luma):
    return Picture(luma, None, luma.shape[::-1], (0, 0, *luma.shape[::-1]))


def figure(height, x=0, y=0, shape=None):
    """A head, a trunk and two legs."""
    mask = np.zeros(shape or (height, height // 2), np.uint8)
    for left, top, right, bottom in ((20, 0, 30, 14), (13, 14, 37, 55), (13, 55, 23, 100), (27, 55, 37, 100)):
        mask[
            y + top * height // 100 : y + bottom * height // 100, x + left * height // 100 : x + right * height // 100
        ] = 255
    return mask


def footage(masks, fps=25):
    """Frames as the background stage leaves them."""
    for index, mask in enumerate(masks):
        whole = picture(mask)
        yield Frame(index, index / fps, whole, background=whole, patches=(Patch(whole.source_xyxy, mask),))


@cache
def true_masks():
    return [(exposure.truth * 255) for exposure in Scene((WALKER,), noise=0, shadow=0).exposures()]


def walks_in(masks):
    frames = (Frame(index, index / 25, picture(mask)) for index, mask in enumerate(masks))
    return list(walks_of(process(frames, masks=True)))


@given(st.integers(40, 600), st.integers(0, 30), st.integers(0, 30))
def test_alignment_fills_the_height_and_centres_the_upper_half(height, before, after):
    mask = figure(height)
    mask[height // 4 : height // 3, height // 3 :] = 255  # an arm, so that the centroid is not the middle
    result = aligned(np.pad(mask, ((0, 0), (before, after))))
    assert result.shape == (128, 88)
    assert result[0].max() == result[-1].max() == 255
    assert upper_centroid(result) == pytest.approx(43.5, abs=0.2)
    assert result.sum() / 128**2 == pytest.approx(mask.sum() / height**2, rel=0.04)


@given(arrays(np.uint8, (40, 30), elements=st.sampled_from([0, 255])))
def test_every_body_is_tightly_cropped(mask):
    for (left, top, right, bottom), body in bodies(Patch((5, 7, 35, 47), mask), 4):
        assert cv2.boundingRect(body) == (0, 0, right - left, bottom - top)
        assert 5 <= left < right <= 35 and 7 <= top < bottom <= 47


def test_pieces_are_one_body_and_neighbours_are_two():
    mask = figure(100, 10, 10, (130, 120)) | figure(100, 40, 10, (130, 120))
    mask[24:28] = mask[60:70] = 0
    mask[2, 35] = 255
    assert sorted(box for box, _ in bodies(Patch((0, 0, 120, 130), mask), 16)) == [(23, 10, 47, 110), (53, 10, 77, 110)]


def test_someone_further_off_is_no_part_of_the_walker_below_them():
    mask = figure(80, 12, 5, (200, 70)) | figure(100, 10, 99, (200, 70))
    assert sorted(len(body) for _, body in bodies(Patch((0, 0, 70, 200), mask), 16)) == [80, 100]


@pytest.mark.parametrize(
    ("crop", "flaw"),
    [
        (np.s_[:], None),
        (np.s_[:100], Flaw.FEET_OUT),
        (np.s_[30:], Flaw.HEAD_OUT),
        (np.s_[:, 60:], Flaw.AT_SIDE),
        (np.s_[::4, ::4], Flaw.TOO_SMALL),
    ],
)
def test_a_flaw_names_what_is_wrong(crop, flaw):
    [frame] = extract_silhouettes(footage([figure(100, 40, 20, (140, 140))[crop].copy()]))
    assert [body.flaw for body in frame.silhouettes] == [flaw]


def test_a_reflection_is_cut_off_and_a_lost_head_is_noticed():
    masks = [figure(100, 20 + 2 * n, 30, (180, 160)) for n in range(12)]
    masks[8][130:155, 50:55] = 255
    masks[10][:45] = 0
    found = [frame.silhouettes[0] for frame in track(extract_silhouettes(footage(masks))) if not frame.closing]
    assert {body.track for body in found} == {1}
    assert (found[8].xyxy[3], found[8].flaw) == (130, None)
    assert found[10].flaw == Flaw.HIDDEN


def test_a_trunk_and_legs_that_began_apart_become_one_walker():
    masks = [figure(100, 20 + 2 * n, 30, (180, 160)) for n in range(30)]
    for mask in masks[:6]:
        mask[96:105] = mask[95:105].max(axis=0) | np.roll(mask[100], 5)  # hips that join the legs
        mask[70:96] = 0
    frames = list(track(extract_silhouettes(footage(masks))))
    assert len(frames[5].silhouettes) == 2
    assert [body.flaw for frame in frames[6:-1] for body in frame.silhouettes].count(Flaw.MERGED) == 0
    assert [(len(body.mask), body.flaw) for body in frames[-2].silhouettes] == [(100, None)]


def test_walkers_past_the_limit_are_refused_by_name():
    crowd = np.hstack([figure(40, 5, 5, (50, 40))] * (MAX_WALKERS + 2))
    frame = next(track(extract_silhouettes(footage([crowd]))))
    assert len(frame.tracks) == MAX_WALKERS
    assert [body.flaw for body in frame.silhouettes if body.track is None] == [Flaw.CROWD] * 2


def cycle_of(times, levels, start=0.0):
    silhouettes = tuple(np.full((128, 88), level, np.uint8) for level in levels)
    return Cycle(1, start, start + 1, 1.0, "left", tuple(times), silhouettes)


@given(st.lists(st.floats(0, 0.999), max_size=30))
def test_crowded_frames_do_not_outweigh_their_phase(extra):
    times = sorted({*np.arange(0, 1, 1 / 41), *extra})
    levels = [round(100 + 100 * np.sin(4 * np.pi * seconds)) for seconds in times]
    assert cycle_energy(cycle_of(times, levels)) == pytest.approx(100, abs=1)


def test_a_walk_is_the_mean_of_its_cycles_and_of_the_share_after_them():
    blank, times = picture(np.zeros((2, 2), np.uint8)), np.arange(0, 1, 0.1)
    ending = Ending(1, 0, 3, None, 1.0, 0.5, cycle_of(times + 1.5, [200] * 10, 1.5))
    frames = [
        Frame(0, 1, blank, cycles=(cycle_of(times, [50] * 10),)),
        Frame(1, 2, blank, cycles=(cycle_of(times + 1, [100] * 10, 1),)),
        Frame(2, 3, blank, endings=(ending,)),
    ]
    first, second, last = average(frames)
    assert (first.cycles[0].gei == 50).all() and (second.growing[0].gei == 75).all()
    [walk] = last.walks
    assert (walk.gei == 100).all()
    assert (walk.start, walk.end, walk.cycles, walk.seen) == (0, 2.5, 2, (0, 3))


def test_a_wrong_rhythm_at_first_does_not_use_up_a_short_walk(monkeypatch):
    def slow_to_settle(signals, *rest):
        return find_rhythm(signals, *rest) if len(signals.times) > 34 else Rhythm(0.15, 0.5)

    monkeypatch.setattr("gaitpipe.stages.cycles.history.find_rhythm", slow_to_settle)
    [walk] = walks_in(true_masks()[25:65])
    assert (walk.start, walk.stride_seconds) == pytest.approx((0, WALKER.stride_seconds), abs=0.05)


def test_centred_silhouettes_give_the_same_walk_as_travelling_ones():
    [travelling] = walks_in(true_masks())
    boxes = [(mask, *cv2.boundingRect(mask)) for mask in true_masks()]
    [centred] = walks_in(
        [(aligned(m[y : y + h, x : x + w]) > 127) * np.uint8(255) for m, x, y, w, h in boxes if 0 < x < 320 - w]
    )
    assert (travelling.direction, centred.direction) == ("left", None)
    assert centred.stride_seconds == pytest.approx(WALKER.stride_seconds, rel=0.03)
    assert np.abs(centred.gei - travelling.gei.astype(int)).mean() < 2


@given(st.lists(arrays(np.uint8, (24, 20), elements=st.sampled_from([0, 255])), min_size=1, max_size=25))
def test_any_masks_give_one_record_a_frame_and_an_answer(masks):
    frames = [Frame(n, n / 10, picture(np.kron(mask, np.ones((2, 2), np.uint8)))) for n, mask in enumerate(masks)]
    for are_masks in (True, False):
        records = list(process(frames, masks=are_masks))
        assert [record.index for record in records if not record.closing] == list(range(len(masks)))
        assert list(walks_of(records))


def test_a_live_chain_reads_no_frame_ahead_and_closes_its_source():
    log = []

    def camera():
        try:
            for frame in Scene(seconds=2).frames():
                log.append(frame.index)
                yield frame
        finally:
            log.append("closed")

    records = process(camera(), live=True)
    assert [record.index for record in islice(records, 3)] == log == [0, 1, 2]
    records.close()
    assert log[-1] == "closed"


def test_a_background_that_was_handed_out_never_changes():
    kept = [
        (frame.background, frame.background.luma.copy()) for frame in subtract_background(Scene((WALKER,)).frames())
    ]
    assert all(np.array_equal(background.luma, copy) for background, copy in kept)


@given(arrays(np.uint8, st.tuples(st.integers(0, 5).map(lambda n: 2 * n + 1), st.just(6), st.just(5))))
def test_the_sifted_median_is_the_median(stack):
    assert np.array_equal(pixel_median(list(stack)), np.median(stack, axis=0))


@cache
def texture():
    noise = np.random.default_rng(0).standard_normal((120, 160))
    layers = sum(cv2.GaussianBlur(noise, (0, 0), size) * size for size in (1.5, 4, 8))
    return cv2.normalize(layers, None, 40, 170, cv2.NORM_MINMAX, cv2.CV_8U)


@given(st.floats(0.6, 1.3))
def test_exposure_is_measured_past_a_walker(gain):
    after = (16 + gain * (texture() - 16.0)).round().astype(np.uint8)
    expected = after.copy()
    after[10:110, 60:80] = 20
    [curve] = tone_curves([texture()], [after], None)
    assert np.abs(curve[texture()] - expected.astype(int)).mean() < 1


@given(st.floats(-6, 6), st.floats(-6, 6))
def test_camera_motion_is_measured_past_a_walker(x, y):
    moved = cv2.warpAffine(texture(), np.array([[1, 0, x], [0, 1, y]]), (160, 120), borderMode=cv2.BORDER_REFLECT)
    moved[10:110, 60:80] = 20
    motion = Registration(texture()).locate(moved, STILL)
    assert Registration(texture()).shifts(motion)[:, 0] == pytest.approx((x, y), abs=0.3)


def test_a_walker_on_a_bare_wall_is_not_camera_motion():
    before, after = (200 - figure(100, x, 10, (120, 160)) // 2 for x in (50, 54))
    assert Registration(before).locate(after, STILL) is STILL
