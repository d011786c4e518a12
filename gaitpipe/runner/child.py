"""The inside of a worker process: tasks arrive on one pipe, and signs of life and results leave by another.

Both pipes carry pickles, between a process and its own child only.
"""

import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from queue import SimpleQueue
from typing import IO, Any, NamedTuple, NoReturn

from gaitpipe.errors import GaitpipeError

BEAT_SECONDS = 0.25

Beat = Callable[[Callable[[], float]], None]
"""A task calls this to show that it is alive, with a function that gives the share of it that is done."""

Task = Callable[[Beat], Any]
"""Anything picklable that can be called with a Beat. One that is a generator has its parts passed on as they come."""


class Lost(NamedTuple):
    """The result of a task that crashed, hung or was killed."""

    reason: str


def attempt(task: Task, beat: Beat) -> Iterator[tuple[str, Any]]:
    """Each "part" of a task, and then its "result", which is None after parts.

    A GaitpipeError is meant to end the whole run. Any other fault costs this task alone.
    """
    try:
        if isinstance(result := task(beat), Generator):
            with closing(result):
                for part in result:
                    yield "part", part
            result = None
    except GaitpipeError:
        raise
    except MemoryError:
        result = Lost("there was not enough memory to read it; try fewer --jobs")
    except Exception as error:
        result = Lost(f"reading it failed unexpectedly: {type(error).__name__}: {error}")
    yield "result", result


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def received(pipe: IO[bytes]) -> Iterator[Any]:
    """The messages on a pipe, until its other end is closed or dies in mid-message."""
    try:
        while True:
            yield pickle.load(pipe)
    except (EOFError, OSError, pickle.UnpicklingError):
        return


def serve(tasks: IO[bytes], results: IO[bytes]) -> NoReturn:
    """Run tasks until the parent closes the pipe or dies, which ends this process even in the middle of one."""
    inbox: SimpleQueue[tuple[Task, float, bool]] = SimpleQueue()

    def listen() -> None:
        try:
            for message in received(tasks):
                inbox.put(message)
        finally:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    try:
        while True:
            _run(*inbox.get(), results)
    finally:
        os._exit(1)


def _run(task: Task, stall_seconds: float, report_share: bool, results: IO[bytes]) -> None:
    interval = min(BEAT_SECONDS, stall_seconds / 10)
    due = time.monotonic() + interval

    def beat(share: Callable[[], float]) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + interval
            send(results, ("beat", share() if report_share else 0.0))

    send(results, ("beat", 0.0))
    try:
        for message in attempt(task, beat):
            send(results, message)
    except GaitpipeError as error:
        send(results, ("error", error))


def main() -> None:
    """Serve on the standard streams, which are first moved out of reach of any library that prints."""
    tasks, results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2 if sys.stderr else os.open(os.devnull, os.O_WRONLY), 1)
    serve(tasks, results)
