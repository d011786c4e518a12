"""Whether a span of one track is a stride of a walking person, and where it leads."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from gaitpipe.records import Direction, Image
from gaitpipe.stages.cycles.period import ROWS

LEAST_TRAVEL, MOST_TRAVEL = 0.25, 2.0  # body heights a stride; walkers cover about 0.8
CROSSING = 0.35  # body heights a stride across the picture
WIDEST_PHASE_GAP = 0.34  # of a step


class Sample(NamedTuple):
    """One usable silhouette. `x` is its upper half's centroid and `crown` its top, in the scene's pixels."""

    seconds: float
    x: float
    height: int
    crown: float
    spread: float
    aligned: Image
    sketch: Image


def of_one_height(samples: list[Sample]) -> list[Sample]:
    """Those whose height keeps to the others' trend. The tracker cannot judge a walker's first few silhouettes."""
    if len(samples) < 5:
        return samples
    pairs = zip(samples, samples[len(samples) // 3 :], strict=False)
    growth = median([(b.height - a.height) / (b.seconds - a.seconds) for a, b in pairs])
    levelled = [sample.height - growth * (sample.seconds - samples[0].seconds) for sample in samples]
    usual = median(levelled)
    return [one for one, height in zip(samples, levelled, strict=True) if abs(height - usual) < 0.1 * one.height]


def covers_a_step(times: Sequence[float], stride_seconds: float) -> bool:
    """Whether these moments show every phase of a step, and at least half of the stride itself."""
    if len(times) < 5 or sum(min(b - a, stride_seconds / 6) for a, b in pairwise(times)) < stride_seconds / 2:
        return False
    phases = sorted(2 * seconds / stride_seconds % 1 for seconds in times)
    return max(b - a for a, b in pairwise([*phases, phases[0] + 1])) <= WIDEST_PHASE_GAP


def looks_like_walking(samples: Sequence[Sample], heading: complex) -> bool:
    """Whether the legs move as a walker's do from this side, under a body that keeps its shape.

    What crosses the picture on swinging legs at a walker's speed is a walker, however ragged. Growing or shrinking in
    place is also what flicker and stray edges do, so there a head and a steady trunk must be seen.
    """
    sketches = np.array([sample.sketch for sample in samples], np.float32) / 255
    mean = sketches.mean(axis=0)
    widths, changes = mean.sum(axis=1), np.abs(sketches - mean).mean(axis=0).sum(axis=1)
    head, trunk, shins = np.s_[: ROWS // 8], np.s_[ROWS // 5 : ROWS // 2], np.s_[-ROWS // 4 :]
    trunk_width = widths[trunk].mean()
    trunk_change, shin_change = (changes[part].sum() / max(widths[part].sum(), 1) for part in (trunk, shins))
    if abs(heading.real) > MOST_TRAVEL or trunk_width > 0.5 * ROWS:
        return False
    if abs(heading.real) > CROSSING:
        return bool(shin_change > 0.4)
    has_head = widths[head].mean() < 0.75 * trunk_width
    return bool(has_head and trunk_width > 0.12 * ROWS and trunk_change < 0.33 and shin_change > 0.1)


def heading_of(samples: Sequence[Sample], stride_seconds: float, focal_pixels: float) -> complex | None:
    """Body heights a stride: to the right as the real part, and toward the camera as the imaginary one.

    It is None for someone who is starting, stopping or turning.
    """
    times, xs, heights = np.array([sample[:3] for sample in samples]).T
    middle = len(times) // 2
    height = float(heights.mean())
    whole, early, late = (_slope(times[part], xs[part]) for part in (np.s_[:], np.s_[: middle + 1], np.s_[middle:]))
    across = whole * stride_seconds / height
    if abs(across) > LEAST_TRAVEL and min(early / whole, late / whole) < 0.4:
        return None
    growth = _slope(times, heights)
    scatter = float(np.std(heights - growth * times))
    if abs(growth) * (times[-1] - times[0]) < 2 * scatter + 1:
        growth = 0  # no more than bobbing and a ragged outline would give
    return complex(across, growth * stride_seconds / height * min(focal_pixels / height, 8))


def _slope(times: Image, values: Image) -> float:
    centred = times - times.mean()
    return float(centred @ values / (centred @ centred))


def opposed(a: complex, b: complex) -> bool:
    """Whether two headings are both real travel, and lead back the way they came."""
    if min(abs(a), abs(b)) < LEAST_TRAVEL or (min(abs(a.real), abs(b.real)) > LEAST_TRAVEL and a.real * b.real > 0):
        return False
    return (a * b.conjugate()).real < -0.34 * abs(a) * abs(b)  # more than 110 degrees apart


def direction_of(heading: complex) -> Direction | None:
    if abs(heading) < LEAST_TRAVEL:
        return None
    if abs(heading.real) > 0.5 * abs(heading.imag):
        return "right" if heading.real > 0 else "left"
    return "toward" if heading.imag > 0 else "away"
