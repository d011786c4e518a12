"""Only one whole, walking person gives a walk, and whatever gives none gets its real cause."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.flaws import Reason
from gaitpipe.pipeline import process
from gaitpipe.records import Ending, Frame, NoWalk, Patch, Picture, Walk
from gaitpipe.simulation import rebuild_judge, scenery
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.failures import examples
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.scenes import Scene, following, frames_of
from gaitpipe.simulation.walkers import Walker, passing
from gaitpipe.stages.alignment import align
from gaitpipe.stages.cycles import quality
from gaitpipe.stages.cycles.detection import detect_cycles
from gaitpipe.stages.cycles.period import Rhythm, find_rhythm
from gaitpipe.stages.cycles.quality import TRUSTED, Finding, judge_stride
from gaitpipe.stages.cycles.strides import Course, has_turned
from gaitpipe.stages.energy import average
from gaitpipe.stages.outcomes import judged_gei, walks_of
from gaitpipe.stages.silhouettes import extract_silhouettes

BACKGROUND = changed(DEFAULTS, "segmentation", segmenter="background")
PERSON = changed(DEFAULTS, "segmentation", segmenter="person")
WALKER = passing(1, distance=4.5, start=0.4)
PLAIN = Scene((WALKER,), shadow=0, fps=12.5)
BLANK = Picture(np.zeros((2, 2), np.uint8), None, (2, 2), (0, 0, 2, 2))


def outcomes(scene, settings=BACKGROUND):
    exposures = scene.exposures() if isinstance(scene, Scene) else scene
    return list(walks_of(process(frames_of(exposures, settings), settings)))


@cache
def truths(scene):
    return [(exposure.seconds, exposure.truth > 0) for exposure in replace(scene, noise=0).exposures()]


def outcomes_of_masks(masks, segmenter=None, slowness=1):
    """What comes of one track's masks, given with their times."""

    def frames():
        for index, (seconds, mask) in enumerate(masks):
            box = 0, 0, *mask.shape[::-1]
            picture = Picture(np.zeros(mask.shape, np.uint8), None, box[2:], box)
            yield Frame(index, slowness * seconds, picture, segmenter=segmenter, patches=(Patch(box, mask, track=1),))

    return list(walks_of(average(detect_cycles(align(extract_silhouettes(frames()))))))


def cropped(scene, hidden_share, at_the_border):
    """The true masks, with this share of the walker's height cut off by the border or by a wall."""
    rows = np.flatnonzero(np.any([mask for _, mask in truths(scene)], axis=(0, 2)))
    edge = rows[-1] - round(hidden_share * len(rows))
    return [
        (seconds, np.pad(mask[:edge], ((0, 0 if at_the_border else 30), (0, 0)))) for seconds, mask in truths(scene)
    ]


@cache
def unseen_examples():
    return [example for number in range(900_000, 900_040) for example in examples(number)]


def test_the_judge_is_right_on_people_it_was_not_trained_on():
    taken = {finding: [] for finding in Finding}
    for *stride, finding in unseen_examples():
        taken[finding].append(judge_stride(*stride).probability >= 0.5)
    assert np.mean(taken[Finding.CLEAN] + taken[Finding.FAIR]) > 0.9
    for finding in list(Finding)[Finding.BROKEN :]:
        assert len(taken[finding]) > 30 and np.mean(taken[finding]) < 0.13


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 500))
def test_a_mirror_image_gets_the_same_judgment(number):
    silhouettes, phases, travel, _ = unseen_examples()[number]
    mirrored = judge_stride(silhouettes[..., ::-1].copy(), phases, -np.conj(travel))
    assert mirrored.logits == pytest.approx(judge_stride(silhouettes, phases, travel).logits, abs=0.1)


@pytest.mark.filterwarnings("ignore:Got `batch_size`")
def test_training_is_seeded_and_gives_a_judge_that_loads(tmp_path, monkeypatch):
    descriptions, findings = rebuild_judge.simulate(10)
    for name in "ab":
        rebuild_judge.save(rebuild_judge.fit(descriptions, findings), tmp_path / f"{name}.npz")
    first, second = (np.load(tmp_path / f"{name}.npz") for name in "ab")
    assert all(np.array_equal(first[name], second[name]) for name in first)
    monkeypatch.setattr(quality, "WEIGHTS_PATH", tmp_path / "a.npz")
    monkeypatch.setattr(quality, "_layers", cache(quality._layers.__wrapped__))
    seen = [example for number in range(10) for example in examples(number)]
    assert np.mean([judge_stride(*example[:3]).logits.argmax() == example.finding for example in seen]) > 0.4


def test_a_stored_gei_is_refused_only_if_it_is_plainly_no_walker():
    for view in (0, 45, 90, 180):
        gei = simulate_gei(Person.seeded(view), view)
        assert judged_gei(gei).quality > TRUSTED
        faded = gei.copy()
        faded[30:55] //= 4
        assert 0 < judged_gei(faded).quality < judged_gei(gei).quality
    for corners in (((38, 0), (48, 127)), ((10, 0), (78, 127))):
        block = cv2.rectangle(np.zeros((128, 88), np.uint8), *corners, 255, -1)
        assert judged_gei(cv2.blur(block, (5, 1))) == NoWalk(Reason.NOT_A_GEI)


def test_many_clean_strides_outrank_one_and_a_ragged_one_ranks_last():
    masks = truths(PLAIN)
    rng = np.random.default_rng(0)
    ragged = [(seconds, mask & ~np.kron(rng.random((30, 40)) < 0.2, np.ones((8, 8), bool))) for seconds, mask in masks]
    [[many], [one], [poor]] = (outcomes_of_masks(some) for some in (masks, masks[20:35], ragged[20:35]))
    assert many.cycles > one.cycles == 1
    assert 1 > many.quality > one.quality > TRUSTED
    assert getattr(poor, "quality", 0) < one.quality - 0.1


@pytest.mark.parametrize("hidden_share", [0.2, 0.3, 0.45])
@pytest.mark.parametrize(("at_the_border", "reason"), [(False, Reason.LEGS_HIDDEN), (True, Reason.FEET_OUT)])
def test_a_walker_without_legs_gives_no_walk(hidden_share, at_the_border, reason):
    [missed] = outcomes_of_masks(cropped(PLAIN, hidden_share, at_the_border))
    assert missed.reason == reason


def test_feet_that_only_touch_the_border_are_whole():
    [touching], [clear] = outcomes_of_masks(cropped(PLAIN, 0.025, True)), outcomes_of_masks(truths(PLAIN))
    assert touching.cycles == clear.cycles
    assert np.abs(touching.gei - clear.gei.astype(int)).mean() < 6


def test_two_people_abreast_give_no_walk():
    companion = Walker.at(
        2,
        (WALKER.legs[0].origin[0] + 0.25, 4.9),
        0.4,
        pace=WALKER.person.metres_per_second / Person.seeded(2).metres_per_second,
    )
    [missed] = outcomes(replace(PLAIN, walkers=(WALKER, companion.walk_to((-3.4, 4.9)))))
    assert missed.reason == Reason.MERGED


def test_a_box_drawn_round_the_walker_gives_no_walk():
    def boxed(mask):
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cv2.rectangle(mask.astype(np.uint8), (x - 3, y - 3), (x + width + 3, y + height // 2), 1, -1)

    [missed] = outcomes_of_masks([(seconds, boxed(mask)) for seconds, mask in truths(PLAIN)])
    assert missed.reason == Reason.BROKEN


def test_someone_who_gave_no_walk_is_reported_beside_those_who_did():
    hidden = passing(2, view=270, distance=6.5, start=WALKER.end + 0.3)

    def wall(image, seconds):
        if seconds > WALKER.end:
            image[138:] = scenery.hall(PLAIN.camera, PLAIN.seed)[138:]

    walk, missed = outcomes(replace(PLAIN, walkers=(WALKER, hidden), overlays=(wall,)))
    assert isinstance(walk, Walk)
    assert (missed.reason, missed.track != walk.track) == (Reason.LEGS_HIDDEN, True)
    assert (missed.start, missed.end) == pytest.approx((hidden.legs[0].start, hidden.end), abs=0.8)


def test_things_that_move_are_not_reported_as_people():
    props = scenery.screen((0.55, 0.1, 0.75, 0.3)), scenery.leaves((0, 0, 0.35, 0.28)), scenery.car(WALKER.end, 3)
    assert [type(found) for found in outcomes(replace(PLAIN, props=props, seconds=WALKER.end + 4))] == [Walk]


def test_a_track_that_breaks_is_one_person():
    endings = [Ending(n, start, start + 2, Reason.LEGS_HIDDEN, someone=True) for n, start in enumerate((0, 2.5, 9))]
    frames = [Frame(round(25 * one.end), one.end, BLANK, endings=(one,)) for one in endings]
    assert [(missed.track, missed.start, missed.end) for missed in walks_of(frames)] == [(0, 0, 4.5), (2, 9, 11)]


@pytest.mark.parametrize("view", [90, 45, 0])
def test_walking_on_the_spot_needs_masks_that_are_not_from_the_background(view):
    walker = Walker.at(1, (0, 4.5), view=view).mark_time(4)
    masks = truths(replace(PLAIN, walkers=(walker,)))
    [walk], [missed] = outcomes_of_masks(masks, "person"), outcomes_of_masks(masks, "background")
    assert walk.stride_seconds == pytest.approx(walker.stride_seconds, rel=0.05)
    assert missed.reason == Reason.ON_THE_SPOT


@pytest.mark.parametrize("view", [90, 0])
def test_someone_who_stands_and_sways_gives_no_walk(view):
    [(_, still), *_] = truths(Scene((Walker.at(1, (0, 4.5), view=view).stand(1),), seconds=0.1))
    soles = np.flatnonzero(still.any(axis=1))[-1]

    def leaning(seconds):
        shear = 0.04 * np.sin(2 * np.pi * seconds)
        return cv2.warpAffine(
            still.view(np.uint8), np.array([[1, shear, -shear * soles], [0, 1, 0]]), still.shape[::-1]
        )

    [missed] = outcomes_of_masks([(seconds, leaning(seconds)) for seconds in np.arange(0, 5, 0.08)], "person")
    assert missed.reason == Reason.NOT_WALKING


@pytest.mark.parametrize(("view", "slowness"), [(90, 2), (90, 2.3), (90, 4), (90, 8), (45, 4), (45, 8), (0, 2), (0, 4)])
def test_slow_motion_gives_the_whole_stride(view, slowness):
    walker = passing(1, view, start=0, distance=4.5)
    masks = truths(Scene((walker,), shadow=0, fps=40, seconds=4.5))
    [walk] = outcomes_of_masks(masks, slowness=slowness)
    assert walk.stride_seconds == pytest.approx(slowness * walker.stride_seconds, rel=0.05)


def test_a_short_stored_sequence_gives_a_walk_of_unknown_stride_time():
    masks = truths(replace(PLAIN, fps=25))[50:67]
    [walk], [missed] = outcomes_of_masks(masks, "stored"), outcomes_of_masks(masks)
    assert (walk.cycles, walk.stride_seconds, missed.reason) == (1, None, Reason.TOO_BRIEF)


def test_a_right_angle_starts_a_new_walk():
    walker = Walker.at(1, (4.4, 7.5), 0.4).walk_to((0, 7.5)).walk_to((0, 3.2))
    assert [walk.direction for walk in outcomes(replace(PLAIN, walkers=(walker,)))] == ["left", "toward"]


def test_someone_who_circles_before_a_following_camera_gives_a_walk_for_each_heading(network):
    walker = Walker.at(1, (1.6, 4.2))
    for corner in ((-1.6, 4.2), (-1.6, 7.4), (1.6, 7.4), (1.6, 4.2)):
        walker = walker.walk_to(corner)
    camera = Camera((320, 240), field_degrees=45, pitch_degrees=5)
    walks = outcomes(Scene((walker,), camera, 12.5, walker.end, slide=following(walker, camera)), PERSON)
    assert [walk.direction for walk in walks] == ["left", "away", "right", "toward"]
    assert all(walk.stride_seconds == pytest.approx(walker.stride_seconds, rel=0.1) for walk in walks)
    assert all(walk.keyframes.landmarks is not None for walk in walks)


def test_the_network_does_not_make_up_legs_behind_a_wall(network):
    found = outcomes(replace(PLAIN, overlays=(scenery.block((0, 0.63, 1, 1)),)), PERSON)
    assert {missed.reason for missed in found} == {Reason.LEGS_HIDDEN}


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_clip_that_lies_on_its_side_is_said_to(quarter_turns):
    turned = (one._replace(image=np.rot90(one.image, quarter_turns).copy()) for one in PLAIN.exposures())
    assert {missed.reason for missed in outcomes(turned)} == {Reason.SIDEWAYS}


def test_three_frames_a_second_are_said_to_be_too_few():
    assert {missed.reason for missed in outcomes(replace(PLAIN, fps=3))} == {Reason.FEW_FRAMES}


@pytest.mark.parametrize("region", [(0, 0, 320, 40), (0, 0, 320, 140), (140, 0, 40, 240)])
def test_a_region_that_misses_the_walker_is_named(region):
    found = outcomes(PLAIN, changed(BACKGROUND, "input", region_xywh=region))
    assert {missed.reason for missed in found} == {Reason.OUTSIDE_REGION}


def test_a_reason_says_when_the_network_would_help():
    [missed] = walks_of([Frame(0, 0, BLANK, needs_network=True, endings=(Ending(1, 0, 1, Reason.ON_THE_SPOT),))])
    assert (
        missed.needs_network and missed.reason.startswith(Reason.ON_THE_SPOT) and "gaitpipe download" in missed.reason
    )


@pytest.mark.parametrize(("travel", "turned"), [(0.6 - 0.3j, False), (0.3 + 0.7j, True), (0j, True), (-0.6, True)])
def test_wavering_landmarks_are_no_turn_on_a_straight_way(travel, turned):
    assert has_turned(Course(travel, 0.7 + 0.7j), Course(0.6 - 0.4j, 0.7 - 0.7j)) == turned


def test_refused_parts_of_a_step_do_not_count_against_the_slow_stride_that_holds_them(monkeypatch):
    def hasty(signals, *rest):
        return Rhythm(0.9, 0.9) if rest[-1] and np.ptp(signals.times) < 1.8 else find_rhythm(signals, *rest)

    monkeypatch.setattr("gaitpipe.stages.cycles.history.find_rhythm", hasty)
    walker = Walker.at(1, (0, 4.5)).mark_time(1.3)
    [walk] = outcomes_of_masks(truths(Scene((walker,), fps=50, seconds=1.3)), "person", slowness=4)
    assert walk.stride_seconds == pytest.approx(4 * walker.stride_seconds, rel=0.08)
