"""A simulated person on a route across the floor: walking, standing, turning round or marking time."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.simulation.body import Body, body
from gaitpipe.simulation.camera import Camera, heading_xy, placed
from gaitpipe.simulation.motion import Floats
from gaitpipe.simulation.people import Person

Colour = tuple[int, int, int]
"""Blue, green and red."""
Spot = tuple[float, float]
"""Metres to the camera's right and away from it."""

FARTHEST_METRES = 11.0
_PHASES = 32
_EASING_SECONDS = 0.35  # to turn, to set off and to stop
_TOPS = ((48, 44, 150), (130, 74, 36), (58, 92, 40), (96, 48, 92), (44, 44, 48), (30, 96, 176), (110, 100, 24))
_TROUSERS = ((84, 52, 36), (40, 38, 38), (46, 62, 80), (70, 68, 64))
_SKINS = ((112, 138, 190), (74, 102, 152), (50, 68, 104))
_SWINGS = ("hip_swing", "knee_swing", "knee_loading", "toe_lift", "heel_lift", "arm_swing", "sway", "pelvis_turn")


class Leg(NamedTuple):
    """One stretch of a route. The limbs swing if `stepping`, whether or not the body gets anywhere."""

    start: float
    end: float
    origin: Spot
    target: Spot
    view: float
    stepping: bool


class Walker(Struct, frozen=True, eq=False):
    """Begin with `Walker.at` and add legs, or use `passing`. The walker is in the scene from the first leg to the last.

    `colours` are those of skin, hair, top, trousers, shoes and bag. `pace` multiplies the speed and the cadence.
    """

    person: Person
    colours: tuple[Colour, ...]
    legs: tuple[Leg, ...]
    pace: float = 1.0

    @classmethod
    def at(cls, who: int | Person, spot: Spot, start: float = 0.0, view: float = 90, pace: float = 1.0) -> Self:
        """A person, or the one with this seed, who appears at `spot` after `start` seconds."""
        person = Person.seeded(who) if isinstance(who, int) else who
        rng = np.random.default_rng(round(person.metres * 1e9))
        skin, top, trousers = (choices[rng.integers(len(choices))] for choices in (_SKINS, _TOPS, _TROUSERS))
        colours = skin, (26, 30, 40), top, trousers, (28, 28, 30), (36, 58, 84)
        return cls(person, colours, (Leg(start, start, spot, spot, view, False),), pace)

    @property
    def stride_seconds(self) -> float:
        return self.person.stride_seconds / self.pace

    @property
    def end(self) -> float:
        return self.legs[-1].end

    def walk_to(self, spot: Spot) -> Self:
        across, away = np.subtract(spot, self.legs[-1].target).tolist()
        seconds = math.hypot(across, away) / (self.person.metres_per_second * self.pace)
        return self._then(seconds, spot, math.degrees(math.atan2(-across, -away)), True)

    def stand(self, seconds: float) -> Self:
        return self._then(seconds, self.legs[-1].target, self.legs[-1].view, False)

    def mark_time(self, seconds: float) -> Self:
        """Walk on the spot."""
        return self._then(seconds, self.legs[-1].target, self.legs[-1].view, True)

    def wearing(self, top: Colour | None = None, trousers: Colour | None = None) -> Self:
        skin, hair, own_top, own_trousers, *rest = self.colours
        return replace(self, colours=(skin, hair, top or own_top, trousers or own_trousers, *rest))

    def _then(self, seconds: float, target: Spot, view: float, stepping: bool) -> Self:
        leg = Leg(self.end, self.end + seconds, self.legs[-1].target, target, view, stepping)
        return replace(self, legs=(*(old for old in self.legs if old.end > old.start), leg))

    def spot_at(self, seconds: float) -> Spot:
        times = [self.legs[0].start, *(leg.end for leg in self.legs)]
        xs, ys = zip(self.legs[0].origin, *(leg.target for leg in self.legs), strict=True)
        return float(np.interp(seconds, times, xs)), float(np.interp(seconds, times, ys))

    def body_at(self, seconds: float) -> Body | None:
        """The body in the scene's coordinates, or None while the walker is not there."""
        number = next((n for n, leg in enumerate(self.legs) if leg.start <= seconds < leg.end), None)
        if number is None:
            return None
        leg, before = self.legs[number], self.legs[max(number - 1, 0)]
        eased = min((seconds - leg.start) / _EASING_SECONDS, 1)
        view = before.view + eased * ((leg.view - before.view + 180) % 360 - 180)
        effort = before.stepping + eased * (leg.stepping - before.stepping)
        (poses, parts), upright = _poses(self.person)
        phase, share = divmod(seconds / self.stride_seconds % 1 * _PHASES, 1)
        pose = (1 - share) * poses[int(phase) % _PHASES] + share * poses[(int(phase) + 1) % _PHASES]
        return Body(placed(upright + effort * (pose - upright), np.array(self.spot_at(seconds)), view), parts)


def passing(
    who: int | Person,
    view: float = 90,
    start: float = 1.0,
    distance: float = 5.5,
    camera: Camera | None = None,
    pace: float = 1.0,
) -> Walker:
    """Someone who walks straight through the point `distance` metres before the camera.

    A path ends out of view where it can, and otherwise at the far wall or just short of the camera.
    """
    spread = math.tan(math.radians((camera or Camera()).field_degrees / 2))
    steps = np.arange(0, 2 * FARTHEST_METRES, 0.1)
    ends = []
    for sign in (-1, 1):
        xs, ys = (np.outer(sign * steps, heading_xy(view)) + np.array([0, distance])).T
        last = int(np.argmax((np.abs(xs) > spread * ys + 0.6) | (ys > max(FARTHEST_METRES, distance + 1)) | (ys < 2)))
        ends.append((float(xs[last]), float(ys[last])))
    return Walker.at(who, ends[0], start, view, pace).walk_to(ends[1])


@lru_cache(maxsize=80)
def _poses(person: Person) -> tuple[Body, Floats]:
    """The body through one cycle, and standing."""
    at_rest = replace(person, traits=person.traits | dict.fromkeys(_SWINGS, 0.0))
    solids, parts = body(person, np.arange(_PHASES) / _PHASES)
    return Body(solids.astype(np.float32), parts), body(at_rest, np.array([0.25])).solids[0]
