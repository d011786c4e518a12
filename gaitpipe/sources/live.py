"""What a source gives that runs by the clock and cannot be asked to wait."""

import threading
import time
from collections.abc import Callable, Generator, Iterable
from functools import cache
from typing import NamedTuple

from av import VideoFrame

from gaitpipe.config import Settings
from gaitpipe.records import Picture
from gaitpipe.sources.pictures import PictureMaker


class LiveFrame(NamedTuple):
    """One image, not yet converted, so that dropping it costs nothing.

    `seconds` is on the source's own clock, which may begin anywhere but always increases.
    """

    seconds: float
    picture: Callable[[Settings], Picture]
    warnings: tuple[str, ...] = ()


def live_frame_maker(pixel_aspect: float = 1.0) -> Callable[[float, VideoFrame], LiveFrame]:
    """A function that wraps the decoded frames of one connection. Their pictures all keep the size of the first."""
    makers = cache(lambda settings: PictureMaker(settings, pixel_aspect))
    return lambda seconds, frame: LiveFrame(seconds, lambda settings: makers(settings)(frame))


def paced(frames: Iterable[LiveFrame], stop: threading.Event) -> Generator[LiveFrame]:
    """Hold each frame of a recording until it is due, or until `stop` is set."""
    began = None
    for frame in frames:
        if began is None:
            began = time.monotonic() - frame.seconds
        if stop.wait(max(0.0, began + frame.seconds - time.monotonic())):
            return
        yield frame
