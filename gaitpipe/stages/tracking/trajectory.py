"""Where one walker is, and where they will be next."""

from collections import deque

from msgspec.structs import replace

from gaitpipe.records import Frame, Silhouette
from gaitpipe.stages.tracking.repair import MaskRepair

PATH_SECONDS = 0.6  # over which the velocity is measured


class Track:
    """One walker's place, velocity and size, in the scene's pixels."""

    def __init__(self, number: int, body: Silhouette, frame: Frame) -> None:
        self.number = number
        self.sightings = 0
        self.repair = MaskRepair()
        self._path: deque[tuple[float, float, float]] = deque()
        self.see(body, frame)

    def see(self, body: Silhouette, frame: Frame) -> Silhouette:
        """Take this body as the walker's, and return it with its track, repaired or with a flaw if need be."""
        self.accounted_for = now = frame.seconds
        body = self.repair(body, frame)
        if not self.repair.occluded:  # else they coast on: the part that shows is not where they are
            left, top, right, bottom = body.xyxy
            self.seen, self.width, self.height = now, right - left, bottom - top
            self.sightings += body.flaw is None
            self._path.append((now, *centre(body, frame)))
            while len(self._path) > 2 and now - self._path[0][0] > PATH_SECONDS:
                self._path.popleft()
        return replace(body, track=self.number)

    def expected(self, now: float) -> tuple[float, float]:
        (first, x0, y0), (last, x, y) = self._path[0], self._path[-1]
        ahead = (now - last) / max(last - first, 0.2)
        return x + (x - x0) * ahead, y + (y - y0) * ahead


def centre(body: Silhouette, frame: Frame) -> tuple[float, float]:
    left, top, right, bottom = body.xyxy
    return (left + right) / 2 - frame.camera_xy[0], (top + bottom) / 2 - frame.camera_xy[1]
