"""In real Chromium: the page, with a sample video as its camera, and an annotated video."""

from contextlib import ExitStack

import av
import cv2
import pytest
from browsers import chromium, press, visit
from galleries import walk_of
from live_support import ADA, BO, gallery_of, serving, until
from playwright.sync_api import expect

import gaitpipe

NAME = "<b>Zoë</b> & co"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    camera = tmp_path_factory.mktemp("camera") / "walk.y4m"
    with av.open(ADA) as clip, camera.open("wb") as file:
        stream = clip.streams.video[0]
        file.write(
            b"YUV4MPEG2 W%d H%d F25:1 Ip A1:1 C420jpeg\n" % (stream.codec_context.width, stream.codec_context.height)
        )
        file.writelines(b"FRAME\n" + frame.to_ndarray().tobytes() for frame in clip.decode(stream))
    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with chromium(*fake, f"--use-file-for-fake-video-capture={camera}") as launched:
        yield launched


def test_a_person_is_enrolled_named_renamed_and_removed_by_keyboard(browser, tmp_path):
    gallery = gallery_of(tmp_path, bo=BO)
    with serving("browser", gallery) as server, visit(browser, server.url, 1366, 660) as page:
        page.get_by_label("Name to enrol").press_sequentially(NAME)
        page.keyboard.press("Enter")
        expect(page.locator("#banner")).to_contain_text(f"Enrolling {NAME}")
        expect(page.locator("#save")).to_be_focused()
        page.get_by_role("button", name="Discard walk 1").dblclick()
        expect(page.get_by_role("button", name="Keep walk 1")).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.locator("#ring .covered")).to_have_count(2)
        expect(page.locator("#save")).to_be_in_viewport(ratio=1)
        assert list(gallery.people()) == ["bo"]
        expect(page.locator("#recent .who").last).to_have_text("unknown")
        press(page, "Save")
        expect(page.locator("#people b")).to_have_text([NAME, "bo"])

        expect(page.locator("#answer", has_text="Who is walking").locator("#verdict")).to_have_text(NAME)
        expect(page.locator("#candidates .chosen")).to_contain_text(NAME)
        expect(page.locator("#nearest")).to_have_js_property("naturalHeight", 128)
        expect(page.locator("#recent .who").first).to_have_text(NAME)
        assert page.locator("b", has_text="Zoë").count() == 1  # the gallery's own

        saved = len(gallery.people()[NAME])
        press(page, f"Yes, that was {NAME}")
        until(lambda: len(gallery.people()[NAME]) == saved + 1)

        press(page, f"Rename {NAME}")
        page.keyboard.type("Bo\n")
        expect(page.locator("#question-refusal")).to_contain_text("already enrolled")
        expect(page.get_by_label("New name")).to_have_value("Bo")
        page.get_by_label("New name").fill("ada")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Rename ada")).to_be_focused()
        expect(page.locator("#recent .who").first).to_have_text("ada")
        press(page, "Remove ada")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#people b")).to_have_text(["bo"])
        expect(page.locator("#recent")).not_to_contain_text("ada")
    assert list(gallery.people()) == ["bo"]
    assert [path.name for path in tmp_path.iterdir()] == ["gallery.db"]


def test_an_annotated_video_plays(browser, tmp_path):
    list(gaitpipe.identify(ADA, gallery_of(tmp_path, bo=BO), annotate=tmp_path))
    (page_file := tmp_path / "page.html").write_text('<video src="side.mp4.annotated.mp4" muted autoplay></video>')
    with browser.new_page() as page:
        page.goto(page_file.as_uri())
        page.wait_for_function("document.querySelector('video').getVideoPlaybackQuality().totalVideoFrames > 10")


def test_without_a_camera_a_phone_is_offered_the_samples(browser, tmp_path, monkeypatch):
    unplugged = cv2.VideoCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: unplugged)
    program = ExitStack()
    server = program.enter_context(serving(0, gallery_of(tmp_path, **{"W" * 200: BO})))
    with program, visit(browser, server.url, 320) as page:
        expect(page.get_by_role("heading", name="No camera")).to_be_visible()
        press(page, "Play a sample video")
        expect(page.locator("#status")).to_have_text("Playing a video")
        expect(page.locator("#candidates li")).to_have_count(1)
        for canvas in ("picture", "mask", "signal"):
            drawn = (
                "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
            )
            until(lambda canvas=canvas, drawn=drawn: page.locator(f"#{canvas}").evaluate(drawn))
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.locator("#people b").evaluate("name => name.scrollWidth === name.clientWidth")
        program.close()
        expect(page.get_by_role("button", name="Remove")).to_be_disabled()


def test_a_search_narrows_the_gallery_in_its_own_tab_alone(browser, tmp_path):
    gallery = gallery_of(tmp_path)
    for number in range(12):
        gallery.add(f"p{number}", walk_of(number, 0))
    with serving(BO, gallery) as server, visit(browser, server.url, 1024) as page:
        page.get_by_label("Find a name").fill("P1")
        expect(page.locator("#people b")).to_have_text(["p1", "p10", "p11"])
        expect(page.locator("#gallery-count")).to_have_text("3 found of 12 people")
        (second := page.context.new_page()).goto(server.url)
        expect(second.locator("#people b")).to_have_count(12)
