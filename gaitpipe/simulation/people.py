"""Seeded simulated people: their build, posture, way of walking and clothes."""

from typing import Literal, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

Condition = Literal["normal", "bag", "coat", "clothes"]
Traits = dict[str, float]

# Each trait has a mean, a deviation between people, and a deviation between one person's walks.
# Lengths are in body heights, angles in degrees, and a trait whose mean is 1 is a factor.
BODY = {
    "female": (0, 1, 0),
    "fat": (0, 1.2, 0),
    "legs": (0.525, 0.016, 0),
    "shin_share": (0.5, 0.015, 0),
    "arms": (0.96, 0.04, 0),
    "head_length": (0.136, 0.007, 0),
    "head_depth": (0.96, 0.04, 0),
    "head_width": (1.06, 0.04, 0),
    "jaw": (1, 0.07, 0),
    "neck_length": (0.019, 0.008, 0),
    "neck_girth": (1, 0.07, 0),
    "shoulder_width": (0.95, 0.045, 0),
    "shoulder_drop": (0.039, 0.007, 0.001),
    "chest": (1, 0.07, 0),
    "back": (1, 0.08, 0),
    "belly": (1, 0.08, 0),
    "waist": (1, 0.05, 0),
    "hips": (1, 0.04, 0),
    "buttocks": (1, 0.08, 0),
    "thighs": (1, 0.06, 0),
    "calves": (1, 0.07, 0),
    "arm_girth": (1, 0.08, 0),
    "foot": (0.92, 0.06, 0),
    "lean": (0, 2.5, 0.6),
    "stoop": (3, 5, 1),
    "side_lean": (0, 1, 0.3),
    "shoulder_tilt": (0, 1.8, 0.5),
    "shoulders_forward": (-0.003, 0.008, 0.001),
    "head_forward": (0.02, 0.011, 0.003),
    "head_pitch": (5, 7, 4),
    "head_tilt": (0, 2.5, 1.2),
    "head_turn": (0, 3, 6),
    "stride_seconds": (1.08, 0.07, 0.025),
    "hip_swing": (1.05, 0.12, 0.035),
    "hip_bend": (0, 2.2, 0.4),
    "knee_swing": (1.06, 0.08, 0.02),
    "knee_bend": (-2, 3.2, 0.6),
    "knee_loading": (1, 0.3, 0.06),
    "knee_lag": (0.006, 0.012, 0.003),
    "toe_lift": (1, 0.22, 0.05),
    "heel_lift": (1, 0.1, 0.03),
    "toe_out": (7, 6, 1),
    "step_width": (0.026, 0.011, 0.003),
    "knees_apart": (0, 0.007, 0.001),
    "leg_circling": (0.006, 0.005, 0.001),
    "limp": (0, 0.03, 0.01),
    "sway": (0.011, 0.004, 0.0015),
    "trunk_roll": (1, 1, 0.3),
    "pelvis_turn": (5, 2, 0.5),
    "chest_turn": (4, 2.2, 0.6),
    "arm_swing": (17, 6, 2),
    "arm_imbalance": (0, 0.28, 0.1),
    "arm_forward": (-2, 4, 1),
    "arm_out": (10, 3, 0.6),
    "arm_out_imbalance": (0, 1.3, 0.5),
    "elbow_bend": (25, 8, 2),
    "elbow_swing": (0.8, 0.35, 0.1),
    "forearm_in": (15, 15, 3),
    "hair_top": (0.006, 0.004, 0.0005),
    "hair_side": (0.004, 0.004, 0.0005),
    "hair_front": (0.004, 0.005, 0.0005),
    "hair_length": (0, 1, 0.03),
    "ponytail": (0, 1, 0),
}
CLOTHES = {
    "top_ease": (0.007, 0.005, 0.0006),
    "top_drape": (0.6, 0.35, 0.05),
    "hem": (0, 0.03, 0.003),
    "hem_flare": (0.003, 0.005, 0.001),
    "collar": (0, 0.008, 0.001),
    "hood": (-0.025, 0.02, 0.001),
    "sleeve_ease": (0.006, 0.004, 0.0004),
    "trouser_ease": (0.006, 0.004, 0.0004),
    "trouser_cuff": (0.035, 0.008, 0.001),
    "skirt": (-1.6, 1, 0),
    "shoe_bulk": (1.1, 0.12, 0),
}
BAG: dict[str, tuple[float, float, float]] = {
    "bag_size": (0.85, 0.22, 0),
    "bag_height": (0, 0.04, 0),
    "bag_behind": (0.07, 0.07, 0),
}


class Person(Struct, frozen=True, eq=False):
    """One simulated person as they are dressed for a walk. Make one with `Person.seeded`."""

    metres: float
    traits: Traits
    bag: Literal["back", "shoulder", "hand"] | None = None
    bag_side: int = 1

    @classmethod
    def seeded(cls, seed: int, variety: float = 1.0) -> Self:
        """The same person for the same seed, `variety` times as far from the average as people usually are.

        The built-in model is trained on seeds from a million up.
        """
        rng = np.random.default_rng(seed)
        traits = _draw(BODY | CLOTHES, rng, variety)
        return cls(1.70 - 0.06 * float(np.tanh(2 * traits["female"])) + rng.normal(0, 0.06), traits)

    @property
    def stride_seconds(self) -> float:
        return self.traits["stride_seconds"]

    @property
    def metres_per_second(self) -> float:
        """The speed at which the feet do not slide."""
        return 1.55 * self.traits["legs"] * self.traits["hip_swing"] * self.metres / self.stride_seconds

    def another_walk(self, rng: np.random.Generator, condition: Condition = "normal") -> Self:
        """This person on another occasion: nobody walks twice in quite the same way."""
        traits = dict(self.traits)
        if condition == "clothes":
            traits |= _draw(CLOTHES, rng)
        table = BODY | CLOTHES
        for (name, (*_, deviation)), chance in zip(table.items(), rng.normal(size=len(table)).tolist(), strict=True):
            traits[name] += deviation * chance
        if condition == "coat":
            traits |= _coat(rng)
        if condition == "bag":
            bag = ("back", "shoulder", "shoulder", "hand")[rng.integers(4)]
            return replace(self, traits=traits | _draw(BAG, rng), bag=bag, bag_side=int(rng.choice((-1, 1))))
        return replace(self, traits=traits)


def _draw(table: dict[str, tuple[float, float, float]], rng: np.random.Generator, variety: float = 1.0) -> Traits:
    chances = (variety * rng.normal(size=len(table)).clip(-2.5, 2.5)).tolist()
    return {name: mean + spread * z for (name, (mean, spread, _)), z in zip(table.items(), chances, strict=True)}


def _coat(rng: np.random.Generator) -> Traits:
    ease = rng.uniform(0.008, 0.04)
    return {
        "top_ease": ease,
        "sleeve_ease": ease * rng.uniform(0.5, 0.9),
        "top_drape": rng.uniform(0.6, 1.3),
        "hem": 0.2 * rng.random() ** 3,
        "hem_flare": rng.uniform(-0.015, 0.015),
        "collar": rng.uniform(0, 0.035),
        "hood": rng.normal(0.005, 0.025),
    }
