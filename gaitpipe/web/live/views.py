"""The five sides from which a person can be enrolled. Mirror images count as one."""

import math
from collections.abc import Collection
from typing import Literal

from gaitpipe.models.model import Model
from gaitpipe.records import Walk
from gaitpipe.stages.cycles.pose import facings

HALF_VIEW_DEGREES = 22.5  # the ring has eight equal parts

View = Literal["side", "front slant", "back slant", "front", "back"]

DIRECTIONS: dict[View, str] = {
    "side": "walk straight across the picture",
    "front slant": "walk at a slant, from a far corner to a near one",
    "back slant": "walk at a slant, from a near corner to a far one",
    "front": "walk straight toward the camera",
    "back": "walk straight away from the camera",
}
"""How to be seen from each view, in the order in which they are asked for."""


def view_of(walk: Walk) -> View:
    degrees = _degrees(walk)
    if abs(degrees - 90) < HALF_VIEW_DEGREES:
        return "side"
    if degrees < 90:
        return "front" if degrees < HALF_VIEW_DEGREES else "front slant"
    return "back" if degrees > 180 - HALF_VIEW_DEGREES else "back slant"


def _degrees(walk: Walk) -> float:
    """From 0 for someone who faces the camera to 180 for their back, by their landmarks if they have any.

    The built-in model tells the angle too, but not the front from the back. Someone who shrinks is seen from the back.
    """
    if walk.keyframes and walk.keyframes.landmarks is not None:
        facing = facings(walk.keyframes.landmarks).mean()
        return math.degrees(math.atan2(abs(facing.real), facing.imag))
    model = Model.builtin()
    (degrees,) = model.views(model.embed_walks([walk]))
    heights = [bottom - top for *_, top, _, bottom in walk.boxes or ()]
    shrinks = walk.direction != "toward" and bool(heights) and heights[-1] < heights[0]
    return float(180 - degrees if shrinks or walk.direction == "away" else degrees)


def next_view(covered: Collection[View]) -> View | None:
    return next((view for view in DIRECTIONS if view not in covered), None)
