"""The GEIs of the walkers in view, as they form."""

import numpy as np

from gaitpipe.records import Frame, Image


class Energies:
    """Each open track's GEI so far: the mean of its silhouettes until its first whole cycle, and then its walk's."""

    def __init__(self) -> None:
        self.geis: dict[int, Image] = {}
        self._sums: dict[int, tuple[Image, int]] = {}
        self._cycled: set[int] = set()

    def update(self, frame: Frame) -> None:
        for track in {ending.track for ending in frame.endings} | (self.geis.keys() - set(frame.tracks)):
            self.geis.pop(track, None)
            self._sums.pop(track, None)
            self._cycled.discard(track)
        for body in frame.silhouettes:
            if body.track is not None and body.aligned is not None and body.track not in self._cycled:
                total, count = self._sums.get(body.track, (np.zeros(body.aligned.shape, np.float32), 0))
                total, count = self._sums[body.track] = total + body.aligned, count + 1
                self.geis[body.track] = (total / count).astype(np.uint8)
        for walk in frame.growing:
            if walk.track is not None:
                self.geis[walk.track] = walk.gei
                self._cycled.add(walk.track)
