"""The segmenter of pictures that are masks already."""

from collections.abc import Generator, Iterable

import cv2
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.records import Frame, Patch


def stored_masks(frames: Iterable[Frame], settings: Settings = DEFAULTS, *, live: bool = False) -> Generator[Frame]:
    """Add one patch around all that is set in each picture."""
    for frame in frames:
        x, y, width, height = cv2.boundingRect(frame.picture.luma)
        mask = frame.picture.luma[y : y + height, x : x + width]
        yield replace(frame, segmenter="stored", patches=(Patch((x, y, x + width, y + height), mask),) if width else ())
