"""Walks made from drawn bodies by an imitation of a segmenter, whose faults are drawn frame by frame.

Each pixel gets the evidence that a segmenter might find for it. That is blurred, roughened and cut at a level.
"""

from functools import cache

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from gaitpipe.records import KEYFRAME_HEIGHT, KEYFRAME_WIDTH, Image, Keyframes, Walk
from gaitpipe.simulation.body import Part
from gaitpipe.simulation.motion import Floats
from gaitpipe.stages.energy import quantised

ROWS, COLUMNS = 112, 84  # of a drawn frame
BODY_PIXELS, TOP_ROW = 100, 5
HAND = len(Part) + 1  # a label beside the parts

NETWORK_SHARE = 0.12  # of walks have the person network's kind of mask: smooth, with no holes and no shadows
# The chance that a part has nearly the background's colour, and the least of its evidence that is then left.
FAINT_PARTS = {
    Part.SKIN: (0.16, 0.35),
    Part.HAIR: (0.05, 0.55),
    Part.TOP: (0.04, 0.55),
    Part.TROUSERS: (0.04, 0.55),
    Part.SHOES: (0.13, 0.35),
}

_DOWN = (np.arange(ROWS, dtype=np.float32) - TOP_ROW) / BODY_PIXELS
_ACROSS = (np.arange(COLUMNS, dtype=np.float32) - COLUMNS / 2) / BODY_PIXELS


def segmented_walk(labels: Image, rng: Generator) -> Walk:
    """The walk, with a GEI of 64 × 44, of frames (n, ROWS, COLUMNS) that hold parts at even steps of one cycle."""
    silhouettes = _aligned(_masks(labels, rng), rng)
    blur = rng.random() ** 1.5
    gei = cv2.GaussianBlur(silhouettes.mean(axis=0, dtype=np.float32) / 255, (5, 5), 0.2 + 0.3 * blur)
    keyframes = Keyframes(quantised(silhouettes), np.arange(len(labels), dtype=np.float32) / len(labels))
    return Walk(cv2.convertScaleAbs(gei ** rng.lognormal(0, 0.07), alpha=255), keyframes=keyframes)


def degraded(walk: Walk, rng: Generator) -> Walk:
    """With a GEI such as other programs make: some frames badly aligned, and then resized and saved."""
    gei = walk.gei * np.float32(1 / 255)
    if rng.random() < 0.2:
        ghost = cv2.blur(gei, (3 + 2 * int(rng.integers(5)), 1 + 2 * int(rng.integers(3))))
        gei += rng.uniform(0, 0.35) * (ghost - gei)
    blur = rng.random() ** 1.5
    soft = cv2.GaussianBlur(gei, (5, 5), 0.2 + 0.5 * blur, sigmaY=0.2 + 0.3 * blur)
    return replace(walk, gei=cv2.convertScaleAbs(np.maximum(soft, 0) ** rng.lognormal(0, 0.13), alpha=255))


def _masks(labels: Image, rng: Generator) -> Image:
    contrasts = np.ones(256, np.float32)
    contrasts[0] = 0
    contrasts[HAND] = rng.uniform(0.1, 0.8) if rng.random() < 0.6 else 1
    if rng.random() < NETWORK_SHARE:
        evidence = cv2.LUT(labels.reshape(-1, COLUMNS), contrasts)
        blur, grain, roughness = rng.uniform(1.2, 2.1), 6.0, 0.06
    else:
        for part, (chance, least) in FAINT_PARTS.items():
            contrasts[part] = rng.uniform(least, 1) if rng.random() < chance else 1
        evidence = _blemished(contrasts.take(labels), rng)
        blur, grain = 0.5 + 0.9 * rng.random() ** 1.5, (0.8, 1.5, 3.0, 6.0)[rng.integers(4)]
        roughness = 0.025 + 0.14 * rng.random() ** 2
    evidence = cv2.GaussianBlur(evidence.reshape(-1, COLUMNS), (7, 7), blur)
    texture = _texture(grain)
    top, left = rng.integers(np.subtract(texture.shape, evidence.shape))
    evidence *= 1 + np.float32(roughness) * texture[top : top + len(evidence), left : left + COLUMNS]
    masks = cv2.compare(evidence, float(np.clip(rng.normal(0.52, 0.095), 0.2, 0.72)), cv2.CMP_GT)  # type: ignore[call-overload]
    if rng.random() < 0.5:
        masks = cv2.morphologyEx(masks, cv2.MORPH_CLOSE, np.ones((3 + 2 * rng.integers(2), 3), np.uint8))
    return np.asarray(masks).reshape(labels.shape)


def _blemished(evidence: Floats, rng: Generator) -> Floats:
    """With what background subtraction loses or gains, more in some frames than in others."""

    def by_frame(low: float, high: float) -> Floats:
        return rng.uniform(low, high, (len(evidence), 1, 1)).astype(np.float32)

    if rng.random() < 0.14:  # a strip of the wall has the colour of the clothes
        down, tall, depth = rng.random(3).tolist()
        middle = down + rng.normal(0, 0.03) * by_frame(-1, 1)
        band = np.exp(-np.square(np.square((_DOWN[:, None] - middle) / (0.02 + 0.1 * tall**2))))
        evidence *= 1 - (0.3 + 0.7 * depth) * by_frame(0.5, 1) * band
    for down, across, tall, wide, depth in rng.random((rng.integers(1, 4) * (rng.random() < 0.12), 5)).tolist():
        hole = _blot(0.05 + 0.9 * down**1.4, 0.22 * (across - 0.5), 0.02 + 0.12 * tall**2, 0.03 + 0.18 * wide**2)
        evidence *= 1 - depth**0.7 * by_frame(0.4, 1.1) * hole
    for down, across, tall, wide, depth in rng.random((rng.integers(1, 4) * (rng.random() < 0.1), 5)).tolist():
        on_the_wall = _blot(0.1 + 0.9 * down, 0.38 * (across - 0.5), 0.02 + 0.15 * tall**2, 0.02 + 0.06 * wide**2)
        evidence += depth * by_frame(0, 1) * on_the_wall
    if rng.random() < 0.2:
        down, across, tall, wide, depth = rng.random(5).tolist()
        at_the_feet = _blot(0.95 + 0.06 * down, 0.5 * (across - 0.5), 0.012 + 0.035 * tall, 0.08 + 0.25 * wide)
        evidence += (0.5 + depth) * by_frame(0.2, 1) * at_the_feet
    return np.minimum(evidence, 1)


def _aligned(masks: Image, rng: Generator) -> Image:
    """(n, 64, 44), as `align` would give them, but for lost feet, unsteady ends and a camera that is not level."""
    count, unsteadiness = len(masks), 0.5 * rng.random() ** 2
    filled = masks.max(axis=2) > 0
    top = np.minimum(filled.argmax(axis=1), 25) + rng.normal(0, 0.3) + rng.normal(0, 0.2 + unsteadiness, count)
    bottom = np.maximum(ROWS - filled[:, ::-1].argmax(axis=1), 85) + rng.normal(0, 0.8)
    bottom += rng.normal(0, 0.3 + unsteadiness, count)
    bottom -= BODY_PIXELS * np.minimum(0.15, rng.random(count) * rng.exponential(0.018) * (rng.random() < 0.4))
    upper = masks[:, : TOP_ROW + BODY_PIXELS // 2].sum(axis=1, dtype=np.uint16).astype(np.float32)
    middle = upper @ np.arange(COLUMNS) / np.maximum(upper.sum(axis=1), 1)
    middle += rng.normal(0, 0.45) + rng.normal(0, unsteadiness, count)

    roll, aspect = rng.normal((0, 1), (np.radians(1.6), 0.02))
    turn = np.array([[aspect, roll], [-roll * (rng.random() < 0.6), 1]])
    chest = np.array([(KEYFRAME_WIDTH - 1) / 2, 0.28 * KEYFRAME_HEIGHT])
    scales = (bottom - top) / KEYFRAME_HEIGHT
    shifts = np.column_stack([middle, top - 0.5 + scales * (chest[1] + 0.5)]) - np.outer(scales, turn @ chest)
    sources = np.concatenate([scales[:, None, None] * turn, shifts[..., None]], axis=2)
    soft = cv2.GaussianBlur(masks.reshape(-1, COLUMNS), (3, 3), 0.55).reshape(masks.shape)
    size, flags = (KEYFRAME_WIDTH, KEYFRAME_HEIGHT), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.array([cv2.warpAffine(*pair, size, flags=flags) for pair in zip(soft, sources, strict=True)])


def _blot(down: float, across: float, tall: float, wide: float) -> Floats:
    """A Gaussian spot. All four are in body heights."""
    return np.outer(np.exp(-(((_DOWN - down) / tall) ** 2)), np.exp(-(((_ACROSS - across) / wide) ** 2)))


@cache
def _texture(grain_pixels: float) -> Floats:
    """A sheet of smooth noise with deviation 1, to cut pieces from."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal((4096, 256), np.float32), (0, 0), grain_pixels)
    return np.asarray(noise / noise.std())
