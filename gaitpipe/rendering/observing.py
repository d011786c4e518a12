"""What is worth keeping of a processed stream for the inspection page. Its size does not grow with the recording."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from gaitpipe.records import Cycle, Ending, Frame, Image, Silhouette, Walk
from gaitpipe.rendering.drawing import (
    FLEETING_SECONDS,
    boxes_meet,
    fresh_silhouettes,
    is_between_looks,
    portrait,
    thumbnail,
)
from gaitpipe.sources.pictures import to_bgr

Item = TypeVar("Item")

MAX_TRACKS = 200
MAX_SAMPLES = 1500  # of a track's gait signal: a minute or two
MAX_BACKGROUNDS = 4
MAX_ROWS = 12  # of any other list


class Sampler(Generic[Item]):
    """Keeps between `size` and twice as many items, evenly spread over a stream of unknown length."""

    def __init__(self, size: int) -> None:
        self.size, self.count, self._step = size, 0, 1
        self.kept: list[Item] = []

    def offer(self, make: Callable[[], Item]) -> None:
        """The item is made only if it is to be kept."""
        if self.count % self._step == 0:
            self.kept.append(make())
            if len(self.kept) == 2 * self.size:
                self.kept, self._step = self.kept[::2], 2 * self._step
        self.count += 1

    def spread(self) -> list[Item]:
        """`size` of the items, or all if there were fewer."""
        shown = min(self.size, len(self.kept))
        return [self.kept[(2 * n + 1) * len(self.kept) // (2 * shown)] for n in range(shown)]


class Portrait(NamedTuple):
    """It is `unclear` if the walker is flawed, or shares their box with someone."""

    seconds: float
    unclear: bool
    image: Image


class SignalSample(NamedTuple):
    seconds: float
    signal: float | None
    flaw: str | None


@dataclass
class TrackSummary:
    """One track. Each of its `walks` comes with a colour picture, and `picture` is one of the track."""

    track: int
    start: float
    end: float
    silhouettes: int = 0
    flaws: Counter[str] = field(default_factory=Counter)
    samples: list[SignalSample] = field(default_factory=list)
    aligned: Sampler[tuple[float, Image]] = field(default_factory=lambda: Sampler(MAX_ROWS))
    cycle_spans: list[tuple[float, float]] = field(default_factory=list)
    cycles: list[Cycle] = field(default_factory=list)
    walks: list[tuple[Walk, Image | None]] = field(default_factory=list)
    walk_count: int = 0
    failures: list[Ending] = field(default_factory=list)
    _portraits: Sampler[Portrait] = field(default_factory=lambda: Sampler(3))

    def see(self, frame: Frame, body: Silhouette) -> None:
        self.end, self.silhouettes = frame.seconds, self.silhouettes + 1
        if body.flaw:
            self.flaws[body.flaw] += 1
        self.add_sample(SignalSample(frame.seconds, body.signal, body.flaw))
        if (aligned := body.aligned) is not None:
            self.aligned.offer(lambda: (frame.seconds, aligned))
        crowded = any(other is not body and boxes_meet(body.xyxy, other.xyxy) for other in frame.silhouettes)
        self._portraits.offer(
            lambda: Portrait(frame.seconds, crowded or bool(body.flaw), portrait(frame.picture, body))
        )

    def add_sample(self, sample: SignalSample) -> None:
        if len(self.samples) < MAX_SAMPLES:
            self.samples.append(sample)

    def add_cycle(self, cycle: Cycle) -> None:
        if len(self.samples) < MAX_SAMPLES:
            self.cycle_spans.append((cycle.start, cycle.end))
        _keep(self.cycles, replace(cycle, times=(), silhouettes=(), landmarks=None))

    def add_walk(self, walk: Walk) -> None:
        self.walk_count += 1
        _keep(self.walks, (replace(walk, keyframes=None, boxes=None), self._portrait(walk.start or 0, walk.end or 0)))

    @property
    def is_fleeting(self) -> bool:
        """Too brief to have been a walker: mostly scenery that moved."""
        return not self.walks and self.end - self.start < FLEETING_SECONDS

    @property
    def picture(self) -> Image | None:
        return self._portrait(self.start, self.end)

    def _portrait(self, start: float, end: float) -> Image | None:
        """From within the span if there is one, clear if there is one, and near its middle."""

        def rank(one: Portrait) -> tuple[bool, bool, float]:
            return not start <= one.seconds <= end, one.unclear, abs(2 * one.seconds - start - end)

        return min(self._portraits.kept, key=rank).image if self._portraits.kept else None


class Observer:
    """Call it with each record of a stream. `problems` counts the frames that had each flaw or hint."""

    def __init__(self) -> None:
        self.all_frames: Sampler[Frame] = Sampler(4)
        self.busy_frames: Sampler[Frame] = Sampler(4)
        self.usable_frames: Sampler[Frame] = Sampler(8)
        self.backgrounds: list[tuple[float, Image]] = []
        self.tracks: dict[int, TrackSummary] = {}
        self.track_count = self.walk_count = 0
        self.problems: Counter[str] = Counter()
        self.segmenters: Counter[str | None] = Counter()
        self.warnings: list[str] = []
        self.first: Frame | None = None
        self.last: Frame | None = None
        self._new_scene = True

    def __call__(self, frame: Frame) -> None:
        if not frame.closing:
            self._see_scene(frame)
        elif self.last:
            self._keep_background(self.last)
        for cycle in frame.cycles:
            self._track(cycle.track, cycle.start).add_cycle(cycle)
        for walk in frame.walks:
            self.walk_count += 1
            self._track(walk.track or 0, frame.seconds).add_walk(walk)
        for ending in frame.endings:
            if ending.reason and (ending.someone or ending.track in self.tracks):
                _keep(self._track(ending.track, ending.start).failures, ending)
        if len(self.tracks) > MAX_TRACKS:
            closed = [summary for track, summary in self.tracks.items() if track not in frame.tracks]
            for summary in sorted(closed, key=lambda one: (bool(one.walks), one.silhouettes))[:-MAX_TRACKS]:
                del self.tracks[summary.track]

    def frames(self) -> list[Frame]:
        """A few to show, in order. Most have a usable silhouette, and the others any, or failing that none."""
        usable = self.usable_frames.spread()
        busy = self.busy_frames.spread() if usable else self.busy_frames.kept
        return sorted({*usable, *busy} or self.all_frames.spread(), key=lambda frame: frame.seconds)

    def _see_scene(self, frame: Frame) -> None:
        self.first, self.last = self.first or frame, frame
        self.all_frames.offer(lambda: frame)
        self.segmenters[frame.segmenter] += 1
        for warning in frame.warnings:
            _keep(self.warnings, warning)
        if is_between_looks(frame):
            return
        if frame.silhouettes:
            self.busy_frames.offer(lambda: frame)
        if any(not body.flaw for body in frame.silhouettes):
            self.usable_frames.offer(lambda: frame)
        self.problems.update({str(why) for why in (frame.hint, *(body.flaw for body in frame.silhouettes)) if why})
        self._new_scene |= frame.cut
        if frame.background is not None and self._new_scene and len(self.backgrounds) < MAX_BACKGROUNDS:
            self._keep_background(frame)
            self._new_scene = False
        for body in fresh_silhouettes(frame):
            if body.track is not None:
                self._track(body.track, frame.seconds).see(frame, body)
        for track in set(frame.tracks) - {body.track for body in frame.silhouettes}:
            if summary := self.tracks.get(track):
                summary.add_sample(SignalSample(frame.seconds, None, "not seen"))

    def _keep_background(self, frame: Frame) -> None:
        if frame.background is not None and not (self.backgrounds and self.backgrounds[-1][0] == frame.seconds):
            self.backgrounds.append((frame.seconds, thumbnail(to_bgr(frame.background))))

    def _track(self, track: int, seconds: float) -> TrackSummary:
        if track not in self.tracks:
            self.tracks[track] = TrackSummary(track, seconds, seconds)
            self.track_count += 1
        return self.tracks[track]


def _keep(items: list[Item], item: Item) -> None:
    if len(items) < MAX_ROWS:
        items.append(item)
