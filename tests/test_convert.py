import csv
import json
import os
import pickle
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from readers import read_csv
from worker_tasks import run_here

from gaitpipe import cli
from gaitpipe.api.gei import gei
from gaitpipe.batch.convert import conversion
from gaitpipe.batch.export import Options, at_size, opengait_frame
from gaitpipe.batch.places import Claims, place_of
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.inputs import find_inputs, find_people
from gaitpipe.errors import OutputError
from gaitpipe.pipeline import process_input
from gaitpipe.rendering.drawing import full_size_foreground
from gaitpipe.runner import workers
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import Walker, passing
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import Input, from_arrays


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Starting workers would be most of these tests' time. test_convert_faults.py runs the real ones."""
    monkeypatch.setattr(workers.Pool, "run", run_here)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return Scene((passing(1, distance=4.5, start=0.3),)).write(tmp_path_factory.mktemp("clip") / "clip.mp4")


@pytest.fixture
def tree(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plant(*names):
        for name in names:
            Path("in", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(clip, Path("in", name))
        return "in"

    return plant


def files(folder="out"):
    found = (path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())
    others = (".gaitpipe/", "manifest", "contact-sheet")
    return sorted(name for name in found if not name.startswith(others) and not name.endswith(".walks"))


def rows(folder="out"):
    return list(read_csv(Path(folder, "manifest.csv")))


def redone(results):
    return [Path(result.source).name for result in results if not result.unchanged]


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        cli.main(["gei", *words])
    return stop.value.code, *capsys.readouterr()


def test_the_output_mirrors_the_tree_and_every_input_has_a_row(tree, capsys):
    tree("ada/a.mp4", "ada/a.avi")
    Path("in/bad.mp4").write_bytes(b"")
    Scene(seconds=1).write("in/empty.mp4")
    Path("in/ada/loop").symlink_to("..")
    status, out, err = command(capsys, "in", "--output", "out", "--json")
    lines = {line["source"]: line for line in map(json.loads, out.splitlines())}
    assert status == 1 and "2 GEIs of 2 walks from 4 inputs (1 with no walk, 1 failed)" in err
    assert lines["in/ada/a.mp4"]["files"] == ["out/ada/a.mp4.walk1.png"]
    assert files() == ["ada/a.avi.walk1.png", "ada/a.mp4.walk1.png"]
    walk, _, bad, empty = rows()
    assert (walk["source"], walk["person"], walk["direction"]) == ("ada/a.avi", "ada", "left")
    assert float(walk["stride_seconds"]) == pytest.approx(passing(1).stride_seconds, rel=0.08)
    assert (bad["status"], bad["reason"]) == ("error", "the file is empty")
    assert empty["status"] == "no_walk" and empty["reason"] == lines["in/empty.mp4"]["reason"]
    assert cv2.imread("out/contact-sheet.jpg", 0)[:132].max() > 240


def test_a_second_run_does_only_what_is_new_or_changed(tree):
    gei(tree("a.mp4", "b.mp4"), "out")
    assert redone(again := gei("in", "out", changed(DEFAULTS, "batch", jobs=1))) == []
    assert [len(result.walks) for result in again] == [1, 1]
    os.utime("in/a.mp4", ns=(1, 1))
    assert redone(gei(tree("c.mp4"), "out")) == ["c.mp4"]
    Path("out/b.mp4.walk1.png").unlink()
    assert redone(gei("in", "out")) == ["b.mp4"]
    assert redone(gei("in/a.mp4", "out", changed(DEFAULTS, "input", start_seconds=0.1))) == ["a.mp4"]
    shutil.copytree("out", "copy", copy_function=shutil.copyfile)
    Path("in").rename("moved")
    assert redone(gei("moved", "copy")) == ["a.mp4"]


def test_a_later_run_keeps_the_root_and_the_earlier_rows(tree):
    tree("ada/a.mp4", "bo/b.mp4")
    gei(["in/ada/a.mp4", "in/bo/b.mp4"], "out")
    assert redone(gei("in/bo", "out")) == []
    assert [row["file"] for row in rows()] == files() == ["ada/a.mp4.walk1.png", "bo/b.mp4.walk1.png"]
    shutil.move("in/bo", "bo")
    assert redone(gei("bo", "out", prune=True)) == []
    assert [row["file"] for row in rows()] == files() == ["ada/a.mp4.walk1.png", "bo/b.mp4.walk1.png"]


def test_a_recording_that_is_moved_to_another_person_takes_its_files_along(tree):
    gei(tree("ada/a.mp4"), "out")
    Path("in/ada").rename("in/bo")
    gei("in", "out")
    assert files() == ["bo/a.mp4.walk1.png"] and not Path("out/ada").exists()


def test_per_cycle_at_another_size_replaces_the_earlier_files(tree):
    gei(tree("a.mp4"), "out")
    whole = read_gei("out/a.mp4.walk1.png")
    [[walk]] = [result.walks for result in gei("in", "out", per_cycle=True, size=(64, 64))]
    assert walk.cycles >= 2 and files() == [f"a.mp4.walk1.cycle{n + 1}.png" for n in range(walk.cycles)]
    assert [row["cycle"] for row in rows()] == [str(n + 1) for n in range(walk.cycles)]
    assert cv2.imread(f"out/{files()[1]}", cv2.IMREAD_UNCHANGED).shape == (64, 64)
    assert np.abs(read_gei(f"out/{files()[1]}") - whole.astype(float)).mean() < 8


def test_each_walk_of_someone_who_turns_gets_its_own_cycles_and_silhouettes(tmp_path):
    walker = Walker.at(2, (3.8, 5.5), 0.3).walk_to((-2.2, 5.5)).walk_to((3.8, 5.5))
    video = Scene((walker,)).write(tmp_path / "turn.mp4")
    [result] = gei(video, tmp_path / "out", per_cycle=True, silhouettes="png")
    assert [walk.direction for walk in result.walks] == ["left", "right"]
    for walk in result.walks:
        assert len(walk.images) == walk.cycles
        seconds = [int(path.stem) / 25 for path in (tmp_path / "out" / walk.silhouettes).iterdir()]
        assert (min(seconds), max(seconds)) == pytest.approx((walk.start, walk.end), abs=0.09)


def test_silhouettes_can_be_converted_again_and_a_changed_frame_is_noticed(tree):
    [result] = gei(tree("ada/a.mp4"), "out", silhouettes="png")
    assert [(person, item.kind) for person, item in find_people("out")] == [("ada", "gei")]
    folder, masks = Path("out", result.walks[0].silhouettes), changed(DEFAULTS, "input", kind="silhouettes")
    assert gei(folder, "again", masks)[0].walks[0].stride_seconds == pytest.approx(result.walks[0].stride_seconds, 0.05)
    assert files("again") == ["a.mp4.walk1.walk1.png"] and redone(gei(folder, "again", masks)) == []
    min(folder.iterdir()).unlink()
    assert redone(gei(folder, "again", masks)) == ["a.mp4.walk1"]


def test_flat_names_are_laid_out_for_opengait(tree):
    tree("001-nm-01-090.avi", "001-nm-01-090.mp4", "odd.avi")
    *_, odd = gei("in", "out", layout="{person}-{sequence}-{view}", silhouettes="opengait")
    assert odd.failed and "does not fit the layout" in odd.reason
    assert files("out/opengait") == ["001/nm-01/090/090.pkl", "001/nm-01~2/090/090.pkl"]
    frames = pickle.loads(data := Path("out/opengait/001/nm-01/090/090.pkl").read_bytes())
    assert frames.dtype == np.uint8 and frames.shape[1:] == (64, 64) and len(frames) > 40 and b"_core" not in data
    assert [rows()[0][column] for column in ("person", "sequence", "view")] == ["001", "nm-01", "090"]
    assert {person for person, _ in find_people("out")} == {"001"}


def test_an_output_folder_inside_the_input_is_not_read_back(tree):
    gei(tree("a.mp4"), "in/out", silhouettes="png")
    Path("in/link").symlink_to("out")
    assert [result.source for result in gei("in", "in/out", silhouettes="png")] == ["in/a.mp4"]
    assert [Path(item.source).name for item in find_inputs(["in/out"])] == ["a.mp4"]


@pytest.mark.parametrize(("inputs", "output"), [(["in"], "in"), (["in"], "in/ada"), (["in/ada", "in/bo"], "in")])
def test_an_output_folder_that_would_hide_inputs_is_refused(tree, inputs, output):
    tree("ada/a.mp4", "bo/b.mp4")
    for _ in range(2):
        with pytest.raises(OutputError, match="choose"):
            gei(inputs, output)
    assert not list(Path("in").rglob("manifest.csv")) and not list(Path("in").rglob(".gaitpipe"))


def test_files_of_others_are_never_overwritten_or_removed(tree):
    gei(tree("edited.mp4"), "out")
    theirs = [Path("out", name) for name in ("edited.mp4.walk1.png", "foreign.mp4.walk1.png", "folder")]
    for path in theirs:
        path.write_text("mine")
    results = gei(tree("foreign.mp4", "folder/a.mp4", "good.mp4"), "out", size=(64, 44))
    assert {Path(r.source).name for r in results if not r.failed} == {"good.mp4"}
    assert [row["source"] for row in rows() if row["status"] == "error"] == [
        "edited.mp4",
        "folder/a.mp4",
        "foreign.mp4",
    ]
    Path("in/edited.mp4").unlink()
    gei("in/good.mp4", "out", prune=True)
    assert [path.read_text() for path in theirs] == ["mine"] * 3


@pytest.mark.parametrize("name", ["manifest.csv", "contact-sheet.jpg"])
def test_a_foreign_index_stops_the_run_before_any_work(tree, capsys, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    status, _, err = command(capsys, tree("a.mp4"), "--output", "out")
    assert status == 2 and "is in the way" in err
    assert files() == [] and Path("out", name).read_text() == "mine"


@pytest.mark.parametrize("fatal_move", range(3))
def test_a_run_stopped_between_any_two_files_resumes(tree, monkeypatch, fatal_move):
    gei(tree("a.mp4"), "out", per_cycle=True)
    moves, move = iter(range(99)), Path.replace

    def interrupted(path, target):
        if next(moves) == fatal_move:
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        gei("in", "out", per_cycle=True, size=(64, 44))
    assert all(Path("out", row["file"]).exists() for row in rows())
    [result] = gei("in", "out", per_cycle=True, size=(64, 44))
    assert not result.failed and {cv2.imread(f"out/{name}", 0).shape for name in files()} == {(64, 44)}


def test_any_name_is_text_in_the_manifest(tree):
    names = ['=HYPERLINK("x"),\n.mp4', os.fsdecode(b"caf\xe9.mp4")]
    gei(tree(*names), "out")
    with Path("out/manifest.csv").open(encoding="utf-8-sig", errors="replace", newline="") as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    assert [row["source"] for row in rows()] == names and redone(gei("in", "out")) == []


def test_a_folder_takes_one_run_at_a_time_and_a_damaged_ledger_is_named(tree):
    with conversion([tree("a.mp4")], Path("out"), DEFAULTS, Options()), pytest.raises(OutputError, match="another run"):
        gei("in", "out")
    Path("out/.gaitpipe/ledger.db").write_text("not a database" * 99)
    with pytest.raises(OutputError, match=r"ledger\.db is damaged"):
        gei("in", "out")


@pytest.mark.parametrize(
    "words", [("--size", "64"), ("--size", "1x9999"), ("--layout", "{view}"), ("--layout", "{person}-{angle}")]
)
def test_bad_options_are_refused_before_anything_is_written(tree, capsys, words):
    assert command(capsys, tree("a.mp4"), "--output", "out", *words)[0] == 2 and not Path("out").exists()


def test_a_tree_of_views_keeps_them_in_the_manifest(tree, capsys):
    tree("ada/one/000.mp4", "ada/one/090.mp4")
    assert "laid out as <person>/<sequence>/<view>" in command(capsys, "in", "--output", "out")[2]
    assert [(row["person"], row["sequence"], row["view"]) for row in rows()] == [
        ("ada", "one", v) for v in ("000", "090")
    ]


@given(
    st.sets(
        st.lists(st.sampled_from(["a", "a.avi", "a.mp4", "a~2", "A", "b-a", ".."]), min_size=1, max_size=4).map(
            "/".join
        )
    )
)
def test_no_two_inputs_share_a_place_and_claims_hold(keys):
    claims = Claims([])
    places = {key: claims.claim(key, place_of(key, True)) for key in sorted(keys)}
    assert len({p.stem for p in places.values()}) == len({p.opengait for p in places.values()}) == len(keys)
    assert not any(".." in place.stem.split("/") for place in places.values())
    later = Claims(places.items())
    assert {key: later.claim(key, place_of(key, True)) for key in sorted(keys, reverse=True)} == places


@given(st.integers(16, 300), st.integers(16, 300))
def test_any_size_keeps_the_shape_and_the_centre(height, width):
    bar = np.zeros((128, 88), np.uint8)
    bar[:, 42:46] = 255
    columns = at_size(bar, (height, width)).mean(axis=0) / 255
    assert len(columns) == width and columns.sum() == pytest.approx(4 * height / 128, rel=0.1)
    assert np.average(range(width), weights=columns) == pytest.approx((width - 1) / 2, abs=0.1)


def pretreated(mask):
    """OpenGait's recipe, step by step as it is published."""
    filled = np.flatnonzero(mask.any(axis=1))
    band = mask[filled[0] : filled[-1] + 1]
    band = cv2.resize(band, (int(64 * (band.shape[1] / band.shape[0])), 64), interpolation=cv2.INTER_CUBIC)
    centre = next(x for x in range(band.shape[1]) if band[:, : x + 1].sum() > band.sum() / 2)
    return np.hstack([np.zeros((64, 32), np.uint8), band, np.zeros((64, 32), np.uint8)])[:, centre : centre + 64]


@given(st.integers(40, 200), st.integers(1, 15), st.integers(0, 15), st.integers(2, 280))
def test_opengait_frames_are_scaled_with_the_whole_width(height, trunk, reach, left):
    mask = np.zeros((240, 320), np.uint8)
    mask[20 : 20 + height, left : left + trunk + 8] = mask[17 + height : 20 + height, left : left + 23 + reach] = 255
    assert (opengait_frame(mask) == pretreated(mask)).all()


def test_the_opengait_export_has_every_frame_of_the_walk(tree):
    [[walk]] = [result.walks for result in gei(tree("a.mp4"), "out", silhouettes="opengait")]
    frames = pickle.loads(Path("out", walk.silhouettes).read_bytes())
    assert len(frames) == pytest.approx(25 * (walk.end - walk.start) + 0.5, abs=1)


def test_stored_masks_are_exported_as_opengait_would_cut_them(clip, tmp_path):
    frames = process_input(Input("clip", clip, "footage"), every_frame=True)
    masks = [full_size_foreground(frame) for frame in frames if not frame.closing]
    [[walk]] = [result.walks for result in gei(from_arrays(masks), tmp_path, silhouettes="opengait")]
    expected = [pretreated(mask) for n, mask in enumerate(masks) if walk.start - 1e-3 <= n / 25 <= walk.end + 1e-3]
    assert np.array_equal(pickle.loads((tmp_path / walk.silhouettes).read_bytes()), expected)
