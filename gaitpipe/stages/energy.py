"""Average aligned silhouettes into gait energy images: one for each cycle, and one with keyframes for each walk."""

from collections import Counter
from collections.abc import Generator, Iterable, Sequence

import cv2
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gaitpipe.records import (
    GEI_HEIGHT,
    GEI_WIDTH,
    KEYFRAME_HEIGHT,
    KEYFRAME_WIDTH,
    Cycle,
    Direction,
    Ending,
    Frame,
    Image,
    Keyframes,
    MaskKind,
    Walk,
)
from gaitpipe.stages.boxes import RecentBoxes

MAX_KEYFRAMES = 16
MAX_KEPT_CYCLES = 4  # keyframes are chosen from this many cycles, spread over the walk

_SIX_GREYS = (np.rint(np.arange(256) / 51) * 51).astype(np.uint8)  # which pack to half the size of all 256


def average(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Set each cycle's `gei`, and add the walks that are `growing` and the `walks` that have ended.

    Passes that have had no `Ending` when the frames end become walks in a `closing` record.
    """
    passes: dict[int, _Pass] = {}
    boxes = RecentBoxes()
    frame = None
    for frame in frames:
        boxes.update(frame)
        if not frame.cycles and not frame.endings:
            yield frame
            continue
        cycles, walks = [], []
        growing: dict[int, _Pass] = {}
        # A turn puts one track's ending and its next cycle in the same frame, so take them in order of time.
        events: list[Cycle | Ending] = [*frame.cycles, *frame.endings]
        for event in sorted(events, key=lambda event: event.start if isinstance(event, Cycle) else event.end - 1e-3):
            if isinstance(event, Cycle):
                energy = cycle_energy(event)
                cycles.append(replace(event, gei=_rounded(energy)))
                growing[event.track] = passes.setdefault(event.track, _Pass(event, frame.segmenter))
                growing[event.track].add(event, energy)
            elif ended := passes.pop(event.track, None):
                growing.pop(event.track, None)
                if event.reason is None:
                    walks.append(boxes.added_to(ended.finish(event)))
        so_far = tuple(unfinished.walk() for unfinished in growing.values() if unfinished.quality != 0)
        yield replace(frame, cycles=tuple(cycles), growing=so_far, walks=tuple(walks))
    if frame is not None and passes:
        yield replace(frame.closed(), walks=tuple(boxes.added_to(rest.walk()) for rest in passes.values()))


def cycle_energy(cycle: Cycle) -> NDArray[np.float32]:
    """The mean silhouette, in which every phase of a step counts alike however unevenly the frames fell."""
    phases = 2 * (np.array(cycle.times) - cycle.start) / cycle.stride_seconds % 1
    order = phases.argsort()
    around = np.concatenate([phases[order[-1:]] - 1, phases[order], phases[order[:1]] + 1])
    weights = np.empty(len(phases), np.float32)
    weights[order] = (around[2:] - around[:-2]) / 2
    stack = np.array(cycle.silhouettes).reshape(len(phases), -1)
    return (weights @ stack.astype(np.float32)).reshape(GEI_HEIGHT, GEI_WIDTH)


def choose_keyframes(cycles: Sequence[Cycle]) -> Keyframes:
    """At most MAX_KEYFRAMES of the cycles' silhouettes, at even intervals in their order of phase."""
    phases = np.array([(time - cycle.start) / cycle.stride_seconds % 1 for cycle in cycles for time in cycle.times])
    count = min(len(phases), MAX_KEYFRAMES)
    chosen = phases.argsort(kind="stable")[(2 * np.arange(count) + 1) * len(phases) // (2 * count)].tolist()
    silhouettes = [silhouette for cycle in cycles for silhouette in cycle.silhouettes]
    points = [landmarks for cycle in cycles for landmarks in cycle.landmarks or ()]
    landmarks = None
    if len(points) == len(phases):
        landmarks = np.array([points[index] for index in chosen], np.float16).astype(np.float32)
    return Keyframes(
        as_keyframes([silhouettes[index] for index in chosen]), phases[chosen].astype(np.float32), landmarks
    )


def as_keyframes(silhouettes: Sequence[Image]) -> Image:
    """Aligned silhouettes as (n, 64, 44) in six greys."""
    size = KEYFRAME_WIDTH, KEYFRAME_HEIGHT * len(silhouettes)
    small = cv2.resize(np.concatenate(silhouettes), size, interpolation=cv2.INTER_AREA)
    return quantised(small)


def quantised(keyframes: Image) -> Image:
    return cv2.LUT(keyframes.reshape(-1, KEYFRAME_WIDTH), _SIX_GREYS).reshape(-1, KEYFRAME_HEIGHT, KEYFRAME_WIDTH)


class _Pass:
    """The running sum of one walk's cycles, and every `interval`th cycle itself."""

    def __init__(self, first: Cycle, segmenter: MaskKind | None) -> None:
        self.segmenter, self.kept, self.interval = segmenter, list[Cycle](), 1
        self.track, self.start, self.end = first.track, first.start, first.start
        self.total = np.zeros((GEI_HEIGHT, GEI_WIDTH), np.float32)
        self.weight = self.strides = 0.0
        self.directions: Counter[Direction | None] = Counter()

    def add(self, cycle: Cycle, energy: NDArray[np.float32]) -> None:
        if self.directions.total() % self.interval == 0:
            self.kept.append(cycle)
        if len(self.kept) > MAX_KEPT_CYCLES:
            self.kept, self.interval = self.kept[::2], 2 * self.interval
        self.total += energy
        self.weight += 1
        self.strides += cycle.stride_seconds
        self.directions[cycle.direction] += 1
        self.end, self.quality = cycle.end, cycle.quality

    def walk(self) -> Walk:
        cycles, direction = self.directions.total(), self.directions.most_common(1)[0][0]
        gei = _rounded(self.total / self.weight)
        measures = self.track, self.start, self.end, cycles, self.strides / cycles, direction
        return Walk(gei, *measures, self.quality, segmenter=self.segmenter, keyframes=choose_keyframes(self.kept))

    def finish(self, ending: Ending) -> Walk:
        if last := ending.remainder:
            share = min(1, (last.end - self.end) / last.stride_seconds)
            self.total += share * cycle_energy(last)
            self.weight += share
            self.end = last.end
        seen = ending.start, ending.end
        self.end = min(self.end, ending.end)
        return replace(self.walk(), stride_seconds=ending.stride_seconds, quality=ending.quality, seen=seen)


def _rounded(energy: NDArray[np.floating]) -> Image:
    return np.rint(energy).astype(np.uint8)
