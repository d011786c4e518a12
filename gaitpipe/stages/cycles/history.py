"""The last seconds of one track's usable silhouettes, and the rhythm in them at any tempo."""

from bisect import bisect_left
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gaitpipe.config import CycleSettings
from gaitpipe.records import Image, Landmarks
from gaitpipe.stages.cycles.period import Rhythm, Signals, find_rhythm
from gaitpipe.stages.cycles.pose import is_side_on, swings

MAX_STRIDE_SECONDS = 2.4  # at the usual tempo; slower strides are looked for as if played 2, 4 or 8 times as fast
WINDOW_SECONDS = 1.5 * MAX_STRIDE_SECONDS
MIN_SLOWED_STRIDE_SECONDS = 0.5  # as played faster; quicker ones are found at the tempo before
MAY_BE_A_STEP_SECONDS = 1.15  # a stride as slow as this may be one step of a slower one
SPACING_SECONDS = 0.06  # between samples, which is all that a slower tempo needs; it grows with the tempo
MAX_SPACING_SECONDS = 0.25  # with frames further apart, usual steps pass for slower ones
MIN_PERIODICITY = 0.1


class Sample(NamedTuple):
    """One usable silhouette. `x` is its upper half's centroid and `crown` its top, in the scene's pixels."""

    seconds: float
    x: float
    height: int
    crown: float
    spread: float
    aligned: Image
    thumbnail: Image
    landmarks: Landmarks | None = None
    at_edge: bool = False  # the feet touch the bottom of the picture


_SECONDS = attrgetter("seconds")


class History:
    """`samples` holds every one of the last WINDOW_SECONDS, and fewer of those before, back to the slowest stride's.

    `slowness` is the factor by which the last rhythm was slower than the usual tempo: 1, 2, 4 and so on.
    """

    def __init__(self, settings: CycleSettings) -> None:
        self.samples: list[Sample] = []
        self.slowness = 1
        self._shortest, self._longest = settings.shortest_stride_seconds, settings.longest_stride_seconds

    @property
    def window_seconds(self) -> float:
        """The time spanned by the samples in which the last rhythm was looked for."""
        return self.samples[-1].seconds - self.samples[self._window_start(self.slowness)].seconds

    def between(self, start: float, end: float) -> list[Sample]:
        """The samples from `start` up to `end`, no closer than the tempo needs."""
        first, last = (bisect_left(self.samples, seconds, key=_SECONDS) for seconds in (start, end))
        return _thinned(self.samples[first:last], self.slowness)

    def forget_before(self, seconds: float) -> None:
        """The last sample is always kept."""
        del self.samples[: min(bisect_left(self.samples, seconds, key=_SECONDS), len(self.samples) - 1)]

    def rhythm(self, *, settled: bool) -> Rhythm | None:
        """The rhythm of the latest samples. A `settled` walker is taken to keep their tempo."""
        now = self.samples[-1].seconds
        self.forget_before(now - 1.5 * self._longest)
        recent = self._window_start(1)
        older = _thinned(self.samples[:recent], 2)
        self.samples[:recent], recent = older, len(older)
        if all(b.seconds - a.seconds > MAX_SPACING_SECONDS for a, b in pairwise(self.samples[recent:])):
            return None
        if settled:
            return self._rhythm_at(self.slowness)
        best, slowness = self._rhythm_at(1), 1
        self.slowness = 1
        while slowness * MAX_STRIDE_SECONDS < self._longest and now - self.samples[0].seconds > 1.5 * slowness:
            slowness *= 2
            slower = self._rhythm_at(slowness)
            if slower and (best is None or _is_truer(slower, best, self.slowness)):
                best, self.slowness = slower, slowness
        return best

    def _window_start(self, slowness: int) -> int:
        return bisect_left(self.samples, self.samples[-1].seconds - slowness * WINDOW_SECONDS, key=_SECONDS)

    def _rhythm_at(self, slowness: int) -> Rhythm | None:
        samples = _thinned(self.samples[self._window_start(slowness) :], slowness)
        shortest = max(self._shortest / slowness, MIN_SLOWED_STRIDE_SECONDS if slowness > 1 else 0)
        longest = min(self._longest / slowness, MAX_STRIDE_SECONDS)
        if shortest >= longest:
            return None
        times, _, _, crowns, spreads = np.array([sample[:5] for sample in samples]).T
        thumbnails = np.array([sample.thumbnail for sample in samples])
        landmarks = [sample.landmarks for sample in samples if sample.landmarks is not None]
        points = np.array(landmarks)
        feet = swings(points) if len(landmarks) == len(samples) and not is_side_on(points) else None
        signals = Signals(times / slowness, thumbnails, spreads, crowns, feet)
        found = find_rhythm(signals, shortest, longest, slowness == 1)
        if found is None or found.periodicity < MIN_PERIODICITY:
            return None
        return Rhythm(found.stride_seconds * slowness, found.periodicity)


def _is_truer(slower: Rhythm, quicker: Rhythm, slowness: int) -> bool:
    """Whether the quicker rhythm, found at this `slowness`, is only the slower one's step or a ripple on it."""
    if slower.stride_seconds < 1.5 * quicker.stride_seconds:
        return False
    if quicker.stride_seconds > MAY_BE_A_STEP_SECONDS * slowness:
        return slower.periodicity > 0.6 * quicker.periodicity
    return slower.periodicity > 2 * quicker.periodicity


def _thinned(samples: list[Sample], slowness: int) -> list[Sample]:
    if slowness == 1:
        return samples
    kept = samples[:1]
    for sample in samples[1:]:
        if sample.seconds - kept[-1].seconds >= SPACING_SECONDS * slowness:
            kept.append(sample)
    return kept
