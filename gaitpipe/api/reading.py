"""What every call does with its arguments: settings, inputs, and reading those with notices and progress."""

import io
import os
import reprlib
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from gaitpipe.config import DEFAULTS, Settings, load_settings
from gaitpipe.datasets.inputs import find_inputs, find_people
from gaitpipe.datasets.records import Reading
from gaitpipe.errors import GalleryError, InputError, SettingsError
from gaitpipe.gallery.names import checked_name, name_key
from gaitpipe.gallery.store import Location
from gaitpipe.matching.doubts import two_people
from gaitpipe.models.model import Model
from gaitpipe.progress import Notice, Notify, Progress, no_advance, no_progress, progress_bar
from gaitpipe.records import Walk
from gaitpipe.runner.reading import Event, in_order, read_events, whole
from gaitpipe.sources.inputs import Input, Unreadable

Found = Sequence[Input | Unreadable]
Inputs = Location | Input | Iterable["Inputs"]
SettingsLike = Settings | Location | None
P = ParamSpec("P")
R = TypeVar("R")


def public_call(call: Callable[P, R]) -> Callable[P, R]:
    """Let `progress` be True for a bar, or None or False. Refuse a callback that is no function, before the work."""

    @wraps(call)
    def checked(*arguments: P.args, **options: P.kwargs) -> R:
        if isinstance(options.get("progress", no_progress), bool | None):
            options["progress"] = progress_bar if options["progress"] else no_progress
        for name, value in options.items():
            if (name == "progress" or name.startswith("on_")) and not (value is None or callable(value)):
                raise SettingsError(f"{name} must be a function, not {_described(value)}")
        return call(*arguments, **options)

    return checked


def as_settings(settings: SettingsLike) -> Settings:
    """Settings as they are, from a TOML file, or the defaults."""
    if isinstance(settings, str | os.PathLike):
        return load_settings(settings)
    if not isinstance(settings, Settings | None):
        raise SettingsError(f"settings must be a Settings or the path of a TOML file, not {_described(settings)}")
    return settings or DEFAULTS


def as_path(path: object, role: str) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise InputError(f"the {role} must be a path, not {_described(path)}")
    return os.fsdecode(path)


def as_inputs(inputs: object) -> Iterator[str | Input]:
    """The paths and `from_arrays` inputs in any nesting of lists."""
    if isinstance(inputs, Input):
        yield inputs
    elif isinstance(inputs, str | os.PathLike):
        yield as_path(inputs, "input")
    elif isinstance(inputs, np.ndarray) and inputs.dtype.kind not in "UO":
        raise InputError("an array is no input by itself; give the frames or masks as gaitpipe.from_arrays(frames)")
    elif isinstance(inputs, Iterable) and not isinstance(inputs, bytes | bytearray | Mapping | io.IOBase):
        for one in inputs:
            yield from as_inputs(one)
    else:
        raise InputError(f"an input must be a path, from_arrays(frames) or a list of those, not {_described(inputs)}")


def _described(value: object) -> str:
    return f"{type(value).__name__} {reprlib.repr(value)}" if value is not None else "None"


def found_in(inputs: Inputs, settings: Settings) -> Found:
    return list(find_inputs(as_inputs(inputs), settings))


def people_in(folder: Location, settings: Settings, as_spelt: bool = False) -> tuple[Sequence[str], Found]:
    """The inputs in FOLDER/<person>/, and whose each one is. Unless `as_spelt`, one person has one spelling."""
    named = [_named(person, item) for person, item in find_people(as_path(folder, "folder"), settings)]
    if not named:
        raise InputError(f"{folder} holds no person's folder; the layout is FOLDER/<person>/<inputs>")
    names, items = zip(*named, strict=True)
    first = {name_key(name): name for name in reversed(names)}
    return names if as_spelt else [first[name_key(name)] for name in names], items


def _named(person: str, item: Input | Unreadable) -> tuple[str, Input | Unreadable]:
    try:
        return (checked_name(person) if isinstance(item, Input) else person), item
    except GalleryError as error:
        return person, Unreadable(item.source, str(error))


def readings(
    items: Found, settings: Settings, notify: Notify, progress: Progress, **options: Any
) -> Generator[Reading, None, None]:
    """All that each input gave, in order. `notify` is told of what gave no walk. `options` are `read_events`'s."""
    with closing(_events(items, settings, notify, progress, **options)) as events:
        yield from (reading for _, reading in whole(events))


def walks_by_input(
    items: Found, settings: Settings, notify: Notify, progress: Progress
) -> Generator[Sequence[Walk], None, None]:
    """The walks of each input, in order."""
    with closing(readings(items, settings, notify, progress)) as found:
        yield from (reading.walks for reading in found)


def episodes(
    items: Found, settings: Settings, notify: Notify, progress: Progress, **options: Any
) -> Generator[tuple[int, Sequence[Walk]], None, None]:
    """An input's position and some of its walks, as soon as their walkers and everyone in view with them have left."""
    with closing(_events(items, settings, notify, progress, **options)) as events:
        yield from ((number, part.walks) for number, part in events if part and part.walks)


def _events(
    items: Found, settings: Settings, notify: Notify, progress: Progress, **options: Any
) -> Generator[Event, None, None]:
    with (
        progress(len(items), "inputs") as advance,
        closing(read_events(items, settings, None if advance is no_advance else advance, **options)) as events,
    ):
        for number, part in in_order(events):
            for notice in part.notices() if part else ():
                notify(notice)
            yield number, part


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
