"""Frames from a live source: read on a thread of their own, dropped when late, and reconnected when they stop."""

import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Literal, NamedTuple

from gaitpipe.config import Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Frame
from gaitpipe.sources.clock import Thinner
from gaitpipe.sources.live import LiveFrame
from gaitpipe.web.live.newest import Newest
from gaitpipe.web.live.sources import Source

RETRY_SECONDS = (0.25, 0.5, 1.0, 2.0)
FIRST_FRAME_STALLS = 3  # opening a stream and waiting for a key frame take longer than a frame does
RELEASE_SECONDS = 0.5


class Status(NamedTuple):
    """What a source is doing. While "lost" it is tried again and again, and `reason` says what happened."""

    source: str
    state: Literal["connecting", "playing", "lost"]
    reason: str | None = None


class Connection:
    """Reads one connection to its end, so that the source never waits for the consumer."""

    def __init__(self, source: Source, max_fps: float) -> None:
        self.frames: Newest[tuple[int, LiveFrame]] = Newest()
        self.error: Exception | None = None
        self._stop = threading.Event()
        self.thread = threading.Thread(target=self._read, args=(source, max_fps), name="gaitpipe source", daemon=True)
        self.thread.start()

    def _read(self, source: Source, max_fps: float) -> None:
        takes = Thinner(max_fps).takes
        try:
            with closing(source.connect(self._stop)) as frames:
                for index, live_frame in enumerate(frames):
                    if self._stop.is_set():
                        break
                    if takes(live_frame.seconds):
                        self.frames.put((index, live_frame))
        except Exception as error:  # the consumer's thread reports or raises it
            self.error = error
        finally:
            self.frames.close()

    def interrupt(self) -> None:
        self._stop.set()
        self.frames.close()


class Feed:
    """Cuts a source into runs: stretches of frames that each go through the chain from its start.

    A `patient` feed keeps trying a source that has never worked, and plays a recording over and over.
    `choose`, `relearn` and `stop` may be called from any thread.
    """

    def __init__(
        self, source: Source, settings: Settings, on_status: Callable[[Status], object], *, patient: bool
    ) -> None:
        self.source = self.wanted = source
        self.status = Status(source.name, "connecting")
        self.live_frame: LiveFrame | None = None  # that of the latest frame
        self.dropped = 0
        self._settings, self._on_status, self._patient = settings, on_status, patient
        self._began = time.monotonic()
        self._connection: Connection | None = None
        self._changed = threading.Event()
        self._stopped = self._relearn = self._worked = self._over = False
        self._offset: float | None = None
        self._prepared: Source | None = None
        self.prepare()

    def prepare(self) -> None:
        """Have the system ask for the chosen camera, once. On macOS that works only from the main thread."""
        if (source := self.wanted) is not self._prepared:
            self._prepared = source
            source.prepare()

    def choose(self, source: Source) -> None:
        self.wanted = source
        self._interrupt()

    def relearn(self) -> None:
        """End this run, but not the connection."""
        self._relearn = True

    def stop(self) -> None:
        self._stopped = True
        self._interrupt()

    def _interrupt(self) -> None:
        self._changed.set()
        if self._connection:
            self._connection.interrupt()

    def runs(self) -> Generator[Generator[Frame]]:
        failures = 0
        while not self._stopped:
            if self._changed.is_set():
                self._changed.clear()
                self.source, failures = self.wanted, 0
                self._report("connecting")
                continue
            self._connection = connection = Connection(self.source, self._settings.input.most_fps)
            self._over, self._offset = False, None
            try:
                while not self._over:
                    yield self._frames(connection)
            finally:
                connection.interrupt()
                connection.thread.join(RELEASE_SECONDS)
            if self._changed.is_set():
                continue
            if (error := connection.error) is None:
                if not self._patient:
                    return
                self._changed.wait(RETRY_SECONDS[0])  # a recording may be one frame long
                continue
            hopeless = not self._patient and (self.source.kind == "file" or not self._worked)
            if hopeless or not isinstance(error, InputError):
                raise error
            failures = 0 if self.status.state == "playing" else min(failures + 1, len(RETRY_SECONDS) - 1)
            self._report("lost", str(error))
            while not self._changed.wait(RETRY_SECONDS[failures]) and connection.thread.is_alive():
                pass  # a camera cannot be opened again until the stalled read lets go of it

    def _frames(self, connection: Connection) -> Generator[Frame]:
        self._relearn = False
        counted = connection.frames.dropped
        while not self._relearn:
            taken = None if self._changed.is_set() else self._wait(connection)
            if taken is None:
                self._over = True
                return
            index, live_frame = taken
            try:
                picture = live_frame.picture(self._settings)
            except InputError as error:
                connection.error, self._over = error, True
                return
            if self._offset is None:
                self._offset = (
                    0.0 if self.source.kind == "file" else time.monotonic() - self._began - live_frame.seconds
                )
            self.dropped += (dropped := connection.frames.dropped) - counted
            self.live_frame, self._worked, counted = live_frame, True, dropped
            self._report("playing")
            yield Frame(index, live_frame.seconds + self._offset, picture, live_frame.warnings)

    def _wait(self, connection: Connection) -> tuple[int, LiveFrame] | None:
        limit, first = self._settings.live.stall_seconds, self._offset is None
        # A user may be slow to allow a camera, and Windows may take over 20 s to open one.
        if self.source.kind == "file" or (first and self.source.kind in ("browser", "camera")):
            limit = math.inf
        elif first:
            limit *= FIRST_FRAME_STALLS
        deadline = time.monotonic() + limit
        # Short waits, since Windows does not let Ctrl-C interrupt one.
        while (taken := connection.frames.take(0.2)) is None and not connection.frames.drained:
            if time.monotonic() > deadline:
                connection.error = InputError(f"{self.source.name} sent nothing for {limit:g} seconds")
                break
        return taken

    def _report(self, state: Literal["connecting", "playing", "lost"], reason: str | None = None) -> None:
        if (status := Status(self.source.name, state, reason)) != self.status:
            self.status = status
            self._on_status(status)
