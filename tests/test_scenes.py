"""Ordinary footage, kind by kind, from simulated frames to walks."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from gaitpipe.gallery.store import Gallery
from gaitpipe.matching.naming import match
from gaitpipe.pipeline import process
from gaitpipe.records import NoWalk, Walk
from gaitpipe.rendering.drawing import foreground
from gaitpipe.simulation import scenery
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.scenes import Scene, cut_together, following, frames_of, hand_held
from gaitpipe.simulation.walkers import Walker, passing
from gaitpipe.stages.alignment import aligned
from gaitpipe.stages.outcomes import walks_of

WALKER = passing(1, distance=4.5, start=0.4)
PLAIN = Scene((WALKER,), shadow=0)
WALL = scenery.wall_colour(PLAIN.seed)


class Run:
    """What the pipeline made of some exposures, beside their truth."""

    def __init__(self, exposures):
        exposures = list(exposures.exposures() if isinstance(exposures, Scene) else exposures)
        self.truths = [exposure.truth for exposure in exposures]
        self.frames = list(process(frames_of(exposures)))
        results = list(walks_of(self.frames))
        self.walks = sorted((result for result in results if isinstance(result, Walk)), key=lambda walk: walk.start)
        self.reason = results[0].reason if isinstance(results[0], NoWalk) else None

    def used(self, track):
        """Each silhouette of a track that was not left out, with its frame's truth."""
        for frame in self.frames:
            for body in frame.silhouettes:
                if body.track == track and not body.flaw:
                    yield body, self.truths[frame.index]

    def overlaps(self, track, number=1):
        """How well each used silhouette covers the true walker, as intersection over union."""
        scores = []
        for body, truth in self.used(track):
            left, top, right, bottom = body.xyxy
            both = np.sum((truth[top:bottom, left:right] == number) & (body.mask > 0))
            scores.append(both / (np.sum(truth == number) + np.count_nonzero(body.mask) - both))
        return np.array(scores)


def true_gei(scene):
    masks = [(exposure.truth == 1).astype(np.uint8) * 255 for exposure in replace(scene, noise=0).exposures()]
    boxes = [(mask, *cv2.boundingRect(mask)) for mask in masks]
    whole = [mask[y : y + h, x : x + w] for mask, x, y, w, h in boxes if x > 0 and x + w < mask.shape[1]]
    return np.mean([aligned(mask) for mask in whole], axis=0)


@pytest.fixture(scope="module")
def clean_gei():
    return true_gei(PLAIN)


def gei_error(gei, reference):
    return np.abs(gei - reference).sum() / reference.sum()


def assert_stride(walk, walker):
    assert walk.stride_seconds == pytest.approx(walker.stride_seconds, rel=0.08)


NUISANCES = {
    "none": {},
    "cast shadow": {"shadow": 0.4},
    "floor reflection": {"reflection": 0.25},
    "auto-exposure": {"overlays": (scenery.lighting(lambda seconds: 1 + 0.2 * np.sin(1.5 * seconds)),)},
    "lights switched on": {"overlays": (scenery.lighting(lambda seconds: 0.55 if seconds < 2.2 else 1.05),)},
    "screen": {"props": (scenery.screen((0.55, 0.1, 0.75, 0.3)),)},
    "leaves": {"props": (scenery.leaves((0, 0, 0.35, 0.28)),)},
    "clock": {"overlays": (scenery.clock,)},
    "sensor noise": {"noise": 10},
    "shaking camera": {"slide": hand_held(drift=0)},
    "drifting camera": {"slide": hand_held(shake=0.001, drift=0.015)},
}


@pytest.mark.parametrize("kind", NUISANCES)
def test_a_nuisance_leaves_one_clean_walk(kind, clean_gei):
    run = Run(replace(PLAIN, **NUISANCES[kind]))
    [walk] = run.walks
    assert_stride(walk, WALKER)
    assert walk.direction == "left"
    assert walk.cycles >= 2
    assert np.median(run.overlaps(walk.track)) > 0.8
    assert gei_error(walk.gei, clean_gei) < 0.2


def test_a_body_in_pieces_is_one_person():
    walker = WALKER.wearing(top=tuple(level - 12 for level in WALL))
    run = Run(replace(PLAIN, walkers=(walker,)))
    [walk] = run.walks
    assert_stride(walk, walker)
    heights = [len(body.mask) / np.ptp(np.nonzero(truth)[0]) for body, truth in run.used(walk.track)]
    assert np.quantile(heights, 0.1) > 0.9


@pytest.mark.parametrize("standing_seconds", [0, 5])
def test_someone_in_the_first_frame_leaves_no_ghost(standing_seconds):
    walker = Walker.at(1, (1.8, 4.5)).stand(standing_seconds).walk_to((-3.3, 4.5))
    run = Run(Scene((walker,), seconds=walker.end + 1))
    [walk] = run.walks
    assert_stride(walk, walker)
    assert walk.start > standing_seconds - 0.5
    assert np.median(run.overlaps(walk.track)[-40:]) > 0.8
    assert np.count_nonzero(foreground(run.frames[-2])) < 50


def test_someone_who_stops_for_a_while_leaves_no_ghost():
    walker = Walker.at(1, (3.3, 4.5), 0.4).walk_to((-1.5, 4.5)).stand(8).walk_to((-3.3, 4.5))
    run = Run(Scene((walker,), fps=12.5, seconds=walker.end + 1))
    assert_stride(run.walks[0], walker)
    assert all(walk.end - walk.start < 5 for walk in run.walks)
    assert np.count_nonzero(foreground(run.frames[-2])) < 50


def test_no_walk_spans_a_scene_cut():
    first = replace(PLAIN, seconds=3.4)
    second = Scene((Walker.at(2, (-0.8, 4.5)).walk_to((3.3, 4.5)),), Camera((320, 240), pitch_degrees=9), seed=3)
    before, after = Run(cut_together(first, second)).walks
    assert before.end <= 3.45
    assert after.start >= 3.35
    assert before.track != after.track
    assert (before.direction, after.direction) == ("left", "right")


def test_frames_at_the_border_are_left_out():
    run = Run(PLAIN)
    cut_off = [truth[:, [0, -1]].sum() > 3 for _, truth in run.used(run.walks[0].track)]
    assert cut_off
    assert not any(cut_off)


def test_feet_out_of_view_give_a_reason():
    run = Run(replace(PLAIN, camera=Camera((320, 240), pitch_degrees=-13)))
    assert "feet" in run.reason


@pytest.mark.parametrize("area", [(0.47, 0, 0.53, 1), (0.42, 0.6, 0.58, 0.9)], ids=["pillar", "counter"])
def test_hidden_frames_are_left_out(area, clean_gei):
    run = Run(replace(PLAIN, overlays=(scenery.block(area),)))
    [walk] = run.walks
    assert run.overlaps(walk.track).min() > 0.6
    assert gei_error(walk.gei, clean_gei) < 0.25


@pytest.mark.parametrize("distance", [4.7, 6.0])
def test_walkers_who_cross_keep_their_tracks(distance):
    other = passing(3, view=270, distance=distance, start=0.2)
    run = Run(Scene((WALKER, other)))
    walks = {walk.direction: walk for walk in run.walks}
    assert len(run.walks) == len(walks) == 2
    for number, (direction, walker) in enumerate((("left", WALKER), ("right", other)), 1):
        assert_stride(walks[direction], walker)
        assert walks[direction].end - walks[direction].start > 2.5
        assert run.overlaps(walks[direction].track, number).min() > 0.6


def test_twins_in_view_together_do_not_share_a_name(tmp_path):
    gallery = Gallery(tmp_path / "gallery.db")
    gallery.add("ada", Run(PLAIN).walks, "ada.mp4")
    twins = Run(replace(PLAIN, walkers=(WALKER, passing(1, distance=4.5, start=1.9))))
    answers = [answer for frame in match(twins.frames, gallery.matcher()) for answer in frame.matches]
    assert sorted(answer.person or "unknown" for answer in answers) == ["ada", "unknown"]
    assert all(answer.candidates[0].distance < answer.threshold for answer in answers)


@pytest.mark.parametrize(
    ("route", "directions"),
    [([(3.3, 4.5), (-2, 4.5), (3.3, 4.5)], ["left", "right"]), ([(0, 3.5), (0, 8), (0, 3.5)], ["away", "toward"])],
)
def test_turning_round_starts_a_new_walk(route, directions):
    walker = Walker.at(1, route[0], 0.4).walk_to(route[1]).walk_to(route[2])
    there, back = Run(Scene((walker,))).walks
    assert [there.direction, back.direction] == directions
    assert there.end < walker.legs[0].end + 0.5
    assert back.start > walker.legs[0].end - 0.5


NOT_WALKS = {
    "empty": Scene(seconds=2),
    "on the spot": Scene((Walker.at(1, (0, 4.5), 0.4).mark_time(5),)),
    "car": Scene(props=(scenery.car(0.4, 3),), seconds=4),
    "dog": Scene(props=(scenery.dog(0.4, 5),), seconds=6),
    "screen, leaves and clock": Scene(props=(scenery.screen(), scenery.leaves()), overlays=(scenery.clock,), seconds=5),
}


@pytest.mark.parametrize("kind", NOT_WALKS)
def test_other_motion_is_not_a_walk(kind):
    run = Run(NOT_WALKS[kind])
    assert run.walks == []
    assert run.reason


def test_a_camera_that_follows_the_walker_gets_a_reason():
    run = Run(replace(PLAIN, slide=following(WALKER)))
    assert "camera" in (run.reason or "")


@pytest.mark.parametrize(
    ("view", "direction"),
    [
        *((view, "toward") for view in (0, 12)),
        *((view, "left") for view in (54, 72, 108, 126)),
        *((view, "away") for view in (168, 180)),
        *((view, "right") for view in (234, 306)),
    ],
)
def test_stride_and_direction_from_every_view(view, direction):
    walker = passing(view + 1, view, start=0.4, distance=4.5)
    [walk] = Run(Scene((walker,))).walks
    assert_stride(walk, walker)
    assert walk.direction == direction


@pytest.mark.parametrize("view", [18, 36, 144, 162])
def test_stride_at_a_slant(view):
    walker = passing(view + 1, view, start=0.4, distance=4.5)
    [walk] = Run(Scene((walker,))).walks
    assert_stride(walk, walker)


@pytest.mark.parametrize(("view", "fps"), [(90, 10), (0, 10), (90, 60), (90, 120)])
def test_stride_at_any_frame_rate(view, fps):
    walker = passing(1, view, start=0.4, distance=4)
    [walk] = Run(Scene((walker,), fps=fps)).walks
    assert_stride(walk, walker)


def test_stride_at_an_uneven_frame_rate(clean_gei):
    times = np.cumsum(np.random.default_rng(0).choice([1 / 60, 1 / 30, 1 / 15, 1 / 8], 200))
    [walk] = Run(PLAIN.exposures(times[times < PLAIN.duration].tolist())).walks
    assert_stride(walk, WALKER)
    assert gei_error(walk.gei, clean_gei) < 0.2


@pytest.mark.parametrize(("view", "pace"), [(90, 0.55), (90, 1.4), (90, 2), (180, 0.65), (0, 1.4)])
def test_stride_at_any_pace(view, pace):
    """A pace of 2 is a clip whose header doubles its rate."""
    walker = passing(1, view, start=0.4, distance=4.5, pace=pace)
    [walk] = Run(Scene((walker,), fps=25 * pace)).walks
    assert_stride(walk, walker)


def narrow_room(strides):
    """The walker is wholly in view for about this many strides."""
    metres = strides * WALKER.stride_seconds * WALKER.person.metres_per_second + 0.7
    width = 2 * round(metres / 4.5 * 277 / 2)
    camera = Camera((width, 240), field_degrees=np.degrees(2 * np.arctan(width / 2 / 277)))
    return Scene((passing(1, distance=4.5, start=0.4, camera=camera),), camera)


def test_barely_one_stride_is_used(clean_gei):
    [walk] = Run(narrow_room(1.1)).walks
    assert walk.cycles == 1
    assert_stride(walk, WALKER)
    assert gei_error(walk.gei, clean_gei) < 0.25


def test_less_than_a_step_is_too_little():
    run = Run(narrow_room(0.3))
    assert run.walks == []
    assert "nobody" not in run.reason
