"""The five sides from which a person can be enrolled. Mirror images count as one."""

from collections.abc import Collection
from typing import Literal

from gaitpipe.models.model import Model
from gaitpipe.records import Walk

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
    """The built-in model tells the angle, and whether the walker grew or shrank tells the front from the back."""
    model = Model.builtin()
    (degrees,) = model.views(model.embed_walks([walk]))
    leaving = walk.direction == "away"
    if walk.boxes and walk.direction != "toward":
        first, last = (bottom - top for *_, top, _, bottom in (walk.boxes[0], walk.boxes[-1]))
        leaving = leaving or last < first
    if degrees > 70:
        return "side"
    if degrees > 20:
        return "back slant" if leaving else "front slant"
    return "back" if leaving else "front"


def next_view(covered: Collection[View]) -> View | None:
    return next((view for view in DIRECTIONS if view not in covered), None)
