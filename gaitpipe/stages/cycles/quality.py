"""The one judgment of whether silhouettes show a single, whole, walking person, and how well.

A small neural network reads a stride's GEI and its motion, and gives the probability of each `Verdict`. It is trained
on simulated walkers and simulated failures alone: `python -m gaitpipe.simulation.rebuild_judge`.
"""

from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

WEIGHTS_PATH = Path(__file__).with_name("quality.npz")

TRUSTED = 0.6  # the quality from which a walk's masks are good enough that no other segmenter need be tried
MIN_PROBABILITY = 0.5  # of being a walk, for footage
MIN_PROBABILITY_STORED = 0.01  # for stored silhouettes and GEIs, where a benchmark's poor ones must be kept

ROWS, COLUMNS = GEI_HEIGHT // 2, GEI_WIDTH // 2
CELLS = (COLUMNS // 4, ROWS // 4)  # across and down, of the maps that the network reads
SHAPE_MAPS, MOTION_MAPS = 6, 5
SHAPE_SIZE = SHAPE_MAPS * CELLS[0] * CELLS[1]
"""A description begins with this many numbers from the GEI. The rest are 0 where there is nothing but a GEI."""

Floats = NDArray[np.float32]


class Verdict(IntEnum):
    """What a stride shows. The first three are walks, graded by their GEI's overlap with a flawless one."""

    CLEAN = 0
    FAIR = 1
    RAGGED = 2
    BROKEN = 3
    LEGS_HIDDEN = 4
    TWO_PEOPLE = 5
    NOT_WALKING = 6
    NOT_A_PERSON = 7


_GRADES = np.array([1.0, 0.7, 0.35])  # the quality of each verdict that is a walk


class Judgment(NamedTuple):
    """`logits` has a score for each `Verdict`. The mean of several strides' logits judges them together."""

    logits: Floats

    @property
    def probabilities(self) -> Floats:
        odds = np.exp(self.logits - self.logits.max())
        return odds / odds.sum()

    @property
    def probability(self) -> float:
        """That this is one whole, walking person."""
        return float(self.probabilities[: len(_GRADES)].sum())

    @property
    def quality(self) -> float:
        """From 0 for what is no walk to 1 for a flawless one."""
        return float(self.probabilities[: len(_GRADES)] @ _GRADES)

    @property
    def fault(self) -> Verdict:
        """What it most likely is, if it is no walk."""
        return Verdict(len(_GRADES) + int(self.logits[len(_GRADES) :].argmax()))


def judge_stride(silhouettes: Image, phases: NDArray[np.floating], travel: float) -> Judgment:
    """Judge aligned `silhouettes` (n, 128, 88), seen at `phases` of a stride, from 0 to 1.

    `travel` is how far they cross the picture, in body heights a stride.
    """
    return _judge(describe_stride(silhouettes, phases, travel))


def judge_gei(gei: Image) -> Judgment:
    """Judge a 128 × 88 GEI of which nothing else is known."""
    shape = _shape_maps(cv2.resize(gei, (COLUMNS, ROWS)) * np.float32(1 / 255))
    return _judge(_with_mirror_image(shape, np.zeros((MOTION_MAPS, *shape.shape[1:]), np.float32), (0, 0)))


def describe_stride(silhouettes: Image, phases: NDArray[np.floating], travel: float) -> Floats:
    """What the network reads, as two rows: of the stride as it was filmed, and of its mirror image."""
    count = len(silhouettes)
    halves = cv2.resize(silhouettes.reshape(-1, GEI_WIDTH), (COLUMNS, count * ROWS))
    quarters = cv2.resize(halves, (COLUMNS // 2, count * ROWS // 2)).reshape(count, -1) * np.float32(1 / 255)
    mean = np.full(count, 1 / count / 255, np.float32)
    gei = (mean @ halves.reshape(count, -1)).reshape(ROWS, COLUMNS)
    edges = cv2.absdiff(halves[:, 1:], halves[:, :-1])
    outline = (mean @ edges.reshape(count, -1)).reshape(ROWS, COLUMNS - 1)

    # Both sides of a walker change alike at every step, and in turn over a stride.
    quarters -= quarters.mean(axis=0)
    angles = 2 * np.pi * np.outer([1, 2], phases).astype(np.float32)
    waves = np.concatenate([np.cos(angles), np.sin(angles)]) @ quarters * np.float32(2 / count)
    stride, step = (waves[:2] + 1j * waves[2:]).reshape(2, ROWS // 2, COLUMNS // 2)
    spread = np.sqrt(np.square(quarters).mean(axis=0)).reshape(step.shape)
    motion = [abs(step), abs(stride + stride[:, ::-1]) / 2, abs(stride - stride[:, ::-1]) / 2, spread, outline]
    return _with_mirror_image(_shape_maps(gei), np.sqrt(_pooled(motion)), (1, 3 * min(abs(travel), 3)))


def _shape_maps(gei: Floats) -> Floats:
    """Gradients to the right, left, down and up, then the GEI itself and how much of it is neither black nor white."""
    across, down = cv2.Sobel(gei, -1, 1, 0, ksize=1), cv2.Sobel(gei, -1, 0, 1, ksize=1)
    gradients = [np.maximum(gradient, 0) for gradient in (across, -across, down, -down)]
    maps = _pooled([*gradients, gei, abs(gei - gei * gei)])
    maps[:4] = 1.5 * np.sqrt(maps[:4])
    maps[5] = 1.5 * np.sqrt(maps[5])
    return maps


def _pooled(maps: list[Floats]) -> Floats:
    return np.array([cv2.resize(one, CELLS, interpolation=cv2.INTER_AREA) for one in maps])


def _with_mirror_image(shape: Floats, motion: Floats, numbers: tuple[float, float]) -> Floats:
    maps = np.concatenate([shape, motion])
    mirrored = maps[[1, 0, *range(2, len(maps))], :, ::-1]
    return np.array([np.append(one, np.array(numbers, np.float32)) for one in (maps, mirrored)])


def _judge(descriptions: Floats) -> Judgment:
    *hidden, (weights, biases) = _layers()
    for hidden_weights, hidden_biases in hidden:
        descriptions = np.maximum(descriptions @ hidden_weights + hidden_biases, 0)
    return Judgment(descriptions.mean(axis=0) @ weights + biases)


@cache
def _layers() -> list[tuple[Floats, Floats]]:
    """Each layer is stored as its weights with its biases below them."""
    with np.load(WEIGHTS_PATH) as file:
        return [(layer[:-1], layer[-1]) for layer in (file[name].astype(np.float32) for name in file.files)]
