"""Early answers and hints."""

import numpy as np
from live_support import ADA, BO, gallery_of, walk_in

from gaitpipe.config import DEFAULTS
from gaitpipe.flaws import Flaw
from gaitpipe.records import Ending, Frame, Match, Picture, Silhouette
from gaitpipe.sources.video import read_video
from gaitpipe.web.live.chain import GalleryWatch, named_frames
from gaitpipe.web.live.hints import Hints
from gaitpipe.web.live.messages import moment_message
from gaitpipe.web.live.moments import Moment, Recorder, TrackState

BLANK = np.zeros((16, 16), np.uint8)
PICTURE = Picture(BLANK, None, (16, 16), (0, 0, 16, 16))


def test_a_walker_is_answered_with_the_first_cycle_and_the_name_never_blinks(tmp_path):
    current, recorder = GalleryWatch(gallery_of(tmp_path, ada=ADA, bo=BO)), Recorder(DEFAULTS.matching)
    answers = []
    for frame in named_frames(read_video(ADA), "door", current, DEFAULTS):
        tracks = recorder.see(frame, current.refresh()).tracks
        answers += [(frame.seconds, state.answer) for state in tracks.values() if state.answer]
    seconds, first = answers[0]
    assert first.walk.cycles == 1
    assert seconds - first.walk.end <= 0.2  # in the recording's time
    assert answers[-1][1].walk.cycles > 2
    shown = [answer.person for _, answer in answers]
    assert set(shown[shown.index("ada") :]) == {"ada"}


def test_a_gallery_that_breaks_names_nobody_until_it_is_back(tmp_path):
    current = GalleryWatch(gallery := gallery_of(tmp_path, ada=ADA))
    whole = gallery.path.read_bytes()
    gallery.path.write_bytes(b"something else" * 100)
    answer = current.match(walk_in(ADA), DEFAULTS.matching)
    assert answer.person is None
    assert "gallery.db" in answer.reason
    gallery.path.write_bytes(whole)
    assert current.match(walk_in(ADA), DEFAULTS.matching).person == "ada"


def hints_for(flaw, frames, then=0, fps=25):
    hints, body = Hints(), Silhouette((0, 0, 16, 16), BLANK, flaw, track=1)
    return [hints.see(Frame(n, n / fps, PICTURE, silhouettes=(body,) * (n < frames))) for n in range(frames + then)]


def test_a_fault_is_shown_once_it_lasts_and_stays_to_be_read():
    assert not any(hints_for(Flaw.FEET_OUT, 5, then=20))
    assert not any(hints_for(Flaw.AT_SIDE, 25))
    shown = hints_for(Flaw.FEET_OUT, 25, then=50)
    assert shown[24] == shown[45] == "feet out of view: step back or aim the camera lower"
    assert shown[-1] is None


def test_the_scene_a_failed_pass_and_a_slow_camera_are_explained():
    assert Hints().see(Frame(0, 0, PICTURE, hint="learning the background")) == "learning the background"
    assert "too short" in Hints().see(Frame(0, 3, PICTURE, endings=(Ending(1, 0, 3, "too short"),)))
    assert Hints().see(Frame(0, 0, PICTURE, warnings=("cut short",))) == "cut short"
    assert "too few frames" in hints_for(None, 10, fps=5)[-1]


def test_scenery_that_gave_no_walk_is_not_mentioned_beside_a_walker(monkeypatch):
    monkeypatch.setattr("gaitpipe.web.live.hints.MIN_FPS", 0)
    hints, failed = Hints(), (Ending(2, 0, 3, "too short"),)
    hints.see(Frame(0, 2, PICTURE, growing=(walk_in(ADA),)))
    assert hints.see(Frame(1, 3, PICTURE, endings=failed, hint="learning the background")) is None
    assert "too short" in hints.see(Frame(2, 9, PICTURE, endings=failed))
    assert hints.see(Frame(3, 10, PICTURE, walks=(walk_in(ADA),))) is None  # the person network made a walk of it


def test_the_mask_stays_between_the_networks_looks():
    held = Frame(0, 0, PICTURE, segmenter="person", silhouettes=(Silhouette((0, 0, 16, 16), BLANK + 1, track=1),))
    assert moment_message(Recorder(DEFAULTS.matching).see(held, None), DEFAULTS)[0]["mask"]


def test_a_walker_with_an_answer_comes_before_any_number_of_scenery_tracks():
    answer, signal = Match(walk_in(ADA), None, None, 1.0, ()), ((0.0, 0.0),) * 50
    tracks = {track: TrackState(BLANK, signal[: 1 if track == 1 else 50], (), None) for track in range(1, 9)}
    moment = Moment(Frame(0, 0, PICTURE), None, tracks | {9: TrackState(BLANK, (), (), answer)}, None, None, 0)
    assert [walker["track"] for walker in moment_message(moment, DEFAULTS)[0]["walkers"]] == [9, 2, 3, 4]
