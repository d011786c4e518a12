"""`gaitpipe evaluate` on folders: layouts, the cache, the output and the report."""

import json
import re
import shutil
import stat
from itertools import product

import cv2
import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from gaitpipe import cli, evaluate, gei
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.layouts import Label
from gaitpipe.errors import InputError, SettingsError
from gaitpipe.evaluation.methods import Method, fit_on
from gaitpipe.evaluation.simulated import write_simulated
from gaitpipe.evaluation.survey import survey
from gaitpipe.matching.matcher import Matcher
from gaitpipe.models.model import Model
from gaitpipe.models.transformer import GaitEmbedder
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
    assert found.strays == [str(tmp_path / "trailer.mp4")] and found.missing([label for label, _ in found.inputs]) == 64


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
    assert err.splitlines()[0] == "549 walks of 5 people, laid out as CASIA-B; missing sequences: 1."
    for line in lines.values():
        assert np.trace(line["matrix"]) / 11 == pytest.approx(line["same_view"], abs=0.01)
        assert line["rank1_interval"][0] <= line["rank1"] == line["cross_view"] <= line["rank1_interval"][1]
    assert lines["builtin", "nm"]["matrix"] == lines[str(model), "nm"]["matrix"]
    assert lines["builtin", "nm"]["same_view"] > 90
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == 3 + 18 + 9 + 1 and "not the paper's data" in page
    assert "Strangers named" in page and "matching.false_match_rate" in page and "Rank-5" not in page
    assert set(re.findall(r'(?:src|href)="([^,]*)', page)) == {"data:image/png;base64"}


def test_side_gallery_reads_well_in_a_terminal(casia, capsys):
    status, out, err = command(capsys, casia, "--protocol", "side-gallery", "--mirror", "--method", "dlda")
    assert status == 0 and "with mirrored training samples" in out and err.startswith("329 walks")
    assert re.search(r"0° +18° +36° +54° +72° +Mean\n +90°( +[\d.]+){6}\n", out)


def test_mirroring_doubles_the_training_samples():
    geis = np.arange(24).reshape(3, 2, 4)
    walks, people = fit_on(Method("spy", lambda *given: given), [*map(Walk, geis)], np.arange(3), np.r_[0, 2], True)
    assert people.tolist() == [0, 2, 0, 2] and np.array_equal([w.gei for w in walks], [*geis[::2], *geis[::2, :, ::-1]])


def test_own_people_get_the_answers_of_identify_and_a_page_of_plain_text(own, tmp_path):
    shutil.copy(own / "ada/take1.png", own / "ada/take1 (copy).png")
    done = evaluate(own, report=tmp_path / "report.html")
    [result] = done.results
    assert (result.main.probes, result.main.rank1, result.cross_view) == (12, pytest.approx(100), None)
    assert done.dataset.copies == 1 and result.decisions.probes == 12
    assert result.decisions.named_rightly > 50 > result.decisions.strangers_named
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page and "What identify would answer" in page and page.count("<img") == 3


def test_leave_one_out_has_views_and_strangers_and_says_who_was_not_tested(casia, tmp_path, capsys):
    for number, sequence, view in product((1, 2, 3, 4), ("nm-01", "nm-02"), ("000", "090")):
        if (number, sequence) != (4, "nm-02") and (sequence, view) != ("nm-02", "000"):
            for path in (f"tree/p{number}/day{sequence[-1]}/{view}.png", f"flat/p{number}/{sequence}{view}.png"):
                (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(casia / f"sim00{number}/{sequence}/{view}.png", tmp_path / path)
    status, out, err = command(capsys, tmp_path / "tree", "--report", tmp_path / "report.html")
    assert status == 0 and "laid out as <person>/<sequence>/<view>" in err and "Rank-5" not in out
    assert re.search(r"\n +0° +- +[\d.]+ +[\d.]+\n", out) and "- : nobody who was enrolled" in out
    assert "Never tested (no two recordings to compare): p4." in err
    assert "Never tested" in (tmp_path / "report.html").read_text("utf-8")
    for name, views in (("tree", ["0", "90"]), ("flat", ["ahead", "side"])):
        [result] = evaluate(tmp_path / name).results
        assert result.probe_views == views and list(result.figures) == ["all", "cross_view", "same_view"]
        assert all(figures.decisions.strangers_named is not None for figures in result.figures.values())


def test_a_report_replaces_only_an_earlier_report_of_the_same_folder(own, casia, tmp_path, capsys):
    (gallery := tmp_path / "gallery.db").write_text("someone's people")
    status, _, err = command(capsys, own, "--report", gallery)
    assert status == 2 and "walks of" not in err and gallery.read_text() == "someone's people"
    words = "--method", "raw", "--report", tmp_path / "report.html"
    assert [command(capsys, folder, *words)[0] for folder in (own, own, casia)] == [0, 0, 2]
    assert stat.S_IMODE((tmp_path / "report.html").stat().st_mode) == 0o600


def test_models_transformers_and_pipelines_are_methods(casia):
    halves = PCA(8, random_state=0)
    methods = ["raw", FunctionTransformer(), make_pipeline(halves, KNeighborsClassifier()), GaitEmbedder(), PCA(999)]
    with pytest.warns(UserWarning, match="pca 2: n_components"):
        done = evaluate(casia, protocol="side-gallery", methods=methods, model=Model.builtin())
    results = {result.method: result for result in done.results}
    assert list(results) == ["raw", "functiontransformer", "pca", "gaitembedder", "model"]
    assert results["functiontransformer"].matrix == results["raw"].matrix and not hasattr(halves, "mean_")
    assert results["gaitembedder"].cross_view > results["raw"].cross_view and results["model"].decisions
    for given in (make_pipeline(halves), {"pca": halves}):
        assert evaluate(casia, protocol="side-gallery", methods=given).results[0][:5] == results["pca"][:5]
    for given in (PCA, 7, KNeighborsClassifier()):
        with pytest.raises(SettingsError, match="a method is a name"):
            evaluate(casia, methods=given)


def test_ou_mvlp_is_recognised_and_other_folders_of_views_are_refused(casia, tmp_path, capsys):
    for number, sequence, view in product(range(1, 6), (0, 1), ("000", "090")):
        for path in (f"ou/GEI/{view}-0{sequence}/0000{number}.png", f"other/{view}/p{number}/{sequence}.png"):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(casia / f"sim00{number}/nm-0{sequence + 2}/{view}.png", tmp_path / path)
    done = evaluate(tmp_path / "ou")
    assert "3 people train and 2 are tested, as OU-MVLP divides them" in done.description()
    trial = done.split.trials[0]
    assert {done.dataset.labels[row][:2] for row in trial.gallery} == {("00002", "01"), ("00004", "01")}
    assert {done.dataset.labels[row].sequence for row in trial.probes} == {"00"} and done.results[1].same_view == 100
    assert len(evaluate(tmp_path / "ou", methods="builtin").dataset.walks) == 8
    status, _, err = command(capsys, tmp_path / "other")
    assert status == 2 and "look like views" in err
    assert evaluate(tmp_path / "other", layout="{view}/{person}/{sequence}").results[0].same_view == 100


def test_an_opengait_partition(casia, tmp_path):
    def run(**lists):
        (tmp_path / "split.json").write_text(json.dumps(lists))
        return evaluate(casia, partition=tmp_path / "split.json", methods="raw")

    done = run(TRAIN_SET=["sim004", "absent"], TEST_SET=["sim001", "sim003", "sim005"])
    assert done.results[0].main.people == 3 and done.untested == {"sim002": "not in the partition"}
    [result] = run(TRAIN_SET=[], TEST_SET=["sim001", "sim002"], PROBE_SET=["sim001-nm-01-090"]).results
    assert (list(result.figures), result.main.probes) == (["all"], 1)
    for lists, words in [
        ({"TRAIN_SET": []}, "not a partition"),
        ({"TRAIN_SET": ["a"], "TEST_SET": ["a"]}, "both"),
        ({"TRAIN_SET": [], "TEST_SET": ["075", "076"]}, "such as 075, and the folder such as sim001"),
    ]:
        with pytest.raises(SettingsError, match=words):
            run(**lists)


def test_two_people_in_one_clip_are_not_filed_under_one_name(own):
    Scene((passing(11), passing(12, start=2.5))).write(own / "ada/two.mp4")
    dataset = evaluate(own, methods="raw").dataset
    assert len(dataset.walks) == 12 and "two people walk at the same time" in dataset.unused[0].reason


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


def test_silhouettes_with_blank_frames_are_cached_and_can_be_converted(tmp_path, capsys, cache):
    for seed in (1, 2):
        masks = [e.truth * 255 for e in Scene((passing(seed, distance=4.5),)).exposures() if e.truth.any()]
        for walk in (1, 5):
            (folder := tmp_path / f"in/00{seed}/nm-0{walk}/090").mkdir(parents=True)
            for number, mask in enumerate([0 * masks[0]] * 2 + masks[4 * walk :]):
                cv2.imwrite(str(folder / f"00{seed}-nm-0{walk}-090-{number:03d}.png"), mask)
    evaluate(tmp_path / "in", cache=False)
    assert not cache.exists()
    for cached in (False, True):
        status, out, err = command(capsys, tmp_path / "in", "--protocol", "joint", "--method", "raw", "--json")
        assert status == 0 and json.loads(out)["same_view"] == 100
        [line] = err.splitlines()
        assert "4 walks of 2 people" in line and "missing sequences: 128; blank frames: 8" in line
        assert ("from the cache: 4" in line) == cached

    for folder in tmp_path.glob("in/*/*"):
        folder.rename(folder.with_name(f"day{folder.name[-1]}"))
    gei(tmp_path / "in", tmp_path / "out", per_cycle=True)
    direct, converted = (evaluate(tmp_path / name, methods=["raw"]).dataset for name in ("in", "out"))
    assert direct.labels == converted.labels == [Label(p, f"day{n}", "90") for p in ("001", "002") for n in (1, 5)]
    for one, other in zip(direct.walks, converted.walks, strict=True):
        assert np.array_equal(one.keyframes.silhouettes, other.keyframes.silhouettes)


def test_names_are_those_that_identify_gives(casia):
    settings = changed(DEFAULTS, "matching", closed_set=True)
    done = evaluate(casia, settings, protocol="side-gallery", train_people=0, methods=["builtin"])
    [trial], walks, labels = done.split.trials, done.dataset.walks, done.dataset.labels
    model, enrolled = Model.builtin(), trial.gallery.tolist()
    embeddings = model.embed_walks([walks[row] for row in enrolled])
    matcher = Matcher(model, [labels[row].person for row in enrolled], enrolled, embeddings)
    right = [matcher.match(walks[row], settings.matching).person == labels[row].person for row in trial.probes]
    found = done.results[0].decisions
    assert (found.named_rightly, found.strangers_named) == (pytest.approx(100 * np.mean(right)), None)
