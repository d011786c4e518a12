"""The `auto` segmenter: background subtraction's walks where they are trusted, and the person network's elsewhere."""

from collections.abc import Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.pipeline.doubts import Case, Doubts
from gaitpipe.records import Frame
from gaitpipe.stages.pacing import Pace
from gaitpipe.stages.segmentation.person.weights import network_problem

CATCH_UP_FRAMES = 3  # live, the most waiting frames that the network is given for each new one


def with_network(
    frames: Iterable[Frame], settings: Settings, numbers: Iterator[int], *, live: bool, pace: Pace | None = None
) -> Iterator[Frame]:
    """Redo the doubted passes in a chain's records with the network, whose tracks take the next `numbers`.

    The records come out up to a few seconds late. When `live`, each comes out at once, and only the results of
    doubted passes come late. Without the network they pass as they are, but for one that `needs_network`.
    """
    if problem := network_problem(settings):
        yield from _without_network(iter(frames), problem)
        return
    doubts, source = Doubts(), iter(frames)
    for frame in source:  # until the first doubt, which clean footage never raises
        newest = doubts.add(frame)
        if pace and newest.spell:
            pace.keep_busy(frame.seconds)
        while (case := doubts.ready()) and not case.is_doubted:
            doubts.waiting.popleft()
            if not live:
                yield case.frame
        if case or newest.is_doubted:
            yield from _redone(chain([newest], map(doubts.add, source)), doubts, settings, numbers, live, pace)
        elif live:
            yield frame


def _redone(
    cases: Iterator[Case], doubts: Doubts, settings: Settings, numbers: Iterator[int], live: bool, pace: Pace | None
) -> Iterator[Frame]:
    from gaitpipe.pipeline.redo import Redo

    redo = Redo(settings, numbers)
    for newest in cases:
        turns = CATCH_UP_FRAMES if live and not newest.frame.closing else len(doubts.waiting)
        while turns and (case := doubts.ready(eagerly=redo.is_busy)):
            turns -= live and (case.is_doubted or bool(redo.tracks))
            redo.add(doubts.waiting.popleft())
            if not live:
                yield redo.merged_into(case)
        if live:
            yield redo.merged_into(newest)
        if pace and (redo.is_busy or newest.spell):
            pace.keep_busy(newest.frame.seconds)


def _without_network(frames: Iterator[Frame], problem: str) -> Iterator[Frame]:
    doubts = Doubts()
    for frame in frames:
        doubts.add(frame)
        while (case := doubts.ready()) and not case.is_doubted:
            doubts.waiting.popleft()
        if case:
            warning = f"not all that moved gave a good walk, and {problem}"
            yield replace(frame, needs_network=True, warnings=(*frame.warnings, warning))
            break
        yield frame
    doubts.waiting.clear()
    yield from frames
