"""The review page's server and the `review` command, on sample videos."""

import io
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import cv2
import httpx
import numpy as np
import pytest
from galleries import run
from live_support import ADA, BO, PATIENCE_SECONDS, reviewing
from PIL import Image

import gaitpipe
from gaitpipe.config import DEFAULTS, changed
from gaitpipe.gallery.store import Gallery
from gaitpipe.simulation.scenes import Scene
from gaitpipe.simulation.walkers import passing


def client(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_SECONDS)


def test_each_picture_shows_its_own_walker_until_the_video_changes(tmp_path):
    walkers = passing(1).wearing(top=(30, 30, 220)), passing(2, start=2.5).wearing(top=(220, 30, 30))
    video = Scene(walkers).write(tmp_path / "hall.mp4")
    gaitpipe.gei(video, tmp_path / "geis", settings=changed(DEFAULTS, "input", region_xywh=(20, 10, 2000, 2000)))
    before = sorted(tmp_path.rglob("*"))
    with reviewing(tmp_path / "geis", tmp_path) as server, client(server.url) as page:
        for row, channel in ((0, 2), (1, 0)):
            still = cv2.imdecode(np.frombuffer(page.get(f"walks/{row}.jpg").content, np.uint8), cv2.IMREAD_COLOR)
            chest = still[70:120, 85:115].reshape(-1, 3).mean(axis=0)
            assert chest[channel] > 1.5 * chest[2 - channel]
        assert Image.open(io.BytesIO(page.get("walks/0.webp").content)).n_frames > 15
        shutil.copy(ADA, video)
        assert [page.get(f"walks/0.{kind}").status_code for kind in ("jpg", "webp", "png")] == [404, 404, 200]
        video.unlink()
        assert "gone" in page.get("walks/0.jpg").text
        assert sorted(tmp_path.rglob("*")) == [path for path in before if path != video]

        state = page.get("state/0").json()
        state = page.post(
            "command", json={"do": "name", "walks": [0], "name": "ada", "version": state["version"]}
        ).json()["state"]
        assert page.post("command", json={"do": "save", "version": state["version"]}).status_code == 200
    assert [(walk.person, walk.source) for walk in Gallery(tmp_path / "gallery.db").walks()] == [("ada", str(video))]


@contextmanager
def command(folder):
    words = [sys.executable, "-m", "gaitpipe", "review", "--no-open", "--jobs", "1", ADA, BO]
    with subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            with client(next(line for line in process.stderr if "http://" in line).split()[-1]) as page:
                yield process, page
        finally:
            process.kill()


def test_the_command_is_guarded_and_loses_nothing_to_a_kill(tmp_path):
    with command(tmp_path) as (_, page):
        naming = {"do": "name", "walks": [1], "name": "bo", "version": 1}
        assert page.post("command", json=naming, headers={"origin": "http://site.example"}).status_code == 403
        assert page.get(page.base_url.join("/state/0")).status_code == 403
        assert page.post("command", content=b"\xff{").status_code == 409
        assert [page.get(path).status_code for path in ("walks/2.png", "group/9?key=x", "state/1")] == [404, 404, 204]
        assert page.post("command", json=naming).json()["group"] == "person:bo"
    with command(tmp_path) as (process, page):
        assert page.get("state/0").json()["changes"] == [{"from": None, "to": "bo", "count": 1}]
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130
        assert "Traceback" not in process.stderr.read()


@pytest.mark.parametrize(
    ("words", "cause"),
    [(["absent.mp4"], "nothing to review"), ([ADA, "--gallery", __file__], "not a gaitpipe gallery")],
)
def test_a_call_that_cannot_run_names_the_cause(words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = run("review", *words)
    assert ran.status == 2
    assert cause in ran.err
