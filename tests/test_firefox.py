"""In real Firefox: the main paths of both pages, and an annotated video."""

import pytest
from firefox import ENTER, firefox
from live_support import ADA, BO, gallery_of, reviewing, serving

import gaitpipe
from gaitpipe.gallery.store import Gallery


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def tab(running):
    yield running
    running.open("about:blank")
    assert running.errors == []


def test_the_browsers_camera_is_shown_and_a_person_is_enrolled_and_named(tab, tmp_path):
    with serving(ADA, gallery := gallery_of(tmp_path, bo=BO)) as server:
        tab.open(server.url)
        tab.read("#people", "bo")
        tab.click("#name")
        tab.type("ada" + ENTER)
        tab.read("#save", "Save 1 walk")
        tab.click("#save")
        tab.read("#people", "ada")
        tab.read("#answer[data-tone=named] #verdict", "ada")
        server.session.choose("browser")
        tab.read("#status", "Live")
    tab.wait_for("#stopped")
    assert list(gallery.people()) == ["ada", "bo"]


def test_a_group_is_replayed_named_and_saved(tab, tmp_path):
    with reviewing(ADA, tmp_path) as server:
        tab.open(server.url)
        tab.wait_for("#walks .still img", "it.naturalHeight > 0")
        tab.click("#walks .picture")
        tab.wait_for("#film", "it.naturalWidth === 640")
        tab.click("#replay button")
        tab.type("eada" + ENTER)
        tab.read("#save", "Save 1 walk")
        tab.click("#save")
        tab.click("#question-yes")
        tab.read("#save", "All saved")
    assert list(Gallery(tmp_path / "gallery.db").people()) == ["ada"]


def test_an_annotated_video_plays(tab, tmp_path):
    list(gaitpipe.identify(ADA, gallery_of(tmp_path, bo=BO), annotate=tmp_path))
    (page := tmp_path / "page.html").write_text('<video src="side.mp4.annotated.mp4" muted autoplay></video>')
    tab.open(page.as_uri())
    tab.wait_for("video", "it.currentTime > 0.5 && it.getVideoPlaybackQuality().totalVideoFrames > 10")
