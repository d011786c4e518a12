"""The person segmenter."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import count

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import NetworkError
from gaitpipe.records import Box, Frame, Silhouette
from gaitpipe.stages.bodies import bodies
from gaitpipe.stages.segmentation.background import subtract_background
from gaitpipe.stages.segmentation.person.following import Follower
from gaitpipe.stages.segmentation.person.weights import network_problem

LOOKS_PER_SECOND = 13  # about as many a stride, which match as well as twice that do


def find_people(
    frames: Iterable[Frame], settings: Settings = DEFAULTS, *, live: bool = False
) -> Generator[Frame, None, None]:
    """Set `patches`, one for each person with their `landmarks` and `track`, in about 13 frames a second.

    The frames between have none, unless the settings skip no frames. All list the open `tracks`. Background
    subtraction runs first: it shows where to look, and gives the exact outline wherever it agrees with the network.
    """
    if problem := network_problem(settings):
        raise NetworkError(problem)
    segmenter = PersonSegmenter(settings, count(1))
    for frame in subtract_background(frames, settings, live=live):
        if frame.seconds < settings.input.start_seconds - 1e-6 and not live:  # read only to learn the scene
            yield replace(frame, segmenter="person", patches=())
            continue
        found = (bodies(patch, settings.tracking.least_height_pixels) for patch in frame.patches)
        yield segmenter(frame, (box for pieces in found for box, _ in pieces))


class PersonSegmenter:
    """Turns the records of background subtraction, one after the other, into those of the network."""

    def __init__(self, settings: Settings, numbers: Iterator[int]) -> None:
        self._follower = Follower(settings, numbers)
        self._every_frame = not settings.input.skip_frames
        self._slot: int | None = None
        self._camera_xy = self._origin = (0.0, 0.0)

    @property
    def is_busy(self) -> bool:
        """Whether someone is followed who may be walking."""
        return any(not person.rests for person in self._follower.people)

    def __call__(
        self, frame: Frame, motion: Iterable[Box], *, search: bool = True, ignored: Sequence[Silhouette] = ()
    ) -> Frame:
        """Newcomers are sought in the boxes of `motion`, and everywhere if `search`, but never the `ignored`."""
        patches = []
        slot = math.floor(frame.seconds * LOOKS_PER_SECOND + 1e-3)
        if slot != self._slot or self._every_frame:
            self._slot, patches = slot, self._follower.look(frame, list(motion), search=search, ignored=ignored)
        if frame.cut:  # a moving camera gives many that are none, and a real one loses everyone anyway
            self._origin = self._camera_xy
        self._camera_xy = self._origin[0] + frame.camera_xy[0], self._origin[1] + frame.camera_xy[1]
        tracks = tuple(person.track for person in self._follower.people)
        return replace(
            frame,
            segmenter="person",
            patches=tuple(patches),
            tracks=tracks,
            camera_xy=self._camera_xy,
            hint=None,
            cut=False,
        )
