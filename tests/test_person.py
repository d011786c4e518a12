"""The person segmenter and `auto`, with the real network on simulated footage."""

import subprocess
import sys
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import InputError, NetworkError
from gaitpipe.pipeline import process, process_input
from gaitpipe.pipeline.doubts import WAIT_SECONDS
from gaitpipe.simulation.scenes import Scene, following
from gaitpipe.simulation.walkers import Walker, passing
from gaitpipe.sources.inputs import Input
from gaitpipe.stages.segmentation.person import weights
from gaitpipe.stages.segmentation.person.crops import Crop, cropped
from gaitpipe.stages.segmentation.person.masks import fused, snapped
from gaitpipe.stages.segmentation.person.network import Network
from gaitpipe.stages.segmentation.person.seeding import MAX_SAVED_TRIES, TRIES_PER_SECOND, Seeder, tiles

PERSON, BACKGROUND = (changed(DEFAULTS, "segmentation", segmenter=name) for name in ("person", "background"))
WALKER = passing(1, distance=4.5, start=0.3)
FOLLOWED = Walker.at(1, (2.2, 4.5)).walk_to((-2.2, 4.5))
SCENES = {
    "clean": Scene((WALKER,)),
    "treadmill": Scene((Walker.at(1, (0, 4.5)).mark_time(7),), seconds=7),
    "following": Scene((FOLLOWED,), seconds=FOLLOWED.end, slide=following(FOLLOWED)),
    "crossing": Scene((passing(1, distance=4.5, start=0.3), passing(2, view=270, distance=5.2, start=0))),
    "standing": Scene((Walker.at(1, (0, 4.5)).stand(6),), seconds=6),
    "beside a treadmill": Scene(
        (Walker.at(2, (0, 10)).mark_time(7), passing(1, distance=4.5, start=0.1)),
        camera=replace(Scene().camera, size=(480, 360), height_metres=4, pitch_degrees=25),
    ),
}


@cache
def footage(name):
    return list(SCENES[name].frames())


def walks_in(frames, settings=DEFAULTS, **options):
    return [walk for frame in process(frames, settings, **options) for walk in frame.walks]


def overlap(a, b):
    return np.minimum(a, b).sum() / np.maximum(a, b).sum()


@pytest.fixture
def calls(monkeypatch):
    """The crops that the landmark model is given."""
    crops, pose = [], Network.pose
    monkeypatch.setattr(Network, "pose", lambda *given: crops.append(given[2]) or pose(*given))
    return crops


@pytest.mark.parametrize("name", ["treadmill", "following"])
def test_auto_turns_to_the_network_from_the_first_step(network, calls, name):
    records = list(process(footage(name)))
    [walk] = [walk for frame in records for walk in frame.walks]
    assert walk.segmenter == "person" and walk.start < 0.6 and walk.keyframes.landmarks is not None
    assert walk.stride_seconds == pytest.approx(WALKER.stride_seconds, rel=0.08)
    assert overlap(walk.gei, walks_in(footage("clean"), BACKGROUND)[0].gei) > 0.75
    assert len(calls) < 16 * SCENES[name].duration
    assert [frame.index for frame in records[:-1]] == [frame.index for frame in footage(name)] and records[-1].closing
    assert all(any(body.track == walk.track for body in frame.silhouettes) for frame in records[20:-1])


def test_clean_footage_is_left_to_background_subtraction(network, calls):
    [ours], [plain] = walks_in(footage("clean")), walks_in(footage("clean"), BACKGROUND)
    assert np.array_equal(ours.gei, plain.gei) and ours.segmenter == "background" and not calls


def test_clean_footage_imports_no_runtime(network, tmp_path):
    code = (
        "import sys, gaitpipe; frames = gaitpipe.process(gaitpipe.read_video(sys.argv[1]));"
        "print(sum(len(frame.walks) for frame in frames), 'ai_edge_litert' in sys.modules)"
    )
    clip = SCENES["clean"].write(tmp_path / "clean.mp4")
    assert subprocess.check_output([sys.executable, "-c", code, clip], text=True).split() == ["1", "False"]


def test_each_of_two_gives_one_walk_though_only_one_needs_the_network(network):
    walks = walks_in(footage("beside a treadmill"))
    assert len({walk.track for walk in walks}) == len(walks) == 2


def test_live_gives_each_record_at_once_and_the_same_walk(network):
    read = []
    records = process((read.append(frame.index) or frame for frame in footage("treadmill")), live=True)
    walks = []
    for record in records:
        assert record.index == read[-1]
        walks += record.walks
    [live], [recorded] = walks, walks_in(footage("treadmill"))
    assert live.segmenter == "person" and overlap(live.gei, recorded.gei) > 0.9


def test_records_wait_only_so_long(network):
    read = []
    settings = changed(DEFAULTS, "background", look_ahead_seconds=0)
    records = process((read.append(frame.seconds) or frame for frame in footage("treadmill")), settings)
    assert 1 < max(read[-1] - record.seconds for record in records) < WAIT_SECONDS + 0.3


def test_skipping_frames_hides_no_walker(network, tmp_path):
    clip = SCENES["treadmill"].write(tmp_path / "treadmill.mp4")
    for settings in (DEFAULTS, PERSON):
        [walk] = [walk for frame in process_input(Input("clip", clip, "footage"), settings) for walk in frame.walks]
        assert walk.end - walk.start > 5.5


def test_both_kinds_of_mask_give_the_same_gei(network):
    [ours], [plain] = walks_in(footage("clean"), PERSON), walks_in(footage("clean"), BACKGROUND)
    assert ours.segmenter == "person" and overlap(ours.gei, plain.gei) > 0.9


def test_two_who_cross_keep_their_tracks(network):
    truths = [exposure.truth for exposure in SCENES["crossing"].exposures()]
    shown, walks = set(), []
    for frame in process(footage("crossing"), PERSON):
        walks += frame.walks
        for body in frame.silhouettes:
            if body.aligned is not None:
                left, top, right, bottom = body.xyxy
                shown.add(
                    (body.track, np.bincount(truths[frame.index][top:bottom, left:right][body.mask > 0]).argmax())
                )
    assert sorted(walk.direction for walk in walks) == ["left", "right"]
    assert len(shown) == len(dict(shown)) == len({who for _, who in shown}) == 2


def test_someone_who_stands_is_looked_at_seldom_and_gives_no_walk(network, calls):
    assert not walks_in(footage("standing"), PERSON)
    assert 10 < len(calls) < 7 * SCENES["standing"].duration


def test_every_frame_has_a_mask_when_none_is_skipped(network):
    frames = footage("treadmill")[:20]
    records = list(process(frames, changed(PERSON, "input", skip_frames=False)))
    assert all(len(frame.patches) == 1 for frame in records[5:-1])


def test_a_walker_on_a_dim_stage_is_whole(network):
    def dim(image, _):
        image //= 5

    [walk] = walks_in(Scene((WALKER,), overlays=(dim,), noise=1).frames(), PERSON)
    assert overlap(walk.gei, walks_in(footage("clean"), BACKGROUND)[0].gei) > 0.75


def test_without_the_network_a_clip_that_needs_it_says_what_to_run():
    records = list(process(footage("treadmill")))
    [needy] = [frame for frame in records if frame.needs_network]
    assert "gaitpipe download" in needy.warnings[-1] and len(records) == len(footage("treadmill")) + 1
    assert not any(frame.needs_network or frame.warnings for frame in process(footage("clean")))
    if not weights.runtime_problem():
        with pytest.raises(NetworkError, match="gaitpipe download"):
            next(process(footage("clean"), PERSON))


def test_without_the_runtime_that_is_named(network, monkeypatch):
    monkeypatch.setattr(weights, "RUNTIME", "a_runtime_that_is_not_there")
    assert any("ai-edge-litert" in warning for frame in process(footage("treadmill")) for warning in frame.warnings)
    assert len(walks_in(footage("clean"))) == 1


def test_altered_weights_are_never_run(network, tmp_path):
    for file in weights.FILES:
        (tmp_path / file.name).write_bytes(bytes(file.size))
    with pytest.raises(NetworkError, match="damaged; run `gaitpipe download`"):
        walks_in(footage("treadmill"), changed(PERSON, "segmentation", network_folder=str(tmp_path)))


def test_a_start_gives_the_walk_of_the_whole_reading(tmp_path):
    clip = Input("clip", Scene((passing(1, distance=4.5, start=6),)).write(tmp_path / "late.mp4"), "footage")
    [whole] = [walk for frame in process_input(clip) for walk in frame.walks]
    records = list(process_input(clip, changed(DEFAULTS, "input", start_seconds=5.5)))
    [part] = [walk for frame in records for walk in frame.walks]
    assert records[0].seconds >= 5.5 and np.array_equal(part.gei, whole.gei)
    with pytest.raises(InputError, match="before the start at 14 s"):
        list(process_input(clip, changed(DEFAULTS, "input", start_seconds=14)))


def bar(left, right, top=20, bottom=140):
    mask = np.zeros((160, 96), np.uint8)
    mask[top:bottom, left:right] = 255
    return mask


def test_an_outline_moves_to_the_edge_in_the_picture():
    true, drawn = bar(30, 60), bar(33, 63)
    logits = cv2.GaussianBlur(drawn.astype(np.float32), (0, 0), 3) / 16 - 8
    row = np.flatnonzero(snapped(drawn, logits, np.dstack([200 - true // 2] * 3))[80])
    assert (row[0], row[-1]) == pytest.approx((30, 59), abs=1)


def test_the_foreground_gives_the_outline_but_not_its_holes_and_shadows():
    body, foreground = bar(33, 63), bar(30, 60)
    foreground[60:80], foreground[130:140] = 0, 255
    mask = fused(body, foreground)
    assert np.array_equal(mask[35], foreground[35])
    assert np.array_equal(mask[70], body[70]) and not mask[135, :20].any()
    assert np.array_equal(fused(body, bar(0, 96, 0, 160)), body)


@given(st.floats(-500, 900), st.floats(-500, 900), st.floats(8, 3000), st.booleans())
def test_any_crop_can_be_made(x, y, side, dim):
    picture = footage("standing")[0].picture
    picture = replace(picture, luma=picture.luma // 8 + 16, chroma=None) if dim else picture
    assert cropped(picture, Crop(x, y, side), 256, picture).shape == (256, 256, 3)


@given(st.integers(16, 2000), st.integers(16, 2000))
def test_the_smallest_tiles_overlap_and_cover_the_picture(rows, columns):
    crops = tiles(rows, columns)
    side = crops[-1].side
    for axis, extent in enumerate((columns, rows)):
        centres = sorted({crop[axis] for crop in crops if crop.side == side})
        assert (centres[0], centres[-1]) == pytest.approx((side / 2, extent - side / 2))
        assert all(b - a < 0.75 * side for a, b in pairwise(centres))


def test_scenery_in_motion_gets_few_tries():
    seeder, places = Seeder(None), np.random.default_rng(0).uniform(50, 900, (130, 20, 3))
    tries = [
        crop
        for look, crops in enumerate(places)
        for crop in seeder.from_motion([Crop(*crop) for crop in crops], look / 13, lonely=False)
    ]
    assert MAX_SAVED_TRIES < len(tries) <= MAX_SAVED_TRIES + 10 * TRIES_PER_SECOND
