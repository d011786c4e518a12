"""Worker processes that are watched from outside, so that a decoder that hangs or crashes costs one task.

`multiprocessing` is not used. It cannot stop one task, it runs the caller's script again on macOS and Windows, and a
Dask worker may not start its children.
"""

import atexit
import gc
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Self

from gaitpipe.config import THREAD_COUNTS, Settings
from gaitpipe.errors import GaitpipeError
from gaitpipe.runner.child import Lost, Task, received, send, serve

Advance = Callable[[float], object]
"""Called with each gain in work done, where one task counts 1 in all."""

Events = SimpleQueue[tuple["Worker", str, Any]]

START_SECONDS = 120.0  # importing from a busy network disk is slow, and is no hang
COLLECT_EVERY = 2000  # new objects, which is the default from Python 3.13
ONE_THREAD = dict.fromkeys((*THREAD_COUNTS, "OPENCV_FOR_THREADS_NUM"), "1")


def usable_cores() -> int:
    """The cores that this process may use, within a job scheduler's affinity and a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def can_fork() -> bool:
    """A fork saves importing everything again, a third of a short clip's time. It is safe on Linux, with one thread."""
    if sys.platform != "linux" or os.environ.get("OPENCV_FOR_THREADS_NUM") != "1":
        return False
    with suppress(OSError):
        return len(list(Path("/proc/self/task").iterdir())) == 1
    return False


def _circumstances() -> object:
    """What a worker takes from this process when it starts."""
    here = Path().stat()
    return os.getpid(), here.st_dev, here.st_ino, dict(os.environ), [*sys.path]


class Worker:
    """One child process, and the task that it has. It leads its own process group, so Ctrl-C is for its parent."""

    def __init__(self, others: Iterable["Worker"]) -> None:
        self.task: int | None = None
        self.share = self.deadline = 0.0
        self.listener: threading.Thread | None = None
        self.process: subprocess.Popen[bytes] | None = None
        self.parent, self.circumstances = os.getpid(), _circumstances()
        self.events: Events = SimpleQueue()
        self.tasks, self.results = self._fork(others) if can_fork() else self._spawn()

    def _spawn(self) -> tuple[IO[bytes], IO[bytes]]:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from gaitpipe.runner.child import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            process_group=None if sys.platform == "win32" else 0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.pid = self.process.pid
        assert self.process.stdin and self.process.stdout
        return self.process.stdin, self.process.stdout

    def _fork(self, others: Iterable["Worker"]) -> tuple[IO[bytes], IO[bytes]]:
        (task_source, task_sink), (result_source, result_sink) = os.pipe(), os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setpgid(0, 0)
                gc.freeze()  # a collection would copy every page that is shared with the parent
                gc.set_threshold(COLLECT_EVERY)  # whatever the parent's is, since garbage here holds frames
                os.dup2(2, 1)
                # A child that kept the parent's ends open would hide the parent's death from itself or the others.
                for end in (task_sink, result_source, *(p.fileno() for w in others for p in (w.tasks, w.results))):
                    os.close(end)
                serve(os.fdopen(task_source, "rb"), os.fdopen(result_sink, "wb"))
            finally:
                os._exit(1)
        os.close(task_source)
        os.close(result_sink)
        return os.fdopen(task_sink, "wb"), os.fdopen(result_source, "rb")

    def listen(self, events: Events) -> None:
        """Pass the child's messages to `events`. A thread does it, since Windows cannot wait on pipes."""
        self.events = events
        if self.listener:
            return

        def relay() -> None:
            try:
                with self.results:
                    for kind, value in received(self.results):
                        self.events.put((self, kind, value))
            finally:
                self.events.put((self, "died", None))

        self.listener = threading.Thread(target=relay, daemon=True)
        self.listener.start()

    def is_alive(self) -> bool:
        return not self.listener or self.listener.is_alive()

    def stop(self) -> int:
        """Kill the child and give its exit status. One that is stuck in the kernel, on a dead disk, is left to it."""
        if self.process:
            self.process.kill()
        else:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        with suppress(OSError):
            self.tasks.close()
        if self.listener:
            self.listener.join(5)
            if self.listener.is_alive():
                return 0
        self.results.close()
        if self.process:
            return self.process.wait()
        while self.listener and Path(f"/proc/self/task/{self.listener.native_id}").exists():
            time.sleep(0.001)  # a joined thread lingers for a moment, and would rule out the next fork
        with suppress(ChildProcessError):
            return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return 0


_spares: deque[Worker] = deque()  # idle workers that were slow to start, kept for this process's next call


def _pop_spare() -> Worker | None:
    with suppress(IndexError):
        while True:
            spare = _spares.pop()
            if spare.circumstances == _circumstances() and spare.is_alive():
                return spare
            if spare.parent == os.getpid():
                spare.stop()
    return None


@atexit.register
def stop_spares() -> None:
    while spare := _pop_spare():
        spare.stop()


class Pool:
    """Up to `size` workers, started when there is work for them and replaced when they are lost."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.workers: list[Worker] = []
        self.waiting: deque[tuple[int, Task]] = deque()  # more may be added during a run
        self.weights: dict[int, float] = {}  # what a task counts for in the progress, if not 1
        self.events: Events = SimpleQueue()
        self.clock = 0.0  # counts only time spent waiting, so that a suspended run does not take its workers for hung

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the workers. One that is idle and was not forked stays, so that a program's next call starts at once."""
        if spare := next((worker for worker in self.workers if worker.process and worker.task is None), None):
            self.workers.remove(spare)
            _spares.append(spare)
        while self.workers:
            self.workers.pop().stop()

    def run(
        self, tasks: Iterable[tuple[int, Task]], stall_seconds: float, progress: Advance | None = None
    ) -> Generator[tuple[int, Any], None, None]:
        """Yield each numbered task's number with each of its parts, and then with its result or Lost, as they come."""
        waiting = self.waiting
        waiting.extend(tasks)
        news: tuple[int, Any] | None = None
        while True:
            self._hire(len(waiting))
            for worker in self.workers:
                if waiting and worker.task is None:
                    worker.task, task = waiting.popleft()
                    worker.share, worker.deadline = 0.0, self.clock + max(stall_seconds, START_SECONDS)
                    with suppress(OSError):  # if it has just died, its listener is about to say so
                        send(worker.tasks, (task, stall_seconds, progress is not None))
            if news:
                yield news
                news = None
            elif all(worker.task is None for worker in self.workers):
                return
            else:
                news = self._wait(stall_seconds, progress)

    def _hire(self, waiting: int) -> None:
        for worker in [w for w in self.workers if w.task is None and not w.is_alive()]:
            self._dismiss(worker)
        busy = sum(worker.task is not None for worker in self.workers)
        known = len(self.workers)
        try:
            while len(self.workers) < min(self.size, busy + waiting):
                self.workers.append(_pop_spare() or Worker(self.workers))
        except OSError as error:
            if not self.workers:
                raise GaitpipeError(f"cannot start a worker process: {error.strerror}") from error
            self.size = len(self.workers)
        for worker in self.workers[known:]:  # only now, since a thread would rule out the next fork
            worker.listen(self.events)

    def _dismiss(self, worker: Worker) -> int:
        self.workers.remove(worker)
        return worker.stop()

    def _wait(self, stall_seconds: float, progress: Advance | None) -> tuple[int, Any] | None:
        """Handle one event, and give the part or result that came with it, if any."""
        worker, kind, value = self._next_event()
        if worker not in self.workers or (number := worker.task) is None:
            return None
        if kind == "error":
            worker.task = None
            raise value
        if kind == "part":
            worker.deadline = self.clock + stall_seconds
            return number, value
        share = min(max(value, worker.share), 1.0) if kind == "beat" else 1.0
        if progress:
            progress((share - worker.share) * self.weights.get(number, 1))
        worker.share, worker.deadline = share, self.clock + stall_seconds
        if kind == "beat":
            return None
        worker.task = None
        if kind == "hung":
            self._dismiss(worker)
            value = Lost(f"the decoder gave no frame for {stall_seconds:g} s and was stopped (batch.stall_seconds)")
        elif kind == "died":
            status = self._dismiss(worker)
            cause = f"signal {-status}" if status < 0 else f"exit status {status}"
            value = Lost(f"the worker that was reading it died ({cause}): it crashed, or was killed for its memory")
        return number, value

    def _next_event(self) -> tuple[Worker, str, Any]:
        while True:
            slowest = min((w for w in self.workers if w.task is not None), key=lambda worker: worker.deadline)
            patience = min(max(slowest.deadline - self.clock, 0.0), 1.0)
            began = time.monotonic()
            try:
                return self.events.get(timeout=patience)
            except Empty:
                if not patience:
                    return slowest, "hung", None
            finally:
                self.clock += min(time.monotonic() - began, patience)


def run_tasks(
    tasks: Mapping[int, Task], settings: Settings, progress: Advance | None = None
) -> Generator[tuple[int, Any], None, None]:
    """Run tasks in watched workers, as `Pool.run` does."""
    with Pool(settings.batch.jobs or usable_cores()) as pool:
        yield from pool.run(tasks.items(), settings.batch.stall_seconds, progress)
