"""The stride time of a run of aligned silhouettes, seen from any side.

From the side, a silhouette repeats at every step. From the front it becomes its own mirror image after a step and
repeats only after two. So the part of it that is symmetric about the centre line beats at the step rate from every
view, and the rest at the step rate, the stride rate or both. Sinusoids at those rates are fitted by least squares,
which needs no even frame rate and tolerates gaps, and the stride that explains most of the change is chosen.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import CycleSettings
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

ROWS, COLUMNS = GEI_HEIGHT // 4, GEI_WIDTH // 4
PER_OCTAVE = 12  # stride times tried between one and its double
USUAL_STRIDE_SECONDS = 1.1

Floats = NDArray[np.floating]


class Rhythm(NamedTuple):
    stride_seconds: float
    quality: float  # the share of the silhouettes' change that the rhythm explains, beyond what chance would
    swing: float  # the size of that change: its root mean square, with a full pixel as 1


def sketch(aligned: Image) -> Image:
    """The small copy of an aligned silhouette that rhythms are found in."""
    return cv2.resize(cv2.resize(aligned, (2 * COLUMNS, 2 * ROWS)), (COLUMNS, ROWS))


def find_rhythm(times: Floats, sketches: Image, settings: CycleSettings) -> Rhythm | None:
    """The best stride for (n, ROWS, COLUMNS) `sketches`, or None if there is none within the settings' range."""
    if len(times) < 6:
        return None
    strides, rates, prior = _candidates(settings.shortest_stride_seconds, settings.longest_stride_seconds)
    centred = (times - times.mean()).astype(np.float32)
    drift = np.stack([np.full_like(centred, len(times) ** -0.5), centred / np.sqrt(centred @ centred)])

    # 1. Split into the symmetric part and the rest, without the slow drift that a changing view gives.
    pixels = sketches.astype(np.float32)
    left, right = pixels[:, :, : COLUMNS // 2], pixels[:, :, : COLUMNS // 2 - 1 : -1]
    parts = np.stack([left + right, left - right]).reshape(2, len(times), -1)
    parts -= drift.T @ (drift @ parts)
    grams = parts @ parts.transpose(0, 2, 1)
    total = float(grams.trace(axis1=1, axis2=2).sum())
    if total < 1:
        return None

    # 2. An orthonormal cosine and sine for each rate, and the energy of each part that they explain.
    angles = rates[:, None] * centred
    waves = np.stack([np.cos(angles), np.sin(angles)])
    waves -= waves @ drift.T @ drift
    cosine, sine = waves
    cosine /= np.sqrt(np.einsum("rt,rt->r", cosine, cosine) + 1e-3)[:, None]
    sine -= cosine * np.einsum("rt,rt->r", cosine, sine)[:, None]
    sine /= np.sqrt(np.einsum("rt,rt->r", sine, sine) + 1e-3)[:, None]
    symmetric, rest = np.einsum("pwrt,wrt->pr", waves @ grams[:, None], waves) / total

    # 3. A rate PER_OCTAVE places on is twice as high: the step rate of the same stride.
    at_step, rest_at_step, rest_at_stride = symmetric[PER_OCTAVE:], rest[PER_OCTAVE:], rest[:-PER_OCTAVE]
    score = at_step + 0.5 * rest_at_step + 0.5 * rest_at_stride
    score[strides < 5 * (times[1:] - times[:-1]).min()] = 0  # too quick for this frame rate to show
    best = int((score * prior).argmax())
    if not 0 < best < len(score) - 1:
        return None
    before, peak, after = score[best - 1 : best + 2].tolist()
    shift = min(1, max(-1, (after - before) / (2 * max(2 * peak - before - after, 1e-9))))
    explained = float(at_step[best] + rest_at_step[best] + rest_at_stride[best])
    chance = 3 / (len(times) - 2)
    return Rhythm(
        float(strides[best]) * 2 ** (-shift / PER_OCTAVE),
        min(1, max(0, (explained - chance) / (1 - chance))),
        (explained * total / (2 * sketches.size)) ** 0.5 / 255,
    )


@cache
def _candidates(shortest: float, longest: float) -> tuple[Floats, Floats, Floats]:
    """Stride times from long to short, their angular rates with an octave more, and a mild liking for usual ones."""
    steps = np.arange(-1, max(1, round(PER_OCTAVE * np.log2(longest / shortest))) + PER_OCTAVE + 2)
    periods = longest * 2 ** (-steps / PER_OCTAVE)
    strides = periods[:-PER_OCTAVE]
    prior = np.exp(-0.25 * np.log2(strides / USUAL_STRIDE_SECONDS) ** 2)
    return strides, (2 * np.pi / periods).astype(np.float32), prior
