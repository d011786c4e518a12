"""What is remembered of one person between looks: where they are going, how large they are, and their colours."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from gaitpipe.records import Patch, Picture
from gaitpipe.stages.appearance import MAX_COLOUR_CHANGE, MAX_DOUBTFUL_COLOUR_CHANGE, Colours, TurnCheck, blended
from gaitpipe.stages.segmentation.person.crops import CROP_HEIGHTS, Crop
from gaitpipe.stages.segmentation.person.network import ANKLES, KNEES, Pose

PATH_SECONDS = 0.5  # over which the velocity is measured
PROVEN_LOOKS = 4  # with fewer, the velocity is unknown, and the person may be a mistake of the network's
STILL_SECONDS = 1.2  # with legs that keep within STILL_HEIGHTS for this long, a person is not walking
STILL_HEIGHTS = 0.04
RESTING_SECONDS = 0.3  # between looks at someone who is not walking, or whose legs are out of the picture
SPOT_SECONDS, SPOT_HEIGHTS = 1.0, 0.25  # who has not gone so far in so long keeps to one spot
LEAVING_SPEED = 0.25  # body heights a second

MAX_SHIFT_HEIGHTS = 0.3  # from where a person was expected,
DRIFT_HEIGHTS = 0.4  # and so much more for each second unseen
MAX_GROWTH = 1.5  # from one look to the next
COLOUR_RATE = 0.15  # share of each look in a person's usual colours


class Sighting(NamedTuple):
    pose: Pose
    patch: Patch
    colours: Colours


class Person:
    """One track of the network.

    `met` holds the tracks of those who were seen beside them, and so are not they. `is_mistaken` says that the last
    sighting may have been of someone else after all.
    """

    def __init__(self, track: int, pose: Pose, now: float) -> None:
        self.track, self.looks, self.rests = track, 0, False
        self._leaving = self.is_mistaken = False
        self._turns = TurnCheck()
        self.met: set[int] = set()
        self.seen = self.due = self.refit_due = self.moved = now
        self._origin: tuple[float, Crop] | None = now, pose.fitted
        self.restart(pose, now)

    def restart(self, pose: Pose, now: float) -> None:
        """Forget the place, size and colours that were learnt so far."""
        self.side = pose.fitted.side
        self._colours: Colours | None = None
        self._stance = pose.landmarks
        self._path = deque([(now, *pose.fitted[:2])])

    @property
    def height(self) -> float:
        return self.side / CROP_HEIGHTS

    @property
    def is_proven(self) -> bool:
        return self.looks >= PROVEN_LOOKS

    @property
    def keeps_to_one_spot(self) -> bool:
        """Whether they stay where they were first seen, as on a treadmill. The background then shows them too."""
        return self._origin is not None and self.seen - self._origin[0] > SPOT_SECONDS

    def expected(self, now: float) -> Crop:
        (first, x0, y0), (last, x, y) = self._path[0], self._path[-1]
        ahead = (now - last) / max(last - first, 0.1)
        return Crop(x + (x - x0) * ahead, y + (y - y0) * ahead / 2, self.side)

    def misfit(self, sighting: Sighting, now: float, *, crowded: bool = True) -> float:
        """How unlike this person the sighting is in place, size and colour. From 1 up it may be someone else."""
        pose = sighting.pose
        reach = MAX_SHIFT_HEIGHTS * (1 if self.is_proven else 1.5) + DRIFT_HEIGHTS * (now - self.seen)
        shift = math.dist(pose.fitted[:2], self.expected(now)[:2]) / self.height / reach
        growth = math.log(pose.fitted.side / self.side, MAX_GROWTH)
        colour = math.dist(self._colours or sighting.colours, sighting.colours)
        return math.hypot(shift, growth, colour / (MAX_DOUBTFUL_COLOUR_CHANGE if crowded else MAX_COLOUR_CHANGE))

    def see(self, sighting: Sighting, picture: Picture, now: float, *, alone: bool) -> None:
        """Colours are learnt only from someone who is `alone` and whole, or they would drift into a neighbour's."""
        pose = sighting.pose
        self.seen, self.looks = now, self.looks + 1
        self.side += (pose.fitted.side - self.side) / 2
        self._path.append((now, *pose.fitted[:2]))
        while len(self._path) > 2 and now - self._path[0][0] > PATH_SECONDS:
            self._path.popleft()
        if self._origin and math.dist(self._origin[1], (*pose.fitted[:2], self.side)) > SPOT_HEIGHTS * self.height:
            self._origin = None
        rows, columns = picture.luma.shape
        whole = sighting.patch.xyxy[0] > 0 and sighting.patch.xyxy[2] < columns
        speed = (self.expected(now + 1).x - pose.fitted.x) / self.height
        outward = speed if 2 * pose.fitted.x > columns else -speed
        came_back = self._leaving and outward < -LEAVING_SPEED  # from the side of the picture, as the next person may
        self.is_mistaken = came_back or (whole and self._turns.fails(now, speed, sighting.colours))
        self._leaving = not whole and (self._leaving or outward > LEAVING_SPEED)
        if whole and (alone or not self._colours):
            self._colours = blended(self._colours or sighting.colours, sighting.colours, COLOUR_RATE)
        if np.abs(pose.landmarks - self._stance)[KNEES + ANKLES, :2].max() > STILL_HEIGHTS * self.height:
            self._stance, self.moved = pose.landmarks, now
        self.rests = bool(pose.landmarks[KNEES, 1].min() > rows) or now - self.moved > STILL_SECONDS
        self.due = now + RESTING_SECONDS * self.rests
