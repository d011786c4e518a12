"""Repair each track's masks from the shape that the walker had a moment ago."""

from collections import defaultdict, deque
from collections.abc import Generator, Iterable
from statistics import median

import cv2
from msgspec.structs import replace

from gaitpipe.flaws import Flaw
from gaitpipe.records import Frame, Patch, Silhouette
from gaitpipe.stages.bodies import bodies, has_head
from gaitpipe.stages.silhouettes import flaw_of

PROVEN_SIGHTINGS = 4  # with fewer, a track may be a stray piece and says nothing about other silhouettes
HEAD_HEIGHTS = 0.12  # a head, in body heights
SHAPE_SECONDS = 0.9
EXTENT_CHANGE = 0.06  # body heights by which the crown may be off; the soles may be off by half as much again
MIN_AREA_SHARE = 0.7  # of the usual area; with less, the walker is behind something


def repair_masks(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Cut what has grown beyond each track's crown and soles, and give a flaw to silhouettes that fall short.

    `track` does this itself. It is for use after a tracker of your own.
    """
    repairs: defaultdict[int, MaskRepair] = defaultdict(MaskRepair)
    for frame in frames:
        bodies = [body if body.track is None else repairs[body.track](body, frame) for body in frame.silhouettes]
        for track in [track for track, repair in repairs.items() if frame.seconds - repair.seen > SHAPE_SECONDS]:
            del repairs[track]
        yield replace(frame, silhouettes=tuple(bodies))


class MaskRepair:
    """One walker's crown, soles and area over the last second, against which their next silhouette is checked."""

    def __init__(self) -> None:
        self.seen = 0.0
        self.occluded = False
        self._shapes: deque[tuple[float, float, float, float]] = deque()  # time, crown, soles, area over height²

    def __call__(self, body: Silhouette, frame: Frame) -> Silhouette:
        self.seen, self.occluded = frame.seconds, False
        if body.flaw not in (None, Flaw.FEET_OUT, Flaw.HEAD_OUT, Flaw.NOT_UPRIGHT):
            return body
        _, top, _, bottom = body.xyxy
        repaired, area = body, cv2.countNonZero(body.mask)
        if shape := self.shape(frame):
            crown, soles, usual_area = shape
            self.occluded = area < MIN_AREA_SHARE * usual_area
            repaired = _hidden(body) if self.occluded else _fitted(body, frame, crown, soles)
        if body.flaw is None:
            lift = frame.camera_xy[1]
            if repaired.flaw is None and repaired.xyxy[1] > top + HEAD_HEIGHTS * len(repaired.mask):
                top, area = repaired.xyxy[1], cv2.countNonZero(repaired.mask)  # what was cut off was no head
            self._shapes.append((frame.seconds, top - lift, bottom - lift, area / (bottom - top) ** 2))
        return repaired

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


def _hidden(body: Silhouette) -> Silhouette:
    return replace(body, flaw=body.flaw or Flaw.HIDDEN)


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
    least = 0.97 if body.flaw == Flaw.FEET_OUT else 0.7
    if len(pieces) != 1 or cv2.countNonZero(pieces[0][1]) < least * cv2.countNonZero(body.mask):
        return _hidden(body)
    [(xyxy, mask)] = pieces
    if first > top and not (has_head(mask) and cv2.countNonZero(mask) < 0.24 * len(mask) ** 2):
        return body  # what would be left is no whole person, so it is the earlier silhouettes that fell short
    return replace(body, xyxy=xyxy, mask=mask, flaw=flaw_of(xyxy, mask, frame, 0))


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
