"""Pictures and replays of a walk, cut from its footage when they are asked for. None is written to disk."""

import io
import threading
from collections.abc import Generator
from contextlib import closing
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image as Pillow

from gaitpipe.config import InputSettings, Settings
from gaitpipe.datasets.inputs import footage_of
from gaitpipe.errors import InputError
from gaitpipe.records import Image, Walk
from gaitpipe.sources.inputs import Input, read_frames
from gaitpipe.sources.pictures import to_bgr
from gaitpipe.web.review.session import FoundWalk
from gaitpipe.web.server import jpeg

STILL_SIZE = 198, 288  # the shape of a GEI
STILL_SOURCE_PIXELS = 1920
HEADROOM = 1.16  # a still's height over the walker's
REPLAY_PIXELS = 800
REPLAY_FPS = 13
MAX_REPLAY_SECONDS = 4.0
BOX_BGR = 176, 227, 79

_decoding = threading.Semaphore(2)  # a page asks for dozens at once, and its commands must not wait for them


def has_footage(found: FoundWalk) -> bool:
    """Whether pictures may be had, as far as that is known without reading anything."""
    return bool(found.walk.boxes) and found.origin.kind == "footage"


def still(found: FoundWalk) -> bytes:
    """The walker in mid-walk, as JPEG. Raises InputError if the footage is gone or has changed."""
    with _decoding:
        return _still(found.walk, _footage(found), found.origin.fps)


def replay(found: FoundWalk) -> bytes:
    """The middle of the walk with a box round the walker, as animated WebP. Raises InputError as `still` does."""
    with _decoding:
        boxes = np.array(found.walk.boxes)
        footage, start, end = _footage(found), found.walk.start or 0.0, found.walk.end or 0.0
        spare = max(end - start - MAX_REPLAY_SECONDS, 0) / 2
        times, images = [], []
        for seconds, image in _images(footage, found.origin.fps, start + spare, end - spare, REPLAY_PIXELS):
            shares = [np.interp(seconds, boxes[:, 0], side) for side in boxes[:, 1:].T]
            left, top, right, bottom = np.multiply(shares, image.shape[1::-1] * 2)
            margin = (bottom - top) * (HEADROOM - 1) / 2
            middle, half = (left + right) / 2, (bottom - top) / 3
            corners = np.rint([(middle - half, top - margin), (middle + half, bottom + margin)]).astype(int).tolist()
            cv2.rectangle(image, corners[0], corners[1], BOX_BGR, 2)
            times.append(seconds)
            images.append(Pillow.fromarray(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)))
        milliseconds = np.rint(1000 * np.diff(times, append=times[-1] + 0.4)).astype(int).tolist()
        options = {"append_images": images[1:], "duration": milliseconds, "quality": 70, "method": 0, "kmax": 1}
        images[0].save(file := io.BytesIO(), "webp", save_all=True, **options)
        return file.getvalue()


def _footage(found: FoundWalk) -> Input:
    if has_footage(found) and (footage := footage_of(found.origin)):
        return footage
    raise InputError(f"{found.origin.source} is gone, or is no longer the same video")


@lru_cache(maxsize=1000)
def _still(walk: Walk, footage: Input, fps: float) -> bytes:
    assert walk.boxes
    seconds, *shares = walk.boxes[len(walk.boxes) // 2]
    with closing(_images(footage, fps, seconds - 0.001, seconds + 0.5, STILL_SOURCE_PIXELS)) as images:
        _, image = next(images)
    left, top, right, bottom = np.multiply(shares, image.shape[1::-1] * 2)
    height = max((bottom - top) * HEADROOM, 8)
    size = round(height * STILL_SIZE[0] / STILL_SIZE[1]), round(height)
    crop = cv2.getRectSubPix(image, size, ((left + right) / 2, (top + bottom) / 2))
    shrinking = height > STILL_SIZE[1]
    return jpeg(cv2.resize(crop, STILL_SIZE, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC))


def _images(footage: Input, fps: float, start: float, end: float, pixels: int) -> Generator[tuple[float, Image]]:
    """Whole frames in BGR with their times, whatever region the walk was found in."""
    reading = InputSettings(
        fps=fps, start_seconds=max(start, 0), end_seconds=end, working_pixels=pixels, most_fps=REPLAY_FPS
    )
    with closing(read_frames(footage, Settings(input=reading))) as frames:
        for frame in frames:
            yield frame.seconds, to_bgr(frame.picture)
