"""The stride time of a run of aligned silhouettes, seen from any side.

From the side, a silhouette repeats at every step. From the front or at a slant the left step looks unlike the right,
and most of the change repeats only after both. So a stride is scored by the change at its own rate and at twice that.
Three cues say which of the two the strongest beat is: legs that open wide are seen from the side, a sway to left
and right takes a whole stride, and the head bobs at every step. Sinusoids are fitted by least squares, which needs no
even frame rate and tolerates gaps.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import CycleSettings
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

ROWS, COLUMNS = GEI_HEIGHT // 4, GEI_WIDTH // 4
BANDS = ROWS // 2
PER_OCTAVE = 12  # stride times tried between one and its double
USUAL_STRIDE_SECONDS = 1.05

Floats = NDArray[np.floating]

_OFFSETS = (np.arange(COLUMNS) - (COLUMNS - 1) / 2) / ROWS
_LEG_MOMENTS = np.tile([np.ones(COLUMNS), _OFFSETS**2], ROWS // 4).astype(np.float32)


def _folding() -> Floats:
    """(2, COLUMNS, COLUMNS / 2): a row to its mass toward the rim, as the sum and the difference of both sides.

    Mass that is summed inward changes smoothly as a leg swings past, where a single pixel would only blink.
    """
    inner, outer = np.arange(COLUMNS // 2), np.arange(COLUMNS)[:, None]
    left = np.where(outer <= inner, 0.6 ** (inner - outer).clip(0), 0)
    return np.stack([left + left[::-1], left - left[::-1]]).astype(np.float32)


_FOLDING = _folding()
_BAND_WEIGHTS = np.where(np.arange(BANDS) < 0.55 * BANDS, 0.5, 1).astype(np.float32)[:, None]


class Rhythm(NamedTuple):
    stride_seconds: float
    quality: float  # the share of the silhouettes' change that the rhythm explains, beyond what chance would


def sketch(aligned: Image) -> Image:
    """The small copy of an aligned silhouette that rhythms are found in."""
    return cv2.resize(cv2.resize(aligned, (2 * COLUMNS, 2 * ROWS)), (COLUMNS, ROWS))


def leg_spread(sketch: Image) -> float:
    """How far the lowest quarter lies from the centre line, as a root mean square in body heights."""
    area, moment = (_LEG_MOMENTS @ sketch[-ROWS // 4 :].ravel()).tolist()
    return float((moment / max(area, 1)) ** 0.5)


def find_rhythm(
    times: Floats, sketches: Image, spreads: Floats, crowns: Floats, settings: CycleSettings
) -> Rhythm | None:
    """The best stride within the settings' range, if any, for (n, ROWS, COLUMNS) `sketches`.

    `spreads` holds the `leg_spread` of each, and `crowns` the row of the top of the head in the frame.
    """
    count = len(times)
    if count < 8:
        return None
    strides, rates, prior = _candidates(settings.shortest_stride_seconds, settings.longest_stride_seconds)
    centred = (times - times.mean()).astype(np.float32)
    drift = np.stack([np.full_like(centred, count**-0.5), centred / np.sqrt(centred @ centred)])

    # 1. The symmetric part, the rest and the head's bobbing, without the drift that a changing view gives.
    bands = (sketches[:, ::2] + sketches[:, 1::2].astype(np.float32)) * _BAND_WEIGHTS
    parts = (bands.reshape(-1, COLUMNS) @ _FOLDING).reshape(2, count, -1)
    parts -= drift.T @ (drift @ parts)
    grams = parts @ parts.transpose(0, 2, 1)
    total = float(grams.trace(axis1=1, axis2=2).sum())
    if total < 1:
        return None
    bob = crowns - drift.T @ (drift @ crowns)

    # 2. An orthonormal cosine and sine for each rate, and the share of each part that they explain.
    angles = rates[:, None] * centred
    waves = np.stack([np.cos(angles), np.sin(angles)])
    waves -= waves @ drift.T @ drift
    cosine, sine = waves
    cosine /= np.sqrt(np.vecdot(cosine, cosine) + 1e-3)[:, None]
    sine -= cosine * np.vecdot(cosine, sine)[:, None]
    sine /= np.sqrt(np.vecdot(sine, sine) + 1e-3)[:, None]
    shares = np.vecdot(waves @ grams[:, None], waves).sum(axis=1) / total
    bobbing = np.square(waves @ bob).sum(axis=0) / (bob @ bob + 0.1 * count)

    # 3. A rate PER_OCTAVE places on is twice as high: the step rate of the same stride.
    at_stride, at_step = shares[:, :-PER_OCTAVE], shares[:, PER_OCTAVE:]
    sideways = min(1, max(0, (np.sort(spreads)[count * 5 // 6] - 0.11) / 0.05))
    score = at_step.sum(axis=0) + (1 - 0.6 * sideways) * at_stride[0] + (1.2 - 0.8 * sideways) * at_stride[1]
    score[strides < 5 * (times[1:] - times[:-1]).min()] = 0  # too quick for this frame rate to show
    score *= prior * (1 + bobbing[PER_OCTAVE:])
    sharp = at_step.sum(axis=0) + 0.6 * at_stride.sum(axis=0)  # the quicker beat times the stride more closely
    repeats = (times[-1] - times[0]) / strides

    # 4. One slow wave fits any drift, so a rhythm that has not yet repeated must show its steps, or a usual sway.
    best = _summit(sharp, int(score.argmax()))
    sways = at_stride[1, best] > 0.35 and 0.8 < strides[best] < 1.4
    has_steps = at_step[:, best].sum() > (0.12 if strides[best] < 1.45 else 0.35) + 2 / count
    if best == 0 or not (repeats[best] > 1.4 or has_steps or sways):
        repeated = int((score * (repeats > 3)).argmax())
        best = _summit(sharp, repeated) if repeats[repeated] > 3 and score[repeated] > 0.3 * score.max() else 0
    if repeats[best] < 1 and times[-1] - times[0] < 1.8:  # a first stride's sway can pass for a slow one's step
        steps, usual = bobbing[PER_OCTAVE:], (strides > 0.8) & (strides < 1.4)
        early = _summit(steps, int((steps * usual).argmax()))
        if usual[early] and steps[early] > 0.2 and at_stride[:, early].sum() > 0.3:
            best, sharp = early, steps
    if not 0 < best < len(score) - 1:
        return None
    before, peak, after = sharp[best - 1 : best + 2].tolist()
    shift = (after - before) / (2 * max(2 * peak - before - after, 1e-9))
    explained = float(at_step[:, best].sum() + at_stride[:, best].sum())
    chance = min(4 / (count - 2), 0.9)
    return Rhythm(
        float(strides[best]) * 2 ** (-shift / PER_OCTAVE),
        min(1, max(0, (explained - chance) / (1 - chance))),
    )


def _summit(values: Floats, index: int) -> int:
    """The peak that is reached by climbing from `index`, or an end."""
    while 0 < index < len(values) - 1 and values[index] < max(values[index - 1], values[index + 1]):
        index += 1 if values[index + 1] > values[index - 1] else -1
    return index


@cache
def _candidates(shortest: float, longest: float) -> tuple[Floats, Floats, Floats]:
    """Stride times from long to short, their angular rates with an octave more, and a mild liking for usual ones."""
    steps = np.arange(-1, max(1, round(PER_OCTAVE * np.log2(longest / shortest))) + PER_OCTAVE + 2)
    periods = longest * 2 ** (-steps / PER_OCTAVE)
    strides = periods[:-PER_OCTAVE]
    prior = (1 + np.log2(strides / USUAL_STRIDE_SECONDS) ** 2) ** -0.4
    return strides, (2 * np.pi / periods).astype(np.float32), prior
