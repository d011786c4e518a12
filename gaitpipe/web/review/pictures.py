"""Pictures and replays of a walk, cut from its footage when they are asked for. None is written to disk."""

import io
import math
import threading
from collections.abc import Generator, Iterable
from contextlib import closing
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image as Pillow

from gaitpipe.config import InputSettings, Settings
from gaitpipe.datasets.inputs import footage_of
from gaitpipe.errors import InputError
from gaitpipe.matching.naming import overlap
from gaitpipe.records import Image, Walk
from gaitpipe.rendering.encoding import jpeg
from gaitpipe.sources.inputs import Input, read_frames
from gaitpipe.sources.pictures import to_bgr
from gaitpipe.web.review.places import FoundWalk, boxes_at

STILL_SIZE = 198, 288  # the shape of a GEI
STILL_SOURCE_PIXELS = 1920
HEADROOM = 1.16  # a still's height over the walker's
NEAR_SHARE = 0.5  # of the walker's box, to each side: someone this near shows in the still
MIDDLE_SHARE = 0.7  # of a walk; at its ends the walker may be cut off
REPLAY_PIXELS = 800
REPLAY_FPS = 13
MAX_REPLAY_SECONDS = 4.0
BOX_BGR = 176, 227, 79

_decoding = threading.Semaphore(2)  # a page asks for dozens at once, and its commands must not wait for them


def has_footage(found: FoundWalk) -> bool:
    """Whether pictures may be had, as far as that is known without reading anything."""
    return bool(found.walk.boxes) and found.origin.kind == "footage"


def still(found: FoundWalk, everyone: Iterable[FoundWalk]) -> bytes:
    """The walker as JPEG, boxed if never clear of the others. Raises InputError if the footage is gone or changed."""
    footage = _footage(found)
    others = [one.walk for one in everyone if one.origin.identity == found.origin.identity and one is not found]
    with _decoding:
        return _still(*clearest_box(found.walk, others), footage, found.origin.fps)


def clearest_box(walk: Walk, others: Iterable[Walk]) -> tuple[tuple[float, ...], bool]:
    """The most central of the walk's boxes that the fewest of the others come near, and whether any of them does."""
    boxes = np.array(walk.boxes)  # (n, 5): seconds, then xyxy
    reach = (boxes[:, 3:] - boxes[:, 1:3]) * NEAR_SHARE
    crowd = np.zeros(len(boxes))
    for other in others:
        if other.boxes and overlap(walk, other):
            theirs = boxes_at(other, boxes[:, 0])
            crowd += ((theirs[:, :2] < boxes[:, 3:] + reach) & (theirs[:, 2:] > boxes[:, 1:3] - reach)).all(axis=1)
    places = sorted(range(len(boxes)), key=lambda place: abs(2 * place - len(boxes)))
    best = min(places[: math.ceil(MIDDLE_SHARE * len(boxes))], key=crowd.__getitem__)
    return tuple(boxes[best].tolist()), bool(crowd[best])


def replay(found: FoundWalk) -> bytes:
    """The middle of the walk with a box round the walker, as animated WebP. Raises InputError as `still` does."""
    with _decoding:
        footage, start, end = _footage(found), found.walk.start or 0.0, found.walk.end or 0.0
        spare = max(end - start - MAX_REPLAY_SECONDS, 0) / 2
        times, images = [], []
        for seconds, image in _images(footage, found.origin.fps, start + spare, end - spare, REPLAY_PIXELS):
            shares = boxes_at(found.walk, seconds, hold=True)
            left, top, right, bottom = np.multiply(shares, image.shape[1::-1] * 2)
            margin = (bottom - top) * (HEADROOM - 1) / 2
            middle, half = (left + right) / 2, (bottom - top) / 3
            corners = (middle - half, top - margin), (middle + half, bottom + margin)
            _draw_box(image, corners, 2 if 2 * max(image.shape) > REPLAY_PIXELS else 1)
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
def _still(box: tuple[float, ...], crowded: bool, footage: Input, fps: float) -> bytes:
    seconds, *shares = box
    with closing(_images(footage, fps, seconds - 0.001, seconds + 0.5, STILL_SOURCE_PIXELS)) as images:
        _, image = next(images)
    left, top, right, bottom = np.multiply(shares, image.shape[1::-1] * 2)
    height = max((bottom - top) * HEADROOM, 8)
    size = round(height * STILL_SIZE[0] / STILL_SIZE[1]), round(height)
    crop = cv2.getRectSubPix(image, size, ((left + right) / 2, (top + bottom) / 2))
    crop = cv2.resize(crop, STILL_SIZE, interpolation=cv2.INTER_AREA if height > STILL_SIZE[1] else cv2.INTER_CUBIC)
    if crowded:
        half = np.multiply((right - left, bottom - top), STILL_SIZE[1] / height / 2)
        _draw_box(crop, np.divide(STILL_SIZE, 2) + np.array([-half, half]), 2)
    return jpeg(crop)


def _draw_box(image: Image, corners: ArrayLike, thickness: int) -> None:
    first, last = np.rint(corners).astype(int).clip(0, np.subtract(image.shape[1::-1], 1)).tolist()
    cv2.rectangle(image, first, last, BOX_BGR, thickness)


def _images(footage: Input, fps: float, start: float, end: float, pixels: int) -> Generator[tuple[float, Image]]:
    """Whole frames in BGR with their times, whatever region the walk was found in."""
    reading = InputSettings(
        fps=fps, start_seconds=max(start, 0), end_seconds=end, working_pixels=pixels, most_fps=REPLAY_FPS
    )
    with closing(read_frames(footage, Settings(input=reading))) as frames:
        for frame in frames:
            yield frame.seconds, to_bgr(frame.picture)
