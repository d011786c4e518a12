"""A walker's surface: elliptical rings around the bones, each neighbouring pair spanning one convex solid."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from gaitpipe.simulation.motion import ANKLE_HEIGHT, Bone, Floats, Skeleton, pose, turned
from gaitpipe.simulation.people import Person

_AROUND = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_COS, _SIN = np.cos(_AROUND), np.sin(_AROUND)

Ring = tuple[float, float, float, float]
"""Height along a bone, reach to the front, reach to the back, and half the width."""


class Part(IntEnum):
    """What a solid is made of. 0 is left for the background."""

    SKIN = 1
    HAIR = 2
    TOP = 3
    TROUSERS = 4
    SHOES = 5
    BAG = 6


class Body(NamedTuple):
    """The corners of each convex solid, (..., solids, corners, 3) in metres, and each solid's part."""

    solids: Floats
    parts: tuple[Part, ...]


Tube = tuple[Part, Floats]
"""Rings in order, as (phases, rings, points, 3)."""


def body(person: Person, phases: Floats) -> Body:
    """The body at each of `phases`, standing on z = 0 at the origin, facing x, with y to its left."""
    bones = pose(person, phases)
    tubes = [tube for make in (_trunk, _head, _legs, _arms, _bag) for tube in make(person, bones)]
    solids = np.concatenate([np.concatenate([rings[:, :-1], rings[:, 1:]], axis=2) for _, rings in tubes], axis=1)
    solids[..., 2] -= solids[..., 2].min(axis=(1, 2), keepdims=True)
    return Body(solids * person.metres, tuple(part for part, rings in tubes for _ in range(rings.shape[1] - 1)))


def _rings(bone: Bone, profile: Sequence[Ring], ease: float = 0.0, squareness: float = 0.0) -> Floats:
    z, front, back, width = np.array(profile).T[..., None]
    bulge = 1 + squareness * np.abs(2 * _COS * _SIN)
    points = np.empty((len(profile), len(_AROUND), 3))
    points[..., 0] = (front - back) / 2 + ((front + back) / 2 + ease) * _COS * bulge
    points[..., 1] = (width + ease) * _SIN * bulge
    points[..., 2] = z
    placed = points.reshape(-1, 3) @ bone.rotation.swapaxes(-1, -2) + bone.origin[..., None, :]
    return placed.reshape(*placed.shape[:-2], *points.shape)


def _joined(*runs: Floats) -> Floats:
    return np.concatenate(runs, axis=-3)


def _trunk(person: Person, bones: Skeleton) -> Iterator[Tube]:
    t, half = person.traits, bones.trunk / 2
    female, fat, ease = float(np.tanh(2 * t["female"])), t["fat"], max(0.0, t["top_ease"])
    chest = (0.066 + 0.004 * female + 0.005 * fat) * t["chest"]
    blades = (0.06 - 0.004 * female + 0.003 * fat) * t["back"]
    ribs = (0.088 - 0.005 * female + 0.005 * fat) * (t["shoulder_width"] + t["waist"]) / 2
    belly = (0.061 - 0.003 * female + 0.009 * fat) * t["belly"]
    waist = (0.08 - 0.005 * female + 0.008 * fat) * t["waist"]
    seat = (0.068 + 0.003 * female + 0.004 * fat) * t["buttocks"]
    hips = (0.097 + 0.004 * female + 0.005 * fat) * t["hips"]

    def draped(own: float, hung_from: float) -> float:
        return own + max(0.0, t["top_drape"]) * max(0.0, hung_from - own)

    front = draped(belly, chest)
    middle = (0.6 * half, front, draped(0.043 + 0.004 * fat, (blades + seat) / 2), draped(waist, (ribs + hips) / 2))
    flare = t["hem_flare"]
    hem = (-min(t["hem"], 0.04), draped(0.85 * belly, front) + flare, seat + flare, hips + flare)
    neck = 0.031 * t["neck_girth"] + 0.002 * (fat - female)
    collar = max(0.0, t["collar"])
    upper = [
        (0.25 * half, chest, blades, ribs),
        (half - t["shoulder_drop"] - 0.03, 0.78 * chest, blades + 0.002, bones.shoulder_width),
        (half - t["shoulder_drop"] + ease / 2, 0.5 * chest, 0.82 * blades, bones.shoulder_width),
        (half + collar, neck - 0.01, neck + 0.008, neck + 0.004),
    ]
    top = _joined(_rings(bones.pelvis, [hem, middle], ease, 0.05), _rings(bones.chest, upper, ease, 0.05))
    yield Part.TOP, top
    yield Part.TROUSERS, _rings(bones.pelvis, [(-0.045, 0.04, 0.85 * seat, 0.95 * hips), (0.03, 0.05, seat, hips)])
    throat = _rings(bones.chest, [(half - 0.01, neck - 0.006, neck + 0.006, neck)])
    yield Part.SKIN, _joined(throat, _rings(bones.head, [(0.01, neck - 0.004, neck + 0.004, neck)]))
    if t["hood"] > 0:
        hood = [(half - 0.07, 0, blades + ease, 0.05), (half + 0.012, 0, blades + t["hood"], 0.06)]
        yield Part.TOP, _rings(bones.chest, hood)
    skirt = 0.14 + 0.15 * t["skirt"] if t["skirt"] > 0 and female > -0.5 else 0.0
    for part, length in ((Part.TOP, t["hem"]), (Part.TROUSERS, skirt)):
        if length > 0.04:  # cloth that hangs around both legs and is pushed out by them
            left, right = _rings(bones.thighs, [(-min(length, 0.27), 0.045, 0.05, 0.045)], ease + flare)
            yield part, _joined(top[:, :1], _around(left, right))


def _around(left: Floats, right: Floats) -> Floats:
    """The ring that encloses two others, by taking the outer of each pair of points."""
    outward = np.stack([_COS, _SIN, 0 * _COS], axis=-1)
    return np.where(((left - right) * outward).sum(axis=-1, keepdims=True) > 0, left, right)


def _head(person: Person, bones: Skeleton) -> Iterator[Tube]:
    t = person.traits
    size = t["head_length"] / 0.136
    depth, width = 0.056 * t["head_depth"] * size**0.6, 0.045 * t["head_width"] * size**0.6
    crown = t["head_length"] - 0.03
    top, side, fringe = (max(0.0, t[f"hair_{where}"]) for where in ("top", "side", "front"))
    face = [
        (-0.03, 0.9 * depth * t["jaw"], -0.3 * depth, 0.4 * width),
        (0.0, 1.05 * depth, 0.55 * depth, 0.85 * width * t["jaw"]),
    ]
    scalp = [
        (0.45 * crown, 1.05 * depth + fringe / 2, 0.95 * depth + side, width + side),
        (0.78 * crown, 0.85 * depth + fringe, 0.85 * depth + side, 0.87 * width + side),
        (0.95 * crown + top / 2, 0.4 * depth + fringe, 0.45 * depth + side, 0.45 * width + side),
    ]
    yield Part.SKIN, _rings(bones.head, [*face, scalp[0]])
    yield Part.HAIR, _rings(bones.head, scalp)
    length = t["hair_length"] + 1.2 * np.tanh(2 * t["female"]) - 0.6
    if length > 0 and t["ponytail"] > 0.3:
        tail = [(0.6 * crown, -0.7 * depth, depth + 0.02 * t["ponytail"] + 0.01, 0.018)]
        yield Part.HAIR, _rings(bones.head, [*tail, (0.03 - 0.06 * length, -0.9 * depth, depth + 0.025, 0.012)])
    elif length > 0:
        yield Part.HAIR, _rings(bones.head, [scalp[0], (-0.05 * length, 0.01, depth + side, width + 1.5 * side)])


def _legs(person: Person, bones: Skeleton) -> Iterator[Tube]:
    t = person.traits
    ease, cuff = max(0.0, t["trouser_ease"]), max(0.02, t["trouser_cuff"])
    thigh = (0.049 + 0.004 * t["fat"]) * t["thighs"] + ease
    calf = max(cuff, (0.032 + 0.002 * t["fat"]) * t["calves"] + ease)
    knee = max(cuff, 0.032 + 0.002 * t["fat"] + ease)
    upper = [(0.0, thigh, 1.1 * thigh, 0.9 * thigh), (-0.35 * bones.thigh, thigh, thigh, 0.92 * thigh)]
    lower = [(-0.3 * bones.shin, 0.85 * calf, 1.2 * calf, 0.95 * calf), (-bones.shin, cuff, cuff, 0.85 * cuff)]
    upper.append((-bones.thigh, knee, knee, 0.95 * knee))
    for leg in _joined(_rings(bones.thighs, upper), _rings(bones.shins, lower)):
        yield Part.TROUSERS, leg
    bulk, sole = t["shoe_bulk"], ANKLE_HEIGHT
    along_foot = Bone(bones.feet.origin, bones.feet.rotation @ turned(1, 90))  # its front is the sole
    shoe = [(-0.036, sole, 0.0, 0.02 * bulk), (0.025, sole, 0.008 * bulk, 0.028 * bulk)]
    for foot in _rings(along_foot, [*shoe, (0.115 * t["foot"], sole - 0.004, 0.024 * bulk - sole, 0.02 * bulk)]):
        yield Part.SHOES, foot


def _arms(person: Person, bones: Skeleton) -> Iterator[Tube]:
    t = person.traits
    girth = (0.027 + 0.0025 * t["fat"] - 0.002 * float(np.tanh(2 * t["female"]))) * t["arm_girth"]
    ease, forearm = max(0.0, t["sleeve_ease"]), 0.15 * t["arms"]
    upper = [(0.016 + ease / 2, 0.4), (-0.025, 1.08), (-bones.upper_arm, 0.88)]
    sleeves = _joined(
        _rings(bones.upper_arms, [(z, girth * k, girth * k, 0.9 * girth * k) for z, k in upper], ease),
        _rings(bones.forearms, [(-forearm, 0.017, 0.017, 0.015)], 0.7 * ease),
    )
    hands = _rings(bones.forearms, [(-forearm, 0.02, 0.02, 0.014), (-forearm - 0.075, 0.02, 0.014, 0.012)])
    for sleeve, hand in zip(sleeves, hands, strict=True):
        yield Part.TOP, sleeve
        yield Part.SKIN, hand


def _bag(person: Person, bones: Skeleton) -> Iterator[Tube]:
    if person.bag is None:
        return
    t, side = person.traits, person.bag_side
    size, height = t["bag_size"], t["bag_height"]
    if person.bag == "back":
        low, high = (height - 0.12 * size, -0.04, 0.07 + 0.09 * size, 0.085), (0.09, -0.04, 0.07 + 0.05 * size, 0.07)
        yield Part.BAG, _rings(bones.chest, [low, high], squareness=0.15)
        return
    if person.bag == "shoulder":
        turn = turned(2, side * min(60, 300 * max(0.0, t["bag_behind"])))
        hung = Bone(bones.pelvis.origin, bones.pelvis.rotation @ turn)
        bone = Bone(hung.at(-0.4 * t["bag_behind"], side * 0.12, 0.05 + 1.5 * height), hung.rotation)
    else:
        hand = bones.forearms.at(0, 0, -0.22)[(1 - side) // 2]
        bone = Bone(hand, turned(1, 200 * height))
    box = [(-0.15 * size, 0.09 * size, 0.09 * size, 0.035 * size), (0.0, 0.08 * size, 0.08 * size, 0.022 * size)]
    yield Part.BAG, _rings(bone, box, squareness=0.25)
