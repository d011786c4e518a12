"""Tasks that misbehave on request. Worker processes import this module, so it imports little."""

import ctypes
import os
import time

from gaitpipe.errors import OutputError
from gaitpipe.runner.child import attempt
from gaitpipe.runner.workers import ONE_THREAD


def act(action, beat):
    match action:
        case "hang":
            time.sleep(600)
        case "hang with the lock":
            ctypes.PyDLL(None).sleep(600)
        case "die":
            os._exit(3)
        case "raise":
            raise ZeroDivisionError("a bug")
        case "refuse":
            raise OutputError("the disk is full")
        case "print":
            os.write(1, b"a library that prints\n")
        case "plod":
            for step in range(25):
                time.sleep(0.1)
                beat(lambda step=step: step / 25)
        case "threads":
            return {os.environ[name] for name in ONE_THREAD}
        case "pid":
            return os.getpid()
    return "done"


def run_here(pool, tasks, stall_seconds, progress=None):
    """Stands in for `Pool.run`, with no worker."""
    pool.waiting.extend(tasks)
    while pool.waiting:
        number, task = pool.waiting.popleft()
        yield from ((number, value) for _, value in attempt(task, lambda share: None))


def wait_for(condition):
    """The first true value of `condition()`. The limit only keeps a failing test from hanging."""
    for _ in range(12_000):
        if value := condition():
            return value
        time.sleep(0.01)
    raise AssertionError("it never happened")


def assert_ended(processes):
    import psutil

    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(alive, processes)))
