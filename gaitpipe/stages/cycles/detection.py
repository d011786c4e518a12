"""Cut each track into gait cycles, and its cycles into passes in one direction."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, CycleSettings, Settings
from gaitpipe.flaws import Flaw, Reason
from gaitpipe.records import LOST_SECONDS, Cycle, Ending, Frame, Silhouette
from gaitpipe.stages.alignment import aligned, upper_centroid
from gaitpipe.stages.cycles.history import MAX_STRIDE_SECONDS, History, Sample
from gaitpipe.stages.cycles.period import Rhythm, leg_spread, thumbnail
from gaitpipe.stages.cycles.quality import MIN_PROBABILITY, MIN_PROBABILITY_STORED, Floats, Judgment, judge_stride
from gaitpipe.stages.cycles.reasons import Evidence
from gaitpipe.stages.cycles.strides import (
    CROSSING,
    MIN_TRAVEL,
    Course,
    course_of,
    covers_a_step,
    direction_of,
    has_turned,
    of_one_height,
)

MIN_SHARE = 0.7  # of a stride: where no whole one is seen, this much still holds every phase of a step
FIRST_LOOK_SECONDS = 0.5
RETRY_SECONDS = 0.12
PAUSE_SECONDS = 3.7  # without a cycle for this long, the pass is over
MIN_PERIODICITY_IN_PLACE = 0.22  # for someone who does not cross the picture, which is less proof of a stride
STRIDE_LENIENCY = 0.4  # a stride needs this share of the probability that its whole pass does
MIN_PROBABILITY_AT_EDGE = 0.9  # of a stride whose feet touch the bottom of the picture
MAX_EDGE_GAP = 0.06  # body heights: soles that were never further from the bottom walk along it, and not out of it
ONE_STRIDE_DISCOUNT = 0.15  # of the quality; it halves with two strides, and so on


def detect_cycles(frames: Iterable[Frame], settings: Settings = DEFAULTS) -> Generator[Frame, None, None]:
    """Add each silhouette's `signal`, the open `tracks`, the `cycles` as they are completed, and passes' `endings`.

    A track ends at a `cut`, or when it has been neither seen nor listed in `tracks` for 0.6 s. A `closing` record
    after the last frame ends the rest. Each stride is judged as `quality` describes, stored masks leniently. A walker
    must travel, unless their masks are stored or the person network's: background subtraction cannot outline
    someone who stays in one place.
    """
    walkers: dict[int, _Walker] = {}
    frame = None
    for frame in frames:
        if not walkers and not frame.silhouettes:
            yield frame
            continue
        events: list[Cycle | Ending] = []
        in_view = {*frame.tracks, *(body.track for body in frame.silhouettes)}
        for number, walker in list(walkers.items()):
            if frame.cut or (number not in in_view and frame.seconds - walker.last_seen > LOST_SECONDS):
                walkers.pop(number).leave(events)
        bodies = []
        for body in frame.silhouettes:
            if body.track is not None:
                if body.track not in walkers:
                    walkers[body.track] = _Walker(body.track, frame, settings.cycles)
                body = walkers[body.track].see(body, frame, events)
            bodies.append(body)
        yield _with_events(replace(frame, silhouettes=tuple(bodies), tracks=tuple(walkers)), events)
    if frame is not None:
        events = []
        for walker in walkers.values():
            walker.leave(events)
        yield _with_events(frame.closed(), events)


def _with_events(frame: Frame, events: list[Cycle | Ending]) -> Frame:
    if not events:
        return frame
    cycles = tuple(event for event in events if isinstance(event, Cycle))
    return replace(frame, cycles=cycles, endings=tuple(event for event in events if isinstance(event, Ending)))


class _Stride(NamedTuple):
    cycle: Cycle
    course: Course
    judgment: Judgment
    at_edge: bool


class _Pass:
    """Running sums over the strides of one pass."""

    def __init__(self) -> None:
        self.strides, self.end, self.at_edge = 0, 0.0, False
        self._travel, self._facing, self._logits = 0j, 0j, np.zeros(1, np.float32)
        self._stride_seconds = self._weight = 0.0

    def add(self, stride: _Stride, history: History) -> None:
        self.strides, self.end, self.at_edge = self.strides + 1, stride.cycle.end, stride.at_edge
        self._travel += stride.course.travel
        self._facing += stride.course.facing or 0
        self._logits = self._logits + stride.judgment.logits
        weight = history.window_seconds**3  # as the precision of a frequency grows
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
        return Judgment(self._logits / self.strides)

    def quality(self, min_probability: float) -> float:
        """0 if it is no walk."""
        judgment = self.judgment
        return (
            judgment.quality * (1 - ONE_STRIDE_DISCOUNT / self.strides)
            if judgment.probability >= min_probability
            else 0
        )


class _Walker:
    """One track: its latest silhouettes, and the pass that it is on."""

    def __init__(self, track: int, frame: Frame, settings: CycleSettings) -> None:
        self.track, self.history, self.evidence = track, History(settings), Evidence()
        self.min_probability = MIN_PROBABILITY_STORED if frame.segmenter == "stored" else MIN_PROBABILITY
        self.must_travel = frame.segmenter not in ("stored", "person")
        self.focal_pixels = max(frame.picture.luma.shape)  # a usual lens; it only scales travel in depth
        self.appeared = self.last_seen = frame.seconds
        self.cursor = self.due = frame.seconds  # where the next cycle begins, and when to look for it
        self.current: _Pass | None = None
        self.refused: list[tuple[float, Floats]] = []  # the start and the logits of the latest refused spans
        self.walked, self.along_the_edge = False, True

    def see(self, body: Silhouette, frame: Frame, events: list[Cycle | Ending]) -> Silhouette:
        self.last_seen = now = frame.seconds
        if self.current and now - self.current.end > PAUSE_SECONDS * self.history.slowness:
            self._end_pass(self.current, events)
        self.evidence.see(body)
        sample = self._sample(body, frame)
        if sample is None:
            return body
        if not self.history.samples:
            self.cursor, self.due = now, now + FIRST_LOOK_SECONDS
        self.history.samples.append(sample)
        if now >= self.due:
            self._look(events)
        if sample.at_edge:
            return replace(body, flaw=None, aligned=sample.aligned, signal=sample.spread) if self.current else body
        return replace(body, signal=sample.spread)

    def leave(self, events: list[Cycle | Ending]) -> None:
        if len(self.history.samples) > 1:
            if not self.current:  # spans were passed over on a rhythm that may have been wrong, and now all is seen
                self.cursor = self.appeared
            self._look(events, leaving=True)
        if self.current:
            self._end_pass(self.current, events, left=True)
        elif not self.walked:
            events.append(self.evidence.ending(self.track, self.appeared, self.last_seen))

    def _sample(self, body: Silhouette, frame: Frame) -> Sample | None:
        """Feet on the bottom border may be whole or cut off. If they have kept to it, the judge will tell which."""
        left, top, _, bottom = body.xyxy
        image, at_edge = body.aligned, body.flaw is Flaw.FEET_OUT and self.along_the_edge and body.landmarks is None
        if at_edge:
            image = aligned(body.mask)
        elif image is None:
            return None
        elif self.along_the_edge and len(frame.picture.luma) - bottom > MAX_EDGE_GAP * (bottom - top):
            self.along_the_edge = False
            self.history.samples = [sample for sample in self.history.samples if not sample.at_edge]
        small = thumbnail(image)
        x, crown = left + upper_centroid(body.mask) - frame.camera_xy[0], top - frame.camera_xy[1]
        spread = leg_spread(small)
        return Sample(frame.seconds, x, bottom - top, crown, spread, image, small, body.aligned_landmarks, at_edge)

    def _look(self, events: list[Cycle | Ending], leaving: bool = False) -> None:
        """Emit every cycle that has been completed since the cursor."""
        history = self.history
        rhythm = history.rhythm(settled=self.current is not None)
        now, seconds = history.samples[-1].seconds, history.window_seconds
        self.due = now + RETRY_SECONDS * history.slowness
        if rhythm is None:
            if seconds > MAX_STRIDE_SECONDS:
                self.due = now + 3 * RETRY_SECONDS
            return
        stride = rhythm.stride_seconds
        self.cursor = max(self.cursor, now - seconds)
        seen_until = now + seconds / max(len(history.between(now - seconds - 1e-6, now)), 1)
        while self.cursor + stride <= seen_until:
            self.cursor += stride if self._take(self.cursor, self.cursor + stride, rhythm, events) else stride / 6
        if leaving and not self.current and seen_until - self.cursor >= MIN_SHARE * stride:
            self._take(self.cursor, now + 1e-6, rhythm, events)
        if self.current:
            self.due = max(self.due, self.cursor + stride)

    def _take(self, start: float, end: float, rhythm: Rhythm, events: list[Cycle | Ending]) -> bool:
        """Emit the span as a cycle if it is one, ending the pass first if the walker has turned."""
        stride = self._stride(start, end, rhythm)
        if stride is None:
            return False
        if self.current and has_turned(stride.course, self.current.course):
            self._end_pass(self.current, events, turned=True)
        self.current = self.current or _Pass()
        self.current.add(stride, self.history)
        events.append(replace(stride.cycle, quality=self.current.quality(self.min_probability)))
        return True

    def _stride(self, start: float, end: float, rhythm: Rhythm) -> _Stride | None:
        seconds = rhythm.stride_seconds
        within = of_one_height(self.history.between(start, end))
        times = tuple(sample.seconds for sample in within)
        if not covers_a_step(times, seconds) or (course := course_of(within, seconds, self.focal_pixels)) is None:
            return None
        at_edge = any(sample.at_edge for sample in within)
        if self.must_travel and abs(course.travel) < MIN_TRAVEL:
            self.evidence.refusals[Reason.FEET_OUT if at_edge else Reason.ON_THE_SPOT] += 1
            return None
        if abs(course.travel.real) < CROSSING and rhythm.periodicity < MIN_PERIODICITY_IN_PLACE:
            return None
        silhouettes = tuple(sample.aligned for sample in within)
        own = judge_stride(np.array(silhouettes), (np.array(times) - start) / seconds, course.travel)
        # Refused spans that share most of its frames count too, or a doubtful walker would be tried until they pass.
        self.refused = [(begun, logits) for begun, logits in self.refused if abs(start - begun) < 0.55 * seconds]
        judgment = Judgment(np.mean([own.logits, *(logits for _, logits in self.refused)], axis=0))
        if judgment.probability < (MIN_PROBABILITY_AT_EDGE if at_edge else STRIDE_LENIENCY * self.min_probability):
            self.refused.append((start, own.logits))
            self.evidence.refuse(judgment, at_edge)
            return None
        landmarks = tuple(sample.landmarks for sample in within if sample.landmarks is not None)
        cycle = Cycle(self.track, start, end, seconds, direction_of(course.heading), times, silhouettes)
        if len(landmarks) == len(times):
            cycle = replace(cycle, landmarks=landmarks)
        return _Stride(cycle, course, judgment, at_edge)

    def _end_pass(
        self, ended: _Pass, events: list[Cycle | Ending], *, turned: bool = False, left: bool = False
    ) -> None:
        remainder = None if turned else self._remainder(ended)
        end = self.last_seen if left else ended.end
        if quality := ended.quality(self.min_probability):
            events.append(Ending(self.track, self.appeared, end, None, ended.stride_seconds, quality, remainder))
            self.walked = True
        else:
            reason = self.evidence.refuse(ended.judgment, ended.at_edge)
            whole_track = left and not self.walked
            events.append(
                self.evidence.ending(self.track, self.appeared, end)
                if whole_track
                else Ending(self.track, self.appeared, end, reason)
            )
        self.appeared, self.cursor, self.current = ended.end, max(self.cursor, ended.end), None
        if not turned or ended.course.facing is None:  # landmarks carry the rhythm round a bend
            self.history.forget_before(ended.end)

    def _remainder(self, ended: _Pass) -> Cycle | None:
        """One more stride, which ends with the last silhouette, if it belongs to the pass. It is added to that."""
        now = self.history.samples[-1].seconds
        if not 0 < now - ended.end < MAX_STRIDE_SECONDS * self.history.slowness:
            return None
        rhythm = self.history.rhythm(settled=True)
        stride = rhythm and self._stride(now - rhythm.stride_seconds, now + 1e-6, rhythm)
        if not stride or has_turned(stride.course, ended.course):
            return None
        ended.add(stride, self.history)
        return stride.cycle
