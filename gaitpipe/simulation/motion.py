"""The skeleton of a walker through the gait cycle. x is forward, y is left and z is up, in body heights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitpipe.simulation.people import Person

Floats = NDArray[np.floating]

SIDES = np.array([[1.0], [-1.0]])
ANKLE_HEIGHT = 0.042

# Degrees at each tenth of the cycle from heel strike, after the usual clinical curves for level walking.
THIGH = (22, 20, 11, 0, -10, -17, -9, 10, 21, 23)
KNEE_IN_SWING = (4, 4, 4, 4, 4, 11, 36, 61, 53, 18)
KNEE_UNDER_LOAD = (0, 12, 12, 5, 1, 0, 0, 0, 0, 0)
TOE_UP = (20, 3, 0, 0, 0, 0, 0, 0, 0, 10)
HEEL_UP = (0, 0, 0, 0, 3, 16, 52, 55, 22, 0)


class Bone(NamedTuple):
    """A rigid part at each phase: origin (..., 3) and rotation (..., 3, 3). Limbs have a first axis of sides."""

    origin: Floats
    rotation: Floats

    def at(self, x: float | Floats, y: float | Floats, z: float | Floats) -> Floats:
        offset = np.stack(np.broadcast_arrays(x, y, z), axis=-1)
        return self.origin + (self.rotation @ offset[..., None])[..., 0]


class Skeleton(NamedTuple):
    """`trunk` is the length from the hip joints to the base of the neck; the chest starts half-way up it."""

    pelvis: Bone
    chest: Bone
    head: Bone
    thighs: Bone
    shins: Bone
    feet: Bone
    upper_arms: Bone
    forearms: Bone
    trunk: float
    thigh: float
    shin: float
    upper_arm: float
    shoulder_width: float


def turned(axis: int, degrees: float | Floats) -> Floats:
    """Right-handed rotations about x (0), y (1) or z (2)."""
    radians = np.radians(degrees)
    matrix = np.zeros((*np.shape(radians), 3, 3))
    first, second = (axis + 1) % 3, (axis + 2) % 3
    matrix[..., axis, axis] = 1
    matrix[..., first, first] = matrix[..., second, second] = np.cos(radians)
    matrix[..., second, first] = np.sin(radians)
    matrix[..., first, second] = -matrix[..., second, first]
    return matrix


def _curve(tenths: tuple[int, ...], phases: Floats) -> Floats:
    """The smooth periodic curve through the values at each tenth of the cycle."""
    harmonics = np.fft.rfft(tenths) * np.array([1, 2, 2, 2, 2, 1]) / 10
    return (np.exp(2j * np.pi * phases[..., None] * np.arange(6)) @ harmonics).real


def pose(person: Person, phases: Floats) -> Skeleton:
    """The skeleton at `phases` (0 to 1 from the left heel's strike), with the pelvis at the origin."""
    t = person.traits
    wave, quarter = np.cos(2 * np.pi * phases), np.sin(2 * np.pi * phases)
    female, fat = np.tanh(2 * t["female"]), t["fat"]
    trunk = 1 - t["legs"] - t["head_length"] - t["neck_length"]
    shin = (t["legs"] - ANKLE_HEIGHT) * t["shin_share"]
    thigh = t["legs"] - ANKLE_HEIGHT - shin

    centre = np.outer(t["sway"] * quarter, (0, 1, 0))
    hips = Bone(centre, turned(2, -t["pelvis_turn"] * wave))
    upright = turned(0, t["side_lean"] - t["trunk_roll"] * quarter) @ turned(1, t["lean"])
    pelvis = Bone(centre, upright @ turned(2, -0.5 * t["pelvis_turn"] * wave))
    chest = Bone(pelvis.at(0, 0, trunk / 2), upright @ turned(2, t["chest_turn"] * wave) @ turned(1, t["stoop"]))
    gaze = turned(2, t["head_turn"]) @ turned(1, t["head_pitch"]) @ turned(0, t["head_tilt"])
    head = Bone(chest.at(t["head_forward"] - 0.012, 0, trunk / 2 + t["neck_length"] + 0.03), gaze)

    own = phases + (1 - SIDES) / 4  # each leg's own phase
    flexion = 2 + t["hip_bend"] + t["knee_bend"] / 2 + _curve(THIGH, own) * t["hip_swing"] * (1 + t["limp"] * SIDES)
    knee = t["knee_swing"] * _curve(KNEE_IN_SWING, own + t["knee_lag"]) + t["knee_bend"]
    knee += t["knee_loading"] * _curve(KNEE_UNDER_LOAD, own)
    hip_width = 0.048 * t["hips"] + 0.002 * (female + fat)
    inward = hip_width - t["step_width"] - t["leg_circling"] * np.maximum(0, -np.sin(2 * np.pi * own))
    slant = np.degrees((SIDES * inward + centre[:, 1]) / t["legs"])
    bow = SIDES * np.degrees((t["knees_apart"] - 0.003 * female) / thigh)
    thighs = Bone(hips.at(0, SIDES * hip_width, 0), turned(0, bow - slant) @ turned(1, 2 - flexion))
    shins = Bone(thighs.at(0, 0, -thigh), turned(0, -bow - slant) @ turned(1, 2 + knee - flexion))
    pitch = t["heel_lift"] * _curve(HEEL_UP, own) - t["toe_lift"] * _curve(TOE_UP, own)
    feet = Bone(shins.at(0, 0, -shin), turned(2, SIDES * t["toe_out"]) @ turned(1, pitch))

    shoulder_width = (0.099 - 0.005 * female + 0.003 * fat) * t["shoulder_width"]
    reach = abs(t["arm_swing"]) * (1 + t["arm_imbalance"] * SIDES)
    if person.bag in ("shoulder", "hand"):
        reach = reach * np.where(person.bag_side == SIDES, 0.35, 1)
    swing = -reach * SIDES * wave
    out = SIDES * (t["arm_out"] + 0.7 * fat + 200 * (t["top_ease"] - 0.007)) + t["arm_out_imbalance"]
    drop = t["shoulder_drop"] + 0.022 - SIDES * shoulder_width * np.radians(t["shoulder_tilt"])
    shoulders = chest.at(t["shoulders_forward"] - 0.008, SIDES * shoulder_width, trunk / 2 - drop)
    upper_arms = Bone(shoulders, turned(0, out) @ turned(1, -t["arm_forward"] - swing))
    elbow = np.maximum(3, t["elbow_bend"] + t["elbow_swing"] * swing)
    upper_arm = 0.172 * t["arms"]
    bent = turned(2, -SIDES * t["forearm_in"]) @ turned(0, -0.4 * out) @ turned(1, -elbow)
    forearms = Bone(upper_arms.at(0, 0, -upper_arm), upper_arms.rotation @ bent)
    bones = pelvis, chest, head, thighs, shins, feet, upper_arms, forearms
    return Skeleton(*bones, trunk, thigh, shin, upper_arm, shoulder_width)
