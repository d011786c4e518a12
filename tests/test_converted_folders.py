"""A converted folder is someone's only copy: it loses nothing, and stands in for its videos."""

import os
import shutil
import sqlite3
import stat
import sys
from contextlib import closing, suppress
from pathlib import Path

import cv2
import pytest
from galleries import run
from msgspec.structs import replace
from readers import read_csv
from worker_tasks import run_here

import gaitpipe
from gaitpipe.api.reading import people_in
from gaitpipe.batch import places
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets import records
from gaitpipe.datasets.inputs import find_inputs, find_people, footage_of, identity, origin_of
from gaitpipe.errors import InputError, OutputError
from gaitpipe.lines import match_line
from gaitpipe.packing import pack_walk
from gaitpipe.runner import chain, workers
from gaitpipe.runner.reading import read_inputs
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import Input

TESTS = Path(__file__).parent
pytestmark = pytest.mark.filterwarnings("ignore:.*person network")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, walkers = tmp_path_factory.mktemp("clips"), [passing(n, distance=4.5, start=0.3) for n in (1, 2)]
    scenes = {"one": walkers[:1], "other": walkers[1:], "two": [walkers[0], passing(2, 270, 0.3, 7)], "none": []}
    return {name: Scene(tuple(those)).write(folder / f"{name}.mp4") for name, those in scenes.items()}


@pytest.fixture(autouse=True)
def put(clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers.Pool, "run", run_here)

    def put(path, clip="one"):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clips[clip], path)

    return put


def read(*paths, settings=DEFAULTS):
    return list(read_inputs(list(find_inputs(paths, settings)), settings))


def walks(*paths):
    return [pack_walk(walk) for reading in read(*paths) for walk in reading.walks]


def people(folder="geis"):
    return [person for person, _ in find_people(folder)]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("second", ["tuesday", "monday"], ids=["another folder", "the same card"])
def test_another_video_of_the_same_name_replaces_nothing(put, second):
    put("monday/00001.mp4")
    gaitpipe.gei("monday", "geis")
    expected = walks("monday")
    shutil.rmtree("monday")
    put(f"{second}/00001.mp4", "other")
    assert [gaitpipe.gei(second, "geis")[0].unchanged for _ in range(2)] == [False, True]
    assert walks("geis") == expected + walks(second)
    assert gaitpipe.gei(second, "geis", prune=True)[0].unchanged and walks("geis") == walks(second)


@pytest.mark.parametrize("kept", [0, 0.3], ids=["emptied", "cut short"])
def test_a_spoilt_video_removes_no_result_even_with_prune(put, kept):
    put("in/ada/a.mp4")
    gaitpipe.gei("in", "geis")
    expected = walks("geis")
    os.truncate("in/ada/a.mp4", int(kept * Path("in/ada/a.mp4").stat().st_size))
    assert not gaitpipe.gei("in", "geis", prune=True)[0].walks and walks("geis") == expected
    put("in/ada/a.mp4")
    assert gaitpipe.gei("in", "geis")[0].unchanged
    assert [row["status"] for row in read_csv(Path("geis/manifest.csv"))] == ["walk"]


def test_a_failed_reading_or_a_mistyped_input_removes_no_result(put):
    put("in/ada/a.mp4")
    gaitpipe.gei("in", "geis")
    expected = walks("geis")
    assert gaitpipe.gei("in", "geis", changed(DEFAULTS, "input", start_seconds=500))[0].failed
    shutil.rmtree("in")
    assert gaitpipe.gei("in", "geis", prune=True)[0].failed and walks("geis") == expected


def test_each_folder_that_is_given_names_its_own_people(put):
    for path, clip in [("loose.mp4", "none"), ("mon/ada/a.mp4", "one"), ("tue/bo/b.mp4", "other")]:
        put(path, clip)
    put("tue/chen/c.mp4", "two")
    for given in ("loose.mp4", "mon", "tue"):
        gaitpipe.gei(given, "geis")
    assert people() == ["", "ada", "bo", "chen"]


def test_a_common_parent_stays_the_root_only_for_inputs_that_lie_alike(put):
    for path, clip in [("in/ada/a.mp4", "one"), ("in/bo/b.mp4", "other"), ("in/chen/c.mp4", "two")]:
        put(path, clip)
    put("in/tue/dara/d.mp4", "none")
    for given in (["in/ada", "in/bo"], "in/chen", "in/tue", "in/chen"):
        gaitpipe.gei(given, "geis")
    assert people() == ["ada", "bo", "chen", "dara"]


def test_folders_side_by_side_that_hold_only_folders_are_queried(put):
    put("mon/ada/a.mp4")
    put("tue/bo/b.mp4", "other")
    assert "--layout '{person}/*'" in run("gei", "mon", "tue", "--output", "geis").err
    assert "--layout" not in run("gei", "mon", "tue", "--output", "geis", "--layout", "{person}/*").err
    assert people() == ["ada", "bo"]


def test_a_tree_that_holds_its_own_geis_gives_each_walk_once_and_to_its_person(put):
    put("in/ada/a.mp4")
    put("in/zed/z.mp4", "other")
    expected = walks("in")
    gaitpipe.gei("in", "in/geis")
    assert people("in") == ["ada", "zed"] and walks("in") == expected
    shutil.rmtree("in/zed")
    assert people("in") == ["ada", "zed"] and walks("in") == expected


@pytest.mark.parametrize("silhouettes", ["png", "opengait"])
def test_a_copy_of_its_folders_has_no_more_people_and_an_added_video_is_read(put, silhouettes):
    put("in/ada/a.mp4")
    gaitpipe.gei("in", "geis", silhouettes=silhouettes)
    shutil.copytree("geis", "copy", ignore=shutil.ignore_patterns(".*", "manifest.csv"))
    for folder in ("geis", "copy"):
        put(f"{folder}/bo/b.mp4", "other")
        assert people(folder) == ["ada", "bo"] and len(walks(folder)) == 2
    assert people("geis/" + silhouettes.replace("png", "silhouettes")) == ["ada"]


@pytest.mark.parametrize("options", [{}, {"per_cycle": True, "size": (32, 32)}])
def test_it_gives_the_answers_and_checks_of_its_videos(put, options):
    for path, clip in [("ada/a.mp4", "one"), ("ada/empty.mp4", "none"), ("silhouettes/two.mp4", "two")]:
        put(f"in/{path}", clip)
    gaitpipe.gei("in", "geis", **options)

    def use(folder):
        notices = []
        enrolled = gaitpipe.enroll_from(folder, f"{folder}.db", on_notice=notices.append)
        lines = list(map(match_line, gaitpipe.identify(folder, "in.db", on_notice=notices.append)))
        return [(walk.person, walk.source, walk.start) for walk in enrolled], lines, notices

    expected = enrolled, lines, _ = use("in")
    assert [person for person, *_ in enrolled] == ["ada"] and len(lines) == 3
    before = walks("in")
    shutil.rmtree("in")
    assert use("geis") == expected and walks("geis") == before


def test_any_part_can_be_read_moved_or_discarded(put, monkeypatch):
    put("in/pair/two.mp4", "two")
    gaitpipe.gei("in", "geis")
    first, second = walks("in")
    shutil.copytree("geis/pair", "elsewhere")
    assert walks("geis/pair") == walks("elsewhere") == walks(*Path("elsewhere").iterdir()) == [first, second]
    Path("geis/pair").rename("geis/bo")
    Path("geis/bo/two.mp4.walk1.png").unlink()
    assert people() == ["bo"] and walks("geis") == [second] and "was removed" in read("geis")[0].warnings[-1]
    assert not read("geis", settings=changed(DEFAULTS, "input", start_seconds=50))[0].walks


@pytest.mark.parametrize("as_format_1_did", [False, True])
def test_an_input_below_a_hidden_folder_is_not_hidden_in_it(put, monkeypatch, as_format_1_did):
    if as_format_1_did:
        monkeypatch.setattr(places, "is_hidden", lambda name: False)
    put("a.mp4")
    put(".cache/ada/b.mp4", "other")
    gaitpipe.gei(["a.mp4", ".cache/ada"], "geis")
    assert walks("geis") == walks("a.mp4", ".cache/ada")


def test_it_leads_back_to_the_video_while_that_is_the_same(put, monkeypatch):
    put("in/ada/a.mp4")
    gaitpipe.gei("in", "geis")
    Path("in").rename("moved")
    assert gaitpipe.gei("moved", "geis")[0].unchanged
    monkeypatch.chdir("geis")
    [item], video = find_inputs(["."]), Path("../moved/ada/a.mp4").resolve()
    assert item.source == str(video) and footage_of(origin_of(item)).path == video
    assert identity(item) == identity(Input("", video, "footage"))
    put(video, "other")
    assert footage_of(origin_of(item)) is None


def test_it_can_be_converted_again_without_its_videos(put):
    put("in/ada/a.mp4")
    gaitpipe.gei("in", "geis")
    shutil.rmtree("in")
    assert [gaitpipe.gei("geis", "small", size=(64, 44), prune=True)[0].unchanged for _ in range(2)] == [False, True]
    assert walks("small") == walks("geis") and people("small") == ["ada"] and read("small")[0].source == "in/ada/a.mp4"


def test_an_export_keeps_its_names_through_a_conversion_and_case_makes_no_second_person(put):
    put("in/a.mp4")
    gallery = gaitpipe.Gallery()
    gallery.enroll("Sam Jr.", "in/a.mp4")
    put("export/.DS_Store")
    gallery.export("export")
    gaitpipe.gei("export", "geis", size=(64, 44))
    put("geis/SAM JR./b.mp4", "other")
    assert people() == ["SAM JR.", "Sam Jr."] and people_in("geis", DEFAULTS)[0] == ["SAM JR."] * 2


def test_an_edited_manifest_changes_nothing_is_mentioned_and_is_kept(put):
    put("in/zoë/a.mp4")
    gaitpipe.gei("in", "geis", silhouettes="png")
    manifest = Path("geis/manifest.csv")
    manifest.write_bytes(edited := manifest.read_text("utf-8-sig").replace(",", ";").encode("cp1252"))
    assert people() == ["zoë"] and "manifest.csv was edited" in read("geis")[0].warnings[0]
    shutil.copytree("geis", "copy", ignore=shutil.ignore_patterns(".*"))
    assert people("copy") == ["zoë"]
    with pytest.warns(UserWarning, match="was edited"):
        gaitpipe.gei("in", "geis", silhouettes="png")
    assert Path("geis/manifest.edited1.csv").read_bytes() == edited and "edited" not in str(read("geis")[0].warnings)


def test_any_damage_to_a_record_is_an_error_and_no_walk(put):
    put("in/a.mp4")
    gaitpipe.gei("in", "geis")
    record = Path("geis/a.mp4.walks")
    data = record.read_bytes()
    for at in range(0, len(data), 97):
        for spoilt in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            record.write_bytes(spoilt)
            assert any(reading.failed for reading in read("geis"))
    with pytest.raises(InputError, match="newer gaitpipe"):
        records.unpack_record(data.replace(b" 2 ", b" 3 ", 1))


def test_a_clip_that_wanted_the_network_is_converted_again_once_that_is_there(put, monkeypatch):
    put("in/a.mp4")
    trace = chain.process_input
    with monkeypatch.context() as patch:
        patch.setattr(
            chain, "process_input", lambda *a, **k: (replace(frame, needs_network=True) for frame in trace(*a, **k))
        )
        assert [gaitpipe.gei("in", "geis")[0].unchanged for _ in range(2)] == [False, True]
    monkeypatch.setattr(records, "_has_network", lambda settings: True)
    assert not gaitpipe.gei("in", "geis")[0].unchanged


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
@pytest.mark.parametrize(("given", "expected"), [(0o755, {0o700, 0o600}), (0o2770, {0o2770, 0o660})])
def test_it_is_private_unless_its_folder_was_made_for_a_group(put, given, expected):
    put("in/ada/a.mp4")
    Path("geis").mkdir()
    Path("geis").chmod(given)
    gaitpipe.gei("in", "geis", silhouettes="png")
    assert stat.S_IMODE(Path("geis").stat().st_mode) == given
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path("geis").rglob("*")} == expected


# The folders in format1/ and format2/ hold simulated people. They stand for what users have, so are never made again.
FORMAT_1 = [
    ("/tmp/videos/ada/side.mp4", 1, 1.68, 4.96, 3, 1.013, "left", 0.633),
    ("/tmp/videos/bo/front.mp4", 1, 1.0, 7.12, 5, 1.035, "toward", 0.806),
    ("/tmp/videos/pair/two.mp4", 1, 1.16, 3.64, 2, 1.057, "left", 0.73),
    ("/tmp/videos/pair/two.mp4", 2, 1.32, 6.76, 4, 1.151, "right", 0.709),
]


def measures(*paths):
    fields = ("track", "start", "end", "cycles", "stride_seconds", "direction", "quality")
    return [(one.source, *(getattr(walk, name) for name in fields)) for one in read(*paths) for walk in one.walks]


def test_format_1_is_read_whole_and_left_as_it_is():
    before = contents(shutil.copytree(TESTS / "format1/converted", "geis"))
    assert measures("geis") == FORMAT_1 and measures("geis/pair") == FORMAT_1[2:] and people() == ["ada", "bo", "pair"]
    assert (read("geis")[0].walks[0].gei == read_gei("geis/ada/side.mp4.walk1.png")).all()
    assert contents("geis") == before


@pytest.mark.parametrize("fatal_move", [0, 1, 2, 99])
def test_format_1_is_migrated_by_the_next_run_wherever_that_stops(put, monkeypatch, fatal_move):
    shutil.copytree(TESTS / "format1/converted", "geis")
    expected, moves, move = walks("geis"), iter(range(99)), Path.replace
    put("in/zed/side.mp4")

    def interrupted(path, target):
        if next(moves) == fatal_move:
            raise KeyboardInterrupt
        return move(path, target)

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        gaitpipe.gei("in", "geis")
    assert walks("geis")[:4] == expected
    gaitpipe.gei("in", "geis")
    assert len([row for row in read_csv(Path("geis/manifest.csv")) if row["file"]]) == 9
    shutil.rmtree("geis/.gaitpipe")
    assert walks("geis") == expected + walks("in") and measures("geis")[:4] == FORMAT_1


def test_format_1_knows_its_videos_by_size_and_time(put):
    shutil.copytree(TESTS / "format1/converted", "geis")
    put("in/ada/side.mp4")
    os.truncate("in/ada/side.mp4", 133219)
    os.utime("in/ada/side.mp4", (1800000000, 1800000000))
    put("in/bo/front.mp4", "other")
    gaitpipe.gei("in", "geis")
    assert [path.name for path in sorted(Path("geis").glob("[ab]*/[sf]*.walks"))] == [
        "side.mp4.walks",
        "front.mp4.walks",
        "front.mp4~2.walks",
    ]


def test_format_2_is_read_whole_and_added_to(put):
    shutil.copytree(TESTS / "format2/converted", "geis")
    empty, side, pair = read("geis")
    assert (side.source, len(pair.walks), empty.walks, bool(empty.reason)) == ("/tmp/videos/ada/side.mp4", 2, (), True)
    [walk] = side.walks
    assert (walk.direction, walk.cycles, walk.segmenter) == ("left", 3, "background") and walk.seen and walk.boxes
    assert (walk.gei == cv2.imread("geis/ada/side.mp4.walk1.png", 0)).all() and len(walk.keyframes.phases) > 8
    expected = walks("geis")
    put("in/zed/a.mp4")
    gaitpipe.gei("in", "geis")
    assert walks("geis") == expected + walks("in")
    with closing(sqlite3.connect("geis/.gaitpipe/ledger.db")) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(OutputError, match="newer gaitpipe"):
        gaitpipe.gei("in", "geis")
