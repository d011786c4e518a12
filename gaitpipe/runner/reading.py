"""The one way from inputs to walks. Recordings go to watched workers; arrays, GEIs and records are read here."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, TypeGuard

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.datasets.converted import StoredInput
from gaitpipe.datasets.records import Reading, joined
from gaitpipe.runner.chain import Observer, read_parts
from gaitpipe.runner.child import Lost, attempt
from gaitpipe.runner.sharing import run_shared_out
from gaitpipe.runner.workers import Advance, usable_cores
from gaitpipe.sources.inputs import ArrayInput, Input, Unreadable
from gaitpipe.stages.segmentation.person.weights import require_network

if TYPE_CHECKING:
    from gaitpipe.datasets.cache import Cache

MAX_IMAGES_HERE = 3000  # GEI images that are read sooner than workers could start and share them

Event = tuple[int, Reading | None]
"""An input's position with a part of what it gives, or with None after its last part."""


def read_inputs(
    inputs: Sequence[Input | Unreadable],
    settings: Settings = DEFAULTS,
    progress: Advance | None = None,
    *,
    cache: "Cache | None" = None,
    **options: Any,
) -> Generator[Reading, None, None]:
    """Yield a whole Reading for each input, in order. `options` are those of `read_events`.

    With a `cache`, recordings that it holds are not read, and the others are added to it.
    """
    recordings = {n: item for n, item in enumerate(inputs) if cache and _is_recording(item)}
    held = {n for n, item in recordings.items() if cache and cache.holds(item)}
    fresh = [item for n, item in enumerate(inputs) if n not in held]
    if progress:
        progress(len(held))
    with closing(read_events(fresh, settings, progress, **options)) as events:
        readings = whole(in_order(events))
        for number, item in enumerate(inputs):
            if cache and number in held:
                reading = cache.get(recordings[number]) or next(read_inputs([item], settings, **options))
            else:
                _, reading = next(readings)
            if cache and number in recordings and not reading.cached:
                cache.put(recordings[number], reading)
            yield reading


def read_events(
    inputs: Sequence[Input | Unreadable],
    settings: Settings,
    progress: Advance | None = None,
    *,
    observer: Observer | None = None,
    every_frame: bool = False,
    scheduler: str | None = None,
) -> Generator[Event, None, None]:
    """Yield the parts of all inputs as they come. A bad file, a hang or a crash fails that input alone.

    `progress(amount)` is told of the work done. Each input adds up to 1, a long video in small parts.
    `scheduler` is the address of a Dask scheduler whose workers are to read the recordings.
    """
    jobs = settings.batch.jobs or usable_cores()
    read = partial(read_parts, observer=observer, every_frame=every_frame)
    share_out = jobs > 1 and not (observer or every_frame or scheduler)
    if scheduler is None and any(isinstance(item, Input) and item.kind == "footage" for item in inputs):
        require_network(settings)
    images = sum(type(item) is Input and item.kind == "gei" for item in inputs)
    all_away = images > MAX_IMAGES_HERE and jobs > 2
    away = {n: item for n, item in enumerate(inputs) if type(item) is Input and (all_away or item.kind != "gei")}
    with closing(_from_workers(away, partial(read, share_out=share_out), settings, progress, scheduler)) as events:
        ended = set[int]()
        for number, item in enumerate(inputs):
            if number not in away:
                yield from ((number, part) for part in _read_here(item, read, settings, progress))
            while number in away and number not in ended:
                event = next(events)
                if event[1] is None:
                    ended.add(event[0])
                yield event


def _is_recording(item: Input | Unreadable) -> TypeGuard[Input]:
    return type(item) is Input and item.kind != "gei"


def _read_here(
    item: Input | Unreadable, read: Callable[..., Iterator[Reading]], settings: Settings, progress: Advance | None
) -> Iterator[Reading | None]:
    done = 0.0

    def beat(share: Callable[[], float]) -> None:
        nonlocal done
        if progress and (now := min(share(), 1.0)) > done:
            progress(now - done)
            done = now

    if isinstance(item, Unreadable):
        yield Reading(item.source, reason=item.reason, failed=True)
    elif isinstance(item, ArrayInput | StoredInput):  # what the caller's own generator raises is theirs to see
        yield from read(item, settings, beat)
    else:
        for _, value in attempt(partial(read, item, settings), beat):
            if value is not None:
                yield _failure(item, value) if isinstance(value, Lost) else value
    beat(lambda: 1.0)
    yield None


def _from_workers(
    items: Mapping[int, Input],
    read: Callable[..., Iterator[Reading]],
    settings: Settings,
    progress: Advance | None,
    scheduler: str | None,
) -> Generator[Event, None, None]:
    tasks = {
        number: partial(read, replace(item, path=item.path.absolute()) if scheduler else item, settings)
        for number, item in items.items()
    }
    if scheduler is None:
        results = run_shared_out(tasks, items, settings, progress)
    else:
        from gaitpipe.runner.cluster import run_on_cluster

        results = run_on_cluster(tasks, scheduler, settings, progress)
    with closing(results):
        for number, value in results:
            if isinstance(value, Lost):
                yield number, _failure(items[number], value)
                value = None
            yield number, value


def _failure(item: Input, lost: Lost) -> Reading:
    return Reading(item.source, reason=lost.reason, failed=True)


def in_order(events: Iterator[Event]) -> Iterator[Event]:
    """The same events input by input, each as soon as all the inputs before its own have ended."""
    early: defaultdict[int, deque[Reading | None]] = defaultdict(deque)
    current = 0
    for number, part in events:
        early[number].append(part)
        while early.get(current):
            yield current, (part := early[current].popleft())
            if part is None:
                del early[current]
                current += 1


def whole(events: Iterator[Event]) -> Iterator[tuple[int, Reading]]:
    """Each input's position and all that it gave, as it ends."""
    parts: defaultdict[int, list[Reading]] = defaultdict(list)
    for number, part in events:
        if part is None:
            yield number, joined(parts.pop(number))
        else:
            parts[number].append(part)
