"""Network cameras: a real RTSP server and a small HTTP one, both on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import traceback
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice

import av
import cv2
import numpy as np
import pytest
from live_support import ADA, BO, free_port, gallery_of, program, until

from gaitpipe.errors import InputError
from gaitpipe.sources.stream import read_stream

PASSWORD = "s3cret-word"


@contextmanager
def rtsp_server(folder, port):
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
    ]
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": users}
    (folder / "mediamtx.yml").write_text(json.dumps(settings | {"logLevel": "error", "paths": {"door": {}}}))
    # In the environment, a protocol that this version does not know is no error.
    off = {f"MTX_{name}": "no" for name in ("RTMP", "HLS", "WEBRTC", "SRT", "MOQ", "API", "METRICS", "PLAYBACK")}

    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program("mediamtx"), "mediamtx.yml"], cwd=folder, env=os.environ | off) as process:
        try:
            until(listening)
            yield
        finally:
            process.kill()


@contextmanager
def camera(port, clip, go):
    """Publish the clip's empty first frame until `go` is set, then the clip, then its empty last frame."""
    stop, ready = threading.Event(), threading.Event()
    with av.open(clip) as video:
        frames = [frame.to_ndarray() for frame in video.decode(video=0)]

    def publish():
        url, options = f"rtsp://127.0.0.1:{port}/door", {"rtsp_transport": "tcp"}
        with suppress(av.FFmpegError), av.open(url, "w", format="rtsp", options=options) as output:
            stream = output.add_stream("libx264", 25, {"preset": "ultrafast", "tune": "zerolatency", "g": "25"})
            codec = stream.codec_context
            codec.width, codec.height, codec.thread_count = frames[0].shape[1], len(frames[0]) * 2 // 3, 1
            position, began = 0, time.monotonic()
            for number in count():
                frame = av.VideoFrame.from_ndarray(frames[min(position, len(frames) - 1)], "yuv420p")
                frame.pts, position = number, position + go.is_set()
                output.mux(stream.encode(frame))
                ready.set()
                if stop.wait(began + number / 25 - time.monotonic()):
                    return

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        until(ready.is_set)
        yield
    finally:
        stop.set()
        thread.join()


def test_an_rtsp_camera_is_followed_across_a_restart_and_its_password_is_never_shown(tmp_path):
    gallery, port = gallery_of(tmp_path, ada=ADA, bo=BO), free_port()
    out, err, process = tmp_path / "out", tmp_path / "err", None
    words = [sys.executable, "-m", "gaitpipe", "live", "--headless", "--json", "--gallery", gallery.path]
    environment = os.environ | {"GAITPIPE_SOURCE": f"rtsp://viewer:{PASSWORD}@127.0.0.1:{port}/door"}
    try:
        for turn, clip in enumerate((ADA, BO), 1):
            with rtsp_server(tmp_path, port), camera(port, clip, go := threading.Event()):
                if process is None:
                    with out.open("w") as stdout, err.open("w") as stderr:
                        process = subprocess.Popen(words, stdout=stdout, stderr=stderr, env=environment)
                until(lambda turn=turn: err.read_text().count("watching") == turn)
                go.set()
                until(lambda turn=turn: out.read_text().count("\n") == turn)
            until(lambda: err.read_text().endswith("trying again\n"))
    finally:
        if process:
            process.kill()
            process.wait()
    first, second = map(json.loads, out.read_text().splitlines())
    assert (first["person"], second["person"]) == ("ada", "bo")
    assert first["end"] < second["start"]
    assert first["source"] == f"rtsp://127.0.0.1:{port}/door"
    assert PASSWORD not in out.read_text() + err.read_text()


class Webcam(BaseHTTPRequestHandler):
    """/clip is a recording. /ends and /stalls are motion JPEG at 10 frames a second."""

    def do_GET(self):
        if self.path not in ("/clip", "/ends", "/stalls"):
            return self.send_error(401)
        self.send_response(200)
        with suppress(OSError):
            self.send_clip() if self.path == "/clip" else self.send_motion_jpeg()

    def send_clip(self):
        self.send_header("Content-Length", str(self.server.clip.stat().st_size))
        self.end_headers()
        self.wfile.write(self.server.clip.read_bytes())

    def send_motion_jpeg(self):
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        jpeg = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8))[1].tobytes()
        for _ in range(8):
            self.wfile.write(
                b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            )
            time.sleep(0.1)
        if self.path == "/stalls":
            self.rfile.read(1)  # until the client hangs up

    def log_message(self, *_):
        pass


@pytest.fixture
def webcam(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Webcam) as server:
        server.clip = ADA
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://viewer:{PASSWORD}@127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("path", "cause", "frames"),
    [("/ends", "broke off", 7), ("/stalls", "sent nothing for 1 s", 7), ("/locked", "401", 0)],
)
def test_an_http_camera_that_fails_says_how_without_its_password(webcam, path, cause, frames):
    shots = []
    with pytest.raises(InputError, match=cause) as raised:
        for shot in read_stream(webcam + path, 1, threading.Event()):
            shots.append(shot)
    assert len(shots) >= frames
    assert all(np.diff([shot.seconds for shot in shots]) > 0)
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


def test_a_recording_over_http_keeps_its_own_times(webcam):
    with closing(read_stream(webcam + "/clip", 30, threading.Event())) as shots:
        assert np.diff([shot.seconds for shot in islice(shots, 5)]) == pytest.approx([0.04] * 4)
