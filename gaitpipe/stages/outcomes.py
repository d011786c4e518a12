"""What a processed stream came to: its walks, or why there were none."""

from collections.abc import Callable, Generator, Iterable

from gaitpipe.flaws import ADVICE, Flaw, Hint
from gaitpipe.records import Ending, Frame, NoWalk, Walk

NOBODY = "nobody was seen moving; film someone walking across the picture, whole and against a background unlike them"


def walks_of(
    frames: Iterable[Frame], on_frame: Callable[[Frame], object] | None = None
) -> Generator[Walk | NoWalk, None, None]:
    """The walks in a processed stream. If there are none, one `NoWalk`."""
    why = WhyNoWalk()
    walked = False
    for frame in frames:
        if on_frame:
            on_frame(frame)
        why.see(frame)
        if frame.walks:
            walked = True
            yield from frame.walks
    if not walked:
        yield NoWalk(why.reason())


class WhyNoWalk:
    """Watches a processed stream, to say what was seen if it turns out to hold no walk."""

    def __init__(self) -> None:
        self._longest = Ending(0, 0, 0)
        self._frames = self._moving = 0

    def see(self, frame: Frame) -> None:
        self._frames += 1
        self._moving += frame.hint is Hint.CAMERA_MOVES
        for ending in frame.endings:
            self._longest = max(self._longest, ending, key=lambda one: one.end - one.start)

    def reason(self) -> str:
        if self._moving > self._frames / 3:
            return ADVICE[Flaw.CAMERA_MOVES]
        return self._longest.reason or NOBODY
