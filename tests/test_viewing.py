"""The inspection page, the masks and the annotated video."""

import html
import pickle
import re
import shlex
import shutil
from itertools import combinations
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
import worker_tasks
from browsers import chromium, visit
from galleries import run
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import gaitpipe
from gaitpipe.api.inspect import inspect
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import GaitpipeError, OutputError
from gaitpipe.flaws import Flaw
from gaitpipe.pipeline import process_input
from gaitpipe.pipeline.doubts import Case
from gaitpipe.records import Candidate, Ending, Frame, Match, Patch, Picture, Silhouette
from gaitpipe.rendering import observing
from gaitpipe.rendering.annotate import MARGIN, PANEL_HEIGHT, Answer, annotate
from gaitpipe.rendering.drawing import track_colour
from gaitpipe.rendering.inspection import render_page
from gaitpipe.rendering.labels import Label, place_labels
from gaitpipe.rendering.lettering import lettering
from gaitpipe.rendering.observing import Observer, Sampler
from gaitpipe.rendering.overlay import GEI_SIZE, OverlayRecorder, read_overlays
from gaitpipe.runner import workers
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.sources.inputs import Input

SCENE = Scene((passing(1, distance=4.5, start=0.4),), fps=50)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return SCENE.write(tmp_path_factory.mktemp("videos") / "<b>歩く & 100%.mp4")


def visible(folder):
    return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))


def test_the_page_is_private_self_contained_and_shows_every_stage(video, tmp_path):
    ran = run("inspect", video, "--output", tmp_path, "--json")
    (line,), page = ran.lines, tmp_path / f"{video.name}.html"
    assert (ran.status, line["status"], line["walks"], line["page"]) == (0, "walk", 1, str(page))
    assert page.stat().st_mode & 0o077 == 0
    text = page.read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="(#|[^/]*)', text)) == {"data:image", "#"}
    assert "&lt;b&gt;歩く &amp; 100%.mp4" in text
    assert "<b>歩く" not in text
    stages = "Background", "Aligned silhouettes", "<polyline", "cycle of 1.", "GEI of the walk", "cut by the side"
    for words in (*stages, "The walker of track 1", "Good mask"):
        assert words in text


def test_the_pages_command_enrols_the_walker_that_it_shows(tmp_path, monkeypatch):
    clip = Scene((passing(12), passing(14, start=7))).write(tmp_path / "in turn.mp4")
    settings = changed(DEFAULTS, "input", start_seconds=6.5, region_xywh=(0, 10, 320, 230), working_pixels=400)
    page = inspect(clip, tmp_path / "seen", settings=settings).page.read_text(encoding="utf-8")
    (command,) = re.findall('<code class="command">(.*)</code>', page)
    monkeypatch.chdir(tmp_path / "seen")
    ran = run(*shlex.split(html.unescape(command))[1:], "--json")
    (line,) = ran.lines
    assert line["status"] == "walk" and line["start"] > 7
    assert f"{line['start']:.1f} to {line['end']:.1f} s" in page
    assert gaitpipe.load_settings("in turn.mp4.toml").input.working_pixels == 400


def test_masks_are_full_size_for_every_frame_and_change_nothing(video, tmp_path):
    settings = changed(DEFAULTS, "input", working_pixels=160, region_xywh=(40, 20, 240, 200))
    plain, masks = inspect(video, tmp_path, settings=settings).page.read_bytes(), tmp_path / "masks"
    assert inspect(video, tmp_path, masks=masks, settings=settings).page.read_bytes() == plain
    truths = [exposure.truth > 0 for exposure in SCENE.exposures()]
    assert visible(masks) == [f"{n:06d}.png" for n in range(len(truths))]
    middle = len(truths) // 2
    mask = cv2.imread(str(masks / f"{middle:06d}.png"), cv2.IMREAD_UNCHANGED)
    assert set(np.unique(mask)) == {0, 255}
    assert np.sum((mask > 0) & truths[middle]) > 0.7 * np.sum((mask > 0) | truths[middle])
    inspect(video, tmp_path, masks=masks, settings=changed(settings, "input", end_seconds=0.2))
    assert len(visible(masks)) == 10


def test_the_page_says_why_there_was_no_walk_and_replaces_no_other_page(tmp_path):
    ada, bo = (Scene(seconds=seconds).write(tmp_path / str(seconds) / "side.mp4") for seconds in (1, 1.2))
    *_, found = (inspect(clip, tmp_path / "pages") for clip in (ada, bo, ada))
    assert (found.walks, found.page.name) == (0, "side.mp4.html")
    assert found.reason in found.page.read_text(encoding="utf-8")
    assert visible(tmp_path / "pages") == ["side.mp4.html", "side.mp4~2.html"]


def test_the_page_fits_a_phone_and_a_click_selects_the_whole_command(video, tmp_path):
    with chromium() as browser, visit(browser, inspect(video, tmp_path).page.as_uri(), 320) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 320
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        page.click(".command")
        selected = page.evaluate("getSelection().toString()")
    assert shlex.split(selected) == ["gaitpipe", "enroll", "NAME", str(video), "--track", "1"]


def test_the_person_network_gives_a_page_and_a_mask_for_every_frame(video, tmp_path, network):
    settings = changed(changed(DEFAULTS, "segmentation", segmenter="person"), "input", start_seconds=2, end_seconds=2.8)
    page = inspect(video, tmp_path, masks=tmp_path / "masks", settings=settings).page.read_text(encoding="utf-8")
    assert "by the person network" in page and "<h2>Background" not in page
    masks = [cv2.imread(str(tmp_path / "masks" / name), 0) for name in visible(tmp_path / "masks")]
    assert len(masks) == 40 and all(mask.any() for mask in masks[10:])


def test_a_gei_and_arrays_have_pages_too(tmp_path):
    assert inspect(gaitpipe.from_arrays(Scene(SCENE.walkers).images()), tmp_path).walks == 1
    found = inspect(Path(__file__).with_name("format1") / "probe.png", tmp_path)
    assert found.walks == 1 and "The GEI as it was read" in found.page.read_text(encoding="utf-8")


def test_a_bad_input_is_an_error_line(tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    for name in ("absent.mp4", "broken.mp4"):
        ran = run("inspect", tmp_path / name, "--output", tmp_path, "--json")
        assert (ran.status, ran.column("status"), visible(tmp_path)) == (1, ["error"], ["broken.mp4"])


def test_a_users_frames_are_never_overwritten_and_trees_are_refused(video, tmp_path):
    for number, image in zip(range(6), SCENE.images(), strict=False):
        cv2.imwrite(str(tmp_path / f"{number:06d}.png"), image)
    before = visible(tmp_path)
    for source in (tmp_path, video):
        with pytest.raises(OutputError, match=r"000000\.png is there already"):
            inspect(source, tmp_path / "page", masks=tmp_path)
    assert visible(tmp_path) == before
    (tmp_path / "another.mp4").touch()
    with pytest.raises(GaitpipeError, match="several inputs"):
        inspect(tmp_path, tmp_path / "page")


def crowd(frames, flaw=None):
    seen, mask = Observer(), np.full((16, 16), 255, np.uint8)
    picture = Picture(mask, None, (16, 16), (0, 0, 16, 16))
    for n in range(frames):
        tracks = (1, 2 + n // 50)
        bodies = tuple(Silhouette((0, 0, 16, 16), mask, flaw, track, mask.copy(), n % 7 / 7) for track in tracks)
        seen(Frame(n, n / 25, picture, silhouettes=bodies, tracks=tracks, endings=(Ending(1, 0, n / 25, "too short"),)))
    return seen


def test_every_track_is_shown_and_frames_are_counted_once():
    page = render_page("crowd", crowd(2500, Flaw.HIDDEN), None, str).decode()
    assert page.count("<details") == 51
    assert '<td>partly hidden<td class="number">2,500<' in page


def test_a_picture_is_of_a_moment_when_the_network_looked_at_that_walker():
    seen, mask, points = Observer(), np.full((16, 16), 255, np.uint8), np.zeros((33, 3))
    bodies = tuple(Silhouette((0, 0, 16, 16), mask, track=track, landmarks=points) for track in (1, 2))
    trusted = Silhouette((0, 0, 16, 16), mask, track=3)
    for n, patches in enumerate([(Patch((0, 0, 16, 16), mask, points, 1),), ()]):
        picture = Picture(mask, None, (16, 16), (0, 0, 16, 16))
        seen(Frame(n, n, picture, segmenter="person", patches=patches, silhouettes=(*bodies, trusted)))
    assert {track: summary.silhouettes for track, summary in seen.tracks.items()} == {1: 1, 3: 2}


def test_a_command_keeps_its_walker_once_the_network_is_installed(video, tmp_path, monkeypatch):
    monkeypatch.setattr(workers.Pool, "run", worker_tasks.run_here)
    monkeypatch.setattr(Case, "is_doubted", True)
    assert "--segmenter background --track 1<" in inspect(video, tmp_path).page.read_text(encoding="utf-8")


def test_an_annotated_video_says_with_which_flags_its_numbers_hold(video, tmp_path):
    def footer(**flags):
        path = annotate(Input("", video, "footage"), [], [], tmp_path / "a.mp4", changed(DEFAULTS, "input", **flags))
        with av.open(path) as container:
            return next(container.decode()).to_ndarray(format="gray")[240 + PANEL_HEIGHT :].astype(int)

    assert footer().size == 0
    assert np.abs(footer(start_seconds=1.0) - footer(start_seconds=2.0)).max() > 60


def test_what_is_kept_does_not_grow_with_the_recording(monkeypatch):
    monkeypatch.setattr(observing, "MAX_TRACKS", 24)
    short, long = crowd(2000), crowd(12000)
    assert len(pickle.dumps(long)) < 1.1 * len(pickle.dumps(short))
    assert b"of 241 tracks are shown" in render_page("long", long, None, str)


@given(st.integers(0, 3000), st.integers(1, 20))
def test_a_sampler_spreads_its_items(count, size):
    sampler = Sampler(size)
    for n in range(count):
        sampler.offer(lambda n=n: n)
    chosen = sampler.spread()
    assert len(set(chosen)) == min(count, size)
    assert np.diff([0, *chosen, count]).max() <= 2 * count / size + 1


def test_tracks_that_can_be_in_view_together_differ_in_colour():
    for one, other in combinations(range(1, 80), 2):
        apart = np.abs(np.subtract(track_colour(one), track_colour(other))).max()
        assert apart >= (30 if other - one <= 12 else 1)


@given(st.lists(st.tuples(st.integers(-20, 640), st.integers(-20, 360), st.integers(10, 200)), max_size=12))
def test_no_label_covers_another_or_leaves_the_picture(walkers):
    labels = [Label(np.zeros((19, width, 3)), (x, y, x + 30, y + 90), (0, 0, 0)) for x, y, width in walkers]
    covered = np.zeros((360, 640), int)
    for left, top, right, bottom in place_labels(labels, 640, 360):
        covered[top:bottom, left:right] += 1
    assert np.count_nonzero(covered) == 19 * sum(width for *_, width in walkers)


def test_the_annotated_video_tells_a_name_from_a_guess_and_shows_the_gei(video, tmp_path):
    source, recorder, walks = Input("", video, "footage"), OverlayRecorder(tmp_path / "overlays"), []
    for frame in process_input(source):
        recorder(frame)
        walks += frame.walks
    (walk,) = walks
    named = Match(walk, "Ольга", 0.1, 0.2, (Candidate("Ольга", 0.1, 1, 0.82),))

    def late_frame(*matches):
        path = annotate(source, read_overlays(recorder.path), map(Answer.of, matches), tmp_path / "a.mp4")
        with av.open(path) as container:
            codec = container.streams[0].codec_context
            assert (codec.codec.name, codec.pix_fmt) == ("h264", "yuv420p")
            assert container.duration / av.time_base == pytest.approx(SCENE.duration, abs=0.5)
            return next(f for f in container.decode() if f.time > walk.end - 0.5).to_ndarray(format="bgr24").astype(int)

    numbered = late_frame()

    def label(match):
        """Its width, and the share of it that has the track's colour."""
        image = late_frame(match)
        rows, columns = np.nonzero(np.abs(image - numbered).max(axis=2) > 60)
        (top, bottom), (left, right) = (np.quantile(side, (0.03, 0.97)).astype(int) for side in (rows, columns))
        assert 0 < bottom - top < 30
        return right - left, np.mean(np.abs(image[top:bottom, left:right] - track_colour(1)).max(axis=2) < 70)

    (name_width, name_colour), (guess_width, guess_colour) = label(named), label(replace(named, person=None))
    assert guess_width > 1.5 * name_width
    assert guess_colour < 0.25 < 0.4 < name_colour
    shown = numbered[MARGIN - PANEL_HEIGHT : -MARGIN, MARGIN : MARGIN + GEI_SIZE[0], 1]
    assert np.abs(shown - cv2.resize(walk.gei, GEI_SIZE))[24:].mean() < 8
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_an_annotated_video_replaces_only_its_own_earlier_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples = gaitpipe.sample_folder() / "identify"
    gaitpipe.enroll("ada", samples / "ada-side.mp4", "gallery.db")
    for clip in ("ada-side.mp4", "ada-side.mp4", "stranger-side.mp4"):
        ran = run("identify", shutil.copy(samples / clip, "00001.mp4"), "--annotate", "seen")
    assert ran.status == 0 and "its video is seen/00001.mp4.annotated~2.mp4" in ran.err
    assert visible(tmp_path / "seen") == ["00001.mp4.annotated.mp4", "00001.mp4.annotated~2.mp4"]
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "seen").iterdir()} == {0o600}


@pytest.mark.parametrize(
    "names",
    [
        ("Ελένη", "Αλέξη"),
        ("张伟", "王芳"),
        ("محمد", "مريم"),
        ("$é^$", "$é_$"),
        ("\ud800", "\x01"),
        ("a" * 99 + "(82%)", "a" * 99 + "(52%)"),
    ],
)
def test_names_in_any_script_can_be_told_apart(names):
    one, other = (lettering(name, 16) for name in names)
    assert one.any()
    assert not np.array_equal(one, other)
