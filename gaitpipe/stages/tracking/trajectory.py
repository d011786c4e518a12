"""Where one walker is, where they will be next, and whether it is still they."""

import math
from collections import deque

import cv2
from msgspec.structs import replace

from gaitpipe.flaws import Flaw
from gaitpipe.records import Frame, Silhouette
from gaitpipe.stages.appearance import (
    MAX_COLOUR_CHANGE,
    MAX_DOUBTFUL_COLOUR_CHANGE,
    Colours,
    TurnCheck,
    blended,
    colours_of,
)
from gaitpipe.stages.tracking.repair import PROVEN_SIGHTINGS, MaskRepair

PATH_SECONDS = 0.6  # over which the velocity is measured
COLOUR_SECONDS = 0.3  # between looks at a walker's colours; a longer gap in their whole silhouettes is an interruption
COLOUR_RATE = 0.4
AREA_MEMORY = 0.9  # share of the largest late area that is kept at each look
COLOUR_MARGIN = 2.5  # by which two people's colours must differ to say who is who
CROSSING_SPEED = 0.6  # body heights a second, relative to each other, at which motion says it too
LEAVING_SPEED = 0.25  # body heights a second; whoever reaches a side of the picture so fast,
LEAVING_SECONDS = 0.5  # and stays there so long, has left, and who comes in there may be the next person
SETTLED_SIGHTINGS = 10  # after so many, a silhouette with
MAX_SWELLING = 1.35  # so many times the walker's late area may hold someone untracked too
MAX_GROWTH = 1.5  # from one whole silhouette to the next; more is an interruption too


class Track:
    """One walker's place, velocity and size, in the scene's pixels, and their colours."""

    def __init__(self, number: int, body: Silhouette, frame: Frame) -> None:
        self.number = number
        self.sightings = 0
        self.repair = MaskRepair()
        self.colours: Colours | None = None
        self._path: deque[tuple[float, float, float]] = deque()
        self._whole = self._coloured = -math.inf
        self._whole_height, self._leaving, self._turns = 0, False, TurnCheck()
        self._area, self._swollen = 0.0, False
        self._met: dict[int, tuple[Colours | None, bool]] = {}  # by track, its colours and whether it was crossing
        self.see(body, frame)

    def see(self, body: Silhouette, frame: Frame) -> Silhouette | None:
        """The body with this track, repaired or with a flaw if need be. None says that it may be someone else's."""
        self.accounted_for = now = frame.seconds
        body = self.repair(body, frame)
        if body.flaw is None and not self._recognises(body, frame):  # for a moment, it may be a bad mask
            return replace(body, track=self.number, flaw=Flaw.HIDDEN) if now - self._whole <= COLOUR_SECONDS else None
        if body.flaw is Flaw.AT_SIDE and not self._leaving and self.sightings >= PROVEN_SIGHTINGS:
            outward = self._velocity()[0] * (1 if body.xyxy[0] else -1)
            self._leaving = outward > LEAVING_SPEED * self._whole_height and body.mask.shape[1] < self._whole_height
        if not self.repair.occluded:  # else they coast on: the part that shows is not where they are
            left, top, right, bottom = body.xyxy
            self.seen, self.width, self.height, self.mask = now, right - left, bottom - top, body.mask
            self.sightings += body.flaw is None
            self._path.append((now, *centre(body, frame)))
            while len(self._path) > 2 and now - self._path[0][0] > PATH_SECONDS:
                self._path.popleft()
        return replace(body, track=self.number)

    def meet(self, other: "Track", now: float) -> None:
        """The two are in one silhouette. Each coasts on, so that they part as they met."""
        self.accounted_for = now
        crossing = math.dist(self._velocity(), other._velocity()) > CROSSING_SPEED * self.height
        self._met[other.number] = other.colours, crossing

    def expected(self, now: float) -> tuple[float, float]:
        (last, x, y), (across, down) = self._path[-1], self._velocity()
        return x + across * (now - last), y + down * (now - last)

    def _velocity(self) -> tuple[float, float]:
        (first, x0, y0), (last, x, y) = self._path[0], self._path[-1]
        seconds = max(last - first, 0.2)
        return (x - x0) / seconds, (y - y0) / seconds

    def _recognises(self, body: Silhouette, frame: Frame) -> bool:
        """Whether a whole body is surely this walker's. Colours count only after an interruption."""
        now, height = frame.seconds, len(body.mask)
        if self._leaving and now - self._whole > LEAVING_SECONDS:
            return False
        jumped = not height / MAX_GROWTH < self._whole_height < height * MAX_GROWTH
        interrupted = self.sightings >= PROVEN_SIGHTINGS and (jumped or self._met or now - self._whole > COLOUR_SECONDS)
        if interrupted or self._swollen or now - self._coloured >= COLOUR_SECONDS:
            colours, area = colours_of(body, frame.picture), cv2.countNonZero(body.mask)
            was_swollen = self._swollen
            self._swollen = self.sightings >= SETTLED_SIGHTINGS and area > MAX_SWELLING * self._area
            doubtful = was_swollen or self._swollen
            if self.colours and (interrupted or doubtful) and not self._suits(self.colours, colours, doubtful):
                return False
            if self.colours and self._turns.fails(now, self._velocity()[0] / height, colours):
                return False
            if not self._swollen:  # or the colours would drift into those of whoever has joined them
                self.colours, self._coloured = blended(self.colours or colours, colours, COLOUR_RATE), now
                self._area = max(area, AREA_MEMORY * self._area)
        self._whole, self._whole_height, self._leaving, self._met = now, height, False, {}
        return True

    def _suits(self, usual: Colours, colours: Colours, doubtful: bool) -> bool:
        change = math.dist(usual, colours)
        doubtful |= self._leaving or not all(crossing for _, crossing in self._met.values())
        return change < (MAX_DOUBTFUL_COLOUR_CHANGE if doubtful else MAX_COLOUR_CHANGE) and all(
            change < math.dist(theirs, colours) + (COLOUR_MARGIN if crossing else -COLOUR_MARGIN)
            for theirs, crossing in self._met.values()
            if theirs
        )


def centre(body: Silhouette, frame: Frame) -> tuple[float, float]:
    left, top, right, bottom = body.xyxy
    return (left + right) / 2 - frame.camera_xy[0], (top + bottom) / 2 - frame.camera_xy[1]
