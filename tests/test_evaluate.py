"""`gaitpipe evaluate` on folders: layouts, the cache, the output and the report."""

import json
import os
import re
import shutil
import stat

import cv2
import numpy as np
import pytest

from gaitpipe import cli
from gaitpipe.api.gei import gei
from gaitpipe.config import DEFAULTS
from gaitpipe.datasets.layouts import Label
from gaitpipe.errors import InputError
from gaitpipe.evaluation.experiment import evaluate
from gaitpipe.evaluation.methods import Method, fit_on
from gaitpipe.evaluation.simulated import write_simulated
from gaitpipe.evaluation.survey import survey
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.model import Model
from gaitpipe.records import Walk
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/gaitpipe"


@pytest.fixture(scope="module")
def casia(tmp_path_factory):
    write_simulated(folder := tmp_path_factory.mktemp("casia"), 5)
    (folder / "sim005/nm-01/000.png").unlink()
    return folder


@pytest.fixture
def own(casia, tmp_path):
    """Four people with three side-view recordings each, under names that are awkward on a page."""
    for number, name in enumerate(["<script>x", "_$\\frac$", "歩く", "ada"], 1):
        (tmp_path / "own" / name).mkdir(parents=True)
        for walk in (1, 2, 3):
            shutil.copy(casia / f"sim00{number}/nm-0{walk}/090.png", tmp_path / "own" / name / f"take{walk}.png")
    return tmp_path / "own"


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        cli.main(["evaluate", *map(str, words)])
    return stop.value.code, *capsys.readouterr()


def test_a_survey_skips_empty_scenes_and_second_copies(casia, tmp_path):
    for name in ("001-bkgrd-090.avi", "001-nm-01-090.avi", "001-nm-02-090.avi", "trailer.mp4"):
        (tmp_path / name).touch()
    (tmp_path / "001/nm-01").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "001/nm-01/090.png"), 255 * np.eye(64, dtype=np.uint8))  # no GEI to look at
    found = survey(tmp_path, DEFAULTS)
    assert {label.sequence: item.kind for label, item in found.inputs} == {"nm-01": "gei", "nm-02": "footage"}
    assert found.strays == [str(tmp_path / "trailer.mp4")] and found.missing(["nm"]) == 64


def test_a_folder_with_nothing_to_read_says_what_to_do(tmp_path):
    (tmp_path / "001.tar.gz").touch()
    with pytest.raises(InputError, match="unpack"):
        evaluate(tmp_path)
    with pytest.raises(InputError, match="not a folder"):
        evaluate(tmp_path / "001.tar.gz")


def test_every_method_gives_a_line_for_each_condition(casia, tmp_path, capsys):
    Model.builtin().save(model := tmp_path / "mine.npz")
    methods = ["raw", "pca-lda", "dlda", "default", "builtin"]
    words = [word for method in methods for word in ("--method", method)]
    words += ["--model", model, "--report", tmp_path / "report.html"]
    status, out, err = command(capsys, casia, "--protocol", "disjoint", "--train-people", 3, "--json", *words)
    lines = {(line["method"], line["condition"]): line for line in map(json.loads, out.splitlines())}
    assert status == 0 and list(lines) == [(m, c) for m in (*methods, str(model)) for c in ("nm", "bg", "cl")]
    assert err.splitlines()[0] == "549 GEIs of 5 people, laid out as CASIA-B; missing sequences: 1."
    for line in lines.values():
        assert np.trace(line["matrix"]) / 11 == pytest.approx(line["same_view"], abs=0.01)
        assert line["rank1_interval"][0] <= line["rank1"] == line["cross_view"] <= line["rank1_interval"][1]
    assert lines["builtin", "nm"]["matrix"] == lines[str(model), "nm"]["matrix"]
    assert lines["builtin", "nm"]["same_view"] > 90
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 3 + 18 + 1 and "Seconds for each step" in page and "not the paper's data" in page
    assert set(re.findall(r'(?:src|href)="([^,]*)', page)) == {"data:image/png;base64"}


def test_side_gallery_reads_well_in_a_terminal(casia, capsys):
    status, out, err = command(capsys, casia, "--protocol", "side-gallery", "--mirror", "--method", "dlda")
    assert status == 0 and "with mirrored training samples" in out and err.startswith("329 GEIs")
    assert re.search(r"0° +18° +36° +54° +72°\n +90°( +[\d.]+){5}\n", out)


def test_mirroring_doubles_the_training_samples():
    geis = np.arange(24).reshape(3, 2, 4)
    images, people = fit_on(Method("spy", lambda *given: given), geis, np.arange(3), np.array([0, 2]), mirror=True)
    assert people.tolist() == [0, 2, 0, 2] and (images[3] == np.fliplr(geis[2])).all()


def test_own_people_get_the_answers_of_identify_and_a_page_of_plain_text(own, tmp_path):
    shutil.copy(own / "ada/take1.png", own / "ada/take1 (copy).png")
    done = evaluate(own, report=tmp_path / "report.html")
    [result] = done.results
    assert (result.main.probes, result.main.rank1, result.cross_view) == (12, pytest.approx(100), None)
    assert done.dataset.copies == 1 and result.decisions.probes == 12
    assert result.decisions.named_rightly > 50 > result.decisions.strangers_named
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page and "What identify would answer" in page and page.count("<img") == 2


def test_the_cache_is_private_and_follows_the_folder(own, cache):
    assert evaluate(own, cache=False).dataset.cached == 0 and not cache.exists()
    first, second = evaluate(own).dataset, evaluate(own).dataset
    assert (first.cached, second.cached) == (0, 12) and (first.geis == second.geis).all()
    os.utime(own / "ada/take1.png", ns=(1, 1))
    assert evaluate(own).dataset.cached == 11
    [file] = cache.glob("*.db")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600 and b"/ada/" in file.read_bytes()
    shutil.rmtree(own / "ada")
    evaluate(own)
    assert b"/ada/" not in file.read_bytes()


def test_failures_are_reported_and_the_rest_is_measured(own, capsys):
    for path in own.glob("*/take3.png"):
        path.unlink()
    (own / "ada/broken.png").write_text("no image")
    status, out, err = command(capsys, own, "--as", "gei", "--method", "dlda", "--method", "raw", "--json")
    raw, dlda = map(json.loads, out.splitlines())
    assert status == 1 and "unreadable inputs: 1" in err and "broken.png: the file is not an image" in err
    assert raw["probes"] == 8 and dlda["status"] == "error" and "no spread" in dlda["reason"]


@pytest.mark.parametrize("words", [("--method", "magic"), ("--protocol", "x"), ("--model", "none.npz")])
def test_bad_options_are_refused_before_anything_is_read(own, cache, capsys, words):
    status, _, err = command(capsys, own, *words)
    assert status == 2 and words[1] in err and not cache.exists()


def test_silhouettes_with_blank_frames_and_their_cycles(tmp_path, capsys):
    for seed in (1, 2):
        masks = [e.truth * 255 for e in Scene((passing(seed, distance=4.5),)).exposures() if e.truth.any()]
        for walk in (1, 5):
            (folder := tmp_path / f"in/00{seed}/nm-0{walk}/090").mkdir(parents=True)
            for number, mask in enumerate([0 * masks[0]] * 2 + masks[4 * walk :]):
                cv2.imwrite(str(folder / f"00{seed}-nm-0{walk}-090-{number:03d}.png"), mask)
    for _ in ("read", "cached"):
        status, out, err = command(capsys, tmp_path / "in", "--protocol", "joint", "--method", "raw", "--json")
        assert status == 0 and json.loads(out)["same_view"] == 100
        [line] = err.splitlines()
        assert "4 GEIs of 2 people" in line and "missing sequences: 128; blank frames: 8" in line

    for folder in tmp_path.glob("in/*/*"):
        folder.rename(folder.with_name(f"day{folder.name[-1]}"))
    gei(tmp_path / "in", tmp_path / "out", per_cycle=True)
    labels = evaluate(tmp_path / "out", methods=["raw"]).dataset.labels
    assert len(labels) > 4 and set(labels) == {Label(p, f"day{n}", "90") for p in ("001", "002") for n in (1, 5)}


def test_a_model_is_ranked_as_identify_ranks_it(casia):
    done = evaluate(casia, protocol="side-gallery", train_people=0, methods=["builtin"])
    [trial], geis, labels = done.split.folds[0].trials, done.dataset.geis, done.dataset.labels
    model, enrolled = Model.builtin(), trial.gallery.tolist()
    matcher = Matcher(model, [labels[row].person for row in enrolled], enrolled, model.embed(geis[enrolled]))
    right = {view: [] for view in done.results[0].probe_views}
    for row in trial.probes:
        nearest = matcher.match(Walk(geis[row]), DEFAULTS.matching).candidates[0]
        right[labels[row].view].append(nearest.person == labels[row].person)
    assert done.results[0].matrix[0] == pytest.approx([100 * np.mean(hits) for hits in right.values()])
