"""The four kinds of live source, behind one interface."""

import math
import os
import struct
import threading
from collections.abc import Callable, Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import av

from gaitpipe.config import Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Frame, Picture
from gaitpipe.sources.camera import ask_permission, read_camera
from gaitpipe.sources.live import LiveFrame, live_frame_maker, paced
from gaitpipe.sources.stream import SCHEMES, check_address, read_stream, without_secrets
from gaitpipe.sources.tls import trust_store
from gaitpipe.sources.video import read_video
from gaitpipe.web.live.newest import Newest

BROWSER = "browser"
UPLOAD_HEADER = struct.Struct("<d")  # the browser's clock in seconds; a JPEG image follows
BETWEEN_FILES_SECONDS = 0.04
MAX_UPLOAD_PIXELS = 4096 * 2304


class Source(NamedTuple):
    """`name` may be shown. `connect` starts one connection, which ends soon after the event is set.

    `prepare` is to be called on the main thread before the first connection.
    """

    kind: Literal["camera", "stream", "file", "browser"]
    name: str
    connect: Callable[[threading.Event], Generator[LiveFrame]]
    prepare: Callable[[], None] = lambda: None


def find_source(where: int | str | Path, settings: Settings, resolution: tuple[int, int] | None = None) -> Source:
    """The source for a camera index, a URL or a video file."""
    text = str(where)
    if not isinstance(where, Path) and text.isascii() and text.isdecimal() and len(text) < 4:
        index = int(text)
        return Source(
            "camera", f"camera {index}", lambda stop: read_camera(index, resolution), partial(ask_permission, index)
        )
    scheme, separator, rest = text.partition("://")
    if separator and scheme.lower() in SCHEMES:
        url = f"{scheme.lower()}://{rest}"
        check_address(url)
        trust_store(settings.live.trusted_certificate)
        return Source("stream", without_secrets(url), lambda stop: read_stream(url, settings.live, stop))
    if not os.path.isfile(text):  # noqa: PTH113  (Path.is_file raises on a name that is too long)
        raise InputError(
            f"the source {without_secrets(text)} is no video file; "
            f"give a camera index such as 0, an RTSP or HTTP URL, a video file, or {BROWSER}"
        )
    return file_source(text, [text], settings)


def file_source(name: str, paths: Sequence[str | Path], settings: Settings) -> Source:
    """Videos of one size, played one after another in real time."""

    def picture(frame: Frame, _: Settings) -> Picture:
        return frame.picture

    def frames() -> Generator[LiveFrame]:
        offset = seconds = 0.0
        for path in paths:
            try:
                for frame in read_video(path, settings):
                    seconds = offset + frame.seconds
                    yield LiveFrame(seconds, partial(picture, frame), frame.warnings)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            offset = seconds + BETWEEN_FILES_SECONDS

    return Source("file", name, lambda stop: paced(frames(), stop))


def browser_source(uploads: Newest[bytes]) -> Source:
    """The source whose images a page puts in `uploads`."""
    return Source("browser", BROWSER, lambda stop: _receive(uploads, stop))


def _receive(uploads: Newest[bytes], stop: threading.Event) -> Generator[LiveFrame]:
    decoder = av.CodecContext.create("mjpeg", "r")
    decoder.options, decoder.thread_count = {"max_pixels": str(MAX_UPLOAD_PIXELS)}, 1
    live_frame, last = live_frame_maker(), -math.inf
    while not stop.is_set():
        if (upload := uploads.take(0.1)) is None:
            continue
        try:
            (seconds,) = UPLOAD_HEADER.unpack_from(upload)
            (frame,) = decoder.decode(av.Packet(upload[UPLOAD_HEADER.size :]))
        except (struct.error, av.FFmpegError, ValueError):
            raise InputError("the browser sent something other than a JPEG image of up to 4096 × 2304 pixels") from None
        if not 0 <= seconds < 1e9 or seconds < last:
            raise InputError("the browser's clock went back")
        if seconds > last:
            last = seconds
            yield live_frame(seconds, frame)
