"""Enrolling on the live page, and confirming recent walks."""

import json
from functools import cache

import numpy as np
import pytest
from live_support import ADA, BO, gallery_of, walk_in
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import GalleryError, NetworkError
from gaitpipe.records import Candidate, Frame, Match
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import Walker, passing
from gaitpipe.sources.video import read_video
from gaitpipe.web.live import commands, messages, session
from gaitpipe.web.live.messages import state_message
from gaitpipe.web.live.session import Session
from gaitpipe.web.live.views import view_of
from gaitpipe.web.live.walks import SeenWalk
from gaitpipe.web.server import to_json

ADA_FRONT, ADA_SLANT = ADA.with_name("front.mp4"), ADA.with_name("diagonal.mp4")


@cache
def picture():
    return next(read_video(ADA)).picture


class Page:
    """A session that is handed finished walks, with no video to read."""

    def __init__(self, folder, monkeypatch, settings=DEFAULTS, **enrolled):
        self.gallery = gallery_of(folder, **enrolled)
        self.session = Session("browser", self.gallery, settings)
        self.do = self.session.execute
        monkeypatch.setattr(session, "named_frames", lambda frames, *rest: frames)

    def play(self, *walks, recording=None, midway=lambda: None):
        def frames():
            yield Frame(0, walks[0].start + 1, picture())
            midway()
            yield Frame(1, walks[0].end, picture(), walks=walks)

        self.session.follow(frames(), "door", recording)

    @property
    def state(self):
        return state_message(self.session)

    def offered(self):
        return [(walk["kept"], walk["doubt"]) for walk in self.state["enrolment"]["walks"]]

    def save(self):
        return self.do(commands.Save([walk["id"] for walk in self.state["enrolment"]["walks"]]))

    def counts(self):
        return {name: len(walks) for name, walks in self.gallery.people().items()}


@pytest.fixture
def open_page(tmp_path, monkeypatch):
    return lambda **options: Page(tmp_path, monkeypatch, **options)


def test_ones_own_walks_from_all_sides_fill_the_ring_without_a_doubt(open_page):
    page = open_page()
    page.do(commands.Enroll("ada"))
    assert page.state["enrolment"]["next"]["view"] == "side"
    for clip in (ADA, ADA_SLANT, ADA_FRONT):
        page.play(walk_in(clip))
    assert page.offered() == [(True, None)] * 3
    assert page.state["enrolment"]["views"] == ["front", "front slant", "side"]
    assert page.state["enrolment"]["next"]["view"] == "back slant"
    assert not page.gallery.path.exists()
    assert page.save() == "Saved 3 walks as ada"
    page.do(commands.Enroll("ADA"))
    assert [page.state["enrolment"][key] for key in ("name", "enrolled")] == ["ada", 3]
    assert page.state["enrolment"]["views"] == ["front", "front slant", "side"]


def test_a_walker_who_shrinks_is_seen_from_the_back():
    walk = walk_in(ADA_SLANT)
    assert view_of(replace(walk, boxes=walk.boxes[::-1])) == "back slant"
    assert view_of(replace(walk_in(ADA_FRONT), direction="away")) == "back"


@pytest.mark.parametrize(
    ("facing", "view"), [(1 + 1j, "front slant"), (-1 - 1j, "back slant"), (-1, "side"), (-1j, "back")]
)
def test_before_a_following_camera_the_way_that_the_walker_faces_tells_the_view(monkeypatch, facing, view):
    walk = walk_in(ADA_SLANT)
    monkeypatch.setattr("gaitpipe.web.live.views.facings", lambda landmarks: np.array([facing]))
    keyframes = replace(walk.keyframes, landmarks=np.zeros((len(walk.keyframes.phases), 33, 3), np.float32))
    assert view_of(replace(walk, direction="right", keyframes=keyframes)) == view


def test_a_walk_that_began_before_start_is_not_taken(open_page):
    page = open_page()
    page.play(walk_in(ADA), midway=lambda: page.do(commands.Enroll("bo")))
    assert page.offered() == []
    assert "begun already" in page.state["enrolment"]["notice"]


def test_no_walk_of_the_previous_source_is_saved(open_page):
    page = open_page()
    page.do(commands.Enroll("bo"))
    page.play(walk_in(ADA))
    page.play(walk_in(ADA_SLANT), midway=lambda: page.do(commands.Choose("sample 1")))
    page.play(walk_in(BO))
    assert page.offered() == [(False, "from the previous source"), (True, None)]
    page.save()
    assert (page.gallery.gei(*page.gallery.people()["bo"]) == walk_in(BO).gei).all()


@pytest.mark.parametrize("closed_set", [False, True])
def test_only_someone_elses_walk_is_left_out_until_it_is_kept(open_page, closed_set):
    page = open_page(settings=changed(DEFAULTS, "matching", closed_set=closed_set), ada=ADA)
    page.do(commands.Enroll("bo"))
    page.play(walk_in(BO))
    page.play(walk_in(ADA))
    assert page.offered() == [(True, None), (False, "looks like ada")]
    page.do(commands.Keep(2))
    with pytest.raises(GalleryError, match="already enrolled as ada"):
        page.save()
    assert page.counts() == {"ada": 1}


def test_a_discarded_walk_stays_out_when_the_file_repeats_and_can_be_taken_back(open_page):
    page = open_page()
    page.do(commands.Enroll("ada"))
    page.play(walk_in(ADA), recording="clip")
    page.do(commands.Discard(1))
    page.play(walk_in(ADA), recording="clip")
    assert page.offered() == [(False, None)]
    with pytest.raises(GalleryError, match="no walk of ada"):
        page.save()
    page.do(commands.Keep(1))
    page.play(walk_in(ADA_FRONT))
    page.do(commands.Save([1]))  # the user had not seen the other yet
    assert page.counts() == {"ada": 1}


def test_save_counts_only_the_walks_that_are_new(open_page):
    page = open_page(ada=ADA)
    page.do(commands.Enroll("ada"))
    page.play(walk_in(ADA))
    page.play(walk_in(ADA_FRONT))
    assert page.save() == "Saved 1 walk as ada. The gallery had 1 of these already"


def test_an_enrolment_follows_a_rename_and_ends_with_a_removal(open_page):
    page = open_page(ada=ADA)
    page.do(commands.Enroll("ada"))
    page.play(walk_in(ADA_FRONT))
    page.gallery.rename("ada", "Ada Lind")  # as another program would
    page.save()
    assert page.counts() == {"Ada Lind": 2}
    page.do(commands.Enroll("ada lind"))
    page.do(commands.Remove("Ada Lind"))
    assert (page.state["enrolment"], page.state["recent"], page.counts()) == (None, [], {})


def test_a_second_tab_cannot_replace_an_enrolment(open_page):
    page = open_page()
    page.do(commands.Enroll("ada"))
    with pytest.raises(GalleryError, match="ada is being enrolled"):
        page.do(commands.Enroll("bo"))


def test_a_recent_walk_is_confirmed_once_and_retracted(open_page):
    page = open_page(ada=ADA)
    page.play(walk_in(ADA_FRONT), replace(walk_in(BO), track=9))
    with pytest.raises(GalleryError, match="nobody named zed"):
        page.do(commands.Confirm(1, "zed"))
    assert page.do(commands.Confirm(1, "Ada")) == "Saved 1 walk as ada"
    assert "already" in page.do(commands.Confirm(1, "ada"))
    with pytest.raises(GalleryError, match="in view at the same time"):
        page.do(commands.Confirm(2, "ada"))
    assert ([walk["enrolled"] for walk in page.state["recent"]], page.counts()) == ([None, "ada"], {"ada": 2})
    page.do(commands.Retract(1))
    assert ([walk["enrolled"] for walk in page.state["recent"]], page.counts()) == ([None, None], {"ada": 1})


def test_a_likely_name_is_no_name_and_goes_with_its_person(open_page):
    page = open_page(ada=ADA)
    likely = Match(walk_in(BO), None, 1.0, 0.5, (Candidate("ada", 1.0, 1, 0.82),))
    page.session.recent = [SeenWalk(1, 1, None, likely)]
    answer = page.state["recent"][0]["answer"]
    assert (answer["person"], answer["label"], answer["tone"]) == (None, "probably ada (82%)", "likely")
    page.do(commands.Remove("ada"))
    assert page.state["recent"] == []


def test_a_companion_who_is_found_late_puts_the_first_walk_in_doubt(open_page):
    page, walk = open_page(), walk_in(ADA)
    page.do(commands.Enroll("ada"))
    late = replace(walk, track=9, segmenter="person")
    page.session.follow([Frame(0, 9, picture(), walks=(walk,)), Frame(1, 12, picture(), walks=(late,))], "door")
    assert page.offered() == [(False, "someone else walked too")]


def test_a_walker_whose_pass_is_redone_is_not_their_own_companion(open_page):
    page, walk = open_page(), replace(walk_in(ADA), segmenter="background")
    page.do(commands.Enroll("ada"))
    doubted = Frame(0, 9, picture(), tracks=(walk.track,), growing=(walk,))
    page.session.follow([doubted, replace(doubted, walks=(replace(walk, track=9, segmenter="person"),))], "door")
    assert page.offered() == [(True, None)]


def test_a_missing_network_is_told_once_and_shown_until_it_is_there(tmp_path, monkeypatch):
    notices, relearnt = [], []
    running = Session("browser", gallery_of(tmp_path), DEFAULTS, on_notice=notices.append)
    monkeypatch.setattr(session, "named_frames", lambda frames, *rest: frames)
    monkeypatch.setattr(running.feed, "relearn", lambda: relearnt.append(True))
    for _ in range(2):
        running.follow([Frame(0, 0, picture(), ("no network",), needs_network=True), Frame(1, 99, picture())], "door")
    assert [notice.reason for notice in notices] == ["no network"]
    assert "gaitpipe download" in state_message(running)["network_problem"]
    monkeypatch.setattr(session, "network_problem", lambda settings: None)
    running.refresh()
    assert (state_message(running)["network_problem"], relearnt) == (None, [True])


def test_the_person_segmenter_without_its_network_is_refused_before_a_page_is_served(tmp_path):
    with pytest.raises(NetworkError):
        Session("browser", gallery_of(tmp_path), changed(DEFAULTS, "segmentation", segmenter="person"))


def test_people_beyond_the_listed_ones_are_found_by_name(open_page, monkeypatch):
    monkeypatch.setattr(messages, "MAX_LISTED_PEOPLE", 1)
    page = open_page(**{"Abo": ADA, "bo": BO, "chen": ADA_FRONT})
    listed = state_message(page.session, " BO")["gallery"]
    assert ([person["name"] for person in listed["people"]], listed["found"], listed["count"]) == (["bo"], 2, 3)


def test_a_path_that_is_not_unicode_reaches_the_page(open_page):
    page = open_page()
    page.session.follow([Frame(0, 9, picture(), walks=(walk_in(ADA),))], "caf\udce9.mp4")
    assert json.loads(to_json(page.state).encode())["recent"][0]["answer"]["source"].startswith("caf")


def enrolling(folder):
    running = Session("browser", gallery_of(folder), DEFAULTS)
    running.execute(commands.Enroll("ada"))
    return running


def test_a_bystander_does_not_hold_up_an_enrolment(tmp_path):
    running, counts = enrolling(tmp_path), []
    scene = Scene((passing(1), Walker.at(2, (3.5, 10), start=1.5).stand(8)), seconds=9)

    def frames():
        for frame in scene.frames():
            yield frame
            if running.moment:
                counts.append((len(running.moment.frame.tracks), len(running.enrolment.walks)))

    running.follow(frames(), "door")
    assert (1, 1) in counts


def test_two_who_walk_at_once_are_listed_and_not_enrolled(tmp_path):
    running = enrolling(tmp_path)
    running.follow(Scene((passing(1), passing(2, start=2.5))).frames(), "door")
    assert (len(running.recent), running.enrolment.walks) == (2, [])
    assert "two people" in running.enrolment.notice
