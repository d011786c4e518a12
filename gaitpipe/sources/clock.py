"""A recording's timestamps made fit for use: from zero, always increasing, and never missing."""

import math

ROUNDING_SECONDS = 0.0011  # containers that count milliseconds make even frames look uneven by this much


class Clock:
    """Gives each decoded frame its time. `step` is the usual time between frames, used where timestamps fail."""

    def __init__(self, tick_seconds: float, step: float) -> None:
        self.tick_seconds, self.step = tick_seconds, step
        self.origin: float | None = None
        self.seconds = -step
        self._behind = False

    def time(self, ticks: int | None) -> float:
        """The time of the next frame, whose timestamp is `ticks`."""
        last = self.seconds
        if ticks is None:
            self.seconds = last + self.step
            return self.seconds
        stamp = ticks * self.tick_seconds
        if self.origin is None:
            self.origin = stamp - (last + self.step)
        seconds = stamp - self.origin
        if seconds > last + 1e-6:
            self._behind = False
        elif self._behind or seconds < last - 1:  # the timestamps began again, as where recordings were joined
            seconds = last + self.step
            self.origin = stamp - seconds
        else:  # one timestamp is repeated or out of order, and the next may be right again
            seconds, self._behind = last + self.step / 2, True
        self.seconds = seconds
        return seconds


class Thinner:
    """Chooses frames so that no more than `max_fps` a second remain. From an even rate it takes every n-th."""

    def __init__(self, max_fps: float) -> None:
        self._gap = 1 / max_fps
        self.last = -math.inf  # the time of the last frame taken

    def takes(self, seconds: float) -> bool:
        if seconds - self.last < self._gap - ROUNDING_SECONDS:
            return False
        self.last = seconds
        return True
