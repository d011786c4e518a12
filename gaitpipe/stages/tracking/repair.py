"""What the tracker remembers of one walker, and how that mends or rules out their next silhouette."""

from collections import deque
from statistics import median

import cv2
from msgspec.structs import replace

from gaitpipe import flaws
from gaitpipe.records import Frame, Patch, Silhouette
from gaitpipe.stages.bodies import bodies, has_head
from gaitpipe.stages.silhouettes import flaw_of

PROVEN_SIGHTINGS = 4  # with fewer, a track may be a stray piece and says nothing about other silhouettes
PATH_SECONDS = 0.6
SHAPE_SECONDS = 0.9
EXTENT_CHANGE = 0.06  # body heights by which the crown may be off; the soles may be off by half as much again
LEAST_BULK = 0.7  # of the usual area; with less, the walker is behind something


class Track:
    """Where one walker is, how fast they move and how large they are, in the scene's pixels."""

    def __init__(self, number: int, body: Silhouette, frame: Frame) -> None:
        self.number = number
        self.sightings = 0
        self._path: deque[tuple[float, float, float]] = deque()
        self._shapes: deque[tuple[float, float, float, float]] = deque()  # time, crown, soles, area over height²
        self.see(body, frame)

    def see(self, body: Silhouette, frame: Frame) -> Silhouette:
        """Take this body as the walker's, and return it with its track, mended or with a flaw if need be."""
        left, top, right, bottom = body.xyxy
        self.accounted_for = now = frame.seconds
        checked, behind_something = body, False
        if body.flaw in (None, flaws.FEET_OUT, flaws.HEAD_OUT, flaws.NOT_UPRIGHT):
            area = cv2.countNonZero(body.mask)
            if shape := self.shape(frame):
                crown, soles, usual_area = shape
                behind_something = area < LEAST_BULK * usual_area
                checked = _hidden(body) if behind_something else _fitted(body, frame, crown, soles)
            if body.flaw is None:
                lift = frame.camera_xy[1]
                if checked.flaw is None and checked.xyxy[1] > top + 0.12 * len(checked.mask):
                    top, area = checked.xyxy[1], cv2.countNonZero(checked.mask)  # what was cut off was no head
                self._shapes.append((now, top - lift, bottom - lift, area / (bottom - top) ** 2))
        if not behind_something:  # else they coast on: the part that shows is not where they are
            left, top, right, bottom = checked.xyxy
            self.seen, self.width, self.height = now, right - left, bottom - top
            self.sightings += checked.flaw is None
            self._path.append((now, *centre(checked, frame)))
            while len(self._path) > 2 and now - self._path[0][0] > PATH_SECONDS:
                self._path.popleft()
        return replace(checked, track=self.number)

    def expected(self, now: float) -> tuple[float, float]:
        (first, x0, y0), (last, x, y) = self._path[0], self._path[-1]
        ahead = (now - last) / max(last - first, 0.2)
        return x + (x - x0) * ahead, y + (y - y0) * ahead

    def shape(self, frame: Frame) -> tuple[float, float, float] | None:
        """The rows of this frame in which the crown and the soles are expected, and the area, once they are known."""
        now, lift = frame.seconds, frame.camera_xy[1]
        while self._shapes and now - self._shapes[0][0] > SHAPE_SECONDS:
            self._shapes.popleft()
        if len(self._shapes) < PROVEN_SIGHTINGS:
            return None
        times, crowns, soles, bulks = zip(*self._shapes, strict=True)
        crown, sole = _extrapolated(times, crowns, now), _extrapolated(times, soles, now)
        return crown + lift, sole + lift, median(bulks) * (sole - crown) ** 2


def centre(body: Silhouette, frame: Frame) -> tuple[float, float]:
    left, top, right, bottom = body.xyxy
    return (left + right) / 2 - frame.camera_xy[0], (top + bottom) / 2 - frame.camera_xy[1]


def _hidden(body: Silhouette) -> Silhouette:
    return replace(body, flaw=body.flaw or flaws.HIDDEN)


def _fitted(body: Silhouette, frame: Frame, crown: float, soles: float) -> Silhouette:
    """Cut off what has grown beyond the crown or the soles, such as a reflection. A body that falls short is hidden."""
    left, top, right, bottom = body.xyxy
    margin = EXTENT_CHANGE * (soles - crown)
    if top > crown + margin or bottom < soles - 1.5 * margin or soles - crown < 2:
        return _hidden(body)
    first = round(crown) if top < crown - margin else top
    last = round(soles) if bottom > soles + 1.5 * margin else bottom
    if (first == top) == (last == bottom):
        return body  # if both ends have grown, the walker has come nearer
    pieces = bodies(Patch((left, first, right, last), body.mask[first - top : last - top]), (last - first) * 9 // 10)
    least = 0.97 if body.flaw == flaws.FEET_OUT else 0.7
    if len(pieces) != 1 or cv2.countNonZero(pieces[0][1]) < least * cv2.countNonZero(body.mask):
        return _hidden(body)
    [(xyxy, mask)] = pieces
    if first > top and not (has_head(mask) and cv2.countNonZero(mask) < 0.24 * len(mask) ** 2):
        return body  # what would be left is no whole person, so it is the earlier silhouettes that fell short
    return Silhouette(xyxy, mask, flaw_of(xyxy, mask, frame, 0))


def _extrapolated(times: tuple[float, ...], values: tuple[float, ...], now: float) -> float:
    """The median, carried forward by as much of a trend as a walker's bobbing cannot explain."""
    third = len(values) // 3
    if third < 3:
        return median(values)
    early, middle, late = median(values[:third]), median(values[third:-third]), median(values[-third:])
    if (middle - early) * (late - middle) <= 0:
        return median(values)
    rise = min(late - early, 3 * (middle - early), 3 * (late - middle), key=abs)
    return middle + rise * (now - times[len(times) // 2]) / (times[-1 - third // 2] - times[third // 2])
