"""Where a walker was in a recording, which stays the same when other settings give another GEI."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from gaitpipe.datasets.records import Origin
from gaitpipe.gallery.passes import same_pass
from gaitpipe.records import Walk


class FoundWalk(NamedTuple):
    walk: Walk
    origin: Origin

    @property
    def track_key(self) -> Hashable:
        """Equal for the walks of one track of one recording."""
        return self.walk if self.walk.track is None else (self.origin.identity, self.walk.track)

    @property
    def place(self) -> bytes | None:
        """The recording's identity and the walker's boxes, packed."""
        boxes = self.walk.boxes
        return msgspec.msgpack.encode((self.origin.identity, np.array(boxes, "<f4").tobytes())) if boxes else None


class Places:
    """Finds walks by the `place` that another reading of their recording gave them."""

    def __init__(self, walks: Sequence[FoundWalk]) -> None:
        self._walks = walks
        self._spans: defaultdict[str, list[tuple[float, float, int]]] = defaultdict(list)
        for row, (walk, origin) in enumerate(walks):
            if walk.boxes:
                self._spans[origin.identity].append((walk.boxes[0][0], walk.boxes[-1][0], row))

    def row_at(self, place: bytes) -> int | None:
        """The longest walk that is the same pass. None if there is none, or if two walkers could be meant."""
        try:
            recording, packed = msgspec.msgpack.decode(place, type=tuple[str, bytes])
            boxes = tuple(map(tuple, np.frombuffer(packed, "<f4").reshape(-1, 5).tolist()))
            first, last = boxes[0][0], boxes[-1][0]
        except (ValueError, IndexError, msgspec.DecodeError):  # a damaged mark is on no walk
            return None
        lengths = {
            row: end - start
            for start, end, row in self._spans.get(recording, ())
            if start < last and first < end and same_pass(walk := self._walks[row].walk, replace(walk, boxes=boxes))
        }
        one_walker = len({self._walks[row].track_key for row in lengths}) == 1
        return max(lengths, key=lengths.__getitem__) if one_walker else None


def boxes_at(walk: Walk, seconds: ArrayLike, *, hold: bool = False) -> NDArray[np.float64]:
    """(..., 4): xyxy as shares of the frame. Before and after the walk they are NaN, or with `hold` its ends'."""
    times, *sides = np.array(walk.boxes).T
    outside = None if hold else np.nan
    return np.stack([np.interp(np.asarray(seconds), times, side, outside, outside) for side in sides], axis=-1)
