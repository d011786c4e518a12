"""Cut each track into gait cycles, and its cycles into passes in one direction."""

from collections import Counter
from collections.abc import Generator, Iterable

import numpy as np
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, CycleSettings, Settings
from gaitpipe.flaws import ADVICE, Flaw
from gaitpipe.records import LOST_SECONDS, Cycle, Ending, Frame, Silhouette
from gaitpipe.stages.alignment import upper_centroid
from gaitpipe.stages.cycles.period import Rhythm, find_rhythm, leg_spread, sketch
from gaitpipe.stages.cycles.strides import (
    CROSSING,
    LEAST_TRAVEL,
    Sample,
    covers_a_step,
    direction_of,
    heading_of,
    looks_like_walking,
    of_one_height,
    opposed,
)

LEAST_QUALITY = 0.1
LEAST_QUALITY_IN_PLACE = 0.22  # for someone who does not cross the picture, which is less proof of a walk
LEAST_SHARE = 0.7  # of a stride: where no whole one is seen, this much still holds every phase of a step
RETRY_SECONDS = 0.12
PAUSE_SECONDS = 3.7  # without a cycle for this long, the pass is over

ON_THE_SPOT = "someone moved on the spot, or the camera followed them; let them walk across a still picture"
NO_RHYTHM = "something moved without the rhythm of walking; film someone walking steadily, against a plain background"


def detect_cycles(frames: Iterable[Frame], settings: Settings = DEFAULTS) -> Generator[Frame, None, None]:
    """Add each silhouette's `signal`, the open `tracks`, the `cycles` as they are completed, and passes' `endings`.

    A track ends at a `cut`, or when it has been neither seen nor listed in `tracks` for 0.6 s. A `closing` record
    after the last frame ends the rest. Stored masks are known to be of walkers, and are often centred already or
    filmed on a treadmill, so only their rhythm is asked for.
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
    """The last few seconds of one track, and the pass that it is on."""

    def __init__(self, track: int, frame: Frame, settings: CycleSettings) -> None:
        self.track, self.settings, self.masks = track, settings, frame.segmenter == "stored"
        self.focal_pixels = max(frame.picture.luma.shape)  # a usual lens; it only scales travel in depth
        self.samples: list[Sample] = []
        self.appeared = self.last_seen = frame.seconds
        self.flaws: Counter[Flaw | None] = Counter()
        self.obstacle: str | None = None
        self.walked = False
        self.cursor = self.due = frame.seconds  # where the next cycle begins, and when to look for it
        self.on_a_pass = False
        self.last_end = 0.0
        self.heading = 0j
        self.rhythms = np.zeros(3)  # sums of weight, stride and quality over the pass

    def see(self, body: Silhouette, frame: Frame, events: list[Cycle | Ending]) -> Silhouette:
        self.last_seen = now = frame.seconds
        self.flaws[body.flaw] += 1
        if self.on_a_pass and now - self.last_end > PAUSE_SECONDS:
            self._end_pass(events)
        if body.aligned is None:
            return body
        small = sketch(body.aligned)
        x = body.xyxy[0] + upper_centroid(body.mask) - frame.camera_xy[0]
        if not self.samples:
            self.cursor = now
            self.due = now + max(self.settings.shortest_stride_seconds, 0.5)
        crown, spread = body.xyxy[1] - frame.camera_xy[1], leg_spread(small)
        self.samples.append(Sample(now, x, len(body.mask), crown, spread, body.aligned, small))
        while now - self.samples[0].seconds > 1.5 * self.settings.longest_stride_seconds:
            del self.samples[0]
        if now >= self.due:
            self._look(events)
        return replace(body, signal=spread)

    def leave(self, events: list[Cycle | Ending]) -> None:
        if len(self.samples) > 1:
            if not self.on_a_pass:  # spans were passed over on a rhythm that may have been wrong, and now all is seen
                self.cursor = self.samples[0].seconds
            self._look(events, leaving=True)
        if self.on_a_pass:
            self._end_pass(events, left=True)
        elif not self.walked:
            events.append(Ending(self.track, self.appeared, self.last_seen, self._reason()))

    def _look(self, events: list[Cycle | Ending], leaving: bool = False) -> None:
        """Emit every cycle that has been completed since the cursor."""
        now = self.samples[-1].seconds
        self.due = now + RETRY_SECONDS
        self.cursor = max(self.cursor, self.samples[0].seconds)
        rhythm = self._rhythm()
        if rhythm is None:
            if now - self.samples[0].seconds > self.settings.longest_stride_seconds:
                self.obstacle = self.obstacle or NO_RHYTHM
                self.due = now + 3 * RETRY_SECONDS
            return
        stride = rhythm.stride_seconds
        seen_until = now + (now - self.samples[0].seconds) / (len(self.samples) - 1)
        while self.cursor + stride <= seen_until:
            self.cursor += stride if self._take(self.cursor, self.cursor + stride, rhythm, events) else stride / 6
        if leaving and not self.on_a_pass and seen_until - self.cursor >= LEAST_SHARE * stride:
            self._take(self.cursor, now + 1e-6, rhythm, events)
        if self.on_a_pass:
            self.due = max(self.due, self.cursor + stride)

    def _rhythm(self) -> Rhythm | None:
        times, _, _, crowns, spreads = np.array([sample[:5] for sample in self.samples]).T
        sketches = np.array([sample.sketch for sample in self.samples])
        rhythm = find_rhythm(times, sketches, spreads, crowns, self.settings)
        return rhythm if rhythm and rhythm.quality >= LEAST_QUALITY else None

    def _take(self, start: float, end: float, rhythm: Rhythm, events: list[Cycle | Ending]) -> bool:
        """Emit the span as a cycle if it is one, ending the pass first if the walker has turned round."""
        found = self._cycle(start, end, rhythm)
        if found is None:
            return False
        cycle, heading = found
        if self.on_a_pass and opposed(heading, self.heading):
            self._end_pass(events, turned=True)
        self.on_a_pass, self.last_end, self.walked = True, end, True
        self.heading = heading + self.heading / 2
        self._count(rhythm)
        events.append(cycle)
        return True

    def _cycle(self, start: float, end: float, rhythm: Rhythm) -> tuple[Cycle, complex] | None:
        stride = rhythm.stride_seconds
        within = of_one_height([sample for sample in self.samples if start <= sample.seconds < end])
        times = tuple(sample.seconds for sample in within)
        if not covers_a_step(times, stride) or (heading := heading_of(within, stride, self.focal_pixels)) is None:
            return None
        if not self.masks and abs(heading) < LEAST_TRAVEL:
            self.obstacle = ON_THE_SPOT
            return None
        faint = abs(heading.real) < CROSSING and rhythm.quality < LEAST_QUALITY_IN_PLACE
        if faint or (not self.masks and not looks_like_walking(within, heading)):
            self.obstacle = self.obstacle or NO_RHYTHM
            return None
        silhouettes = tuple(sample.aligned for sample in within)
        return Cycle(self.track, start, end, stride, direction_of(heading), times, silhouettes), heading

    def _count(self, rhythm: Rhythm) -> None:
        weight = (self.samples[-1].seconds - self.samples[0].seconds) ** 3  # as the precision of a frequency grows
        self.rhythms += weight * np.array([1, rhythm.stride_seconds, rhythm.quality])

    def _end_pass(self, events: list[Cycle | Ending], *, turned: bool = False, left: bool = False) -> None:
        remainder, end = None, self.last_end
        now = self.samples[-1].seconds
        if not turned and end < now < end + self.settings.longest_stride_seconds and (rhythm := self._rhythm()):
            found = self._cycle(now - rhythm.stride_seconds, now + 1e-6, rhythm)
            if found and not opposed(found[1], self.heading):
                remainder, end = found[0], now
                self._count(rhythm)
        _, stride, quality = (self.rhythms / self.rhythms[0]).tolist()
        events.append(
            Ending(self.track, self.appeared, self.last_seen if left else end, None, stride, quality, remainder)
        )
        self.appeared = end
        self.samples = [sample for sample in self.samples if sample.seconds >= end] or self.samples[-1:]
        self.on_a_pass, self.heading, self.rhythms = False, 0j, np.zeros(3)
        self.cursor = max(self.cursor, end)

    def _reason(self) -> str:
        usable = self.flaws.pop(None, 0)
        if self.obstacle == ON_THE_SPOT and self.flaws[Flaw.CAMERA_MOVES] == 0:
            return ON_THE_SPOT
        if self.flaws.total() > usable:
            # Everyone is cut by the side while coming and going, so any other flaw says more.
            worst = max(self.flaws, key=lambda flaw: self.flaws[flaw] / (3 if flaw == Flaw.AT_SIDE else 1))
            return ADVICE.get(str(worst), str(worst))
        seconds = usable / (usable + self.flaws.total()) * (self.last_seen - self.appeared)
        return self.obstacle or f"no whole stride in the {seconds:.1f} s of clear view; film at least three steps"
