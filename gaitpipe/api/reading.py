"""Reading a call's inputs: one in this process as it plays, and several in parallel."""

import math
import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

from gaitpipe.config import Settings
from gaitpipe.datasets.inputs import find_inputs, find_people
from gaitpipe.errors import GalleryError, InputError
from gaitpipe.gallery.store import Location
from gaitpipe.gallery.walks import checked_name
from gaitpipe.matching.same_person import two_people
from gaitpipe.models.model import Model
from gaitpipe.pipeline import trace
from gaitpipe.progress import Notice, Notify, Progress, stand_still
from gaitpipe.records import Frame, Walk
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.sources.video import video_seconds
from gaitpipe.stages.outcomes import WhyNoWalk

Found = Sequence[Input | Unreadable]


def found_in(inputs: Location | Iterable[Location], settings: Settings) -> Found:
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    return list(find_inputs([os.fspath(path) for path in paths], settings))


def people_in(folder: Location, settings: Settings) -> tuple[Sequence[str], Found]:
    """The inputs in FOLDER/<person>/, and whose each one is."""
    named = [_named(person, item) for person, item in find_people(os.fspath(folder), settings)]
    if not named:
        raise InputError(f"{folder} holds no person's folder; the layout is FOLDER/<person>/<inputs>")
    names, items = zip(*named, strict=True)
    return names, items


def _named(person: str, item: Input | Unreadable) -> tuple[str, Input | Unreadable]:
    try:
        return (checked_name(person) if isinstance(item, Input) else person), item
    except GalleryError as error:
        return person, Unreadable(item.source, str(error))


def lone_recording(items: Found) -> Input | None:
    """The only input, if there is just one and it has frames."""
    return items[0] if len(items) == 1 and isinstance(items[0], Input) and items[0].kind != "gei" else None


def seconds_to_read(item: Input, settings: Settings) -> int | None:
    """The length of the part that was asked for, as far as a header tells it."""
    stated = video_seconds(item.path) if item.path.is_file() else None
    length = min(stated or math.inf, settings.input.end_seconds or math.inf) - settings.input.start_seconds
    return math.ceil(length) if 0 < length < math.inf else None


def played(item: Input, settings: Settings, notify: Notify, progress: Progress) -> Generator[Frame, None, None]:
    """The chain's records for one recording. What goes wrong with it is told to `notify`, and ends the stream."""
    why, walked, shown = WhyNoWalk(), False, 0
    start = settings.input.start_seconds
    try:
        total = seconds_to_read(item, settings)
        with progress(total, "s") as advance, closing(trace(item, settings)) as frames:
            for frame in frames:
                why.see(frame)
                walked = walked or bool(frame.walks)
                for warning in frame.warnings:
                    notify(Notice(item.source, "warning", warning))
                if (gained := int(frame.seconds - start) - shown) > 0:
                    advance(gained)
                    shown += gained
                yield frame
    except InputError as error:
        notify(Notice(item.source, "error", str(error)))
    else:
        if not walked:
            notify(Notice(item.source, "no_walk", why.reason()))


def walks_by_input(
    items: Found, settings: Settings, notify: Notify, progress: Progress
) -> Generator[Sequence[Walk], None, None]:
    """The walks of each input, in order. `notify` is told why wherever there are none."""
    if item := lone_recording(items):
        yield [walk for frame in played(item, settings, notify, progress) for walk in frame.walks]
        return
    from gaitpipe.runner.reading import read_inputs

    with (
        progress(len(items), "inputs") as advance,
        closing(read_inputs(items, settings, None if advance is stand_still else advance)) as readings,
    ):
        for reading in readings:
            for warning in reading.warnings:
                notify(Notice(reading.source, "warning", warning))
            if reading.reason:
                notify(Notice(reading.source, "error" if reading.failed else "no_walk", reading.reason))
            yield reading.walks


def one_persons(walks: Sequence[Walk], source: str, tracks: set[int], model: Model, notify: Notify) -> list[Walk]:
    """One input's walks on `tracks`, or on any track, if they can be one person's. Else none, and `notify` is told.

    Tracks that the user picked need not look alike.
    """
    chosen = [walk for walk in walks if not tracks or walk.track in tracks]
    if walks and not chosen:
        there = ", ".join(map(str, sorted({walk.track for walk in walks if walk.track is not None})))
        reason = f"no walk is on that track; the tracks are {there}" if there else "a GEI has no tracks to pick from"
    elif objection := two_people(chosen, None if tracks else model):
        reason = f"{objection}; pick one with --track (`gaitpipe inspect` shows who is who)"
    else:
        return chosen
    notify(Notice(source, "error", reason))
    return []
