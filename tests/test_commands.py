"""enroll, identify, verify, gallery and demo, from simulated video to printed names."""

import os
import shutil
from pathlib import Path

import av
import cv2
import pytest
from galleries import run, small_model, walk_of
from readers import read_csv

import gaitpipe
from gaitpipe.api.group import group
from gaitpipe.cli.output import Output
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing

SAMPLES = gaitpipe.sample_folder()
ADA, STRANGER = SAMPLES / "identify/ada-side.mp4", SAMPLES / "identify/stranger-side.mp4"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    Scene((), seconds=1).write(folder / "empty.mp4")
    Scene((passing(1), passing(1, start=2.5))).write(folder / "twins.mp4")
    Scene((passing(12), passing(14, start=7))).write(folder / "in-turn.mp4")
    Scene((passing(1), passing(1, view=270, start=7))).write(folder / "twice.mp4")
    (folder / "broken.mp4").write_text("not a video")
    for person in (1, 2):
        (folder / f"geis/p{person}").mkdir(parents=True)
        for number in (0, 1):
            cv2.imwrite(str(folder / f"geis/p{person}/walk{number}.png"), walk_of(person, number).gei)
    for name in ("ada", "bo"):
        gaitpipe.enroll(name, SAMPLES / f"enroll/{name}/side.mp4", folder / "gallery.db")
    return folder


@pytest.fixture(autouse=True)
def here(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def people():
    return {line["person"]: line["walks"] for line in run("gallery", "list", "--json").lines}


def test_identify_answers_for_every_input_in_order():
    ran = run("identify", ADA, "./broken.mp4", "empty.mp4", STRANGER, "--json", "--csv", "out.csv", "--top", 2)
    assert ran.status == 1
    assert ran.column("source") == [str(ADA), "./broken.mp4", "empty.mp4", str(STRANGER)]
    assert ran.column("status") == ["identified", "error", "no_walk", "unknown"]
    assert ran.column("person") == ["ada", None, None, None]
    named, broken, empty, stranger = ran.lines
    assert named.keys() == broken.keys()
    assert broken["reason"] and "nobody was seen" in empty["reason"]
    assert [candidate["person"] for candidate in named["candidates"]] == ["ada", "bo"]
    assert named["distance"] <= named["threshold"] < named["candidates"][1]["distance"]
    assert len(stranger["candidates"]) == 2
    rows = list(read_csv(Path("out.csv")))
    assert [row["status"] for row in rows] == ran.column("status")
    assert (rows[0]["candidate_2"], float(rows[0]["distance"])) == ("bo", named["distance"])
    alone = [run("identify", line["source"], "--json", "--top", 2) for line in ran.lines]
    assert [(one.status, one.lines) for one in alone] == [(int(line == broken), [line]) for line in ran.lines]


def test_one_recording_is_answered_before_it_is_read_to_the_end():
    def frames():
        with av.open("twice.mp4") as video:
            for frame in video.decode(video=0):
                read.append(frame.time)
                yield frame.to_ndarray(format="bgr24")

    read = []
    matches = gaitpipe.identify(gaitpipe.from_arrays(frames()), "gallery.db")
    assert next(matches).walk.end < read[-1] < 9
    assert len(list(matches)) == 1


def test_a_converted_folder_gives_the_lines_of_its_videos():
    run("enroll", "eve", "twice.mp4")
    clips = ["in-turn.mp4", "twins.mp4"]
    run("gei", *clips, "--output", "converted")
    for command in ("identify", "group"):
        lines = run(command, *clips, "--json").lines
        assert len(lines) == 4 and run(command, "converted", "--json").lines == lines


def test_an_interrupted_table_keeps_its_finished_rows(monkeypatch):
    def interrupt(self, match):
        raise KeyboardInterrupt

    monkeypatch.setattr(Output, "match", interrupt)
    assert run("identify", "geis", "--csv", "out.csv").status == 130
    assert [row["source"] for row in read_csv(Path("out.csv"))] == [str(Path("geis/p1/walk0.png"))]
    assert not list(Path().glob("*partial*")) and (os.name == "nt" or not Path("out.csv").stat().st_mode & 0o077)


def test_a_closed_set_names_even_a_stranger():
    (usual,), (closed,) = (
        run("identify", "geis/p2/walk0.png", *flag, "--json").lines for flag in ([], ["--closed-set"])
    )
    assert (usual["person"], closed["person"]) == (None, usual["candidates"][0]["person"])
    assert sum(candidate["probability"] for candidate in closed["candidates"]) == pytest.approx(1, abs=1e-3)


def test_group_says_who_passed_when_and_enrols_nobody():
    ran = run("group", "twice.mp4", "broken.mp4", ADA, "--json")
    assert ran.status == 1
    assert [(line["status"], line.get("group"), line["person"]) for line in ran.lines] == [
        ("error", None, None),
        *[("walk", 1, None)] * 2,
        ("walk", 2, "ada"),
    ]
    assert people() == {"ada": 1, "bo": 1}
    Path("gallery.db").unlink()
    assert run("group", "geis").out.splitlines()[:2] == ["Group 1, 2 walks", f"  {Path('geis/p1/walk0.png')}  GEI"]
    assert not Path("gallery.db").exists()
    assert [len(one.walks) for one in group("twins.mp4")] == [1, 1]


@pytest.mark.parametrize("more", [[], ["empty.mp4"], ["--annotate", "seen"]], ids=["alone", "parallel", "annotated"])
def test_look_alikes_in_view_together_do_not_share_a_name(more):
    run("enroll", "eve", "twice.mp4")
    lines = [line for line in run("identify", "twins.mp4", *more, "--json").lines if line["track"]]
    assert sorted(line["status"] for line in lines) == ["identified", "unknown"]
    assert any("someone else in view" in (line["reason"] or "") for line in lines)


def test_annotated_videos_mirror_the_inputs_and_are_not_read_again(tmp_path):
    for folder in ("clips/a", "clips/b"):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy("empty.mp4", folder)
    for _ in range(2):
        assert len(run("identify", "clips", "--annotate", "clips/seen", "--json").lines) == 2
    written = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.annotated.mp4"))
    assert written == ["clips/seen/a/empty.mp4.annotated.mp4", "clips/seen/b/empty.mp4.annotated.mp4"]
    with av.open(written[0]) as video:
        assert video.duration > 0.8 * av.time_base


@pytest.mark.parametrize(("clip", "cause"), [("twins.mp4", "at the same time"), ("in-turn.mp4", "different people")])
def test_two_people_are_not_enrolled_under_one_name(clip, cause):
    ran = run("enroll", "eve", clip, "--json")
    (line,) = ran.lines
    assert (ran.status, line["status"]) == (1, "error")
    assert all(words in line["reason"] for words in (cause, "track 1", "track 2", "--track"))
    assert "eve" not in people()
    assert "the tracks are 1, 2" in run("enroll", "eve", clip, "--track", 7).out
    assert run("enroll", "eve", clip, "--track", 2, "--json").column("track") == [2]
    assert people()["eve"] == 1


def test_one_person_who_passes_twice_is_enrolled_once_however_often_it_is_asked():
    assert run("enroll", "eve", "twice.mp4", "--json").column("new") == [True, True]
    again = run("enroll", "eve", "twice.mp4", "--json")
    assert (again.status, again.column("new")) == (0, [False, False])
    other = run("enroll", "mallory", "twice.mp4")
    assert other.status == 1 and "already enrolled as eve" in other.out
    assert people() == {"ada": 1, "bo": 1, "eve": 2}


def test_enroll_from_goes_on_past_inputs_that_give_nothing():
    shutil.copy("empty.mp4", "geis/p1")
    shutil.copytree("geis/p2", f"geis/{'x' * 201}")
    ran = run("enroll", "--from", "geis", "--json")
    assert (ran.status, sorted(ran.column("status"))) == (1, ["error"] * 2 + ["no_walk"] + ["walk"] * 4)
    assert people() == {"ada": 1, "bo": 1, "p1": 2, "p2": 2}


def test_python_raises_for_a_bad_input_after_doing_the_others():
    gallery = gaitpipe.Gallery("new.db")
    with pytest.raises(gaitpipe.InputError, match=r"absent\.mp4: there is no such file"):
        gallery.enroll("p1", "absent.mp4", "geis/p1")
    matches = gaitpipe.identify(["absent.mp4", "empty.mp4", "geis/p1/walk0.png"], gallery)
    with pytest.warns(UserWarning, match="empty.mp4: nobody"):
        assert next(matches).person == "p1"
    with pytest.raises(gaitpipe.InputError, match=r"absent\.mp4"):
        next(matches)


def test_verify():
    enrolled = SAMPLES / "enroll/ada/side.mp4"
    (same,), (other,) = (run("verify", enrolled, probe, "--json").lines for probe in (ADA, STRANGER))
    assert (same["same_person"], other["same_person"]) == (True, False)
    assert gaitpipe.verify(ADA, enrolled).distance == pytest.approx(same["distance"], abs=1e-3)
    assert other["probability"] < 0.5 < same["probability"]
    with pytest.raises(gaitpipe.InputError, match="tracks is a whole number"):
        gaitpipe.verify(ADA, enrolled, tracks=1)
    unusable = run("verify", "twins.mp4", "empty.mp4", "--json")
    assert (unusable.status, unusable.column("status")) == (1, ["error", "no_walk"])
    assert run("verify", "twins.mp4", "twins.mp4", "--track", 1, 2, "--json").column("same_person") == [True]


def test_a_gallery_is_renamed_exported_moved_to_a_model_and_emptied():
    small_model().save("mine.npz")
    assert run("gallery", "rename", "ada", "Ada L").status == run("gallery", "use-model", "mine.npz").status == 0
    assert "its own model" in run("gallery", "list").out
    assert run("gallery", "export", "out", "--json").column("walks") == [2]
    assert run("enroll", "--from", "out", "--gallery", "copy.db", "--json").column("person") == ["Ada L", "bo"]
    assert run("gallery", "use-model", "builtin").status == 0
    assert run("identify", ADA, "--json").column("person") == ["Ada L"]
    (_, walk_id) = run("gallery", "list", "--walks", "--json").column("walk_id")
    assert run("gallery", "remove", "bo", "--walk", walk_id).status == run("gallery", "remove", "Ada L").status == 0
    assert "nobody is enrolled" in run("identify", ADA).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("identify empty.mp4 --gallery absent.db", "there is no gallery absent.db"),
        ("identify empty.mp4 --gallery empty.mp4", "not a gaitpipe gallery"),
        ("identify --csv twins.mp4 empty.mp4", "is there already"),
        ("identify empty.mp4 --csv empty.mp4/out.csv", "cannot write"),
        ("identify empty.mp4 --annotate empty.mp4", "cannot write in the folder"),
        (f"identify empty.mp4 --csv {'x' * 300}.csv", "File name too long"),
        (f"identify empty.mp4 --gallery {'x' * 300}.db", "File name too long"),
        (f"train geis --output {'x' * 300}.npz", "File name too long"),
        ("enroll empty.mp4", "say who and where"),
        ("enroll eve --from geis", "--from takes its names"),
        ("enroll --from absent", "is not a folder"),
        ("enroll eve geis --model broken.mp4", "broken.mp4"),
        ("enroll eve geis --gallery empty.mp4/gallery.db", "cannot use the gallery"),
        ("verify geis empty.mp4", "holds 4 inputs"),
        ("gallery remove eve", "nobody named eve"),
        ("gallery use-model absent.npz", "absent.npz"),
    ],
)
def test_a_call_that_cannot_run_says_why_and_touches_nothing(tmp_path, words, message):
    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    ran = run(*words.split())
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
    assert files() == before


def test_the_demo_names_the_enrolled_and_not_the_stranger():
    ran = run("demo", "--json")
    assert ran.column("truth") == ["ada", "bo", "chen", "dara", None]
    assert all(line["candidates"][0]["person"] == line["truth"] for line in ran.lines[:4])
    assert all(line["person"] in (line["truth"], None) for line in ran.lines)
    assert ran.column("status").count("identified") >= 3
    assert cv2.imread("gaitpipe-demo/stages.png").shape == (800, 1600, 3)
