"""Follow several people with the landmark model, which sees one person a call.

Each is looked for where they are expected. The model takes whoever stands out there, so every answer is checked against
the person's place, size and colours. In doubt it goes to nobody: a track may break, but must not pass to someone else.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations

import cv2
from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.flaws import Flaw
from gaitpipe.records import Box, Frame, Patch, Silhouette
from gaitpipe.stages.appearance import colours_of
from gaitpipe.stages.segmentation.person.crops import CROP_HEIGHTS, Crop
from gaitpipe.stages.segmentation.person.masks import body_mask, shared_area
from gaitpipe.stages.segmentation.person.network import Network, Pose
from gaitpipe.stages.segmentation.person.person import Person, Sighting
from gaitpipe.stages.segmentation.person.seeding import Seeder

MAX_PEOPLE = 12
MIN_PRESENCE = 0.5
MIN_NEWCOMER_PRESENCE = 0.9
HIDDEN_SECONDS = 1.5  # unseen for this long, a person is gone,
UNPROVEN_SECONDS = 0.3  # or for this long if they were hardly seen
FORGOTTEN_SECONDS = 10.0  # someone who stands still for this long is let go, unless everyone is sought
SAME_BODY_SHARE = 0.6  # of the smaller of two masks: if they share more, they are of one body
TOUCHING_SHARE = 0.03  # the same for two bodies that overlap
MAX_BLUR = 0.45  # with a more blurred mask, the crop may be too small,
REFIT_GROWTH = 1.8  # so one this much larger is tried,
REFIT_SECONDS = 0.25  # at most so often
MISSED_SECONDS = 0.45  # unseen for this long, a person may have changed places with anyone
NEAR_HEIGHTS = 0.8  # within which the model may take one person for another
RIVAL_SHARE = 0.8  # of any neighbour's misfit, which a sighting's owner must stay under
BEHIND_HEIGHTS = 0.2, 0.6  # across and down, within which someone unseen is behind another


class Follower:
    """The people in view. Each call of `look` takes a later frame."""

    def __init__(self, settings: Settings, numbers: Iterator[int]) -> None:
        self.people: list[Person] = []
        self._network = Network(settings)
        self._seeder = Seeder(self._network)
        self._numbers = numbers
        self._every_frame = not settings.input.skip_frames
        self._min_height = settings.tracking.least_height_pixels

    def look(
        self, frame: Frame, motion: Sequence[Box], *, search: bool, ignored: Sequence[Silhouette] = ()
    ) -> list[Patch]:
        """A patch for each person who was looked at and seen.

        Newcomers are sought in the boxes of `motion`, and all over the picture if `search`. Whoever is one of the
        `ignored` is left alone.
        """
        now = frame.seconds
        self.people = [person for person in self.people if _is_still_there(person, frame, search)]
        seen = self._follow(frame, ignored)
        for crop in self._seeds(frame, motion, search, ignored):
            if sighting := self._newcomer(frame, crop, seen, ignored):
                self._seeder.refund()
                seen[self._owner(sighting, now, seen)] = sighting
        merged = self._overlapping(seen, now)
        for person, sighting in seen.items():
            person.see(sighting, frame.picture, now, alone=person not in merged)
        for person, other in permutations(seen, 2):
            person.met = {one.track for one in self.people if one is other or one.track in person.met}
        return [
            replace(patch, track=person.track, flaw=Flaw.MERGED if person in merged else patch.flaw)
            for person, (_, patch, _) in seen.items()
        ]

    def _follow(self, frame: Frame, ignored: Sequence[Silhouette]) -> dict[Person, Sighting]:
        now, claims = frame.seconds, []
        for person in [person for person in self.people if now >= person.due or self._every_frame]:
            person.due = now + (now - person.seen) / 4  # the longer they are missed, the seldomer they are looked for
            pose = self._pose(frame, person.expected(now))
            if pose.blur > MAX_BLUR and now >= person.refit_due:
                person.refit_due, refitted = now + REFIT_SECONDS, self._refitted(pose, frame)
                if refitted is not pose:
                    person.restart(pose := refitted, now)
            shown = replace(frame, patches=()) if person.keeps_to_one_spot else frame
            if sighting := _sighting(pose, shown, MIN_PRESENCE, ignored):
                rivals = [other for other in self.people if other.track in person.met and _are_near(person, other, now)]
                crowded = bool(rivals) or now - person.seen > MISSED_SECONDS
                misfit = person.misfit(sighting, now, crowded=crowded)
                if misfit < 1 and all(misfit < RIVAL_SHARE * other.misfit(sighting, now) for other in rivals):
                    claims.append((not person.is_proven, misfit, person.track, person, sighting))
        seen: dict[Person, Sighting] = {}
        for *_, person, sighting in sorted(claims):
            if _is_distinct(sighting, seen):
                seen[person] = sighting
        return seen

    def _pose(self, frame: Frame, crop: Crop) -> Pose:
        return self._network.pose(frame.picture, crop, None if frame.hint else frame.background)

    def _refitted(self, pose: Pose, frame: Frame) -> Pose:
        """The pose in a larger crop below the same head, if that is much clearer.

        The model finds a whole small body in a crop that shows only a head and a chest, and then stays with it.
        """
        x, y, side = pose.crop
        wider = self._pose(frame, Crop(x, y + 0.35 * (REFIT_GROWTH - 1) * side, REFIT_GROWTH * side))
        clearer = wider.presence > max(pose.presence, MIN_PRESENCE) and wider.blur < 0.85 * pose.blur
        return wider if clearer and wider.fitted.side > 1.2 * pose.fitted.side else pose

    def _seeds(
        self, frame: Frame, motion: Sequence[Box], search: bool, ignored: Sequence[Silhouette]
    ) -> Iterator[Crop]:
        now = frame.seconds

        def is_free(crop: Crop) -> bool:
            taken = [person.expected(now) for person in self.people if person.rests or person.seen >= now - 0.2]
            taken += [Crop.around(body.xyxy) for body in ignored]
            return len(self.people) < MAX_PEOPLE and not any(_lies_on(crop, other) for other in taken)

        crops = [
            Crop.around(box) for box in motion if box[3] - box[1] >= max(self._min_height, 0.8 * (box[2] - box[0]))
        ]
        lonely = not any(person.is_proven for person in self.people)
        yield from self._seeder.from_motion(list(filter(is_free, crops)), now, lonely=lonely)
        if search:
            yield from filter(is_free, self._seeder.from_detector(frame.picture, now, lonely=not self.people))

    def _newcomer(
        self, frame: Frame, crop: Crop, seen: dict[Person, Sighting], ignored: Sequence[Silhouette]
    ) -> Sighting | None:
        """Someone in the crop who is not seen yet. They must be found again in the crop that the model itself fits."""
        resting = [person.expected(frame.seconds) for person in self.people if person.rests]
        for min_presence in (MIN_PRESENCE, MIN_NEWCOMER_PRESENCE):
            pose = self._pose(frame, crop)
            crop = pose.fitted
            sighting = _sighting(pose, frame, min_presence, ignored)
            if not sighting or not _is_distinct(sighting, seen) or any(_lies_on(crop, one) for one in resting):
                return None
        return sighting if crop.side >= CROP_HEIGHTS * self._min_height else None

    def _owner(self, sighting: Sighting, now: float, seen: dict[Person, Sighting]) -> Person:
        """The one missing person whom the sighting suits, or else a new one."""
        suited = [person for person in self.people if person not in seen and person.misfit(sighting, now) < 1]
        if len(suited) != 1:
            suited = [Person(next(self._numbers), sighting.pose, now)]
            self.people += suited
        return suited[0]

    def _overlapping(self, seen: dict[Person, Sighting], now: float) -> set[Person]:
        """Those whose masks overlap, or who stand where someone else is hidden."""
        merged = set()
        for a, b in combinations(self.people, 2):
            if a in seen and b in seen:
                overlap = _shared_share(seen[a].patch, seen[b].patch) > TOUCHING_SHARE
            else:
                (x, y, _), (other_x, other_y, _) = a.expected(now), b.expected(now)
                across, down = (share * (a.height + b.height) / 2 for share in BEHIND_HEIGHTS)
                near = abs(x - other_x) < across and abs(y - other_y) < down
                overlap = near and b.track in a.met and a.is_proven and b.is_proven
            if overlap:
                merged |= {a, b}
        return merged


def _is_still_there(person: Person, frame: Frame, search: bool) -> bool:
    if person.is_mistaken:
        return False
    now = frame.seconds
    in_picture = now - person.seen < UNPROVEN_SECONDS or 0 <= person.expected(now).x < frame.picture.luma.shape[1]
    patience = HIDDEN_SECONDS if person.is_proven or person.rests else UNPROVEN_SECONDS
    return in_picture and now - person.seen <= patience and (search or now - person.moved < FORGOTTEN_SECONDS)


def _sighting(pose: Pose, frame: Frame, min_presence: float, ignored: Sequence[Silhouette]) -> Sighting | None:
    """The pose with its mask and colours, if it is of someone whose hips are in the picture."""
    x, _, side = pose.fitted
    if pose.presence < min_presence or not 0 <= x < frame.picture.luma.shape[1] or side < 8:
        return None
    patch = body_mask(pose, frame)
    if patch is None or any(_shared_share(patch, body) > SAME_BODY_SHARE for body in ignored):
        return None
    return Sighting(pose, patch, colours_of(patch, frame.picture))


def _is_distinct(sighting: Sighting, seen: dict[Person, Sighting]) -> bool:
    return all(_shared_share(sighting.patch, other.patch) <= SAME_BODY_SHARE for other in seen.values())


def _are_near(a: Person, b: Person, now: float) -> bool:
    return math.dist(a.expected(now)[:2], b.expected(now)[:2]) < NEAR_HEIGHTS * max(a.height, b.height)


def _lies_on(crop: Crop, person: Crop) -> bool:
    """Whether the middle of a crop is on the body that another is fitted to."""
    height = person.side / CROP_HEIGHTS
    return abs(crop.x - person.x) < 0.25 * height and abs(crop.y - person.y) < 0.55 * height


def _shared_share(a: Patch, b: Patch | Silhouette) -> float:
    shared = shared_area(a, b)
    return shared and shared / min(cv2.countNonZero(a.mask), cv2.countNonZero(b.mask))
