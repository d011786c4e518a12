"""Finding inputs in trees."""

import os
import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from video_files import pattern

import gaitpipe
from gaitpipe.api.reading import as_inputs, as_settings
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.datasets.inputs import find_inputs, find_people
from gaitpipe.errors import InputError, SettingsError
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.sources.inputs import Input, from_arrays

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


def test_a_foreign_manifest_is_a_stray_file():
    put("t/a.mp4", "t/manifest.csv")
    assert found("t") == [("t/a.mp4", "footage")]


def test_a_drive_that_numbers_no_file_is_read_whole(monkeypatch):
    put("t/a/1.mp4", "t/b/c/2.mp4")
    Path("t/b/again").symlink_to("../a")
    stat = os.stat
    monkeypatch.setattr(os, "stat", lambda *a, **k: os.stat_result((*(s := stat(*a, **k))[:1], 0, *s[2:])))
    assert [source for source, _ in found("t")] == ["t/a/1.mp4", "t/b/c/2.mp4"]


def test_pickles_and_videos_of_masks_are_silhouettes():
    put("t/001/nm-01/090/090.pkl", "t/a.mp4", "t/weights.pkl")
    assert found("t") == [("t/a.mp4", "footage"), ("t/001/nm-01/090/090.pkl", "silhouettes")]
    assert found("t/a.mp4", kind="silhouettes") == [("t/a.mp4", "silhouettes")]


def test_views_are_not_taken_for_people():
    put("t/front/ada.mp4", "t/side/ada.mp4", "ou/Silhouette_000-00/00007/a.mp4", "ou/Silhouette_015-00/00007/a.mp4")
    with pytest.raises(InputError, match="look like views"):
        list(find_people("t"))
    assert {person for person, _ in find_people("ou")} == {"00007"}


def test_inputs_and_settings_are_taken_in_any_usual_form():
    arrays = from_arrays([MASK] * 3)
    given = ["a", (Path("b"), [arrays]), iter(["c"]), np.array(["d"])]
    assert list(as_inputs(given)) == ["a", "b", arrays, "c", "d"]
    Path("s.toml").write_text("[batch]\njobs = 3")
    assert [as_settings(one).batch.jobs for one in (None, DEFAULTS, "s.toml", Path("s.toml"))] == [0, 0, 3, 3]
    with pytest.raises(SettingsError, match="dict"):
        as_settings({"jobs": 3})


@pytest.mark.parametrize(
    ("given", "named"), [(7, "int 7"), ([None], "None"), (b"a.mp4", "bytes"), ([MASK], "from_arrays"), ("a\0", "str")]
)
def test_what_is_no_input_is_named(given, named):
    with pytest.raises(InputError, match=named):
        list(as_inputs(given))


def test_progress_may_be_a_switch_and_a_callback_must_be_a_function(tmp_path, capsys):
    probe = Path(__file__).with_name("format1") / "probe.png"
    for progress in (None, False, True):
        assert gaitpipe.enroll("ada", probe, tmp_path / "g.db", progress=progress)
        assert ("inputs" in capsys.readouterr().err) == bool(progress)
    for option in ("progress", "on_notice", "on_walk"):
        with pytest.raises(gaitpipe.SettingsError, match=f"{option} must be a function"):
            gaitpipe.enroll("ada", probe, tmp_path / "g.db", **{option: []})
