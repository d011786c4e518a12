"""Network cameras: a real RTSP server and a small HTTP one, both on loopback."""

import json
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
import traceback
from base64 import b64encode
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from live_support import ADA, BO, free_port, gallery_of, program, until
from video_files import pattern, save

from gaitpipe.config import DEFAULTS, LiveSettings, changed
from gaitpipe.errors import InputError, SettingsError
from gaitpipe.sources import stream as streams
from gaitpipe.sources.stream import read_stream
from gaitpipe.sources.video import read_video
from gaitpipe.web.live.sources import find_source

PASSWORD = "s3cret-word"
PATIENT = LiveSettings(stall_seconds=30)


@contextmanager
def rtsp_server(folder, port, **more):
    users = [
        {"user": "any", "permissions": [{"action": "publish"}]},
        {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
    ]
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "authInternalUsers": users}
    (folder / "mediamtx.yml").write_text(json.dumps(settings | {"logLevel": "error", "paths": {"door": {}}} | more))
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
        if self.path.startswith("/hls") and self.headers["Authorization"]:
            self.send_response(200)
            self.end_headers()
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{self.path.partition('?')[2]}\n#EXT-X-ENDLIST\n"
            return self.wfile.write(playlist.encode() if ".m3u8" in self.path else self.server.clip.read_bytes())
        if self.path == "/private" and self.headers["Authorization"] == f"Basic {b64encode(b'me:Q#Q/Q?Q@Q').decode()}":
            self.path = "/clip"
        if self.path not in ("/clip", "/ends", "/stalls"):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="door"')
            return self.end_headers()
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


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@contextmanager
def http_server(certificate=None, clip=ADA):
    with ThreadingHTTPServer(("127.0.0.1", 0), Webcam) as server:
        server.clip = clip
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def webcam():
    with http_server() as address:
        yield f"http://viewer:{PASSWORD}@{address}"


@pytest.mark.parametrize(
    ("path", "cause", "frames"),
    [("/ends", "broke off", 7), ("/stalls", "sent nothing for 1 s", 7), ("/locked", "401", 0)],
)
def test_an_http_camera_that_fails_says_how_without_its_password(webcam, path, cause, frames):
    shots = []
    with pytest.raises(InputError, match=cause) as raised:
        for shot in read_stream(webcam + path, LiveSettings(stall_seconds=1), threading.Event()):
            shots.append(shot)
    assert len(shots) >= frames
    assert all(np.diff([shot.seconds for shot in shots]) > 0)
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


def test_a_recording_over_http_keeps_its_own_times(webcam):
    with closing(read_stream(webcam + "/clip", PATIENT, threading.Event())) as shots:
        assert np.diff([shot.seconds for shot in islice(shots, 5)]) == pytest.approx([0.04] * 4)


def first_frame(url, trusted=None):
    settings = changed(DEFAULTS, "live", stall_seconds=30, trusted_certificate=trusted and str(trusted))
    with closing(find_source(url, settings).connect(threading.Event())) as frames:
        return next(frames).picture(settings)


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """An authority, its certificates for this address and for a serial number, and one that signs itself."""
    folder = tmp_path_factory.mktemp("certificates")
    issued = ["-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
    extras = {
        "authority": [],
        "own": [],
        "serial": issued,
        "local": [*issued, "-addext", "subjectAltName=IP:127.0.0.1"],
    }
    for name, extra in extras.items():
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={name}".split()
        words += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *extra]
        subprocess.run([program("openssl"), *words], cwd=folder, check=True, capture_output=True)
    return {name: folder / f"{name}.pem" for name in extras}


@pytest.mark.parametrize(
    ("served", "trusted", "fault"),
    [
        ("own", "own", None),
        ("serial", "serial", None),
        ("local", "authority", None),
        ("own", None, r"not trusted \(self.signed.*live.trusted_certificate"),
        ("own", "authority", "not trusted"),
        ("serial", "authority", "for another name"),
        (None, None, "does not answer with TLS"),
    ],
)
def test_an_https_camera_is_read_only_if_its_certificate_is_trusted(pem, served, trusted, fault):
    with http_server(pem.get(served)) as address:
        url = f"https://viewer:{PASSWORD}@{address}/clip"
        if fault is None:
            assert first_frame(url, pem[trusted]).luma.any()
            return
        with pytest.raises(InputError, match=fault) as raised:
            first_frame(url, pem.get(trusted))
        assert PASSWORD not in "".join(traceback.format_exception(raised.value))


def test_a_playlist_over_https_is_verified_segment_by_segment(pem, tmp_path):
    with http_server(pem["own"], clip := save(tmp_path / "a.ts")) as address:
        url = f"https://viewer:{PASSWORD}@{address}/hls.m3u8"
        assert first_frame(f"{url}?hls.ts", pem["own"]).full_size == (96, 64)
        for rest, trusted, fault in [
            ("hls.ts", None, "not trusted"),
            ("locked.ts", pem["own"], "cannot open"),
            (clip.as_uri(), pem["own"], "cannot open"),
        ]:
            with pytest.raises(InputError, match=fault) as raised:
                first_frame(f"{url}?{rest}", trusted)
            assert PASSWORD not in "".join(traceback.format_exception(raised.value))


def test_the_systems_authorities_are_trusted(pem, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(pem["authority"]))
    with http_server(pem["local"]) as address:
        assert first_frame(f"https://{address}/clip").luma.any()


def test_a_certificate_file_that_is_none_is_refused_at_once(pem, tmp_path):
    for path, cause in ((tmp_path / "absent.pem", "No such file"), (pem["own"].with_suffix(".key"), "no certificate")):
        with pytest.raises(SettingsError, match=cause):
            find_source("https://127.0.0.1/", changed(DEFAULTS, "live", trusted_certificate=str(path)))


def test_an_rtsps_camera_that_signs_its_own_certificate(pem, tmp_path):
    port, secure = free_port(), free_port()
    tls = {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{secure}"}
    tls |= {"rtspServerCert": str(pem["own"]), "rtspServerKey": str(pem["own"].with_suffix(".key"))}
    url = f"rtsps://viewer:{PASSWORD}@127.0.0.1:{secure}/door"
    with rtsp_server(tmp_path, port, **tls), camera(port, ADA, threading.Event()):
        with pytest.raises(InputError, match="certificate is not trusted"):
            first_frame(url)
        assert first_frame(url, pem["own"]).luma.any()


def test_a_password_with_punctuation_needs_percent_encoding():
    with http_server() as address:
        assert first_frame(f"http://me:Q%23Q%2FQ%3FQ%40Q@{address}/private").luma.any()
        for password in ("Q#Q", "Q/Q", "Q?Q", "/Q", "12#Q", "Q[Q"):
            with pytest.raises(InputError, match="# is %23") as raised:
                find_source(f"http://me:{password}@{address}/private", DEFAULTS)
            assert "Q" not in str(raised.value)
        with pytest.raises(InputError, match=r"401.*%2F"):  # a password that begins with digits passes for a port
            first_frame(f"http://{address}/Q@{address}/private")


@pytest.mark.parametrize("parameters", ["keyint=10", "keyint=10:intra-refresh=1"])
def test_a_stream_that_fell_behind_resumes_with_whole_pictures(parameters, tmp_path):
    images = [pattern(3 * number) for number in range(70)]
    path = save(tmp_path / "a.ts", images, options={"tune": "zerolatency", "x264-params": parameters})
    whole = {frame.picture.luma.tobytes() for frame in read_video(path)}
    numbers = count()
    behind = SimpleNamespace(skips=lambda *_: 12 <= next(numbers) < 30)
    with av.open(path) as container:
        frames = list(streams._live_frames(container, 5, behind, threading.Event()))
    assert len(frames) > 35 and all(frame.picture(DEFAULTS).luma.tobytes() in whole for frame in frames)
