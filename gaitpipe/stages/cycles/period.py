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

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

ROWS, COLUMNS = GEI_HEIGHT // 4, GEI_WIDTH // 4  # of a thumbnail
BANDS = ROWS // 2
PER_OCTAVE = 12  # stride times tried between one and its double
MIN_FRAMES = 8
MIN_FRAMES_PER_STRIDE = 5

TYPICAL_STRIDE_SECONDS = 1.05
USUAL_STRIDE_SECONDS = (0.8, 1.4)
SLOW_STRIDE_SECONDS = 1.45
FIRST_STRIDE_SECONDS = 1.8  # in view for less than this, a walker may still be on their first stride

FRONTAL_SPREAD, SIDEWAYS_SPREAD = 0.11, 0.16  # body heights: the legs' widest `leg_spread` in each view
FRONTAL_WEIGHTS, SIDEWAYS_WEIGHTS = (1.0, 1.2), (0.4, 0.4)  # of the symmetric and antisymmetric change at stride rate
TIMING_WEIGHT = 0.6  # of the stride rate beside the step rate, which times a stride more closely
BOB_NOISE = 0.1  # square pixels by which a still crown varies
SWING_NOISE = 0.002  # the same for still feet, in square body heights

# Shares of the variance, unless they say otherwise, by which a rhythm is believed.
MIN_STEP_POWER, MIN_SLOW_STEP_POWER = 0.12, 0.35
MIN_SWAY_POWER = 0.35
MIN_FIRST_BOB_POWER, MIN_FIRST_STRIDE_POWER = 0.2, 0.3
MIN_REPEATS, MIN_RUNNER_UP_REPEATS = 1.4, 3  # strides
MIN_RUNNER_UP_SCORE = 0.3  # of the best score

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
_BAND_WEIGHTS = np.where(np.arange(BANDS) < 0.55 * BANDS, 0.5, 1).astype(np.float32)[:, None]  # the legs count double


class Signals(NamedTuple):
    """A run of silhouettes: their `thumbnails` (n, ROWS, COLUMNS), and for each a number of every other kind."""

    times: Floats
    thumbnails: Image
    spreads: Floats  # from `leg_spread`
    crowns: Floats  # the row of the top of the head in the scene
    swings: Floats | None = None  # from `pose.swings`, where there are landmarks


class Rhythm(NamedTuple):
    stride_seconds: float
    periodicity: float  # the share of the silhouettes' variance that the rhythm explains, beyond what chance would


class _Periodogram(NamedTuple):
    """For each stride time that is tried, the share of the variance that a sinusoid explains.

    `at_stride` and `at_step` are (2, strides): of the silhouettes' symmetric part, then of their antisymmetric part.
    `bob` is of the height of the head, at the step rate.
    """

    strides: Floats
    at_stride: Floats
    at_step: Floats
    bob: Floats


def thumbnail(aligned: Image) -> Image:
    """The small copy of an aligned silhouette that rhythms are found in."""
    return cv2.resize(cv2.resize(aligned, (2 * COLUMNS, 2 * ROWS)), (COLUMNS, ROWS))


def leg_spread(thumbnail: Image) -> float:
    """How far the lowest quarter lies from the centre line, as a root mean square in body heights."""
    area, moment = (_LEG_MOMENTS @ thumbnail[-ROWS // 4 :].ravel()).tolist()
    return float((moment / max(area, 1)) ** 0.5)


def find_rhythm(signals: Signals, shortest: float, longest: float, real_time: bool = True) -> Rhythm | None:
    """The best stride from `shortest` to `longest` seconds, if any. In `real_time`, usual ones are preferred."""
    times = signals.times
    if len(times) < MIN_FRAMES:
        return None
    strides, rates, prior = _candidates(shortest, longest)
    # 1. How much of the change each stride time explains, at its own rate and at twice that.
    if (power := _periodogram(signals, strides, rates)) is None:
        return None
    # 2. Which of them is most like a stride, and not like a step or two strides.
    scores = _scores(power, times, signals.spreads) * (1 + power.bob) * (prior if real_time else 1)
    # 3. Its peak, if enough of it has been seen.
    seconds = float(times[-1] - times[0])
    timing = power.at_step.sum(axis=0) + TIMING_WEIGHT * power.at_stride.sum(axis=0)
    best = _believed_peak(power, scores, timing, seconds, len(times))
    if seconds < min(strides[best], FIRST_STRIDE_SECONDS) and (first := _first_stride(power)) is not None:
        best, timing = first, power.bob
    if not 0 < best < len(strides) - 1:
        return None
    # 4. The top of a parabola through that peak.
    before, peak, after = timing[best - 1 : best + 2].tolist()
    shift = (after - before) / (2 * max(2 * peak - before - after, 1e-9))
    explained = float(power.at_step[:, best].sum() + power.at_stride[:, best].sum())
    chance = min(4 / (len(times) - 2), 0.9)  # what four sinusoids explain of noise
    periodicity = min(1, max(0, (explained - chance) / (1 - chance)))
    return Rhythm(float(strides[best]) * 2 ** (-shift / PER_OCTAVE), periodicity)


def _periodogram(signals: Signals, strides: Floats, rates: Floats) -> _Periodogram | None:
    """Least-squares power, without the linear trend that a changing view gives. None if nothing changes."""
    times, thumbnails, _, crowns, swings = signals
    count = len(times)
    centred = (times - times.mean()).astype(np.float32)
    trend = np.stack([np.full_like(centred, count**-0.5), centred / np.sqrt(centred @ centred)])

    bands = (thumbnails[:, ::2] + thumbnails[:, 1::2].astype(np.float32)) * _BAND_WEIGHTS
    parts = (bands.reshape(-1, COLUMNS) @ _FOLDING).reshape(2, count, -1)
    parts -= trend.T @ (trend @ parts)
    grams = parts @ parts.transpose(0, 2, 1)
    variance = float(grams.trace(axis1=1, axis2=2).sum())
    if variance < 1:
        return None

    waves = _orthonormal_waves(rates[:, None] * centred, trend)
    shares = np.vecdot(waves @ grams[:, None], waves).sum(axis=1) / variance

    def shares_of(signal: Floats, noise: float) -> Floats:
        signal = signal - trend.T @ (trend @ signal)
        return np.square(waves @ signal).sum(axis=0) / (signal @ signal + noise * count)

    # A rate PER_OCTAVE places on is twice as high: the step rate of the same stride.
    at_stride, at_step = shares[:, :-PER_OCTAVE].copy(), shares[:, PER_OCTAVE:]
    if swings is not None:  # on a bend, the changing view drowns the silhouettes' own rhythm
        at_stride[1] += shares_of(swings, SWING_NOISE)[:-PER_OCTAVE] * (1 - shares.sum(axis=0).max())
    return _Periodogram(strides, at_stride, at_step, shares_of(crowns, BOB_NOISE)[PER_OCTAVE:])


def _orthonormal_waves(angles: Floats, trend: Floats) -> Floats:
    """A cosine and a sine (2, rates, n) of `angles` (rates, n), orthogonal to each other and to the `trend`."""
    waves = np.stack([np.cos(angles), np.sin(angles)])
    waves -= waves @ trend.T @ trend
    cosine, sine = waves
    cosine /= np.sqrt(np.vecdot(cosine, cosine) + 1e-3)[:, None]
    sine -= cosine * np.vecdot(cosine, sine)[:, None]
    sine /= np.sqrt(np.vecdot(sine, sine) + 1e-3)[:, None]
    return waves


def _scores(power: _Periodogram, times: Floats, spreads: Floats) -> Floats:
    """The power at the step rate, and as much of that at the stride rate as this view should show."""
    widest = float(np.sort(spreads)[len(spreads) * 5 // 6])
    sideways = min(1, max(0, (widest - FRONTAL_SPREAD) / (SIDEWAYS_SPREAD - FRONTAL_SPREAD)))
    weights = (1 - sideways) * np.array(FRONTAL_WEIGHTS) + sideways * np.array(SIDEWAYS_WEIGHTS)
    scores = power.at_step.sum(axis=0) + weights @ power.at_stride
    scores[power.strides < MIN_FRAMES_PER_STRIDE * (times[1:] - times[:-1]).min()] = 0
    return scores


def _believed_peak(power: _Periodogram, scores: Floats, timing: Floats, seconds: float, count: int) -> int:
    """The index of the stride time, or 0 for none.

    One slow wave fits any drift, so a rhythm that has not yet repeated must show its steps, or a sway at a usual rate.
    Failing that, a weaker rhythm that has repeated often will do.
    """
    repeats = seconds / power.strides
    best = _nearest_peak(timing, int(scores.argmax()))
    stride = power.strides[best]
    min_step_power = (MIN_STEP_POWER if stride < SLOW_STRIDE_SECONDS else MIN_SLOW_STEP_POWER) + 2 / count
    has_steps = power.at_step[:, best].sum() > min_step_power
    sways = power.at_stride[1, best] > MIN_SWAY_POWER and USUAL_STRIDE_SECONDS[0] < stride < USUAL_STRIDE_SECONDS[1]
    if best and (repeats[best] > MIN_REPEATS or has_steps or sways):
        return best
    repeated = scores * (repeats > MIN_RUNNER_UP_REPEATS)
    return _nearest_peak(timing, int(repeated.argmax())) if repeated.max() > MIN_RUNNER_UP_SCORE * scores.max() else 0


def _first_stride(power: _Periodogram) -> int | None:
    """The index of a usual stride that the head's bobbing shows. Its sway alone can pass for a slow stride's step."""
    usual = (power.strides > USUAL_STRIDE_SECONDS[0]) & (power.strides < USUAL_STRIDE_SECONDS[1])
    best = _nearest_peak(power.bob, int((power.bob * usual).argmax()))
    shown = power.bob[best] > MIN_FIRST_BOB_POWER and power.at_stride[:, best].sum() > MIN_FIRST_STRIDE_POWER
    return best if usual[best] and shown else None


def _nearest_peak(values: Floats, index: int) -> int:
    """The peak that is reached by climbing from `index`, or an end."""
    while 0 < index < len(values) - 1 and values[index] < max(values[index - 1], values[index + 1]):
        index += 1 if values[index + 1] > values[index - 1] else -1
    return index


@cache
def _candidates(shortest: float, longest: float) -> tuple[Floats, Floats, Floats]:
    """Stride times from long to short, their angular rates with an octave more, and a mild prior for usual ones."""
    steps = np.arange(-1, max(1, round(PER_OCTAVE * np.log2(longest / shortest))) + PER_OCTAVE + 2)
    periods = longest * 2 ** (-steps / PER_OCTAVE)
    strides = periods[:-PER_OCTAVE]
    prior = (1 + np.log2(strides / TYPICAL_STRIDE_SECONDS) ** 2) ** -0.4
    return strides, (2 * np.pi / periods).astype(np.float32), prior
