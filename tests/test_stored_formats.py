"""Stored galleries, and models of format 1, open whole and give the same answers.

The files in format1/ and format2/ hold simulated people. They stand for what users store, so they are never made again.
"""

import hashlib
import shutil
import sqlite3
from contextlib import closing
from operator import attrgetter
from pathlib import Path

import cv2
import numpy as np
import pytest
from galleries import nearest, walk_of

import gaitpipe
from gaitpipe.gallery import marks, schema
from gaitpipe.gallery.file import reading

STORED = Path(__file__).with_name("format1")
PROBE, WHEN, ZOE = STORED / "probe.png", "2027-01-03T16:37:34+00:00", "Zoë 歩"
FIELDS = "id person source enrolled track start end cycles stride_seconds direction quality"
WALKS = [
    (1, "ada", "door.mp4", WHEN, 2, 1.5, 4.75, 3, 1.125, "left", 0.75),
    (2, "ada", "door.mp4", WHEN, *[None] * 7),
    (3, ZOE, None, WHEN, *[None] * 7),
]
DIGESTS = ["977b746129fb5aeb", "209b8176f2c2d283", "15c7e3676299d950"]


@pytest.fixture
def opened(tmp_path):
    return lambda name: gaitpipe.Gallery(shutil.copy(STORED / name, tmp_path))


@pytest.mark.parametrize("name", ["builtin-model.db", "own-model.db"])
def test_a_gallery_opens_whole_and_can_be_added_to(name, opened):
    gallery = opened(name)
    assert sorted(map(attrgetter(*FIELDS.split()), gallery.walks())) == WALKS
    assert [hashlib.sha256(gallery.gei(walk_id)).hexdigest()[:16] for walk_id in (1, 2, 3)] == DIGESTS
    gallery.add("bo", [walk_of(40)])
    assert gallery.people() == {"ada": (1, 2), ZOE: (3,), "bo": (4,)}


def executed(gallery, script):
    with closing(sqlite3.connect(gallery.path)) as database:
        database.executescript(script)
        return database.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("name", ["builtin-model.db", "own-model.db"])
def test_a_read_only_gallery_is_read_whole_and_left_as_it_is(name, opened, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda to, *a, **k: connect(to.replace("mode=rw", "mode=ro"), *a, **k))
    gallery = opened(name)
    assert sorted(map(attrgetter(*FIELDS.split()), gallery.walks())) == WALKS
    assert (gallery.walk(1).stride_seconds, len(gallery.walks("ADA"))) == (1.125, 2)
    assert [match.candidates[0].walk_id for match in gaitpipe.identify(PROBE, gallery)] == [3]
    with pytest.raises(gaitpipe.GalleryError, match="read-only"):
        gallery.add("bo", [walk_of(40)])
    assert gallery.path.read_bytes() == (STORED / name).read_bytes()


def test_a_migration_is_kept_only_with_the_change_that_called_for_it(opened):
    gallery = opened("own-model.db")
    with pytest.raises(gaitpipe.GalleryError, match="already enrolled"):
        gallery.rename("ada", ZOE)
    assert gallery.path.read_bytes() == (STORED / "own-model.db").read_bytes()
    gallery.rename("ada", "eve")
    assert executed(gallery, "") == schema.FORMAT
    assert sorted(attrgetter(*FIELDS.split())(walk)[2:] for walk in gallery.walks("eve")[:1]) == [WALKS[0][2:]]
    assert [hashlib.sha256(gallery.gei(walk_id)).hexdigest()[:16] for walk_id in (1, 2, 3)] == DIGESTS
    assert gallery.model.to_bytes() == (STORED / "dlda.npz").read_bytes()


def test_a_migration_keeps_spent_ids_a_users_table_and_names_that_are_now_refused(opened):
    gallery = opened("builtin-model.db")
    executed(
        gallery,
        "CREATE TABLE notes AS SELECT 'mine'; UPDATE sqlite_sequence SET seq = 70;"
        "UPDATE people SET name = 'unknown' WHERE name != 'ada'; INSERT INTO people VALUES (9, 'Ada');"
        "UPDATE walks SET person_id = 9 WHERE id = 2",
    )
    assert gallery.add("Ada", [walk_of(40)]) == [71]
    with pytest.raises(gaitpipe.GalleryError, match="could be"):
        gallery.add("ADA", [walk_of(41)])
    assert gallery.people() == {"ada": (1,), "Ada": (2, 71), "unknown": (3,)}
    executed(gallery, "SELECT * FROM notes")
    gallery.rename("unknown", "zed")
    assert gallery.merge("Ada", "ada") == 2
    assert gallery.people() == {"ada": (1, 2, 71), "zed": (3,)}


def test_a_model_that_cannot_say_whom_it_knows_goes_with_anyone(opened):
    gallery = opened("own-model.db")
    with pytest.warns(UserWarning, match="does not say whom it was trained on"):
        gallery.remove("ada")
    assert gallery.follows_builtin_model
    assert b"projection.npy" not in gallery.path.read_bytes()


def test_a_gallery_of_format_2_opens_whole_and_can_be_changed(opened):
    gallery = opened("../format2/gallery.db")
    assert list(map(attrgetter("id", "person", "source", "cycles", "segmenter"), gallery.walks())) == [
        (3, ZOE, "yard.mp4", 4, "person"),
        (1, "ada", "door.mp4", 3, "background"),
        (4, "ada", None, None, None),
    ]
    assert [recording for _, recording, _ in gallery.every_walk()] == ["f" * 32, "0123456789abcdef" * 2, None]
    plain, with_landmarks, only_gei = walks = [gallery.walk(walk_id) for walk_id in (1, 3, 4)]
    pictures = [(w.gei, w.keyframes.silhouettes, w.keyframes.phases) if w.keyframes else (w.gei,) for w in walks]
    digests = [hashlib.sha256(b"".join(arrays)).hexdigest()[:16] for arrays in pictures]
    assert digests == ["5a321a025814454f", "cb1cd99733b855c0", "74600ea49cc94fec"]
    assert (len(plain.boxes), plain.keyframes.landmarks, only_gei.boxes) == (11, None, None)
    assert with_landmarks.keyframes.landmarks[0, 16].tolist() == [0, 0.5, 1]
    assert [nearest(gallery, walk).walk_id for walk in walks] == [1, 3, 4]
    with reading(gallery.path) as database:
        assert marks.read(database) == [marks.Mark(1, "name", bytes(16), "bo")]
    assert (gallery.add("bo", [walk_of(40)]), gallery.remove("ada")) == ([6], 2)
    assert gallery.people() == {ZOE: (3,), "bo": (6,)}


def test_a_gallery_with_no_model_of_its_own_follows_the_built_in_one(opened):
    gallery = opened("builtin-model.db")
    assert gallery.model.fingerprint == gaitpipe.Model.builtin().fingerprint
    assert [match.person for match in gaitpipe.identify(PROBE, gallery)] == [ZOE]


def test_a_gallery_keeps_its_own_model(opened):
    gallery = opened("own-model.db")
    assert gallery.model.to_bytes() == (STORED / "dlda.npz").read_bytes()
    (match,) = gaitpipe.identify(PROBE, gallery)
    assert [(candidate.person, candidate.walk_id) for candidate in match.candidates] == [(ZOE, 3), ("ada", 2)]
    assert (match.distance, match.threshold) == pytest.approx((6.325, 1.325), rel=1e-3)


@pytest.mark.parametrize(
    ("method", "distances", "threshold"),
    [("default", [1.1747, 1.1221, 0.4403], 0.7773), ("dlda", [14.591, 12.990, 6.325], 1.7338)],
)
def test_a_model_gives_the_same_distances_and_threshold(method, distances, threshold, opened):
    model, gallery = gaitpipe.Model.load(STORED / f"{method}.npz"), opened("own-model.db")
    embeddings = model.embed(np.array([cv2.imread(PROBE, cv2.IMREAD_GRAYSCALE), *map(gallery.gei, (1, 2, 3))]))
    assert model.distances(embeddings[:1], embeddings[1:])[0] == pytest.approx(distances, rel=1e-3)
    assert (model.method, model.calibration.threshold(0.01)) == (method, pytest.approx(threshold, rel=1e-3))
