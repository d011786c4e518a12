"""Early answers, hints and enrolment."""

import numpy as np
import pytest
from live_support import ADA, BO, gallery_of, walk_in
from msgspec.structs import replace

from gaitpipe import flaws
from gaitpipe.config import DEFAULTS
from gaitpipe.errors import GalleryError
from gaitpipe.models.model import Model
from gaitpipe.records import Ending, Frame, Match, Picture, Silhouette
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import Walker, passing
from gaitpipe.sources.video import read_video
from gaitpipe.web.live import commands
from gaitpipe.web.live.chain import GalleryWatch, named_frames
from gaitpipe.web.live.enrolling import Enrolment, SeenWalk
from gaitpipe.web.live.hints import Hints
from gaitpipe.web.live.moments import Recorder
from gaitpipe.web.live.session import Session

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
    assert not any(hints_for(flaws.FEET_OUT, 5, then=20))
    assert not any(hints_for(flaws.AT_SIDE, 25))
    shown = hints_for(flaws.FEET_OUT, 25, then=50)
    assert shown[24] == shown[45] == "feet out of view: step back or aim the camera lower"
    assert shown[-1] is None


def test_the_scene_a_failed_pass_and_a_slow_camera_are_explained():
    assert Hints().see(Frame(0, 0, PICTURE, hint="learning the background")) == "learning the background"
    assert "too short" in Hints().see(Frame(0, 3, PICTURE, endings=(Ending(1, 0, 3, "too short"),)))
    assert "too few frames" in hints_for(None, 10, fps=5)[-1]


def sighting(number, clip, timeline, person=None):
    return SeenWalk(number, timeline, Match(walk_in(clip), person, None, 1, (), source="door"))


def test_enrolment_takes_lone_walks_once_and_saves_those_that_were_seen(tmp_path):
    gallery, enrolment = gallery_of(tmp_path), Enrolment("ada", Model.builtin())
    enrolment.offer(sighting(1, ADA, "a"), accompanied=True)
    assert "two people" in enrolment.notice
    with pytest.raises(GalleryError, match="no walk of ada"):
        enrolment.save(gallery, [1])
    enrolment.offer(sighting(2, ADA, "b"), accompanied=False)
    enrolment.offer(sighting(3, ADA, "b"), accompanied=False)
    assert "repeating" in enrolment.notice
    enrolment.offer(sighting(4, BO, "c"), accompanied=False)
    assert [walk.id for walk in enrolment.walks] == [2, 4]
    assert not gallery.path.exists()
    assert enrolment.save(gallery, [2]) == 1
    (stored,) = gallery.people()["ada"]
    assert np.array_equal(gallery.gei(stored), walk_in(ADA).gei)


def test_a_doubtful_walk_is_marked_and_stays_discarded():
    enrolment = Enrolment("ada", Model.builtin())
    odd = sighting(3, BO, "c")
    odd = odd._replace(match=replace(odd.match, walk=replace(odd.match.walk, gei=odd.match.walk.gei[::-1].copy())))
    for one in (sighting(1, ADA, "a", "ada"), sighting(2, ADA, "b", "bo"), odd):
        enrolment.offer(one, accompanied=False)
    assert [*map(enrolment.doubt, enrolment.walks)] == [None, "looks like bo", "unlike the others"]
    enrolment.discard(3)
    enrolment.offer(odd._replace(id=4), accompanied=False)
    assert [walk.id for walk in enrolment.walks] == [1, 2]


def enrolling(folder):
    session = Session("browser", gallery_of(folder), DEFAULTS)
    session.execute(commands.Enroll("ada"))
    return session


def test_a_bystander_does_not_hold_up_an_enrolment(tmp_path):
    session, counts = enrolling(tmp_path), []
    scene = Scene((passing(1), Walker.at(2, (3.5, 10), start=1.5).stand(8)), seconds=9)

    def frames():
        for frame in scene.frames():
            yield frame
            counts.append((len(session.moment.frame.tracks), len(session.enrolment.walks)))

    session.follow(frames(), "door", 0)
    assert (1, 1) in counts


def test_two_who_walk_at_once_are_listed_and_not_enrolled(tmp_path):
    session = enrolling(tmp_path)
    session.follow(Scene((passing(1), passing(2, start=2.5))).frames(), "door", 0)
    assert (len(session.recent), session.enrolment.walks) == (2, [])
    assert "two people" in session.enrolment.notice
