"""Reading many inputs in parallel. `enroll`, `identify`, `train`, `evaluate` and `gei` all come through here."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any, TypeVar

from msgspec import Struct

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import InputError
from gaitpipe.pipeline import read_walks
from gaitpipe.records import Frame, NoWalk, Walk
from gaitpipe.runner.child import Beat, Lost, Task, attempt
from gaitpipe.runner.workers import Advance, Pool, usable_cores
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.sources.video import video_seconds

MOST_IMAGES_INLINE = 3000  # GEI images that are read sooner than workers could start and share them

T = TypeVar("T")


class Reading(Struct, frozen=True, eq=False):
    """What one input gave. `reason` says why it had no walk, or why it `failed`, perhaps after some walks.

    `blank_frames` counts the images of a silhouette folder that show nobody.
    """

    source: str
    walks: tuple[Walk, ...] = ()
    reason: str | None = None
    failed: bool = False
    warnings: tuple[str, ...] = ()
    blank_frames: int = 0


def read_inputs(
    inputs: Sequence[Input | Unreadable], settings: Settings = DEFAULTS, progress: Advance | None = None
) -> Generator[Reading, None, None]:
    """Yield a Reading for each input, in order. A bad file, a hang or a crash fails that input alone.

    `progress(amount)` is told of the work done. Each input adds up to 1, a long video in small parts.
    """
    items = {number: item for number, item in enumerate(inputs) if isinstance(item, Input)}
    tasks = {number: partial(read_one, item, settings) for number, item in items.items()}
    with closing(run_locally(tasks, items, settings, progress)) as ended:
        results = in_order(items, ended)
        for item in inputs:
            result = next(results) if isinstance(item, Input) else Lost(item.reason)
            if progress and isinstance(item, Unreadable):
                progress(1)
            yield Reading(item.source, reason=result.reason, failed=True) if isinstance(result, Lost) else result


def read_one(
    item: Input,
    settings: Settings,
    beat: Beat,
    on_frame: Callable[[Frame], None] | None = None,
    on_walk: Callable[[Walk], None] | None = None,
) -> Reading:
    """Read one input in this process. Walks go to `on_walk` as they end, if it is given, and are then not kept."""
    walks: list[Walk] = []
    warnings: dict[str, None] = {}
    blank_frames, masks = 0, item.kind == "silhouettes"
    seconds = start = settings.input.start_seconds

    @cache
    def length() -> float:
        stated = None
        with suppress(InputError):
            stated = video_seconds(item.path)
        return min(filter(None, (stated, settings.input.end_seconds)), default=0.0) - start

    def share() -> float:
        return (seconds - start) / length() if length() > 0 else 0.0

    def watch(frame: Frame) -> None:
        nonlocal seconds, blank_frames
        blank_frames += masks and not frame.patches and not frame.closing
        seconds = frame.seconds
        beat(share)
        if frame.warnings:
            warnings.update(dict.fromkeys(frame.warnings))
        if on_frame:
            on_frame(frame)

    reason, failed = None, False
    try:
        for found in read_walks(item, settings, watch):
            if isinstance(found, NoWalk):
                reason = found.reason
            else:
                (on_walk or walks.append)(found)
    except InputError as error:
        reason, failed = str(error), True
    return Reading(item.source, tuple(walks), reason, failed, tuple(warnings), blank_frames)


def run_locally(
    tasks: Mapping[int, Task], items: Mapping[int, Input], settings: Settings, progress: Advance | None
) -> Generator[tuple[int, Any], None, None]:
    """Yield each task's number and result as it ends. Recordings are read by workers, and GEI images mostly here."""
    jobs = settings.batch.jobs or usable_cores()
    images = [number for number in tasks if items[number].kind == "gei"]
    inline = set(images if len(images) <= MOST_IMAGES_INLINE or jobs <= 2 else ())
    for number in sorted(inline):
        result = attempt(tasks[number], lambda share: None)
        if progress:
            progress(1)
        yield number, result
    with Pool(jobs) as pool:
        yield from pool.run((t for t in tasks.items() if t[0] not in inline), settings.batch.stall_seconds, progress)


def in_order(numbers: Iterable[int], ended: Iterator[tuple[int, T]]) -> Iterator[T]:
    """The results of `numbers`, each as soon as it and all before it have ended."""
    early: dict[int, T] = {}
    for number in numbers:
        while number not in early:
            early.update([next(ended)])
        yield early.pop(number)
