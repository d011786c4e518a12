"""Where to look for someone who is not followed yet.

Motion gives the best crops. The detector wants a large person with a face, so it takes turns over tiles of the picture.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np

from gaitpipe.records import Box, Picture
from gaitpipe.stages.segmentation.person.network import Crop, Network

MAX_SEEDS = 3  # of each kind, in one frame
RETRY_SECONDS = 0.15  # before a place that held nobody is tried again; this doubles each time,
MAX_RETRY_SECONDS = 2.4  # up to this
EAGER_SECONDS = 1.5  # for this long after someone is wanted or lost, a tile is searched in every frame
LONELY_TILE_SECONDS = 0.3  # between tiles after that,
TILE_SECONDS = 1.0  # and while someone is followed


class Seeder:
    """Proposes crops, and spends ever less on places that hold nobody."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._tried: list[tuple[Crop, float, float]] = []  # a place, when it may be tried again, and that wait
        self._tiles: Iterator[Crop] = iter(())
        self._shape: tuple[int, ...] = ()
        self._lonely_since: float | None = None
        self._searched = -math.inf

    def from_motion(self, boxes: Sequence[Box], now: float) -> Iterator[Crop]:
        """The crops around the highest of the boxes that are due."""
        self._tried = [entry for entry in self._tried if now < entry[1] + MAX_RETRY_SECONDS]
        count = 0
        for crop in sorted(map(Crop.around, boxes), key=lambda crop: -crop.side):
            if count < MAX_SEEDS and self._is_due(crop, now):
                count += 1
                yield crop

    def from_detector(self, picture: Picture, now: float, *, lonely: bool) -> Iterator[Crop]:
        """The people in the next tile, if it is time for one. `lonely` says that nobody is followed."""
        if not lonely:
            self._lonely_since, wait = None, TILE_SECONDS
        else:
            self._lonely_since = now if self._lonely_since is None else self._lonely_since
            wait = 0 if now - self._lonely_since < EAGER_SECONDS else LONELY_TILE_SECONDS
        if now - self._searched < wait:
            return
        if picture.luma.shape != self._shape:
            self._shape, self._tiles = picture.luma.shape, cycle(tiles(*picture.luma.shape))
        self._searched = now
        yield from self._network.detect(picture, next(self._tiles))[:MAX_SEEDS]

    def _is_due(self, crop: Crop, now: float) -> bool:
        """Whether the place may be tried now. If so, it is noted as tried."""
        near = [entry for entry in self._tried if _are_alike(entry[0], crop)]
        if any(now < due for _, due, _ in near):
            return False
        wait = min(max([2 * wait for *_, wait in near], default=RETRY_SECONDS), MAX_RETRY_SECONDS)
        self._tried = [entry for entry in self._tried if entry not in near] + [(crop, now + wait, wait)]
        return True


def _are_alike(a: Crop, b: Crop) -> bool:
    return math.dist(a, b) < 0.25 * max(a.side, b.side)


def tiles(rows: int, columns: int) -> list[Crop]:
    """The whole picture, then overlapping squares as high as it is, then smaller ones, each set from the middle out."""
    crops = [Crop(columns / 2, rows / 2, max(rows, columns))]
    for side in (min(rows, columns), 0.6 * min(rows, columns)):
        xs, ys = (
            np.linspace(side / 2, extent - side / 2, 1 + math.ceil((extent - side) / (0.7 * side))).tolist()
            for extent in (columns, rows)
        )
        level = [Crop(x, y, side) for y in ys for x in xs]
        crops += sorted(level, key=lambda crop: math.dist(crop[:2], crops[0][:2]))
    return list(dict.fromkeys(crops))
