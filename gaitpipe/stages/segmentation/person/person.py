"""What is remembered of one person between looks: where they are going, how large they are, and their colours."""

import math
from collections import deque

import cv2
import numpy as np

from gaitpipe.records import Picture
from gaitpipe.stages.segmentation.person.network import (
    ANKLES,
    CROP_HEIGHTS,
    KNEES,
    Crop,
    Floats,
    Pose,
)

PATH_SECONDS = 0.5  # over which the velocity is measured
PROVEN_LOOKS = 4  # with fewer, the velocity is unknown, and the person may be a mistake of the network's
STILL_SECONDS = 1.2  # with legs that keep within STILL_HEIGHTS for this long, a person is not walking
STILL_HEIGHTS = 0.04
RESTING_SECONDS = 0.3  # between looks at someone who is not walking, or whose legs are out of the picture

MAX_SHIFT_HEIGHTS = 0.3  # from where a person was expected,
DRIFT_HEIGHTS = 0.4  # and so much more for each second unseen
MAX_GROWTH = 1.5  # from one look to the next
MAX_COLOUR_CHANGE = 32.0  # levels, on average over the upper and the lower body
COLOUR_RATE = 0.15  # share of each look in a person's usual colours


class Person:
    """One track of the network. `met` holds the tracks of those who were seen beside them, and so are not they."""

    def __init__(self, track: int, pose: Pose, now: float) -> None:
        self.track, self.looks, self.rests = track, 0, False
        self.met: set[int] = set()
        self.side = pose.fitted.side
        self.seen = self.due = self.moved = now
        self._colours: Floats | None = None
        self._stance = pose.landmarks
        self._path = deque([(now, *pose.fitted[:2])])

    @property
    def height(self) -> float:
        return self.side / CROP_HEIGHTS

    @property
    def is_proven(self) -> bool:
        return self.looks >= PROVEN_LOOKS

    def expected(self, now: float) -> Crop:
        (first, x0, y0), (last, x, y) = self._path[0], self._path[-1]
        ahead = (now - last) / max(last - first, 0.1)
        return Crop(x + (x - x0) * ahead, y + (y - y0) * ahead / 2, self.side)

    def misfit(self, pose: Pose, now: float) -> float:
        """How unlike this person the pose is in place, size and colour. From 1 up it is someone else."""
        reach = MAX_SHIFT_HEIGHTS * (1 if self.is_proven else 1.5) + DRIFT_HEIGHTS * (now - self.seen)
        shift = math.dist(pose.fitted[:2], self.expected(now)[:2]) / self.height / reach
        growth = math.log(pose.fitted.side / self.side, MAX_GROWTH)
        colour = 0 if self._colours is None else float(np.abs(colours_of(pose) - self._colours).mean())
        return math.hypot(shift, growth, colour / MAX_COLOUR_CHANGE)

    def see(self, pose: Pose, picture: Picture, now: float, *, alone: bool) -> None:
        self.seen, self.looks = now, self.looks + 1
        self.side += (pose.fitted.side - self.side) / 2
        self._path.append((now, *pose.fitted[:2]))
        while len(self._path) > 2 and now - self._path[0][0] > PATH_SECONDS:
            self._path.popleft()
        rows, columns = picture.luma.shape
        if self._colours is not None:
            self._colours += alone * COLOUR_RATE * (colours_of(pose) - self._colours)
        elif 0.2 * self.height < pose.fitted.x < columns - 0.2 * self.height:
            self._colours = colours_of(pose)
        if np.abs(pose.landmarks - self._stance)[KNEES + ANKLES, :2].max() > STILL_HEIGHTS * self.height:
            self._stance, self.moved = pose.landmarks, now
        self.rests = bool(pose.landmarks[KNEES, 1].min() > rows) or now - self.moved > STILL_SECONDS
        self.due = now + RESTING_SECONDS * self.rests


def colours_of(pose: Pose) -> Floats:
    """(2, 3): the mean RGB of the body above the hips and below them. It only keeps tracks apart."""
    body, rgb = (pose.logits[::2, ::2] > 1).view(np.uint8), np.ascontiguousarray(pose.rgb[::2, ::2])
    hips = int(np.clip((pose.fitted.y - pose.crop.y) / pose.crop.side + 0.5, 0.1, 0.9) * len(body))
    return np.array([cv2.mean(rgb[half], body[half])[:3] for half in (np.s_[:hips], np.s_[hips:])], np.float32)
