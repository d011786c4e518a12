"""The page's server and the `live` command, over real sockets on loopback."""

import json
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import cv2
import httpx
import numpy as np
import pytest
from live_support import ADA, BO, PATIENCE_SECONDS, gallery_of, serving, until, walk_in
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from gaitpipe import cli
from gaitpipe.errors import GaitpipeError
from gaitpipe.gallery.store import Gallery
from gaitpipe.live import watch
from gaitpipe.simulation.scenes import Scene
from gaitpipe.sources.pictures import to_bgr
from gaitpipe.sources.video import read_video
from gaitpipe.web.live.sources import UPLOAD_HEADER
from gaitpipe.web.live.viewers import PICTURES_IN_FLIGHT
from gaitpipe.web.server import MAX_UPLOAD_BYTES, listen


@pytest.fixture
def server(tmp_path):
    with serving("browser", gallery_of(tmp_path, ada=ADA)) as running:
        yield running


def get(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False, timeout=PATIENCE_SECONDS)


def page(url, **options):
    return connect(f"ws{url.removeprefix('http')}socket", proxy=None, max_size=None, max_queue=None, **options)


def expect(socket, kind, condition=lambda message: True):
    while True:
        data = socket.recv(PATIENCE_SECONDS)
        if isinstance(data, str) and (message := json.loads(data))["type"] == kind and condition(message):
            return message


def order(socket, do, **fields):
    socket.send(json.dumps({"do": do, **fields}))


def names(state):
    return [person["name"] for person in state["gallery"]["people"]]


def test_every_request_needs_the_token_a_loopback_host_and_the_pages_origin(server):
    address = urlsplit(server.url)
    root = f"http://{address.netloc}"
    assert address.hostname == "127.0.0.1"
    for path in ("", "main.js", "walks/1.png"):
        allowed = get(server.url + path)
        assert (allowed.status_code, allowed.headers["cache-control"]) == (200, "no-store")
        assert "default-src 'none'" in allowed.headers["content-security-policy"]
        assert get(server.url + path, host="localhost:9000", origin="http://localhost:9000").status_code == 200
        for refused in (
            get(f"{root}/{path}"),
            get(f"{root}/{'0' * 32}/{path}"),
            get(f"{root}/é/{path}"),
            get(server.url + path, host="localhost.example"),
            get(server.url + path, origin="http://127.0.0.1:1"),
            get(server.url + path, origin="null"),
        ):
            assert refused.status_code == 403
            assert address.path.strip("/") not in refused.text
    for url, origin in ((f"{root}/", root), (f"{root}/{'0' * 32}/", root), (server.url, "http://site.example")):
        with pytest.raises(InvalidStatus, match="403"), page(url, origin=origin):
            pass


def test_only_the_pages_files_and_enrolled_walks_are_served(server):
    image = cv2.imdecode(np.frombuffer(get(server.url + "walks/1.png").content, np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(image, walk_in(ADA).gei)
    for path in ("server.py", "%2e%2e%2fserver.py", "walks/2.png", f"walks/{10**30}.png"):
        assert get(server.url + path).status_code == 404


def test_bad_commands_are_refused_by_name_and_change_nothing(server):
    refusals = {
        "not json": "JSON",
        '{"do": "dance"}': "dance",
        json.dumps({"do": "choose", "source": str(BO)}): "not on offer",
        json.dumps({"do": "enroll", "name": "x" * 201}): "200",
        '{"do": "enroll", "name": ""}': "name",
        '{"do": "enroll", "name": "Unknown"}': "stranger",
        '{"do": "save", "walks": [1]}': "nobody is being enrolled",
        '{"do": "confirm", "walk": 1, "name": "ada"}': "no longer",
        '{"do": "remove", "name": "bo"}': "nobody named bo",
    }
    with page(server.url) as socket:
        for text, cause in refusals.items():
            socket.send(text)
            notice = expect(socket, "reply")
            assert notice["failed"]
            assert cause in notice["text"]
        with pytest.raises(ConnectionClosed):
            socket.send(bytes(MAX_UPLOAD_BYTES + 1))
            expect(socket, "received")
    with page(server.url) as socket:
        state = expect(socket, "state")
    assert (names(state), state["chosen"], state["enrolment"]) == (["ada"], "browser", None)


def test_a_gallery_changed_from_outside_is_picked_up(server, tmp_path):
    with page(server.url) as socket:
        assert names(expect(socket, "state")) == ["ada"]
        Gallery(tmp_path / "gallery.db").add("bo", [walk_in(BO)])
        assert names(expect(socket, "state", lambda state: state["gallery"]["count"] == 2)) == ["ada", "bo"]


def test_one_page_supplies_the_camera_and_another_takes_over(server):
    with page(server.url) as first:
        assert expect(first, "state")["supply"]
        with page(server.url) as second:
            assert not expect(second, "state")["supply"]
            order(second, "choose", source="browser")
            expect(second, "state", lambda state: state["supply"])
            expect(first, "state", lambda state: not state["supply"])
        expect(first, "state", lambda state: state["supply"])


def test_uploads_are_named_a_slow_page_skips_pictures_and_a_removed_name_is_forgotten(server, tmp_path):
    session, images = server.session, [to_bgr(frame.picture) for frame in read_video(ADA)]
    with page(server.url) as socket:
        for number, image in enumerate(images):
            socket.send(UPLOAD_HEADER.pack(number / 25) + cv2.imencode(".jpg", image)[1].tobytes())
            until(lambda number=number: session.moment and session.moment.frame.index == number)
        order(socket, "relearn")  # which ends a walk that is still open
        socket.send(UPLOAD_HEADER.pack(len(images) / 25) + cv2.imencode(".jpg", images[-1])[1].tobytes())
        until(lambda: session.recent)
        order(socket, "rename", name="ada", to="Zoë")
        pictures = 0
        renamed = json.dumps("Zoë")
        while isinstance(data := socket.recv(PATIENCE_SECONDS), bytes) or renamed not in data or "recent" not in data:
            pictures += isinstance(data, bytes)
        assert pictures == PICTURES_IN_FLIGHT
        assert [walk["answer"]["person"] for walk in json.loads(data)["recent"]] == ["Zoë"]
        order(socket, "next")
        assert expect(socket, "moment")["seconds"] == session.moment.frame.seconds
        order(socket, "remove", name="Zoë")
        state = expect(socket, "state", lambda state: not names(state))
    assert "Zoë" not in str(state)
    assert state["recent"] == []
    assert [path.name for path in tmp_path.iterdir()] == ["gallery.db"]


def test_a_port_in_use_is_named(server):
    port = urlsplit(server.url).port
    with pytest.raises(GaitpipeError, match=f"port {port}"):
        listen(port)


def run(capsys, *words):
    with pytest.raises(SystemExit) as ended:
        cli.main(["live", *map(str, words)])
    out, err = capsys.readouterr()
    return ended.value.code, [json.loads(line) for line in out.splitlines()], err


def test_headless_prints_a_line_a_walk_and_ends_with_the_file(tmp_path, capsys):
    gallery = gallery_of(tmp_path, ada=ADA, bo=BO)
    status, (line,), _ = run(capsys, "--headless", "--json", "--source", BO, "--gallery", gallery.path, "--end", 5.5)
    assert (status, line["source"], line["status"], line["person"]) == (0, str(BO), "identified", "bo")
    assert [candidate["person"] for candidate in line["candidates"]] == ["bo", "ada"]


def test_an_empty_file_gives_a_reason_and_no_match(tmp_path, capsys):
    gallery, empty = gallery_of(tmp_path, ada=ADA), Scene(seconds=0.3).write(tmp_path / "empty.mp4")
    status, (line,), _ = run(capsys, "--headless", "--json", "--source", empty, "--gallery", gallery.path)
    assert (status, line["status"]) == (0, "no_walk")
    statuses = []
    assert list(watch(empty, gallery, on_status=statuses.append)) == []
    assert statuses == [(str(empty), "playing", None)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--source", "absent.mp4"], "absent.mp4 is no video file"),
        (["--source", "x" * 5000], "is no video file"),
        (["--source", "ftp://me:secret@door/a"], "ftp://door/a is no video file"),
        (["--source", "browser", "--headless"], "cannot be headless"),
        (["--source", __file__, "--headless"], "not a video"),
        (["--source", ADA, "--headless", "--gallery", "absent.db"], "no gallery"),
        (["--source", ADA, "--headless", "--region", "5000,0,10,10"], "region"),
        (["--source", ADA, "--resolution", "big"], "1280x720"),
    ],
)
def test_a_call_that_cannot_run_names_the_cause(words, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(gallery_of(tmp_path, ada=ADA).path.parent)
    status, lines, err = run(capsys, *words)
    assert (status, lines) == (2, [])
    assert cause in err


def test_ctrl_c_ends_the_program_with_a_page_open(tmp_path):
    words = [sys.executable, "-m", "gaitpipe", "live", "--no-open", "--source", ADA]
    with subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "http://" in line).split()[-1]
            with page(url) as socket:
                assert expect(socket, "moment")["size"] == [640, 360]
                process.send_signal(signal.SIGINT)
                assert process.wait(PATIENCE_SECONDS) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert not any(tmp_path.iterdir())
