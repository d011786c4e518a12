"""Average aligned silhouettes into gait energy images: one for each cycle, and one for each walk."""

from collections import Counter
from collections.abc import Generator, Iterable

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Cycle, Direction, Ending, Frame, Image, Walk


def average(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Set each cycle's `gei`, and add the walks that are `growing` and the `walks` that have ended."""
    passes: dict[int, _Pass] = {}
    for frame in frames:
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
                growing[event.track] = passes.setdefault(event.track, _Pass(event))
                growing[event.track].add(event, energy)
            elif ended := passes.pop(event.track, None):
                growing.pop(event.track, None)
                walks.append(ended.finish(event))
        so_far = tuple(unfinished.walk() for unfinished in growing.values())
        yield replace(frame, cycles=tuple(cycles), growing=so_far, walks=tuple(walks))


def cycle_energy(cycle: Cycle) -> NDArray[np.float32]:
    """The mean silhouette, in which every phase of a step counts alike however unevenly the frames fell."""
    phases = 2 * (np.array(cycle.times) - cycle.start) / cycle.stride_seconds % 1
    order = phases.argsort()
    around = np.concatenate([phases[order[-1:]] - 1, phases[order], phases[order[:1]] + 1])
    weights = np.empty(len(phases), np.float32)
    weights[order] = (around[2:] - around[:-2]) / 2
    stack = np.array(cycle.silhouettes).reshape(len(phases), -1)
    return (weights @ stack.astype(np.float32)).reshape(GEI_HEIGHT, GEI_WIDTH)


class _Pass:
    """The running sum of one walk's cycles."""

    def __init__(self, first: Cycle) -> None:
        self.track, self.start, self.end = first.track, first.start, first.start
        self.total = np.zeros((GEI_HEIGHT, GEI_WIDTH), np.float32)
        self.weight = self.strides = 0.0
        self.directions: Counter[Direction | None] = Counter()

    def add(self, cycle: Cycle, energy: NDArray[np.float32]) -> None:
        self.total += energy
        self.weight += 1
        self.strides += cycle.stride_seconds
        self.directions[cycle.direction] += 1
        self.end = cycle.end

    def walk(self) -> Walk:
        cycles, direction = self.directions.total(), self.directions.most_common(1)[0][0]
        gei = _rounded(self.total / self.weight)
        return Walk(gei, self.track, self.start, self.end, cycles, self.strides / cycles, direction)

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
