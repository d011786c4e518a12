"""Recordings on this machine's workers, a long one on several at once."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from functools import partial
from itertools import count
from typing import Any

from gaitpipe.config import Settings
from gaitpipe.datasets.records import Reading
from gaitpipe.runner.chain import read_piece
from gaitpipe.runner.child import Lost, Task
from gaitpipe.runner.pieces import Crowded, Piece, Seam, Stitcher
from gaitpipe.runner.workers import Advance, Pool, usable_cores
from gaitpipe.sources.inputs import Input


def run_shared_out(
    tasks: Mapping[int, Task], items: Mapping[int, Input], settings: Settings, progress: Advance | None
) -> Generator[tuple[int, Any], None, None]:
    """As `Pool.run`, where a task that yields a Piece stands for all of its recording's pieces."""
    numbers = count(-1, -1)
    pieces: dict[int, tuple[int, _Recording, Piece]] = {}
    shared_out: dict[int, Piece] = {}

    def submit(number: int, recording: _Recording, piece: Piece, weight: float) -> None:
        pieces[task := next(numbers)] = number, recording, piece
        pool.weights[task] = weight
        pool.waiting.appendleft((task, partial(read_piece, items[number], settings, piece)))

    with Pool(settings.batch.jobs or usable_cores()) as pool:
        for task, value in pool.run(tasks.items(), settings.batch.stall_seconds, progress):
            if task in pieces:
                number, recording, piece = pieces[task]
                for found in recording.add(piece, value):
                    if isinstance(found, Piece):
                        submit(number, recording, found, 0)
                    else:
                        yield number, found
            elif isinstance(value, Piece):
                shared_out[task], pool.weights[task] = value, 0
            elif first := shared_out.pop(task, None):
                if len(tasks) == 1:
                    pool.close()  # workers that start together can all be forked
                recording, edges = _Recording(items[task].source, first), range(len(first.edges) - 1)
                for edge in reversed(edges):
                    submit(task, recording, Piece(first.edges, edge, tentative=edge > 0), 1 / len(edges))
            else:
                yield task, value


class _Recording:
    """Puts what the pieces of one recording give in order."""

    def __init__(self, source: str, first: Piece) -> None:
        self._source, self._stitcher = source, Stitcher(source)
        self._current: Piece | None = first
        self._early: defaultdict[Piece, list[Any]] = defaultdict(list)

    def add(self, piece: Piece, value: Any) -> Iterator[Reading | Piece | None]:
        """Yield the parts that are due, None after the last, or a piece that gave up and is needed after all."""
        self._early[piece].append(value)
        while (current := self._current) and (values := self._early[current]):
            has_ended = values[-1] is None or isinstance(values[-1], Lost)
            if not has_ended and (current.tentative or isinstance(values[-1], Seam)):  # its progress is yet to come
                return
            if any(isinstance(one, Crowded) for one in values):
                self._current = current._replace(tentative=False)
                yield self._current
                continue
            for one in self._early.pop(current):
                if isinstance(one, Seam):
                    self._current = self._stitcher.cross(current, one)._replace(tentative=True)
                    break
                if one is not None:
                    failure = Reading(self._source, reason=one.reason, failed=True) if isinstance(one, Lost) else None
                    yield from self._stitcher.add(failure or one)
                if one is None or isinstance(one, Lost):
                    self._current = None
                    yield from (self._stitcher.finish(), None)
