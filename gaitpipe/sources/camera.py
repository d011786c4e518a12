"""Cameras attached to this computer, through OpenCV."""

import sys
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2

from gaitpipe.errors import InputError
from gaitpipe.sources.live import LiveFrame
from gaitpipe.sources.pictures import picture_from_bgr

LINUX_DEVICES = Path("/sys/class/video4linux")
UNLISTED_CAMERAS = 3
_PERMISSIONS = {
    "darwin": "; allow your terminal in System Settings > Privacy & Security > Camera",
    "win32": "; allow desktop apps in Settings > Privacy & security > Camera",
}


def list_cameras() -> dict[int, str]:
    """Camera indices and their names. No camera is opened, so where the system has no list they are guesses."""
    if sys.platform != "linux":
        return {index: f"Camera {index}" for index in range(UNLISTED_CAMERAS)}
    cameras = {}
    for device in LINUX_DEVICES.glob("video*"):
        with suppress(OSError):  # unplugged meanwhile
            if (device / "index").read_text().strip() == "0":  # a camera's further nodes carry only metadata
                cameras[int(device.name.removeprefix("video"))] = (device / "name").read_text(errors="replace").strip()
    return dict(sorted(cameras.items()))


def ask_permission(index: int = 0) -> None:
    """On macOS, have the system ask the user for the camera. OpenCV can do that only on the main thread."""
    if sys.platform == "darwin" and threading.current_thread() is threading.main_thread():
        _open(index).release()


def _open(index: int) -> cv2.VideoCapture:
    log: Any = getattr(cv2.utils, "logging", cv2)  # where OpenCV 4.10 has it
    level = log.setLogLevel(0)  # silent, since each back end logs its own failure
    try:
        return cv2.VideoCapture(index)
    finally:
        log.setLogLevel(level)


def read_camera(index: int, resolution: tuple[int, int] | None = None) -> Generator[LiveFrame]:
    """Yield frames until the camera fails, at the width and height nearest to `resolution` that it offers."""
    capture = _open(index)
    try:
        if not capture.isOpened():
            advice = _PERMISSIONS.get(sys.platform, "")
            raise InputError(
                f"camera {index} cannot be opened: it is absent, in use, or closed to this program{advice}"
            )
        if resolution:
            # Uncompressed 720p does not fit through USB 2 at more than 10 frames a second.
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, resolution[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, resolution[1])
        while True:
            succeeded, image = capture.read()
            if not succeeded:
                raise InputError(f"camera {index} gives no picture: it was unplugged, or another program has it")
            yield LiveFrame(time.perf_counter(), partial(picture_from_bgr, image))
    finally:
        capture.release()
