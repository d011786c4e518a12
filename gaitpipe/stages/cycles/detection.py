"""Cut each track into gait cycles, and its cycles into passes in one direction."""

from collections.abc import Generator, Iterable

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, CycleSettings, Settings
from gaitpipe.flaws import Flaw
from gaitpipe.records import LOST_SECONDS, Cycle, Ending, Frame, Silhouette
from gaitpipe.stages.alignment import aligned, upper_centroid
from gaitpipe.stages.cycles.history import MAX_STRIDE_SECONDS, History, Sample
from gaitpipe.stages.cycles.passes import Pass, Stride, StrideFilter
from gaitpipe.stages.cycles.period import TYPICAL_STRIDE_SECONDS, Rhythm, leg_spread, thumbnail
from gaitpipe.stages.cycles.strides import has_turned, travel_of

MIN_SHARE = 0.7  # of a stride: where no whole one is seen, this much still holds every phase of a step
FIRST_LOOK_SECONDS = 0.5
FIRST_LOOK_TRAVEL = 0.7  # body heights; no rhythm is looked for before a usual stride's time or way has passed
MIN_FIRST_TRAVEL, MIN_FIRST_REPEATS = 0.5, 1.5  # body heights a stride, or else strides seen
MIN_FIRST_PERIODICITY = 0.6  # for a way in depth to count, since one foot coming forward looks like that too
RETRY_SECONDS = 0.18
PAUSE_SECONDS = 3.7  # without a cycle for this long, the pass is over
MAX_EDGE_GAP = 0.06  # body heights: soles that were never further from the bottom walk along it, and not out of it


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


class _Walker:
    """One track: its latest silhouettes, and the pass that it is on."""

    def __init__(self, track: int, frame: Frame, settings: CycleSettings) -> None:
        self.track, self.history, self.filter = track, History(settings), StrideFilter(track, frame)
        self.first_seen = self.last_seen = self.appeared = frame.seconds  # the last is for this pass
        self.cursor = self.due = frame.seconds  # where the next cycle begins, and when to look for it
        self.current: Pass | None = None
        self.walked, self.along_the_edge = False, True

    def see(self, body: Silhouette, frame: Frame, events: list[Cycle | Ending]) -> Silhouette:
        self.last_seen = now = frame.seconds
        if self.current and now - self.current.end > PAUSE_SECONDS * self.history.slowness:
            self._end_pass(self.current, events)
        self.filter.observed.see(body)
        sample = self._sample(body, frame)
        if sample is None:
            return body
        if not self.history.samples:
            self.cursor, self.due = now, now + FIRST_LOOK_SECONDS
        self.history.samples.append(sample)
        if now >= self.due and _is_under_way(self.history.samples[0], sample):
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
        elif self.walked:
            return
        elif cycle := self.filter.untimed(self.history.samples):
            events += cycle, Ending(self.track, self.appeared, self.last_seen, quality=cycle.quality)
        else:
            events.append(self.filter.observed.ending(self.track, self.first_seen, self.last_seen))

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
                self.due = now + 2 * RETRY_SECONDS
            return
        stride = rhythm.stride_seconds
        if not (self.current or leaving or self._is_proven(rhythm)):
            return
        self.cursor = max(self.cursor, now - seconds)
        seen_until = now + seconds / max(len(history.between(now - seconds - 1e-6, now)), 1)
        while self.cursor + stride <= seen_until:
            self.cursor += stride if self._take(self.cursor, self.cursor + stride, rhythm, events) else stride / 6
        if leaving and not self.current and seen_until - self.cursor >= MIN_SHARE * stride:
            self._take(self.cursor, now + 1e-6, rhythm, events)
        if self.current:
            self.due = max(self.due, self.cursor + stride)

    def _is_proven(self, rhythm: Rhythm) -> bool:
        """Whether a rhythm has repeated, or covers a stride's way. Else it may be a mere part of a slower one."""
        first, last = self.history.samples[0], self.history.samples[-1]
        strides = (last.seconds - first.seconds) / rhythm.stride_seconds
        way = travel_of(last.x - first.x, last.height - first.height, last.height, self.filter.focal_pixels)
        covered = abs(way if rhythm.periodicity > MIN_FIRST_PERIODICITY else way.real)
        return strides > MIN_FIRST_REPEATS or covered > MIN_FIRST_TRAVEL * strides

    def _take(self, start: float, end: float, rhythm: Rhythm, events: list[Cycle | Ending]) -> bool:
        """Emit the span as a cycle if it is one, ending the pass first if the walker has turned."""
        stride = self._stride(start, end, rhythm)
        if stride is None:
            return False
        if self.current and has_turned(stride.course, self.current.course):
            self._end_pass(self.current, events, turned=True)
        self.current = self.current or Pass()
        self.current.add(stride, self.history.window_seconds)
        events.append(replace(stride.cycle, quality=self.filter.quality(self.current.judgment, self.current.strides)))
        return True

    def _stride(self, start: float, end: float, rhythm: Rhythm) -> Stride | None:
        return self.filter.stride(self.history.between(start, end), start, end, rhythm)

    def _end_pass(self, ended: Pass, events: list[Cycle | Ending], *, turned: bool = False, left: bool = False) -> None:
        remainder = None if turned else self._remainder(ended)
        end = self.last_seen if left else ended.end
        if quality := self.filter.quality(ended.judgment, ended.strides):
            events.append(Ending(self.track, self.appeared, end, None, ended.stride_seconds, quality, remainder))
            self.walked = True
        else:
            reason = self.filter.observed.refuse(ended.judgment, ended.at_edge)
            ending = Ending(self.track, self.appeared, end, reason)
            if left and not self.walked:
                ending = self.filter.observed.ending(self.track, self.first_seen, end)
            events.append(ending)
        self.appeared, self.cursor, self.current = ended.end, max(self.cursor, ended.end), None
        if not turned or ended.course.facing is None:  # landmarks carry the rhythm round a bend
            self.history.forget_before(ended.end)

    def _remainder(self, ended: Pass) -> Cycle | None:
        """One more stride, which ends with the last silhouette, if it belongs to the pass. It is added to that."""
        now = self.history.samples[-1].seconds
        if not 0 < now - ended.end < MAX_STRIDE_SECONDS * self.history.slowness:
            return None
        rhythm = self.history.rhythm(settled=True)
        stride = rhythm and self._stride(now - rhythm.stride_seconds, now + 1e-6, rhythm)
        if not stride or has_turned(stride.course, ended.course):
            return None
        ended.add(stride, self.history.window_seconds)
        return stride.cycle


def _is_under_way(first: Sample, last: Sample) -> bool:
    return (
        last.seconds - first.seconds > TYPICAL_STRIDE_SECONDS
        or abs(last.x - first.x) > FIRST_LOOK_TRAVEL * first.height
    )
