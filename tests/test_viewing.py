"""The inspection page, the masks and the annotated video."""

import json
import pickle
import re

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaitpipe import cli
from gaitpipe.api.inspect import inspect
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.errors import GaitpipeError, OutputError
from gaitpipe.pipeline import read_walks
from gaitpipe.records import Ending, Frame, Match, Picture, Silhouette
from gaitpipe.rendering.annotate import annotate
from gaitpipe.rendering.lettering import lettering
from gaitpipe.rendering.observing import Observer, Sampler
from gaitpipe.rendering.page import render_page
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.sources.inputs import Input

SCENE = Scene((passing(1, distance=4.5, start=0.4),), fps=50)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return SCENE.write(tmp_path_factory.mktemp("videos") / "<b>歩く & 100%.mp4")


def run(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        cli.main([*map(str, words), "--json"])
    return stop.value.code or 0, json.loads(capsys.readouterr().out)


def test_the_page_is_self_contained_and_shows_every_stage(video, tmp_path, capsys):
    status, line = run(capsys, "inspect", video, "--output", tmp_path)
    [page] = tmp_path.iterdir()
    assert (status, line["status"], line["walks"], line["page"]) == (0, "walk", 1, str(page))
    html = page.read_text(encoding="utf-8")
    assert set(re.findall(r'(?:src|href)="([^/]*)', html)) == {"data:image"}
    assert "&lt;b&gt;歩く &amp; 100%.mp4" in html
    assert "<b>歩く" not in html
    for words in (
        "Background",
        "Aligned silhouettes",
        "<polyline",
        "cycle of 1.",
        "GEI of the walk",
        "cut by the side",
    ):
        assert words in html


def test_masks_are_full_size_for_every_frame(video, tmp_path):
    settings = changed(DEFAULTS, "input", working_pixels=160, region_xywh=(40, 20, 240, 200))
    inspect(video, tmp_path, masks=tmp_path / "masks", settings=settings)
    truths = [exposure.truth > 0 for exposure in SCENE.exposures()]
    paths = sorted((tmp_path / "masks").iterdir())
    assert [path.name for path in paths] == [f"{n:06d}.png" for n in range(len(truths))]
    middle = len(paths) // 2
    mask = cv2.imread(str(paths[middle]), cv2.IMREAD_UNCHANGED)
    assert set(np.unique(mask)) == {0, 255}
    assert np.sum((mask > 0) & truths[middle]) > 0.7 * np.sum((mask > 0) | truths[middle])


def test_the_page_says_why_there_was_no_walk(tmp_path):
    found = inspect(Scene(seconds=1).write(tmp_path / "empty.mp4"), tmp_path)
    assert found.walks == 0
    assert found.reason in found.page.read_text(encoding="utf-8")


def test_a_bad_input_is_an_error_line(tmp_path, capsys):
    status, line = run(capsys, "inspect", tmp_path / "absent.mp4", "--output", tmp_path)
    assert (status, line["status"], list(tmp_path.iterdir())) == (1, "error", [])


def test_inputs_are_never_overwritten_and_trees_are_refused(video, tmp_path):
    for number, image in zip(range(6), SCENE.images(), strict=False):
        cv2.imwrite(str(tmp_path / f"{number:06d}.png"), image)
    with pytest.raises(OutputError, match="the input itself"):
        inspect(tmp_path, tmp_path / "page", masks=tmp_path)
    with pytest.raises(OutputError, match="the input itself"):
        annotate(Input("", video, "footage"), [], video)
    (tmp_path / "another.mp4").touch()
    with pytest.raises(GaitpipeError, match="several inputs"):
        inspect(tmp_path, tmp_path / "page")


def test_what_is_kept_does_not_grow_with_the_recording():
    def watched(count):
        seen, mask = Observer(), np.full((16, 16), 255, np.uint8)
        picture = Picture(mask, None, (16, 16), (0, 0, 16, 16))
        for n in range(count):
            tracks = (1, 2 + n // 50)
            bodies = tuple(Silhouette((0, 0, 16, 16), mask, None, track, mask.copy(), n % 7 / 7) for track in tracks)
            endings = (Ending(1, 0, n / 25, "too short"),)
            seen(Frame(n, n / 25, picture, silhouettes=bodies, tracks=tracks, endings=endings))
        return seen

    short, long = watched(2000), watched(20000)
    assert len(pickle.dumps(long)) < 1.1 * len(pickle.dumps(short))
    assert "of 401 tracks are shown" in render_page("long", long, None)


@given(st.integers(0, 3000), st.integers(1, 20))
def test_a_sampler_spreads_its_items(count, least):
    sampler = Sampler(least)
    for n in range(count):
        sampler.add(n)
    chosen = sampler.spread()
    assert len(set(chosen)) == min(count, least)
    assert np.diff([0, *chosen, count]).max() <= 2 * count / least + 1


def test_the_annotated_video_shows_the_name_and_the_gei(video, tmp_path):
    source = Input("", video, "footage")
    [walk] = read_walks(source)

    def middle_frame(person):
        with av.open(annotate(source, [Match(walk, person, 0.1, 0.2, ())], tmp_path / "a.mp4")) as container:
            assert (container.streams[0].codec_context.codec.name, container.streams[0].codec_context.pix_fmt) == (
                "h264",
                "yuv420p",
            )
            assert container.duration / av.time_base == pytest.approx(SCENE.duration, abs=0.5)
            return next(f for f in container.decode() if f.time > walk.end - 0.5).to_ndarray(format="gray").astype(int)

    named, unknown = middle_frame("Ольга"), middle_frame(None)
    rows, _ = np.nonzero(np.abs(named - unknown)[:480] > 60)
    assert 0 < np.ptp(np.quantile(rows, (0.05, 0.95))) < 30
    assert np.abs(named[488:616, 8:96] - walk.gei).mean() < 8
    data = (tmp_path / "a.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(
    "names", [("Ελένη", "Αλέξη"), ("张伟", "王芳"), ("محمد", "مريم"), ("$a^$", "$b_$"), ("\ud800", "\x01")]
)
def test_names_in_any_script_can_be_told_apart(names):
    one, other = (lettering(name, 16) for name in names)
    assert one.any()
    assert not np.array_equal(one, other)
