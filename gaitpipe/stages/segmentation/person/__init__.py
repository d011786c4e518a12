"""The person segmenter: a pose network outlines each person, whether or not the camera stands still."""

import math
from collections.abc import Generator, Iterable
from itertools import count

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.records import Frame
from gaitpipe.stages.bodies import bodies
from gaitpipe.stages.segmentation.person.following import Follower

LOOKS_PER_SECOND = 13  # about as many a stride, which match as well as twice that do


def find_people(frames: Iterable[Frame], settings: Settings = DEFAULTS) -> Generator[Frame, None, None]:
    """Set `patches`: one for each person, with their `landmarks` and `track`. About 13 frames a second are kept.

    Frames that have been through `subtract_background` serve best, as their foreground shows where to look.
    """
    follower = Follower(settings, count(1))
    slot = None
    for frame in frames:
        if slot != (slot := math.floor(frame.seconds * LOOKS_PER_SECOND + 1e-3)):
            motion = [box for patch in frame.patches for box, _ in bodies(patch, settings.tracking.least_height_pixels)]
            patches = follower.look(frame, motion, search=True)
            yield replace(frame, segmenter="person", patches=tuple(patches), hint=None, cut=False)
