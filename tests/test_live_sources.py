"""Cameras, streams and a browser's uploads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from live_support import until

from gaitpipe.config import DEFAULTS
from gaitpipe.errors import InputError
from gaitpipe.sources import camera
from gaitpipe.sources.stream import Backlog, without_secrets
from gaitpipe.web.live.feed import Feed
from gaitpipe.web.live.newest import Newest
from gaitpipe.web.live.sources import UPLOAD_HEADER, browser_source, find_source

GREY = np.full((48, 64, 3), 128, np.uint8)


def frames_of(feed):
    with closing(feed.runs()) as runs:
        for run in runs:
            yield from run


class FakeCapture:
    def __init__(self, opened=True):
        self.opened, self.released, self.asked = opened, False, {}

    def isOpened(self):
        return self.opened

    def set(self, key, value):
        self.asked[key] = value

    def read(self):
        threading.Event().wait(0.01)
        return True, GREY

    def release(self):
        self.released = True


def test_ctrl_c_frees_the_camera(monkeypatch):
    capture = FakeCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: capture)
    frames = frames_of(Feed(find_source("1", DEFAULTS, (1280, 720)), DEFAULTS, lambda status: None, patient=True))
    assert next(frames).picture.full_size == (64, 48)
    assert (capture.asked[cv2.CAP_PROP_FRAME_WIDTH], capture.asked[cv2.CAP_PROP_FRAME_HEIGHT]) == (1280, 720)
    with pytest.raises(KeyboardInterrupt):
        frames.throw(KeyboardInterrupt)
    until(lambda: capture.released)


def test_a_missing_camera_is_named(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: FakeCapture(opened=False))
    with pytest.raises(InputError, match="camera 2 cannot be opened"):
        next(camera.read_camera(2))


def test_macos_is_asked_for_the_camera_on_the_main_thread(monkeypatch):
    """As there, a camera opens only once the user was asked, which only the main thread can do."""
    asked = threading.Event()

    def capture(index):
        allowed = asked.is_set()
        if threading.current_thread() is threading.main_thread():
            asked.set()
        return FakeCapture(allowed)

    monkeypatch.setattr(cv2, "VideoCapture", capture)
    monkeypatch.setattr(camera.sys, "platform", "darwin")
    source = find_source(0, DEFAULTS)
    with ThreadPoolExecutor() as pool:
        with pytest.raises(InputError, match="System Settings"):
            pool.submit(next, source.connect(threading.Event())).result()
        source.prepare()
        assert pool.submit(next, source.connect(threading.Event())).result().picture(DEFAULTS).full_size == (64, 48)


def test_cameras_are_listed_without_their_metadata_nodes(monkeypatch, tmp_path):
    for device, index, name in (("video10", 0, "USB"), ("video0", 0, "Built in"), ("video1", 1, "Built in")):
        (tmp_path / device).mkdir()
        (tmp_path / device / "index").write_text(f"{index}\n")
        (tmp_path / device / "name").write_text(f"{name}\n")
    monkeypatch.setattr(camera, "LINUX_DEVICES", tmp_path)
    monkeypatch.setattr(camera.sys, "platform", "linux")
    assert list(camera.list_cameras().items()) == [(0, "Built in"), (10, "USB")]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://door:554/main", "rtsp://door:554/main"),
        ("rtsp://admin:se@cret@door/main", "rtsp://door/main"),
        ("http://door/video?user=admin&pwd=secret", "http://door/video?…"),
        ("rtsp://door/user=admin&password=secret&channel=1.sdp", "rtsp://door/user=…"),
        ("admin:secret@door/main", "door/main"),
    ],
)
def test_addresses_are_shown_without_credentials(url, shown):
    assert without_secrets(url) == shown


@given(
    st.sampled_from(
        ["rtsp://me:{}@door/main", "rtps://me:{}@door", "me:{}@door", "http://door/v?pwd={}", "x://d/p={}"]
    ),
    st.lists(st.sampled_from(["Q", "Q", *"@/?#=&:%\n "])).map("".join),
)
def test_no_part_of_a_password_is_shown(template, password):
    url = template.format(password)
    try:
        shown = repr(find_source(url, DEFAULTS))
    except InputError as error:
        shown = str(error)
    assert "Q" not in shown


def decoded_lags(decoding_seconds, slip=0.0):
    """The lag of each decoded packet in a minute of 25 fps with a key frame every two seconds."""
    backlog, now, lags = Backlog(), 0.0, []
    for number in range(1500):
        now = max(now, number / 25)
        if not backlog.skips(number / 25 - slip * (number > 100), now, number % 50 == 0):
            lags.append(now - number / 25)
            now += decoding_seconds
    return lags


def test_slow_decoding_builds_no_backlog():
    assert len(decoded_lags(0.01)) == 1500
    assert max(decoded_lags(0.1)) < 1.1
    assert max(decoded_lags(0.5)) < 1.1
    assert len(decoded_lags(0.1)) > 400


def test_a_camera_clock_that_slips_costs_one_group_of_pictures():
    assert len(decoded_lags(0.01, slip=30)) > 1440


def upload(seconds, image=GREY):
    return UPLOAD_HEADER.pack(seconds) + cv2.imencode(".jpg", image)[1].tobytes()


@pytest.mark.parametrize(
    "bad",
    [
        b"",
        b"12345678",
        b"12345678 no picture",
        upload(float("nan")),
        upload(1),
        upload(3, np.zeros((4000, 4000), "u1")),
    ],
    ids=["empty", "no image", "text", "no time", "earlier", "too large"],
)
def test_a_bad_upload_is_a_named_error(bad):
    uploads = Newest()
    shots = browser_source(uploads).connect(threading.Event())
    uploads.put(upload(2))
    first = next(shots)
    assert (first.seconds, first.picture(DEFAULTS).full_size) == (2, (64, 48))
    uploads.put(bad)
    with pytest.raises(InputError, match="the browser"):
        next(shots)
