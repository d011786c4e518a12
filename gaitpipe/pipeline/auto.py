"""The `auto` segmenter: background subtraction's walks where they are trusted, and the person network's elsewhere."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.pipeline.doubts import Doubts
from gaitpipe.pipeline.redo import Redo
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
    doubts, redo = Doubts(), Redo(settings, numbers)
    for frame in frames:
        newest = doubts.add(frame)
        turns = CATCH_UP_FRAMES if live and not frame.closing else len(doubts.waiting)
        while turns and (case := doubts.take(eagerly=redo.is_busy)):
            turns -= live and (case.is_doubted or bool(redo.tracks))
            redo.add(case)
            if not live:
                yield redo.merged_into(case)
        if live:
            yield redo.merged_into(newest)
        if pace and (redo.is_busy or newest.spell):
            pace.keep_busy(frame.seconds)


def _without_network(frames: Iterator[Frame], problem: str) -> Iterator[Frame]:
    doubts = Doubts()
    for frame in frames:
        doubts.add(frame)
        if any(case.is_doubted for case in iter(doubts.take, None)):
            warning = f"not all that moved gave a good walk, and {problem}"
            yield replace(frame, needs_network=True, warnings=(*frame.warnings, warning))
            break
        yield frame
    doubts.waiting.clear()
    yield from frames
