"""Which spans of a track are strides of one whole, walking person, and what a pass of them comes to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaitpipe.flaws import Reason
from gaitpipe.records import Cycle, Frame
from gaitpipe.stages.cycles.history import MAX_STRIDE_SECONDS, Sample
from gaitpipe.stages.cycles.period import TYPICAL_STRIDE_SECONDS, Rhythm
from gaitpipe.stages.cycles.pose import lacks_legs, takes_steps
from gaitpipe.stages.cycles.quality import MIN_PROBABILITY, MIN_PROBABILITY_STORED, Floats, Judgment, judge_stride
from gaitpipe.stages.cycles.reasons import Observations
from gaitpipe.stages.cycles.strides import (
    CROSSING,
    MIN_FRAMES,
    MIN_TRAVEL,
    Course,
    course_of,
    covers_a_step,
    direction_of,
    of_one_height,
)

STRIDE_LENIENCY = 0.3  # a stride needs this share of the probability that its whole pass does
MIN_PROBABILITY_AT_EDGE = 0.9  # of a stride whose feet touch the bottom of the picture
MIN_PERIODICITY_IN_PLACE = 0.22  # for someone who does not cross the picture, which is less proof of a stride
MIN_NEIGHBOUR_OVERLAP = 0.45  # of the longer of two spans
MIN_UNTIMED_SECONDS = 0.6  # one step
MIN_QUALITY = 0.3  # of footage; one wholly ragged stride falls short of it
ONE_STRIDE_DISCOUNT = 0.15  # of the quality; it halves with two strides, and so on


class Stride(NamedTuple):
    cycle: Cycle
    course: Course
    judgment: Judgment
    at_edge: bool


class StrideFilter:
    """Accepts or refuses the spans of one track, which is first seen in `frame`. `observed` keeps the reasons."""

    def __init__(self, track: int, frame: Frame) -> None:
        self.observed = Observations()
        self._min_probability = MIN_PROBABILITY_STORED if frame.segmenter == "stored" else MIN_PROBABILITY
        self._track, self._segmenter = track, frame.segmenter
        self.focal_pixels = max(frame.picture.luma.shape)  # a usual lens; it only scales travel in depth
        self._refused: list[tuple[float, float, Floats]] = []  # the start, end and logits of the latest refused spans

    def stride(self, samples: list[Sample], start: float, end: float, rhythm: Rhythm) -> Stride | None:
        seconds, samples = rhythm.stride_seconds, of_one_height(samples)
        times = tuple(sample.seconds for sample in samples)
        if not covers_a_step(times, seconds) or (course := course_of(samples, seconds, self.focal_pixels)) is None:
            return None
        at_edge = any(sample.at_edge for sample in samples)
        landmarks = tuple(sample.landmarks for sample in samples if sample.landmarks is not None)
        in_place = abs(course.travel.real) < CROSSING
        refusal = None
        if self._segmenter not in ("stored", "person") and abs(course.travel) < MIN_TRAVEL:
            refusal = Reason.FEET_OUT if at_edge else Reason.ON_THE_SPOT
        elif landmarks and lacks_legs(np.array(landmarks)):
            refusal = Reason.LEGS_HIDDEN
        elif landmarks and in_place and not takes_steps(np.array(landmarks)):
            refusal = Reason.NOT_WALKING
        if refusal:
            self.observed.refusals[refusal] += 1
        if refusal or (in_place and rhythm.periodicity < MIN_PERIODICITY_IN_PLACE):
            return None

        silhouettes = tuple(sample.aligned for sample in samples)
        own = judge_stride(np.array(silhouettes), (np.array(times) - start) / seconds, course.travel)
        # Refused neighbours count too, or a doubtful walker would be tried until one span passed by chance.
        self._refused = [span for span in self._refused if _overlap(start, end, *span[:2]) > MIN_NEIGHBOUR_OVERLAP]
        judgment = Judgment(np.mean([own.logits, *(logits for *_, logits in self._refused)], axis=0))
        if judgment.probability < (MIN_PROBABILITY_AT_EDGE if at_edge else STRIDE_LENIENCY * self._min_probability):
            self._refused.append((start, end, own.logits))
            self.observed.refuse(judgment, at_edge)
            return None
        points = landmarks if len(landmarks) == len(times) else None
        cycle = Cycle(self._track, start, end, seconds, direction_of(course.heading), times, silhouettes, None, points)
        return Stride(cycle, course, judgment, at_edge)

    def quality(self, judgment: Judgment, strides: int) -> float:
        """Of a pass with this judgment over so many strides. It is 0 for one that is no walk."""
        quality = judgment.quality * (1 - ONE_STRIDE_DISCOUNT / strides)
        too_poor = quality < MIN_QUALITY and self._segmenter != "stored"
        return 0 if too_poor or judgment.probability < self._min_probability else quality

    def untimed(self, samples: Sequence[Sample]) -> Cycle | None:
        """All of a stored sequence as one cycle, where a data set has cut it too short to measure its rhythm."""
        if self._segmenter != "stored" or len(samples) < MIN_FRAMES:
            return None
        times, silhouettes = tuple(one.seconds for one in samples), tuple(one.aligned for one in samples)
        if not MIN_UNTIMED_SECONDS <= times[-1] - times[0] < MAX_STRIDE_SECONDS:
            return None
        judgment = judge_stride(np.array(silhouettes), np.array(times) / TYPICAL_STRIDE_SECONDS, 0)
        if judgment.probability < STRIDE_LENIENCY * MIN_PROBABILITY:
            return None
        quality = self.quality(judgment, 1)
        return Cycle(
            self._track, times[0], times[-1], TYPICAL_STRIDE_SECONDS, None, times, silhouettes, quality=quality
        )


def _overlap(start: float, end: float, other_start: float, other_end: float) -> float:
    return (min(end, other_end) - max(start, other_start)) / max(end - start, other_end - other_start)


class Pass:
    """Running sums over the strides of one pass."""

    def __init__(self) -> None:
        self.strides, self.end, self.at_edge = 0, 0.0, False
        self._travel, self._facing, self._logits = 0j, 0j, np.zeros(1, np.float32)
        self._stride_seconds = self._weight = 0.0

    def add(self, stride: Stride, window_seconds: float) -> None:
        """`window_seconds` is the time over which the stride's rhythm was measured."""
        self.strides, self.end, self.at_edge = self.strides + 1, stride.cycle.end, stride.at_edge
        self._travel += stride.course.travel
        self._facing += stride.course.facing or 0
        self._logits = self._logits + stride.judgment.logits
        weight = window_seconds**3  # as the precision of a frequency grows
        self._stride_seconds += weight * stride.cycle.stride_seconds
        self._weight += weight

    @property
    def course(self) -> Course:
        return Course(self._travel / self.strides, self._facing / self.strides or None)

    @property
    def stride_seconds(self) -> float:
        return self._stride_seconds / self._weight

    @property
    def judgment(self) -> Judgment:
        return Judgment(self._logits / np.float32(self.strides))
