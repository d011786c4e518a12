"""The built-in model's training set: people in several outfits, filmed by random cameras."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from gaitpipe.records import Image, Walk
from gaitpipe.simulation.body import Body, Part
from gaitpipe.simulation.camera import Camera, fill, heading_xy, placed
from gaitpipe.simulation.geis import cycle
from gaitpipe.simulation.masks import BODY_PIXELS, COLUMNS, HAND, ROWS, TOP_ROW, degraded, segmented_walk
from gaitpipe.simulation.motion import Floats
from gaitpipe.simulation.people import BODY, CLOTHES, Condition, Person

FIRST_SEED = 1_000_000
FRAMES = 19  # odd, so that the two steps of a cycle are sampled at different phases
CAMERAS_OF_WALKS: tuple[tuple[Condition, int], ...] = (
    ("normal", 2),
    ("normal", 2),
    ("bag", 2),
    ("bag", 1),
    ("coat", 2),
    ("coat", 1),
    ("coat", 1),
    ("clothes", 2),
)

# A model relies on each trait as far as it varies in this set, so the set follows what real silhouettes show. These
# move a trait's mean and scale its spread, both in units of its deviation in people.py.
SHIFTS = {
    **dict.fromkeys(("hip_swing", "sleeve_ease", "shoe_bulk", "trouser_cuff", "trouser_ease"), 0.6),
    **dict.fromkeys(("step_width", "toe_out", "back", "shin_share", "hip_bend", "arm_swing"), 0.4),
    **dict.fromkeys(("arms", "hood", "elbow_bend", "knee_bend"), -0.4),
    **dict.fromkeys(("shoulder_drop", "neck_girth"), -0.8),
}
USUAL_SPREAD = 0.8
SPREADS = {
    **dict.fromkeys(("female", "hair_length", "ponytail", "skirt", "hair_top", "head_depth", "head_width"), 1.1),
    **dict.fromkeys(("arm_swing", "arm_forward", "thighs", "fat"), 1.0),
    **dict.fromkeys(("shin_share", "hip_bend", "knee_swing", "knee_loading", "knee_lag", "toe_out", "lean"), 0.5),
    **dict.fromkeys(("step_width", "knees_apart", "trouser_cuff", "neck_length"), 0.55),
    "trouser_ease": 1.4,
}
# Further deviations between one person's walks, in the same units.
CHANGES: dict[Condition, dict[str, float]] = {
    "normal": {},
    "bag": {"lean": 0.3, "side_lean": 1.0, "shoulder_tilt": 1.0, "arm_out_imbalance": 1.5, "elbow_bend": 0.5},
    "coat": {"chest": 1.0, "back": 1.0, "belly": 1.5, "waist": 1.5, "hips": 1.5, "buttocks": 1.0, "arm_out": 0.5},
    "clothes": {"hip_swing": 0.3},
}
PACE_CHANGES = {"hip_swing": 0.3, "arm_swing": 0.25}

# Real bodies and clothes differ in more ways than there are traits, so each also gets a smooth random change of shape.
# Its deviations are of depth and width, as shares, and of shifts forward and upward, in body heights.
OWN_SHAPE = np.array([0.035, 0.028, 0.0028, 0.002])
OUTFIT_SHAPE = np.array([0.06, 0.04, 0.004, 0])
OUTFIT_SPANS = {"coat": (0.42, 0.89), "clothes": (0.05, 0.86)}  # in body heights above the floor
SHAPE_SMOOTHNESS = 0.07  # in body heights

_HEIGHTS = np.linspace(0, 1.05, 256)[:, None]
_TRAITS = BODY | CLOTHES


class Example(NamedTuple):
    """A walk with a GEI of 64 × 44, and its `view` in degrees as camera.py counts them."""

    walk: Walk
    view: float
    condition: Condition


def training_walks(number: int) -> list[Example]:
    """The walks of the training set's person `number`."""
    person, rng = Person.seeded(FIRST_SEED + number), np.random.default_rng([1, number])
    for name, (mean, deviation, _) in _TRAITS.items():
        own = (person.traits[name] - mean) * SPREADS.get(name, USUAL_SPREAD)
        person.traits[name] = mean + SHIFTS.get(name, 0) * deviation + own
    examples, own_shape = [], OWN_SHAPE * _smooth_noise(rng)
    for condition, cameras in CAMERAS_OF_WALKS:
        low, high = OUTFIT_SPANS.get(condition, (0, 0))
        shape = own_shape + OUTFIT_SHAPE * _smooth_noise(rng) * (low < _HEIGHTS) * (high > _HEIGHTS)
        walker = _reshaped(cycle(_on_another_day(person, condition, rng), rng, FRAMES), shape, person.metres)
        for angle in rng.uniform(0, 360, cameras).tolist():
            view = angle - 12 * np.sin(np.radians(4 * angle))  # people mostly walk along a view or across it
            examples.append(Example(segmented_walk(_filmed(walker, view, rng), rng), view, condition))
    rng = np.random.default_rng([2, number])
    return [example._replace(walk=degraded(example.walk, rng)) for example in examples]


def _on_another_day(person: Person, condition: Condition, rng: Generator) -> Person:
    person = person.another_walk(rng, condition)
    traits = dict(person.traits)
    for name, change in (*PACE_CHANGES.items(), *CHANGES[condition].items()):
        traits[name] += change * _TRAITS[name][1] * rng.normal()
    if condition == "coat":
        traits["arm_swing"] *= rng.uniform(0.55, 1.1)
        traits["top_ease"] *= rng.uniform(0.6, 1)
        traits["sleeve_ease"] += rng.uniform(0, 0.01)
        traits["hem_flare"] += rng.uniform(0, 0.012)
        traits["hem"] = max(traits["hem"], rng.uniform(-0.03, 0.08))
    if condition == "bag":
        traits["bag_size"] *= rng.uniform(0.9, 1.45)
    return replace(person, traits=traits)


def _smooth_noise(rng: Generator) -> Floats:
    """(heights, 4) with deviation 1."""
    bumps = np.exp(-(((_HEIGHTS - _HEIGHTS[::12, 0]) / SHAPE_SMOOTHNESS) ** 2))
    return np.asarray(bumps @ rng.normal(size=(bumps.shape[1], 4)) / np.linalg.norm(bumps, axis=1, keepdims=True))


def _reshaped(walker: Body, shape: Floats, metres: float) -> Body:
    """`shape` (heights, 4) deepens, widens, and shifts forward and upward the body at each height."""
    x, y, z = np.moveaxis(walker.solids, -1, 0)
    levels = (z * ((len(shape) - 1) / _HEIGHTS.max() / metres)).astype(np.intp)
    deeper, wider, forward, upward = shape.T.astype(np.float32).take(levels, axis=1, mode="clip")
    trunk = x.clip(-0.08 * metres, 0.08 * metres)  # a deeper body takes no longer steps
    solids = np.stack([x + trunk * deeper + forward * metres, y + y * wider, z + upward * metres], axis=-1)
    return Body(solids, walker.parts)


def _filmed(walker: Body, view: float, rng: Generator) -> Image:
    """(frames, ROWS, COLUMNS) labels of parts, from all along one pass, over which the angle to the camera changes."""
    distance = rng.uniform(4, 10)
    pitch = np.clip(rng.normal(7, 4.5) if rng.random() < 0.85 else rng.uniform(5, 25), -3, 30)
    camera = Camera(height_metres=0.9 + distance * np.tan(np.radians(pitch)), pitch_degrees=pitch)
    along = rng.permutation(np.linspace(-0.5, 0.5, FRAMES)) * rng.uniform(1, 0.6 * distance)
    solids = placed(walker.solids, np.array([0, distance]) + np.outer(along, heading_xy(view)), view)
    outlines = camera.project(solids)

    # Each frame is scaled to one height, and drawn below the last in one tall image.
    rows = outlines[..., 1].reshape(FRAMES, -1)
    scales = BODY_PIXELS / np.ptp(rows, axis=1)
    crowns = np.column_stack([outlines[:, 0, :, 0].mean(axis=1), rows.min(axis=1)])
    targets = np.outer(np.arange(FRAMES), (0, ROWS)) + rng.uniform(-0.5, 0.5, (FRAMES, 2))
    targets += COLUMNS / 2, TOP_ROW
    outlines = outlines * scales[:, None, None, None] + (targets - crowns * scales[:, None])[:, None, None]
    values = np.array(walker.parts)
    values[np.flatnonzero(values == Part.SKIN)[-2:]] = HAND
    farthest_first = np.argsort(-solids[0, :, :, 1].mean(axis=1))
    labels = np.zeros((FRAMES * ROWS, COLUMNS), np.uint8)
    fill(labels, np.concatenate(outlines[:, farthest_first]), values[farthest_first].tolist() * FRAMES)
    return labels.reshape(FRAMES, ROWS, COLUMNS)
