"""Follow several people with the landmark model, which sees one person a call."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import combinations

import cv2
import numpy as np

from gaitpipe.config import Settings
from gaitpipe.flaws import Flaw
from gaitpipe.records import LOST_SECONDS, Box, Frame, Patch, Picture
from gaitpipe.stages.segmentation.person.masks import body_mask
from gaitpipe.stages.segmentation.person.network import (
    ANKLES,
    CROP_HEIGHTS,
    CROP_PIXELS,
    HIPS,
    KNEES,
    SHOULDERS,
    Crop,
    Floats,
    Network,
    Pose,
)
from gaitpipe.stages.segmentation.person.seeding import Seeder

MAX_PEOPLE = 12
MIN_PRESENCE = 0.5
MIN_NEWCOMER_PRESENCE = 0.9
COVERED_SECONDS = 1.5  # unseen behind someone else for this long, a person is gone
PATH_SECONDS = 0.5
STILL_SECONDS = 1.0  # with legs that keep within STILL_HEIGHTS for this long, a person is not walking
STILL_HEIGHTS = 0.05
RESTING_SECONDS = 0.3  # between looks at someone who stands still, or whose legs are out of the picture

MAX_SHIFT_HEIGHTS = 0.3  # from where a person was expected
MAX_GROWTH = 1.4  # from one look to the next
MAX_COLOUR_CHANGE = 45.0  # levels, on average over the trunk, thighs and shins
COLOUR_RATE = 0.15  # share of each look in a person's usual colours
SAME_POSE_HEIGHTS = 0.09  # two poses whose joints are this near on average are one person's

_JOINTS = [0, *SHOULDERS, *HIPS, *KNEES, *ANKLES]
_ALONG = np.linspace(0.2, 0.8, 5, dtype=np.float32)[:, None, None, None]


class Person:
    """Where one person is expected next, and how to tell them from a neighbour."""

    def __init__(self, track: int, pose: Pose, now: float) -> None:
        self.track = track
        self.side = pose.fitted.side
        self.colours = colours_of(pose)
        self.pose = self._stance = pose
        self.seen = self.accounted_for = self.due = self._moved = now
        self._path = deque([(now, *pose.fitted[:2])])

    @property
    def height(self) -> float:
        return self.side / CROP_HEIGHTS

    def expected(self, now: float) -> Crop:
        (first, x0, y0), (last, x, y) = self._path[0], self._path[-1]
        ahead = (now - last) / max(last - first, 0.1)
        return Crop(x + (x - x0) * ahead, y + (y - y0) * ahead / 2, self.side)

    def misfit(self, pose: Pose, now: float) -> float:
        """How unlike this person the pose is in place, size and colour. From 1 up it is someone else."""
        shift = math.dist(pose.fitted[:2], self.expected(now)[:2]) / self.height / MAX_SHIFT_HEIGHTS
        growth = abs(math.log(max(pose.fitted.side, 1) / self.side, MAX_GROWTH))
        colour = float(np.abs(colours_of(pose) - self.colours).mean()) / MAX_COLOUR_CHANGE
        return math.hypot(shift, growth, colour)

    def see(self, pose: Pose, picture: Picture, now: float, *, alone: bool) -> None:
        self.pose, self.seen, self.accounted_for = pose, now, now
        self.side += (pose.fitted.side - self.side) / 2
        self._path.append((now, *pose.fitted[:2]))
        while len(self._path) > 2 and now - self._path[0][0] > PATH_SECONDS:
            self._path.popleft()
        if alone:  # or their colours would drift into a neighbour's
            self.colours += COLOUR_RATE * (colours_of(pose) - self.colours)
        legs = np.s_[KNEES[0] : ANKLES[1] + 1, :2]
        if np.abs(pose.landmarks[legs] - self._stance.landmarks[legs]).max() > STILL_HEIGHTS * self.height:
            self._stance, self._moved = pose, now
        legless = pose.landmarks[KNEES, 1].min() > len(picture.luma)
        self.due = now + RESTING_SECONDS * (legless or now - self._moved > STILL_SECONDS)


class Follower:
    """The people in view. Each call of `look` takes the next frame."""

    def __init__(self, settings: Settings, numbers: Iterator[int]) -> None:
        self.people: list[Person] = []
        self._network = Network(settings)
        self._seeder = Seeder(self._network)
        self._numbers = numbers
        self._min_height = settings.tracking.least_height_pixels

    def look(self, frame: Frame, motion: Sequence[Box], *, search: bool, ignored: Sequence[Box] = ()) -> list[Patch]:
        """A patch for each person who was looked at and seen.

        Newcomers are sought in the boxes of `motion`, and all over the picture if `search`, but not within `ignored`.
        """
        now = frame.seconds
        self.people = [
            person
            for person in self.people
            if now - person.accounted_for <= LOST_SECONDS and now - person.seen <= COVERED_SECONDS
        ]
        poses = self._follow(frame.picture, now)
        masks = {person: found for person, pose in poses.items() if (found := body_mask(pose, frame))}
        for crop in self._seeds(frame, motion, search):
            if len(self.people) < MAX_PEOPLE and (pose := self._newcomer(frame.picture, crop, now, poses, ignored)):
                lost = [one for one in self.people if one not in poses and one.misfit(pose, now) < 1]
                if len(lost) != 1:
                    self.people.append(Person(next(self._numbers), pose, now))
                person = lost[0] if len(lost) == 1 else self.people[-1]
                poses[person] = pose
                if found := body_mask(pose, frame):
                    masks[person] = found
        patches = {person: Patch(*masks[person], poses[person].landmarks, person.track) for person in masks}
        merged = self._overlapping(patches, now)
        for person in patches:
            person.see(poses[person], frame.picture, now, alone=person not in merged)
        for person in merged:
            person.accounted_for = now
        return [
            Patch(patch.xyxy, patch.mask, patch.landmarks, patch.track, Flaw.MERGED) if person in merged else patch
            for person, patch in patches.items()
        ]

    def _follow(self, picture: Picture, now: float) -> dict[Person, Pose]:
        """Look where each person is expected. A pose goes to nobody if it suits someone else better."""
        claims = []
        for person in self.people:
            if now >= person.due:
                pose = self._network.pose(picture, person.expected(now))
                if _is_someone(pose, picture, MIN_PRESENCE) and (misfit := person.misfit(pose, now)) < 1:
                    others = (one for one in self.people if one is not person and _are_close(one, person, now))
                    if all(misfit <= other.misfit(pose, now) for other in others):
                        claims.append((misfit, person, pose))
        poses: dict[Person, Pose] = {}
        for _, person, pose in sorted(claims, key=lambda claim: claim[0]):
            if not any(_are_one(pose, other) for other in poses.values()):
                poses[person] = pose
        return poses

    def _seeds(self, frame: Frame, motion: Sequence[Box], search: bool) -> Iterator[Crop]:
        now = frame.seconds
        unexplained = [box for box in motion if box[3] - box[1] >= self._min_height and not self._explains(box, now)]
        for crop in self._seeder.from_motion(unexplained, now):
            yield crop
        if search:
            for crop in self._seeder.from_detector(frame.picture, now, lonely=not self.people):
                if all(math.dist(crop[:2], one.expected(now)[:2]) > 0.2 * one.height for one in self.people):
                    yield crop

    def _explains(self, box: Box, now: float) -> bool:
        """Whether the middle of a box of motion lies on someone who is followed."""
        x, y, _ = Crop.around(box)
        places = [(person.expected(now), person.height) for person in self.people if now - person.seen < 0.35]
        return any(abs(x - at.x) < 0.25 * height and abs(y - at.y) < 0.55 * height for at, height in places)

    def _newcomer(
        self, picture: Picture, crop: Crop, now: float, poses: dict[Person, Pose], ignored: Sequence[Box]
    ) -> Pose | None:
        """The pose of someone new in the crop. They must be found again in the crop that the model itself fits."""
        known = [poses.get(person, person.pose) for person in self.people if person in poses or now < person.due]
        for min_presence in (MIN_PRESENCE, MIN_NEWCOMER_PRESENCE):
            if any(left <= crop.x < right and top <= crop.y < bottom for left, top, right, bottom in ignored):
                return None
            pose = self._network.pose(picture, crop)
            if not _is_someone(pose, picture, min_presence) or any(_are_one(pose, other) for other in known):
                return None
            crop = pose.fitted
        return pose if crop.side >= CROP_HEIGHTS * self._min_height else None

    def _overlapping(self, patches: dict[Person, Patch], now: float) -> set[Person]:
        """Those whose masks overlap, or who stand where someone is hidden."""
        merged = set()
        for a, b in combinations(self.people, 2):
            if a in patches and b in patches:
                overlap = _shared_area(patches[a], patches[b]) > 0.02 * min(a.height, b.height) ** 2 * 0.2
            else:
                (x, y, _), (other_x, other_y, _) = a.expected(now), b.expected(now)
                size = (a.height + b.height) / 2
                overlap = (a in patches or b in patches) and abs(x - other_x) < 0.2 * size > abs(y - other_y) / 3
            if overlap:
                merged |= {a, b}
        return merged


def colours_of(pose: Pose) -> Floats:
    """(3, 3): the median RGB along the trunk, the thighs and the shins. It only keeps tracks apart."""
    joints = pose.landmarks[[SHOULDERS, HIPS, KNEES, ANKLES], :2]
    points = joints[:-1] + _ALONG * (joints[1:] - joints[:-1])
    x, y = (((points - pose.crop[:2]) / pose.crop.side + 0.5) * CROP_PIXELS).clip(0, CROP_PIXELS - 1).astype(int).T
    samples = np.sort(pose.rgb[y, x].transpose(1, 0, 2, 3).reshape(3, -1, 3), axis=1)
    return samples[:, 3:7].mean(axis=1, dtype=np.float32)


def _is_someone(pose: Pose, picture: Picture, min_presence: float) -> bool:
    return pose.presence >= min_presence and 0 <= pose.fitted.x < picture.luma.shape[1] and pose.fitted.side > 8


def _are_close(a: Person, b: Person, now: float) -> bool:
    return math.dist(a.expected(now)[:2], b.expected(now)[:2]) < 2 * MAX_SHIFT_HEIGHTS * max(a.height, b.height)


def _are_one(a: Pose, b: Pose) -> bool:
    """Whether two poses are of one body. Pairs of joints are averaged, as left and right are often swapped."""
    middles = [pose.landmarks[[[0, 0], SHOULDERS, HIPS, KNEES], :2].mean(axis=1) for pose in (a, b)]
    height = max(a.fitted.side, b.fitted.side) / CROP_HEIGHTS
    return bool(np.hypot(*(middles[0] - middles[1]).T).mean() < SAME_POSE_HEIGHTS * height)


def _shared_area(a: Patch, b: Patch) -> int:
    left, top, right, bottom = *map(max, a.xyxy[:2], b.xyxy[:2]), *map(min, a.xyxy[2:], b.xyxy[2:])
    if right <= left or bottom <= top:
        return 0
    first, second = (
        one.mask[top - one.xyxy[1] : bottom - one.xyxy[1], left - one.xyxy[0] : right - one.xyxy[0]] for one in (a, b)
    )
    return cv2.countNonZero(first & second)
