"""What a processed stream came to: its walks, those who were seen and gave none, or why there was nothing."""

from collections.abc import Callable, Generator, Iterable

from msgspec.structs import replace

from gaitpipe.flaws import Hint, Reason
from gaitpipe.records import Ending, Frame, Image, NoWalk, Walk
from gaitpipe.stages.cycles.quality import MIN_PROBABILITY_STORED, judge_gei

MIN_FPS = 4.8  # with fewer, a usual stride has too few frames to show its rhythm
MIN_MOVING_SHARE = 0.25  # of the frames; a camera that moves in more is the cause of whatever else went wrong
SPECK_WEIGHT = 0.25
MAX_GAP_SECONDS = 1.0  # a track that begins this soon after another failed in the same way is the same person
MAX_HELD_SECONDS = 10.0  # of waiting for such a track to end

DOWNLOAD = "or run `gaitpipe download`, for a network that finds people in such footage"

_NETWORK_HELPS = set(Reason) - {Reason.FEW_FRAMES, Reason.SIDEWAYS, Reason.OUTSIDE_REGION, Reason.CROWD, Reason.AT_SIDE}
_CUT_OFF = (Reason.NOBODY, Reason.AT_SIDE, Reason.FEET_OUT, Reason.HEAD_OUT, Reason.NOT_UPRIGHT, Reason.NOT_A_PERSON)


def walks_of(
    frames: Iterable[Frame], on_frame: Callable[[Frame], object] | None = None
) -> Generator[Walk | NoWalk, None, None]:
    """The walks in a processed stream, and a `NoWalk` for each person who gave none. With neither, one `NoWalk`."""
    why = WhyNoWalk()
    for frame in frames:
        if on_frame:
            on_frame(frame)
        yield from why.see(frame)
        yield from frame.walks
    yield from why.finish()


def judged_gei(gei: Image) -> Walk | NoWalk:
    """The walk that a stored GEI is, with its quality. Only one that is plainly no walker's is refused."""
    judgment = judge_gei(gei)
    if judgment.probability < MIN_PROBABILITY_STORED:
        return NoWalk(Reason.NOT_A_GEI.value)
    return Walk(gei, quality=judgment.given_walking.quality)


def _weight(ending: Ending) -> float:
    """How much an ending says about a whole recording. Specks that are too small can last as long as anything."""
    return (ending.end - ending.start) * (SPECK_WEIGHT if ending.reason is Reason.TOO_SMALL else 1)


class WhyNoWalk:
    """Watches a processed stream for people who gave no walk, and for causes that lie in the whole recording."""

    def __init__(self) -> None:
        self._missed: list[Ending] = []
        self._longest = Ending(0, 0, 0)
        self._first: tuple[int, float] | None = None
        self._frames = self._moving = 0
        self._fps = 0.0
        self._answered = self._cropped = self._needs_network = False

    def see(self, frame: Frame) -> list[NoWalk]:
        """Those who gave no walk and are now known to be gone."""
        if self._first is None:
            self._first = frame.index, frame.seconds
            self._cropped = frame.picture.source_xyxy != (0, 0, *frame.picture.full_size)
        elif frame.seconds > self._first[1]:
            self._fps = (frame.index - self._first[0]) / (frame.seconds - self._first[1])
        self._frames += 1
        self._moving += frame.hint is Hint.CAMERA_MOVES
        self._needs_network |= frame.needs_network
        self._answered |= bool(frame.walks)
        for ending in frame.endings:
            if ending.someone:
                self._add(ending)
            elif ending.reason:
                self._longest = max(self._longest, ending, key=_weight)
        if not self._missed:
            return []
        waited = frame.seconds - self._missed[0].end
        return self._release() if waited > (MAX_HELD_SECONDS if frame.tracks else MAX_GAP_SECONDS) else []

    def finish(self) -> list[NoWalk]:
        """Those who are left. If the stream gave nothing else, one `NoWalk` for all of it."""
        if self._missed or self._answered:
            return self._release()
        return [NoWalk(self.reason(), self._needs_network)]

    def reason(self, ending: Ending | None = None) -> str:
        """Why there was no walk at this `ending`, or at the longest."""
        reason = (ending or self._longest).reason or Reason.NOBODY
        if 0 < self._fps < MIN_FPS:
            reason = Reason.FEW_FRAMES
        elif self._moving > MIN_MOVING_SHARE * self._frames and reason is not Reason.SIDEWAYS:
            reason = Reason.CAMERA_MOVES
        elif self._cropped and reason in _CUT_OFF:
            reason = Reason.OUTSIDE_REGION
        return f"{reason}; {DOWNLOAD}" if self._needs_network and reason in _NETWORK_HELPS else str(reason)

    def _add(self, ending: Ending) -> None:
        for index, earlier in enumerate(self._missed):
            if earlier.reason == ending.reason and 0 <= ending.start - earlier.end < MAX_GAP_SECONDS:
                self._missed[index] = replace(earlier, end=ending.end)
                return
        self._missed.append(ending)

    def _release(self) -> list[NoWalk]:
        missed, self._missed, self._answered = self._missed, [], True
        missed = [one for one in missed if one.reason is Reason.SIDEWAYS] or missed  # the rest are their pieces
        return [NoWalk(self.reason(one), self._needs_network, one.track, one.start, one.end) for one in missed]
