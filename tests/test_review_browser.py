"""The review page in real Chromium."""

import shutil
from contextlib import ExitStack

import pytest
from browsers import chromium, press, visit
from live_support import ADA, BO, gallery_of, reviewing
from playwright.sync_api import expect

from gaitpipe.matching.grouping import Grouper
from gaitpipe.simulation.samples import sample_folder

NAME = "<b>Zoë</b> & 100% #1"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def test_groups_are_confirmed_split_named_and_saved_by_keyboard(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(Grouper, "groups", lambda self: [1, 2, 2])
    gallery = gallery_of(tmp_path, ada=ADA)
    clips = [sample_folder() / "identify" / "ada-side.mp4", BO, BO.parents[1] / "chen" / "side.mp4"]
    with reviewing(clips, tmp_path) as server, visit(browser, server.url, 1366, 660) as page:
        expect(page.locator("#asked")).to_have_text("Is this ada?")
        expect(page.locator("#groups .guess")).to_contain_text("probably ada (")
        page.locator("#groups button", has_text="probably ada").click()
        press(page, "Reject")
        expect(page.locator("#groups .guess")).to_have_count(0)
        page.keyboard.press("u")
        expect(page.locator("#asked")).to_have_text("Is this ada?")
        expect(page.locator("#groups .guess")).to_have_count(1)
        page.keyboard.press("y")
        expect(page.locator("#title")).to_have_text("ada")
        page.keyboard.press("k")
        expect(page.locator("#walks input")).to_have_count(2)
        page.locator("#walks input").last.press(" ")
        press(page, "Split off")
        expect(page.locator("#walks input")).to_have_count(1)
        page.keyboard.type(f"e{NAME}\n")
        expect(page.get_by_role("button", name="Next unnamed")).to_be_focused()

        page.reload()
        expect(page.locator("#title")).to_have_text(NAME)
        page.keyboard.type("mgroup\n")  # and the name stays
        expect(page.locator("#groups b")).to_have_text([NAME, "ada"])
        expect(page.locator("#title")).to_be_focused()
        page.keyboard.press("u")
        expect(page.locator("#groups b")).to_have_count(3)

        second = page.context.new_page()
        second.goto(server.url)
        press(second, "Save 2 walks")
        second.keyboard.press("Enter")
        expect(page.locator("#save")).to_have_text("All saved")
        assert {name: len(walks) for name, walks in gallery.people().items()} == {NAME: 1, "ada": 2}
        page.keyboard.press("Control+z")
        expect(second.locator("#save")).to_have_text("Save 2 walks")
    assert gallery.people() == {"ada": (1,)}


def test_on_a_phone_a_gone_video_gives_way_to_its_gei_and_a_stopped_program_is_plain(browser, tmp_path):
    program, video = ExitStack(), shutil.copy(ADA, tmp_path / f"{'W' * 100}.mp4")
    server = program.enter_context(reviewing(video, tmp_path))
    with program, visit(browser, server.url, 320) as page:
        page.get_by_label("Name for this group").fill("unknown")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("cannot be a name")
        page.get_by_label("Name for this group").fill("W" * 200)
        page.keyboard.press("Enter")
        expect(page.locator("#save")).to_have_text("Save 1 walk")
        assert page.evaluate("document.documentElement.scrollWidth") == 320

        video.unlink()
        page.reload()
        page.locator("#walks .picture").click()
        expect(page.locator("#replay-note")).to_contain_text("gone")
        expect(page.locator("#walks img").first).to_have_js_property("naturalHeight", 128)
        page.keyboard.press("Escape")
        program.close()
        expect(page.locator("#stopped")).to_be_visible()
        expect(page.get_by_role("button", name="Discard all")).to_be_disabled()
