"""The one judgment of whether silhouettes show a single, whole, walking person, and how well.

A small neural network reads a stride's GEI and its motion, and gives the probability of each `Finding`. It is trained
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
MIN_PROBABILITY = 0.75  # of being a walk, for footage
MIN_PROBABILITY_STORED = 0.01  # for stored silhouettes and GEIs, where a benchmark's poor ones must be kept

ROWS, COLUMNS = GEI_HEIGHT // 2, GEI_WIDTH // 2
CELLS = (COLUMNS // 4, ROWS // 4)  # across and down, of the maps that the network reads
SOLE_ROWS = 8
SHAPE_SIZE = 6 * CELLS[0] * CELLS[1]  # a description begins with this many numbers from the GEI alone

_SQUARED_OFFSETS = np.square(np.arange(COLUMNS // 2, dtype=np.float32) - (COLUMNS // 2 - 1) / 2)

Floats = NDArray[np.float32]


class Finding(IntEnum):
    """What a stride shows. The first three are walks, graded by their GEI's overlap with a flawless one."""

    CLEAN = 0
    FAIR = 1
    RAGGED = 2
    BROKEN = 3
    LEGS_HIDDEN = 4
    TWO_PEOPLE = 5
    NOT_WALKING = 6
    NOT_A_PERSON = 7


_GRADES = np.array([1.0, 0.7, 0.35])  # the quality of each finding that is a walk


class Judgment(NamedTuple):
    """`logits` has a score for each `Finding`. The mean of several strides' logits judges them together."""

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
    def given_walking(self) -> "Judgment":
        """The same for someone who is known to walk. From the front, a GEI alone hardly tells that from standing."""
        return Judgment(np.where(np.arange(len(Finding)) == Finding.NOT_WALKING, -np.inf, self.logits))

    @property
    def fault(self) -> Finding:
        """What it most likely is, if it is no walk."""
        return Finding(len(_GRADES) + int(self.logits[len(_GRADES) :].argmax()))


def judge_stride(silhouettes: Image, phases: NDArray[np.floating], travel: complex) -> Judgment:
    """Judge aligned `silhouettes` (n, 128, 88), seen at `phases` of a stride, from 0 to 1.

    `travel` is in body heights a stride: across the picture as its real part, and in depth as its imaginary one.
    """
    return _judge(describe_stride(silhouettes, phases, travel))


def judge_gei(gei: Image) -> Judgment:
    """Judge a 128 × 88 GEI of which nothing else is known."""
    return _judge(_with_mirror_image(_shape_maps(cv2.resize(gei, (COLUMNS, ROWS)) * np.float32(1 / 255))))


def describe_stride(silhouettes: Image, phases: NDArray[np.floating], travel: complex) -> Floats:
    """What the network reads, as two rows: of the stride as it was filmed, and of its mirror image."""
    count = len(silhouettes)
    halves = cv2.resize(silhouettes.reshape(-1, GEI_WIDTH), (COLUMNS, count * ROWS)) * np.float32(1 / 255)
    gei = halves.reshape(count, ROWS, COLUMNS).mean(axis=0)
    edges = cv2.absdiff(halves[:, 1:], halves[:, :-1]).reshape(count, ROWS, -1)
    quarters = cv2.resize(halves, (COLUMNS // 2, count * ROWS // 2)).reshape(count, ROWS // 2, -1)
    maps = np.concatenate([_shape_maps(gei), np.sqrt(_pooled([*_motion_maps(quarters, phases), edges.mean(axis=0)]))])

    # Row by row, how wide the figure gets and how many limbs it has. The legs of a pair never close, and a wall
    # leaves the lowest rows wide in every frame.
    limbs = edges.sum(axis=2)[:, ::2] / 4
    soles = np.sqrt(silhouettes[:, -SOLE_ROWS:].sum(axis=2, dtype=np.float32) / (4 * 255))
    rows = np.sort(
        np.hstack([quarters.sum(axis=2) / 3, np.sqrt(quarters @ _SQUARED_OFFSETS) / 5, limbs, soles]), axis=0
    )
    numbers = [1, 3 * min(abs(travel.real), 3), 3 * min(abs(travel.imag), 1)]
    rest = np.concatenate([*rows[[count // 6, count // 2, -1 - count // 6]], numbers], dtype=np.float32)
    return np.hstack([_with_mirror_image(maps), [rest, rest]])


def _motion_maps(frames: Image, phases: NDArray[np.floating]) -> list[Floats]:
    """Amplitudes at the step rate and at the stride rate, the latter alike and opposite on both sides, and in all."""
    change = (frames - frames.mean(axis=0)).reshape(len(frames), -1)
    angles = 2 * np.pi * np.outer([1, 2], phases).astype(np.float32)
    waves = np.concatenate([np.cos(angles), np.sin(angles)]) @ change * np.float32(2 / len(frames))
    stride, step = (waves[:2] + 1j * waves[2:]).reshape(2, *frames.shape[1:])
    deviation = np.sqrt(np.square(change).mean(axis=0)).reshape(step.shape)
    return [abs(step), abs(stride + stride[:, ::-1]) / 2, abs(stride - stride[:, ::-1]) / 2, deviation]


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


def _with_mirror_image(maps: Floats) -> Floats:
    return np.array([maps, maps[[1, 0, *range(2, len(maps))], :, ::-1]]).reshape(2, -1)


def _judge(descriptions: Floats) -> Judgment:
    """A description that ends early is read as if the rest were 0."""
    *hidden, (weights, biases) = _layers()
    for hidden_weights, hidden_biases in hidden:
        descriptions = np.maximum(descriptions @ hidden_weights[: descriptions.shape[1]] + hidden_biases, 0)
    return Judgment(descriptions.mean(axis=0) @ weights + biases)


@cache
def _layers() -> list[tuple[Floats, Floats]]:
    """Each layer is stored as its weights with its biases below them."""
    with np.load(WEIGHTS_PATH) as file:
        return [(layer[:-1], layer[-1]) for layer in (file[name].astype(np.float32) for name in file.files)]
