"""Whether a span of one track holds a whole, steady stride, and where it leads."""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import Direction
from gaitpipe.stages.cycles.history import Sample
from gaitpipe.stages.cycles.pose import facings

MIN_TRAVEL = 0.25  # body heights a stride; walkers cover about 0.8
CROSSING = 0.35  # body heights a stride, from which a walker plainly crosses the picture
MIN_FRAMES = 5
MAX_PHASE_GAP = 0.34  # of a step
MAX_HEIGHT_ERROR = 0.1  # body heights
MIN_HALF_SPEED = 0.4  # of the stride's speed, in each of its halves; with less, the walker starts or stops
MAX_DISTANCE = 8  # body heights from the camera; further off, growth says too little about travel
MAX_BEND_DEGREES = 90  # between the halves of one stride
TURN_DEGREES = 55  # from a pass's heading to that of a stride which begins another, where landmarks tell
TRAVEL_TURN_DEGREES = 70  # the same where travel must tell, which does so less closely


class Course(NamedTuple):
    """Each is to the right as its real part, and toward the camera as its imaginary one.

    `travel` is in body heights a stride. `facing` has a length of 1 for one stride, and is known only from landmarks.
    """

    travel: complex
    facing: complex | None

    @property
    def heading(self) -> complex:
        return self.travel if self.facing is None or abs(self.travel.real) > CROSSING else self.facing


def of_one_height(samples: list[Sample]) -> list[Sample]:
    """Those whose height keeps to the others' trend. The tracker cannot judge a walker's first few silhouettes."""
    if len(samples) < MIN_FRAMES:
        return samples
    pairs = zip(samples, samples[len(samples) // 3 :], strict=False)
    growth = median([(b.height - a.height) / (b.seconds - a.seconds) for a, b in pairs])
    levelled = [sample.height - growth * (sample.seconds - samples[0].seconds) for sample in samples]
    usual = median(levelled)
    heights = zip(samples, levelled, strict=True)
    return [sample for sample, height in heights if abs(height - usual) < MAX_HEIGHT_ERROR * sample.height]


def covers_a_step(times: Sequence[float], stride_seconds: float) -> bool:
    """Whether these moments show every phase of a step, and at least half of the stride itself."""
    if len(times) < MIN_FRAMES or sum(min(b - a, stride_seconds / 6) for a, b in pairwise(times)) < stride_seconds / 2:
        return False
    phases = sorted(2 * seconds / stride_seconds % 1 for seconds in times)
    return max(b - a for a, b in pairwise([*phases, phases[0] + 1])) <= MAX_PHASE_GAP


def course_of(samples: Sequence[Sample], stride_seconds: float, focal_pixels: float) -> Course | None:
    """None for someone who is starting, stopping or turning round."""
    times, xs, heights = np.array([sample[:3] for sample in samples]).T
    middle = len(times) // 2
    halves = np.s_[: middle + 1], np.s_[middle:]
    height, speed, growth = float(heights.mean()), _slope(times, xs), _slope(times, heights)
    if abs(growth) * (times[-1] - times[0]) < 2 * float(np.std(heights - growth * times)) + 1:
        growth = 0  # no more than bobbing and a ragged outline would give
    travel = travel_of(speed, growth, height, focal_pixels) * stride_seconds

    if all(sample.landmarks is not None for sample in samples):  # the camera may be following, so travel says little
        facing = facings(np.array([sample.landmarks for sample in samples]))
        if _degrees_between(*(complex(facing[half].mean()) for half in halves)) > MAX_BEND_DEGREES:
            return None
        return Course(travel, cmath.rect(1, cmath.phase(facing.mean())))
    if abs(travel.real) > MIN_TRAVEL and min(_slope(times[half], xs[half]) / speed for half in halves) < MIN_HALF_SPEED:
        return None
    return Course(travel, None)


def travel_of(shift: float, growth: float, height: float, focal_pixels: float) -> complex:
    """The way in body heights of someone who moved `shift` pixels to the right and grew by `growth` pixels."""
    return complex(shift, growth * min(focal_pixels / height, MAX_DISTANCE)) / height


def _slope(times: NDArray[np.floating], values: NDArray[np.floating]) -> float:
    centred = times - times.mean()
    return float(centred @ values / (centred @ centred))


def has_turned(course: Course, before: Course) -> bool:
    """Whether a stride leads another way than the mean course of the pass `before` it."""
    crossing = min(abs(course.travel.real), abs(before.travel.real)) > MIN_TRAVEL
    if crossing and course.travel.real * before.travel.real < 0:
        return True
    bent = _degrees_between(course.travel, before.travel) > TRAVEL_TURN_DEGREES
    if course.facing is not None and before.facing is not None:
        # A small walker's landmarks waver, so their way must bend too if it can be seen.
        return _degrees_between(course.facing, before.facing) > TURN_DEGREES and (bent or not crossing)
    # Crossing the picture is surer evidence than growing.
    return bent and not crossing and min(abs(course.travel), abs(before.travel)) >= MIN_TRAVEL


def _degrees_between(a: complex, b: complex) -> float:
    return abs(math.degrees(cmath.phase(a * b.conjugate())))


def direction_of(heading: complex) -> Direction | None:
    if abs(heading) < MIN_TRAVEL:
        return None
    if abs(heading.real) > 0.5 * abs(heading.imag):
        return "right" if heading.real > 0 else "left"
    return "toward" if heading.imag > 0 else "away"
