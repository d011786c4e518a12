"""In real Chromium: the page, with a sample video as its camera, and an annotated video."""

from contextlib import contextmanager

import av
import cv2
import pytest
from live_support import ADA, BO, PATIENCE_SECONDS, gallery_of, program, serving, until
from playwright.sync_api import expect, sync_playwright

import gaitpipe

NAME = "<b>Zoë</b> & co"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, camera = program("chromium"), tmp_path_factory.mktemp("camera") / "walk.y4m"
    with av.open(ADA) as clip, camera.open("wb") as file:
        stream = clip.streams.video[0]
        file.write(
            b"YUV4MPEG2 W%d H%d F25:1 Ip A1:1 C420jpeg\n" % (stream.codec_context.width, stream.codec_context.height)
        )
        file.writelines(b"FRAME\n" + frame.to_ndarray().tobytes() for frame in clip.decode(stream))
    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        flags = [*OFFLINE, *fake, f"--use-file-for-fake-video-capture={camera}"]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@contextmanager
def visit(browser, url, width):
    """The page, which must raise no error and ask for nothing but its own files."""
    errors, requests = [], []
    with browser.new_context(viewport={"width": width, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        yield page
    assert errors == []
    assert all(request.startswith((url, "data:")) for request in requests)


def press(page, label):
    """Reach a button with the Tab key alone, and press Enter."""
    button = page.get_by_role("button", name=label)
    expect(button).to_be_enabled()
    for _ in range(40):
        if button.evaluate("button => button === document.activeElement"):
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {label}")


def test_a_person_is_enrolled_named_renamed_and_removed_by_keyboard(browser, tmp_path):
    gallery = gallery_of(tmp_path, bo=BO)
    with serving("browser", gallery) as server, visit(browser, server.url, 1000) as page:
        page.get_by_label("Name to enrol").press_sequentially(NAME)
        page.keyboard.press("Enter")
        expect(page.locator("#banner")).to_contain_text(f"Enrolling {NAME}")
        expect(page.locator("#taken img").first).to_be_visible()
        assert list(gallery.people()) == ["bo"]
        expect(page.locator("#recent .who").last).to_have_text("unknown")
        press(page, "Save")
        expect(page.locator("#people .who b")).to_have_text([NAME, "bo"])

        expect(page.locator("#answer", has_text="Who is walking").locator("#verdict")).to_have_text(NAME)
        expect(page.locator("#candidates .chosen")).to_contain_text(NAME)
        expect(page.locator("#nearest")).to_have_js_property("naturalHeight", 128)
        expect(page.locator("#recent .who").first).to_have_text(NAME)
        assert page.locator("b", has_text="Zoë").count() == 1  # the gallery's own

        press(page, f"Rename {NAME}")
        page.keyboard.type("ada\n")
        expect(page.locator("#recent .who").first).to_have_text("ada")
        press(page, "Remove ada")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator("#people .who b")).to_have_text(["bo"])
        expect(page.locator("#recent .who").first).to_have_text("unknown")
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
    with serving(0, gallery_of(tmp_path, **{"W" * 200: BO})) as server, visit(browser, server.url, 360) as page:
        expect(page.get_by_role("heading", name="No camera")).to_be_visible()
        press(page, "Play a sample video")
        expect(page.locator("#status")).to_have_text("Playing a video")
        expect(page.locator("#candidates li")).to_have_count(1)
        for canvas in ("picture", "mask", "signal"):
            drawn = (
                "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
            )
            until(lambda canvas=canvas, drawn=drawn: page.locator(f"#{canvas}").evaluate(drawn))
        assert page.evaluate("document.documentElement.scrollWidth") == 360
