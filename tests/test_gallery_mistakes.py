"""Enrolment notices mistakes, and they can be mended."""

import os
import shutil
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from galleries import nearest, run, small_model, walk_of
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import gaitpipe
from gaitpipe import Gallery, GalleryError
from gaitpipe.gallery.names import name_key, redacted
from gaitpipe.gallery.walks import Entry

ADA = gaitpipe.sample_folder() / "enroll/ada/side.mp4"


@pytest.fixture
def gallery(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gallery = Gallery()
    gallery.add("ada", [walk_of(1), walk_of(1, 1)], "people/Ada/ada2.mp4")
    gallery.add("bo", [walk_of(2), walk_of(2, 1)], "canada/ada-and-bo.mp4")
    return gallery


def saved(walk, name="walk.png"):
    cv2.imwrite(name, walk.gei)
    return name


@pytest.mark.parametrize(
    "name", ["unknown", " Unknown", "unk\u200bnown", "\u200b", "\u3164", "\u2060 \u0301", "\x07", 7]
)
def test_a_name_that_would_mislead_is_refused(gallery, name):
    for use in (
        lambda: gallery.add(name, [walk_of(3)]),
        lambda: gallery.rename("ada", name),
        lambda: gallery.move(1, name),
    ):
        with pytest.raises(GalleryError, match="name"):
            use()
    assert gallery.people() == {"ada": (1, 2), "bo": (3, 4)}


def test_names_that_look_alike_but_for_case_are_one_person(gallery):
    gallery.add("ADA\u200b", [walk_of(1), walk_of(1, 2)])
    with pytest.raises(GalleryError, match="gallery merge"):
        gallery.rename("bo", "Ada")
    gallery.rename("aDa", "Ada")
    assert gallery.people() == {"Ada": (1, 2, 5), "bo": (3, 4)}
    assert gallery.walks("ada")[0].source == "people/Ada/ada2.mp4"


@given(st.text())
def test_a_key_is_its_own_key(name):
    assert name_key(name_key(name)) == name_key(name)


@pytest.mark.parametrize(
    ("name", "path", "left"),
    [
        ("ada", "canada/ADA/adaWalk/myAda2.mp4", "canada/…/…Walk/my…2.mp4"),
        ("Sam Jr.", "sam_jr/SamJr.mp4", "…/….mp4"),
        ("Zoë", "Zoe\u0308/1.mp4", "…/1.mp4"),
        ("李雷", "我和李雷.mp4", "我和….mp4"),
        ("7", "7/17.mp4", "…/17.mp4"),
    ],
)
def test_a_name_is_found_in_a_path_however_it_is_written(name, path, left):
    assert redacted(path, name) == left


@pytest.mark.parametrize(
    ("name", "path", "new", "left"),
    [
        ("ada", "clips/adaside.mp4", "P1", "clips/….mp4"),
        ("Zoë Lind", "lind/zoe_door.mp4", "P1", "…/…_door.mp4"),
        ("Zoë Lind", "lind/zoe_door.mp4", "Zoe", "…/zoe_door.mp4"),
        ("अनिल कुमार", "अनिल2/side.mp4", "P1", "…/side.mp4"),
        ("A. B. 4", "day4/a.mp4", "P1", "day4/a.mp4"),
    ],
)
@pytest.mark.parametrize("by_moving", [False, True])
def test_no_part_of_a_name_that_goes_stays_in_its_own_paths(tmp_path, name, path, new, left, by_moving):
    gallery = Gallery(tmp_path / "g.db")
    gallery.add(name, walk_of(1), path)
    gallery.add("bo", walk_of(2), "canada/lindberg.mp4")
    gallery.move(1, new) if by_moving else gallery.rename(name, new)
    assert [walk.source for walk in gallery.walks()] == [left, "canada/lindberg.mp4"]


@pytest.mark.parametrize("change", [("rename", "ada", "eve"), ("merge", "ada", "bo"), ("remove", "ada")])
def test_a_name_that_goes_is_gone_from_paths_and_from_the_model(gallery, change):
    gallery.use_model(small_model().with_people(["Ada", "zed"]))
    assert run("gallery", *change).status == 0
    assert gallery.walks("bo")[-1].source == "canada/…-and-bo.mp4"
    assert not any(trace in gallery.path.read_bytes() for trace in (b"Ada", b"ada2", b"ada-and", b"adaada"))
    assert nearest(gallery, walk_of(2)).person == "bo"


@pytest.mark.parametrize(
    ("before", "name"),
    [
        ((), "ada"),
        (("rename", "ada", "eve"), "eve"),
        (("merge", "ada", "bo"), "bo"),
        (("move", 1, "bo"), "bo"),
        ((), "zed"),
    ],
)
def test_a_model_goes_with_anyone_it_was_trained_on(gallery, before, name):
    gallery.use_model(small_model().with_people(["Ada", "zed"]))
    gallery.add("chen", [walk_of(3), walk_of(3, 1)])
    gallery.add("ada", [walk_of(1, 2)])
    for words in (("chen", "--walk", 6), ("ada", "--walk", 7)):
        assert run("gallery", "remove", *words, "--json").column("model_dropped") == [False]
    assert not before or run("gallery", *before).status == 0
    ran = run("gallery", "remove", name)
    assert ran.status == 0 and "back on the built-in model" in ran.err
    assert gallery.follows_builtin_model
    assert b"projection.npy" not in gallery.path.read_bytes()
    assert nearest(gallery, walk_of(3)).person == "chen"


def test_a_model_goes_with_a_walk_that_it_was_trained_on_under_another_name(gallery):
    gallery.use_model(small_model())
    gallery.add("chen", [walk_of(20)])
    with pytest.warns(UserWarning, match="was trained on chen"):
        gallery.remove("chen")
    assert gallery.follows_builtin_model


def test_walks_are_moved_and_people_merged(gallery):
    assert run("gallery", "move", 2, "chen", "--json").column("was") == ["ada"]
    assert nearest(gallery, walk_of(1, 1)).person == "chen"
    assert run("gallery", "move", 1, "BO").out == "Moved walk 1 from ada to bo.\n"
    assert run("gallery", "merge", "chen", "bo", "--json").column("walks") == [1]
    for words in (("merge", "bo", "Bo"), ("merge", "bo", "typo"), ("move", 9, "bo")):
        assert run("gallery", *words).status == 2
    assert gallery.people() == {"bo": (1, 2, 3, 4)}
    assert nearest(gallery, walk_of(1)).person == "bo"


def test_one_transaction_is_undone_exactly(gallery):
    before = gallery.walks()
    entries = [Entry.of("ada", walk_of(1), None), Entry.of("chen", walk_of(3), None)]
    assert [walk and walk.id for walk in gallery.find(entries)] == [1, None]
    stored = gallery.assign(entries, {3: "chen", 4: "chen"})
    assert gallery.people() == {"ada": (1, 2), "chen": (3, 4, 5)}
    gallery.assign(moves={3: "bo", 4: "bo", 99: "zed"}, erase=[walk.id for walk, new in stored if new])
    assert gallery.walks() == before


def test_a_walk_that_is_plainly_someone_elses_is_stored_with_a_warning(gallery):
    slip = walk_of(1).gei.copy()
    slip[0, 0] += 1
    ran = run("enroll", "bo", saved(gaitpipe.Walk(slip)), "--as", "gei")
    assert ran.status == 0
    assert all(words in ran.err for words in ("walk 5", "looks like ada (walk 1", "gaitpipe gallery move 5 ada"))
    assert run("enroll", "bo", saved(walk_of(2, 2))).err == ""


def test_one_pass_is_stored_once_however_it_is_cut(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("enroll", "ada", ADA, "--json").column("new") == [True]
    assert run("enroll", "Ada", ADA, "--start", 1.3, "--json").column("new") == [False]
    assert "already enrolled as ada" in run("enroll", "bo", ADA, "--end", 4.5).out
    stored = Gallery().walk(1)
    assert (stored.segmenter, stored.keyframes.silhouettes.shape[1:]) == ("background", (64, 44))


def test_a_companion_and_another_recording_are_other_passes(gallery):
    def entry(name, number, left, recording):
        boxes = tuple((t, left + t / 10, 0.2, left + t / 10 + 0.1, 0.8) for t in np.arange(0, 4, 0.3).tolist())
        return Entry.of(name, replace(walk_of(5, number), start=0.0, end=4.0, boxes=boxes), "00001.mp4", recording)

    entries = [entry("eve", 0, 0, "a"), entry("eve", 1, 0.01, "a"), entry("fay", 2, 0.08, "a"), entry("eve", 3, 0, "b")]
    assert [new for _, new in gallery.store(entries)] == [True, False, True, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: gaitpipe.enroll("zed", [], g), "nothing to enrol zed from"),
        (lambda g: gaitpipe.enroll("zed", ADA, None), "a gallery is a Gallery or the path"),
        (lambda g: g.enroll("zed", ADA, track="2"), "track is a whole number"),
        (lambda g: g.add("zed", [ADA]), "stores Walk records"),
        (lambda g: g.use_model(g), "a model is a Model or the path"),
        (lambda g: g.export(None), "must be a path"),
    ],
)
def test_a_mistaken_call_says_what_is_wrong(gallery, call, message):
    with pytest.raises(gaitpipe.GaitpipeError, match=message):
        call(gallery)


def test_an_export_enrols_again_with_the_same_names_and_whole_walks(gallery):
    gallery.enroll("Sam Jr.", [ADA])
    gallery.rename("bo", "nul")
    assert run("gallery", "export", "out").status == run("enroll", "--from", "out", "--gallery", "copy.db").status == 0
    copy = Gallery("copy.db")
    assert {name: len(ids) for name, ids in copy.people().items()} == {"Sam Jr.": 1, "ada": 2, "nul": 2}
    (walk,) = copy.walks("Sam Jr.")
    assert (walk.source, walk.cycles) == (str(ADA), gallery.walk(5).cycles)
    assert np.array_equal(copy.walk(walk.id).keyframes.silhouettes, gallery.walk(5).keyframes.silhouettes)
    assert {path.stat().st_mode & 0o077 for path in Path("out").rglob("*")} == {0}


def as_format_1(walk, shift=0):
    """The walk as release 0.1.0 stored it, with a GEI that differs by `shift` columns, or else by one grey level."""
    gei = np.roll(walk.gei, shift, axis=1)
    gei[0, 0] += 1
    return replace(walk, gei=gei, start=walk.start + 0.1, seen=None, segmenter=None, keyframes=None, boxes=None)


@pytest.mark.parametrize(
    ("shift", "source", "modified", "is_upgraded"),
    [(0, "gone.mp4", 0, True), (1, "a.mp4", 0, True), (1, "gone.mp4", 0, False), (1, "a.mp4", 2**32, False)],
    ids=["the same GEI", "the same file", "another pass", "filmed again"],
)
def test_a_walk_of_format_1_is_upgraded_by_its_own_video_alone(gallery, shift, source, modified, is_upgraded):
    os.utime(shutil.copy(ADA, "a.mp4"), (modified, modified))
    [found] = gaitpipe.embed("a.mp4")
    [walk_id] = gallery.add("eve", older := as_format_1(found.walk, shift), source)
    [walk] = gallery.enroll("eve", "a.mp4", on_notice=lambda notice: None)
    assert (walk.id == walk_id, gallery.walk(walk_id).keyframes is not None) == (is_upgraded, is_upgraded)
    assert (zlib.compress(older.gei.tobytes(), 3)[:200] not in gallery.path.read_bytes()) == is_upgraded
    assert nearest(gallery, found.walk).walk_id == walk.id and nearest(gallery, walk_of(2)).person == "bo"
    assert gallery.add("eve", as_format_1(found.walk)) == [walk.id] and gallery.walk(walk.id).keyframes
