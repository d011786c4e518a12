"""Finding inputs in trees."""

import os
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from video_files import pattern

from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.inputs import find_inputs, find_people
from gaitpipe.datasets.manifest import COLUMNS, MANIFEST
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.sources.inputs import Input
from gaitpipe.spreadsheet import csv_writer

GEI = simulate_gei(Person.seeded(1))
MASK = (GEI > 127).astype(np.uint8) * 255


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(*names, image=None):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"never opened" if image is None else cv2.imencode(".png", image)[1].tobytes())


def numbered(folder, image):
    put(*(f"{folder}/{n}.png" for n in range(8)), image=image)


def found(*paths, kind=None):
    items = list(find_inputs(paths, changed(DEFAULTS, "input", kind=kind)))
    assert pickle.loads(pickle.dumps(items)) == items
    return [(item.source, item.kind if isinstance(item, Input) else item.reason) for item in items]


def test_a_mixed_tree_with_stray_files():
    put("t/b.MOV", "t/a.mp4", "t/.DS_Store", "t/._a.mp4", "t/notes.txt", "t/__MACOSX/a.mp4", "t/masks/Thumbs.db")
    put("t/a.jpg", image=pattern(0))
    put("t/geis/000.png", "t/geis/018.png", image=GEI)
    numbered("t/frames", pattern(0))
    numbered("t/grey", pattern(0)[..., 0])
    numbered("t/masks", MASK)
    put("t/masks/4.png", image=0 * MASK)
    assert found("./t/") == [
        ("./t/a.mp4", "footage"),
        ("./t/b.MOV", "footage"),
        ("./t/frames", "footage"),
        ("./t/geis/000.png", "gei"),
        ("./t/geis/018.png", "gei"),
        ("./t/grey", "footage"),
        ("./t/masks", "silhouettes"),
    ]


def test_ambiguous_images_ask_and_are_then_settled():
    numbered("dark", np.pad(pattern(0)[..., 0], 40))
    put("one.png", image=MASK)
    assert all("--as" in reason for _, reason in found("dark", "one.png"))
    assert found("dark", kind="footage") == [("dark", "footage")]
    assert found("dark", kind="silhouettes") == [("dark", "silhouettes")]
    assert len(found("dark", "one.png", kind="gei")) == 9


def test_every_path_gets_an_answer():
    put("no-suffix")
    Path("empty").mkdir()
    Path("broken.mp4").symlink_to("nowhere")
    os.mkfifo("pipe.mp4")
    answers = found("no-suffix", "empty", "broken.mp4", "pipe.mp4", "absent.mp4", "rtsp://ada:secret@127.0.0.1/a")
    words = ["footage", "holds no videos", "broken link", "not a regular file", "no such file", "address"]
    assert all(word in answer for word, (_, answer) in zip(words, answers, strict=True))
    assert "secret" not in str(answers)


def test_links_are_followed_and_loops_are_not():
    put("t/a/1.mp4", "t/b/2.mp4", "elsewhere/3.mp4", "outside.mp4")
    for link, target in [
        ("a/to-b", "../b"),
        ("b/to-a", "../a"),
        ("a/up", "../.."),
        ("self", "self"),
        ("c", "../elsewhere"),
    ]:
        Path("t", link).symlink_to(target)
    Path("elsewhere/back").symlink_to("../t")
    assert [source for source, _ in found("t")] == ["t/a/1.mp4", "t/b/2.mp4", "t/c/3.mp4"]


def test_people_are_the_first_folders():
    put("t/ada/day/1.mp4", "t/loose.mp4", "t/README.md", "t/.git/2.mp4")
    numbered("t/歩", MASK)
    Path("t/bo").mkdir()
    assert [(person, item.source, isinstance(item, Input)) for person, item in find_people("t")] == [
        ("ada", "t/ada/day/1.mp4", True),
        ("bo", "t/bo", False),
        ("", "t/loose.mp4", False),
        ("歩", "t/歩", True),
    ]


def test_a_folder_with_a_manifest_is_read_through_it():
    put("t/out/ada/a.mp4.walk1.png", "t/out/contact-sheet.png", image=GEI)
    numbered("t/out/ada/silhouettes", MASK)
    with csv_writer(Path("t/out", MANIFEST), COLUMNS) as write:
        write(dict.fromkeys(COLUMNS, "") | {"file": "ada/a.mp4.walk1.png"})
    assert found("t") == found("t/out", kind="silhouettes") == [("t/out/ada/a.mp4.walk1.png", "gei")]
    assert [person for person, _ in find_people("t/out")] == ["ada"]


def test_a_foreign_manifest_is_a_stray_file():
    put("t/a.mp4", f"t/{MANIFEST}")
    assert found("t") == [("t/a.mp4", "footage")]
