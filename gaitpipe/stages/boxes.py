"""Where each walker was in the frame, so that a picture of them can be cut from the footage later."""

from collections import deque
from itertools import takewhile

from msgspec.structs import replace

from gaitpipe.records import Box, Frame, Picture, Walk

BOXES_PER_SECOND = 3
MAX_BOXES = 64  # of one walk
MAX_REMEMBERED = 4096  # of all walkers together


class RecentBoxes:
    """The boxes of the latest usable silhouettes, a few times a second."""

    def __init__(self) -> None:
        self._boxes: deque[tuple[float, int | None, tuple[float, ...]]] = deque(maxlen=MAX_REMEMBERED)
        self._tick: int | None = None

    def update(self, frame: Frame) -> None:
        if frame.silhouettes and (tick := int(frame.seconds * BOXES_PER_SECOND)) != self._tick:
            self._tick = tick
            usable = [body for body in frame.silhouettes if body.flaw is None]
            self._boxes.extend((frame.seconds, body.track, _as_shares(body.xyxy, frame.picture)) for body in usable)

    def added_to(self, walk: Walk) -> Walk:
        """The walk with its `boxes`."""
        start, end = walk.start or 0.0, walk.end or 0.0
        since = takewhile(lambda entry: entry[0] >= start, reversed(self._boxes))
        boxes = [(round(seconds, 3), *box) for seconds, track, box in since if track == walk.track and seconds <= end]
        return replace(walk, boxes=tuple(boxes[:: -(len(boxes) // MAX_BOXES + 1)]) or None)


def _as_shares(box: Box, picture: Picture) -> tuple[float, ...]:
    """A box in a picture's pixels, as shares of the whole frame's width and height."""
    covered, size = picture.source_xyxy, picture.luma.shape[::-1]
    return tuple(
        round(
            (covered[axis] + (covered[axis + 2] - covered[axis]) * int(side) / size[axis]) / picture.full_size[axis], 3
        )
        for side, axis in zip(box, (0, 1, 0, 1), strict=True)
    )
