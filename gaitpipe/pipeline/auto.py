"""The `auto` segmenter: background subtraction's walks where they are trusted, and the person network's elsewhere."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.pipeline.doubts import Case, Doubts
from gaitpipe.records import Frame
from gaitpipe.stages.pacing import Pace
from gaitpipe.stages.segmentation.background import subtract_background
from gaitpipe.stages.segmentation.person.weights import network_problem

CATCH_UP_FRAMES = 3  # live, the most waiting frames that the network is given for each new one
IDLE_SECONDS = 0.5  # between the frames of a file that are subtracted while that is of no use


class Auto:
    """The two ends of one chain: `segment` begins it, and `redo` mends its records. New tracks take `numbers`."""

    def __init__(self, settings: Settings, numbers: Iterator[int], *, live: bool, pace: Pace | None = None) -> None:
        self._settings, self._numbers, self._live, self._pace = settings, numbers, live, pace
        self._doubts = Doubts()
        self._idle = False

    def segment(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Background subtraction, which most frames pass by while the network follows someone in a moving scene."""
        passed: deque[Frame] = deque()

        def chosen() -> Iterator[Frame]:
            last = -math.inf
            for frame in frames:
                if self._idle and frame.seconds - last < IDLE_SECONDS:
                    passed.append(frame)
                else:
                    last = frame.seconds
                    yield frame

        camera_xy = (0.0, 0.0)
        for frame in subtract_background(chosen(), self._settings, live=self._live):
            while passed and passed[0].seconds < frame.seconds:
                yield replace(passed.popleft(), segmenter=frame.segmenter, hint=frame.hint, camera_xy=camera_xy)
            camera_xy = frame.camera_xy
            yield frame
        for later in passed:
            yield replace(later, segmenter=frame.segmenter, camera_xy=camera_xy)

    def redo(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Redo the doubted passes with the network.

        The records come out up to a few seconds late. When live, each comes out at once, and only the results of
        doubted passes come late. Without the network they pass as they are, but for one that `needs_network`.
        """
        problem, source = network_problem(self._settings), iter(frames)
        at_once = self._live or problem is not None
        for frame in source:  # until the first doubt, which clean footage never raises
            newest = self._doubts.add(frame)
            if self._pace and newest.spell and not problem:
                self._pace.keep_busy(frame.seconds)
            while (case := self._doubts.ready()) and not case.is_doubted:
                self._doubts.waiting.popleft()
                if not at_once:
                    yield case.frame
            if not (case or newest.is_doubted):
                if at_once:
                    yield frame
            elif problem:
                warning = f"not all that moved gave a good walk, and {problem}"
                self._doubts.waiting.clear()
                yield replace(frame, needs_network=True, warnings=(*frame.warnings, warning))
                yield from source
            else:
                yield from self._with_network(chain([newest], map(self._doubts.add, source)))

    def _with_network(self, cases: Iterator[Case]) -> Iterator[Frame]:
        from gaitpipe.pipeline.redo import Redo

        redo, waiting, live = Redo(self._settings, self._numbers), self._doubts.waiting, self._live
        for newest in cases:
            turns = CATCH_UP_FRAMES if live and not newest.frame.closing else len(waiting)
            while turns and (case := self._doubts.ready(eagerly=redo.is_busy)):
                turns -= live and (case.is_doubted or bool(redo.tracks))
                redo.add(waiting.popleft())
                if not live:
                    yield redo.merged_into(case)
            if live:
                yield redo.merged_into(newest)
            self._idle = redo.is_busy and newest.is_moving and self._settings.input.skip_frames and not live
            if self._pace and (redo.is_busy or newest.spell):
                self._pace.keep_busy(newest.frame.seconds)
