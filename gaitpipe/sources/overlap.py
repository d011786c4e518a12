"""Read the next frame on a second core while the stages work on this one."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from gaitpipe.records import Frame

MIN_PIXELS = 400_000  # smaller frames decode too quickly to pay for the hand-over


def overlapped(frames: Generator[Frame, None, None], between: Callable[[], object]) -> Generator[Frame, None, None]:
    """Yield `frames`, reading large ones exactly one ahead.

    `between` is called before each is read, while nothing runs. What the source depends on must change only there,
    so that the frames never depend on which thread was faster.
    """
    with closing(frames), ThreadPoolExecutor(1, "gaitpipe-reader") as reader:
        frame = next(frames, None)
        while frame:
            width, height = frame.picture.full_size
            if width * height < MIN_PIXELS:
                yield frame
                between()
                frame = next(frames, None)
            else:
                between()
                following = reader.submit(next, frames, None)
                yield frame
                frame = following.result()
