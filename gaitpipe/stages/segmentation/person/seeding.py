"""Where to look for someone who is not followed yet.

Motion gives the best crops. The detector wants a large person with a face, so it takes turns over tiles of the picture.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from gaitpipe.records import Picture
from gaitpipe.stages.segmentation.person.crops import Crop
from gaitpipe.stages.segmentation.person.network import Network

MAX_SAVED_TRIES = 4  # crops that hold nobody are rationed: so many at once,
LONELY_TRIES_PER_SECOND = 4.0  # and so many while nobody is followed,
TRIES_PER_SECOND = 1.0  # or while someone is
RETRY_SECONDS = 0.15  # before a place that held nobody is tried again; this doubles each time,
MAX_RETRY_SECONDS = 2.4  # up to this
MAX_DETECTIONS = 3  # of one tile
EAGER_TILES = 12  # when a search begins or everyone is lost, so many tiles are searched at one a look
LONELY_TILE_SECONDS = 0.3  # between tiles after that,
TILE_SECONDS = 1.0  # and while someone is followed


class Seeder:
    """Proposes crops, and spends ever less on places that hold nobody."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._tried: list[tuple[Crop, float, float]] = []  # a place, when it may be tried again, and that wait
        self._tries, self._saved_at = 0.0, -math.inf
        self._tile = self._eager_tiles = 0
        self._searched = -math.inf

    def from_motion(self, crops: Sequence[Crop], now: float, *, lonely: bool) -> Iterator[Crop]:
        """Those that are due and can be afforded: first the least tried, then the largest."""
        rate = LONELY_TRIES_PER_SECOND if lonely else TRIES_PER_SECOND
        self._tries = min(self._tries + rate * (now - self._saved_at), MAX_SAVED_TRIES)
        self._saved_at = now
        self._tried = [entry for entry in self._tried if now < entry[1] + MAX_RETRY_SECONDS]
        due = []
        for crop in crops if self._tries >= 1 else ():
            near = [entry for entry in self._tried if math.dist(entry[0], crop) < 0.25 * crop.side]
            if all(now >= time for _, time, _ in near):
                due.append((max([2 * wait for *_, wait in near], default=RETRY_SECONDS), -crop.side, crop))
        for wait, _, crop in sorted(due):
            if self._tries >= 1:
                self._tries -= 1
                self._tried.append((crop, now + min(wait, MAX_RETRY_SECONDS), min(wait, MAX_RETRY_SECONDS)))
                yield crop

    def refund(self) -> None:
        """The last crop held someone, so it does not count against the ration."""
        self._tries += 1

    def from_detector(self, picture: Picture, now: float, *, lonely: bool) -> list[Crop]:
        """The people in the next tile, if it is time for one. `lonely` says that nobody is followed."""
        if now - self._searched > 2 * TILE_SECONDS:
            self._tile = 0
        if now - self._searched > 2 * TILE_SECONDS or not lonely:
            self._eager_tiles = EAGER_TILES
        wait = TILE_SECONDS if not lonely else 0 if self._eager_tiles > 0 else LONELY_TILE_SECONDS
        if now - self._searched < wait:
            return []
        crops = tiles(*picture.luma.shape)
        self._searched, self._tile, self._eager_tiles = now, self._tile + 1, self._eager_tiles - 1
        return self._network.detect(picture, crops[(self._tile - 1) % len(crops)])[:MAX_DETECTIONS]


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
