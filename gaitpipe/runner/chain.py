"""One input through the pipeline, in whichever process this is."""

import math
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from functools import cache
from typing import Any

from gaitpipe.config import Settings
from gaitpipe.datasets.converted import StoredInput, read_stored
from gaitpipe.datasets.records import Reading
from gaitpipe.errors import InputError
from gaitpipe.pipeline import trace
from gaitpipe.records import Frame, NoWalk, Walk
from gaitpipe.runner.child import Beat
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import Input, stated_length
from gaitpipe.stages.outcomes import WhyNoWalk, judged_gei

Observer = Callable[[Input], Callable[[Frame], object]]
"""Makes, where an input is read, an object that is called with each of its records and returned as `observed`."""


def seconds_to_read(item: Input, settings: Settings) -> float | None:
    """The length of the part that was asked for, as far as a header tells it."""
    stated = None
    with suppress(InputError):
        stated = stated_length(item)
    length = min(stated or math.inf, settings.input.end_seconds or math.inf) - settings.input.start_seconds
    return length if 0 < length < math.inf else None


def read_parts(
    item: Input, settings: Settings, beat: Beat, observer: Observer | None = None, every_frame: bool = False
) -> Generator[Reading, None, None]:
    """Yield what an input gives, an episode at a time, and last how it ended.

    An episode is over when everyone who was in view with its walkers has left, so its names can be settled.
    """
    if isinstance(item, StoredInput):
        yield read_stored(item, settings)
        return
    watch = observer(item) if observer and item.kind != "gei" else None
    length = cache(lambda: seconds_to_read(item, settings) or math.inf)
    outcomes, episode = WhyNoWalk(), _Episode(item.source)
    seconds, blank_frames, walked = settings.input.start_seconds, 0, False

    def share() -> float:
        return (seconds - settings.input.start_seconds) / length()

    try:
        if item.kind == "gei":
            found = judged_gei(read_gei(item.path))
            yield (
                Reading(item.source, (found,)) if isinstance(found, Walk) else Reading(item.source, reason=found.reason)
            )
            return
        with closing(trace(item, settings, every_frame=every_frame)) as frames:
            for frame in frames:
                seconds = frame.seconds
                beat(share)
                if watch:
                    watch(frame)
                episode.missed += outcomes.see(frame)
                blank_frames += item.kind == "silhouettes" and not frame.patches and not frame.closing
                walked = walked or bool(frame.walks)
                if episode.ends_with(frame) and walked:
                    yield episode.take()
        last = outcomes.finish()
        episode.missed += [one for one in last if one.track is not None]
        reason, failed = None if walked else longest(episode.missed or last).reason, False
    except InputError as error:
        reason, failed = str(error), True
    yield episode.take(reason=reason, failed=failed, blank_frames=blank_frames, observed=watch)


def longest(missed: Iterable[NoWalk]) -> NoWalk:
    return max(missed, key=lambda one: (one.end or 0) - (one.start or 0))


class _Episode:
    """Gathers walks until the tracks that were open when each ended have closed."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.walks: list[Walk] = []
        self.missed: list[NoWalk] = []
        self.warnings: dict[str, None] = {}
        self.awaited: set[int] = set()
        self.needs_network = False

    def ends_with(self, frame: Frame) -> bool:
        self.needs_network |= frame.needs_network
        if frame.warnings:
            self.warnings.update(dict.fromkeys(frame.warnings))
        if frame.walks:
            self.walks += frame.walks
            self.awaited.update(frame.tracks)
        return bool(self.walks or self.missed) and self.awaited.isdisjoint(frame.tracks)

    def take(self, **ending: Any) -> Reading:
        found = tuple(self.walks), tuple(self.missed)
        part = Reading(self.source, *found, warnings=tuple(self.warnings), needs_network=self.needs_network, **ending)
        self.walks, self.missed, self.warnings, self.awaited = [], [], {}, set()
        return part
