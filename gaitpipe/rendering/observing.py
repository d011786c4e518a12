"""What is worth keeping of a processed stream for the inspection page. Its size does not grow with the recording."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from msgspec.structs import replace

from gaitpipe.records import Cycle, Ending, Frame, Image, Picture, Silhouette, Walk

Item = TypeVar("Item")

MOST_TRACKS = 24
MOST_SAMPLES = 1500  # of a track's gait signal: a minute or so
MOST_ROWS = 12  # of any other list


class Sampler(Generic[Item]):
    """Keeps between `least` and twice as many items, evenly spread over a stream of unknown length."""

    def __init__(self, least: int) -> None:
        self.least, self.count, self._stride = least, 0, 1
        self._kept: list[Item] = []

    def add(self, item: Item) -> None:
        if self.count % self._stride == 0:
            self._kept.append(item)
            if len(self._kept) == 2 * self.least:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self.count += 1

    def spread(self) -> list[Item]:
        """`least` of the items, or all if there were fewer."""
        shown = min(self.least, len(self._kept))
        return [self._kept[(2 * n + 1) * len(self._kept) // (2 * shown)] for n in range(shown)]


@dataclass
class TrackStory:
    """One track. `samples` holds the time, gait signal and flaw of its first silhouettes."""

    track: int
    start: float
    end: float
    seen: int = 0
    flaws: Counter[str] = field(default_factory=Counter)
    samples: list[tuple[float, float | None, str | None]] = field(default_factory=list)
    aligned: Sampler[tuple[float, Image]] = field(default_factory=lambda: Sampler(MOST_ROWS))
    cycle_spans: list[tuple[float, float]] = field(default_factory=list)
    cycles: list[Cycle] = field(default_factory=list)
    walks: list[Walk] = field(default_factory=list)
    failures: list[Ending] = field(default_factory=list)

    def see(self, seconds: float, body: Silhouette) -> None:
        self.end, self.seen = seconds, self.seen + 1
        if body.flaw:
            self.flaws[body.flaw] += 1
        if len(self.samples) < MOST_SAMPLES:
            self.samples.append((seconds, body.signal, body.flaw))
        if body.aligned is not None:
            self.aligned.add((seconds, body.aligned))

    def miss(self, seconds: float) -> None:
        if len(self.samples) < MOST_SAMPLES:
            self.samples.append((seconds, None, "not seen"))

    def add_cycle(self, cycle: Cycle) -> None:
        if len(self.samples) < MOST_SAMPLES:
            self.cycle_spans.append((cycle.start, cycle.end))
        _keep(self.cycles, replace(cycle, times=(), silhouettes=()))


class Observer:
    """Call it with each record of a stream."""

    def __init__(self) -> None:
        self.all_frames: Sampler[Frame] = Sampler(4)
        self.busy_frames: Sampler[Frame] = Sampler(MOST_ROWS)
        self.backgrounds: list[tuple[float, Picture]] = []
        self.stories: dict[int, TrackStory] = {}
        self.tracks_seen = self.walks_seen = 0
        self.flaws: Counter[str] = Counter()
        self.hints: Counter[str] = Counter()
        self.warnings: list[str] = []
        self.first: Frame | None = None
        self.last: Frame | None = None
        self._new_scene = True

    def __call__(self, frame: Frame) -> None:
        if not frame.closing:
            self._see_scene(frame)
        for cycle in frame.cycles:
            self._story(cycle.track, cycle.start).add_cycle(cycle)
        for walk in frame.walks:
            self.walks_seen += 1
            _keep(self._story(walk.track or 0, frame.seconds).walks, walk)
        for ending in frame.endings:
            if ending.reason:
                _keep(self._story(ending.track, ending.start).failures, ending)
        if len(self.stories) > MOST_TRACKS:
            closed = [story for track, story in self.stories.items() if track not in frame.tracks]
            for story in sorted(closed, key=lambda story: (bool(story.walks), story.seen))[:-MOST_TRACKS]:
                del self.stories[story.track]

    def _see_scene(self, frame: Frame) -> None:
        self.first, self.last = self.first or frame, frame
        self.all_frames.add(frame)
        if frame.silhouettes:
            self.busy_frames.add(frame)
        for warning in frame.warnings:
            _keep(self.warnings, warning)
        if frame.hint:
            self.hints[frame.hint] += 1
        self._new_scene |= frame.cut
        if frame.background is not None and self._new_scene and len(self.backgrounds) < 4:
            self.backgrounds.append((frame.seconds, deepcopy(frame.background)))  # the stage goes on changing it
            self._new_scene = False
        for body in frame.silhouettes:
            if body.flaw:
                self.flaws[body.flaw] += 1
            if body.track is not None:
                self._story(body.track, frame.seconds).see(frame.seconds, body)
        for track in frame.tracks:
            if (story := self.stories.get(track)) and story.end < frame.seconds:
                story.miss(frame.seconds)

    def _story(self, track: int, seconds: float) -> TrackStory:
        if track not in self.stories:
            self.stories[track] = TrackStory(track, seconds, seconds)
            self.tracks_seen += 1
        return self.stories[track]


def _keep(items: list[Item], item: Item) -> None:
    if len(items) < MOST_ROWS:
        items.append(item)
