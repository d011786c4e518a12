import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, urlsplit

import cv2
import numpy as np
import pytest
from galleries import nearest, noise_walks, small_model, walk_of
from hypothesis import given
from hypothesis import strategies as st
from readers import read_csv

from gaitpipe import Gallery, GalleryError, Model, OutputError, Walk
from gaitpipe.api.export import folder_name
from gaitpipe.files import sqlite_address
from gaitpipe.gallery import store as gallery_module


@pytest.fixture
def gallery(tmp_path):
    gallery = Gallery(tmp_path / "what? 100% #1.db")
    gallery.add("ada", [walk_of(1), walk_of(1, 1)], "ada.mp4")
    gallery.add("bo", [walk_of(2)])
    return gallery


def test_reading_makes_no_file(tmp_path):
    gallery = Gallery(tmp_path / "new.db")
    assert (gallery.people(), gallery.walks(), gallery.add("ada", [])) == ({}, [], [])
    assert gallery.matcher() is gallery.matcher()
    with pytest.raises(GalleryError, match="there is no gallery"):
        gallery.remove("ada")
    assert not list(tmp_path.iterdir())


def test_a_path_that_names_a_server_is_no_host_to_sqlite(gallery):
    share = PureWindowsPath(r"\\server\share\a b.db")
    address = urlsplit(sqlite_address(share, "mode=rw"))
    assert (address.netloc, unquote(address.path)) == ("", str(share))
    assert list(Gallery(f"/{gallery.path}").people()) == ["ada", "bo"]


def test_a_walk_comes_back_as_it_was_stored(gallery):
    (walk_id,) = gallery.add("chen", [Walk(walk_of(3).gei, 2, 1.5, 4.0, 2, 1.1, "left", 0.8)], "caf\udce9.mp4")
    (stored,) = Gallery(gallery.path).walks("chen")
    assert (stored.id, stored.source, stored.track, stored.start, stored.end) == (
        walk_id,
        "caf\\udce9.mp4",
        2,
        1.5,
        4.0,
    )
    assert (stored.cycles, stored.stride_seconds, stored.direction, stored.quality) == (2, 1.1, "left", 0.8)
    assert np.array_equal(gallery.gei(walk_id), walk_of(3).gei)
    assert nearest(gallery, walk_of(3)).walk_id == walk_id


def test_the_same_walk_is_stored_once_and_under_one_name(gallery):
    before = gallery.path.read_bytes()
    assert gallery.add("ada", [walk_of(1), walk_of(1)]) == [1, 1]
    with pytest.raises(GalleryError, match=r"already enrolled as ada \(walk 1\)"):
        gallery.add("chen", [walk_of(3), walk_of(1)])
    assert gallery.path.read_bytes() == before


def test_ids_are_not_reused_and_a_person_goes_with_their_last_walk(gallery):
    assert gallery.remove("bo", 3) == 1
    assert gallery.add("chen", [walk_of(3)]) == [4]
    assert gallery.remove("ada", 2) == 1
    assert gallery.people() == {"ada": (1,), "chen": (4,)}
    assert nearest(gallery, walk_of(3)).person == "chen"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda g: g.remove("nobody"), "nobody named nobody"),
        (lambda g: g.remove("ada", 3), "ada has no walk 3"),
        (lambda g: g.remove("ada", 10**30), "has no walk"),
        (lambda g: g.gei(10**30), "has no walk"),
        (lambda g: g.rename("ada", "bo"), "bo is already enrolled"),
        (lambda g: g.rename("ada", " "), "cannot be empty"),
        (lambda g: g.add("x" * 201, [walk_of(3)]), "at most 200 characters"),
        (lambda g: g.add("caf\udce9", [walk_of(3)]), "not text"),
        (lambda g: g.add("chen", [Walk(np.zeros((64, 44), np.uint8))]), r"\(128, 88\)"),
    ],
)
def test_a_refused_change_names_its_cause_and_changes_nothing(gallery, change, message):
    before = gallery.path.read_bytes()
    with pytest.raises(GalleryError, match=message):
        change(gallery)
    assert gallery.path.read_bytes() == before


def test_the_limit_on_geis_counts_those_that_are_there(gallery, monkeypatch):
    monkeypatch.setattr(gallery_module, "MAX_WALKS", 4)
    with pytest.raises(GalleryError, match="at most 4 walks"):
        gallery.add("chen", noise_walks(2))
    gallery.remove("ada", 1)
    assert gallery.add("chen", noise_walks(2)) == [4, 5]


@pytest.mark.parametrize("name", ["'); DROP TABLE walks; --", "007", "../up", "李雷", "a\nb", "x" * 200])
def test_a_name_is_only_text(gallery, name):
    gallery.rename("ada", name)
    assert gallery.people() == {name: (1, 2), "bo": (3,)}
    assert nearest(gallery, walk_of(1)).person == name


def test_a_name_is_the_same_however_its_accents_were_typed(gallery):
    gallery.add("Zoe\u0308 ", [walk_of(3)])
    assert gallery.remove("Zo\u00eb") == 1


def test_the_matcher_follows_another_writer(gallery):
    first = gallery.matcher()
    assert gallery.matcher() is first
    Gallery(gallery.path).rename("ada", "eve")
    assert nearest(gallery, walk_of(1)).person == "eve"


def test_a_gallery_keeps_a_copy_of_its_model(gallery, tmp_path):
    small_model().save(file := tmp_path / "model.npz")
    with_model = Gallery(gallery.path, file)
    assert nearest(with_model, walk_of(2)).person == "bo"
    assert gallery.follows_builtin_model
    with_model.add("chen", [walk_of(3)])
    file.unlink()
    assert gallery.model.fingerprint == gallery.matcher().model.fingerprint == small_model().fingerprint
    assert [nearest(gallery, walk_of(person)).person for person in (1, 2, 3)] == ["ada", "bo", "chen"]
    gallery.use_model(None)
    assert with_model.follows_builtin_model
    assert nearest(with_model, walk_of(3)).person == "chen"


@pytest.mark.parametrize("enrolling", [False, True])
def test_a_new_builtin_model_is_followed_and_its_embeddings_are_kept(gallery, monkeypatch, enrolling):
    monkeypatch.setattr(Model, "builtin", small_model)
    later = Gallery(gallery.path)
    if enrolling:
        later.add("chen", [walk_of(3)])
    assert nearest(later, walk_of(2)).person == "bo"
    with closing(sqlite3.connect(gallery.path)) as database:
        assert database.execute("SELECT embedded_with FROM state").fetchone() == (small_model().fingerprint,)


def test_a_read_only_gallery_follows_a_new_builtin_model_in_memory(gallery, monkeypatch):
    connect, before = sqlite3.connect, gallery.path.read_bytes()
    monkeypatch.setattr(sqlite3, "connect", lambda to, *a, **k: connect(to.replace("mode=rw", "mode=ro"), *a, **k))
    monkeypatch.setattr(Model, "builtin", small_model)
    assert nearest(Gallery(gallery.path), walk_of(2)).person == "bo"
    with pytest.raises(GalleryError, match="read-only"):
        gallery.rename("ada", "eve")
    assert gallery.path.read_bytes() == before


def test_export_writes_each_gei_and_overwrites_nothing(gallery, tmp_path):
    gallery.rename("bo", "=../bo")
    folder = tmp_path / "out"
    assert gallery.export(folder) == 3
    rows = list(read_csv(folder / "walks.csv"))
    assert [(row["person"], row["file"]) for row in rows][:2] == [
        ("=../bo", "=.._bo/walk3.png"),
        ("ada", "ada/walk1.png"),
    ]
    assert all(np.array_equal(cv2.imread(str(folder / r["file"]), 0), gallery.gei(int(r["id"]))) for r in rows)
    assert folder.stat().st_mode & 0o077 == 0
    with pytest.raises(OutputError, match="not empty"):
        gallery.export(folder)


@given(st.lists(st.text(min_size=1) | st.sampled_from(["..", "a", "A", "a/", "nul", "李" * 200]), max_size=6))
def test_every_name_gets_a_visible_folder_of_its_own(names):
    taken = set()
    folders = [folder_name(name, taken) for name in names]
    with tempfile.TemporaryDirectory() as root:
        for folder in folders:
            Path(root, folder).mkdir()
        assert len({path.name.casefold() for path in Path(root).iterdir() if path.name[0] != "."}) == len(names)
