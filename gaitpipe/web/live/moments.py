"""What the page shows of one frame, and what must be remembered from earlier frames to show it."""

from collections import defaultdict, deque
from typing import NamedTuple

from gaitpipe.config import MatchingSettings
from gaitpipe.matching.matcher import Matcher
from gaitpipe.records import Frame, Image, Match
from gaitpipe.rendering.energies import Energies
from gaitpipe.sources.live import LiveFrame
from gaitpipe.web.live.hints import Hints
from gaitpipe.web.live.verdicts import Verdicts

SIGNAL_SECONDS = 5.0

Pairs = tuple[tuple[float, float], ...]


class TrackState(NamedTuple):
    """One open track. `signal` holds times and values, and `cycles` starts and ends."""

    gei: Image | None
    signal: Pairs
    cycles: Pairs
    answer: Match | None


class Moment(NamedTuple):
    """All that is drawn for one frame. It never changes, so other threads can encode it at their own pace."""

    frame: Frame
    live_frame: LiveFrame | None
    tracks: dict[int, TrackState]
    hint: str | None
    fps: float | None
    dropped: int


class Recorder:
    """Turns the frames of one run into moments."""

    def __init__(self, settings: MatchingSettings) -> None:
        self._verdicts, self._hints, self._energies = Verdicts(settings), Hints(), Energies()
        self._signals: defaultdict[int, deque[tuple[float, float]]] = defaultdict(deque)
        self._cycles: defaultdict[int, deque[tuple[float, float]]] = defaultdict(deque)

    def see(self, frame: Frame, matcher: Matcher, live_frame: LiveFrame | None = None, dropped: int = 0) -> Moment:
        self._verdicts.update(frame, matcher)
        self._energies.update(frame)
        for body in frame.silhouettes:
            # One that is not aligned only repeats the last, between two looks of the person network.
            if body.track is not None and body.signal is not None and body.aligned is not None:
                self._signals[body.track].append((frame.seconds, body.signal))
        for cycle in frame.cycles:
            self._cycles[cycle.track].append((cycle.start, cycle.end))
        for history in (self._signals, self._cycles):
            for track, pairs in list(history.items()):
                while pairs and pairs[0][0] < frame.seconds - SIGNAL_SECONDS:
                    pairs.popleft()
                if track not in frame.tracks:
                    del history[track]
        tracks = {track: self._state(track) for track in frame.tracks}
        return Moment(frame, live_frame, tracks, self._hints.see(frame), self._hints.fps, dropped)

    def _state(self, track: int) -> TrackState:
        answer = self._verdicts.shown.get(track)
        gei = answer.walk.gei if answer else self._energies.geis.get(track)
        return TrackState(gei, tuple(self._signals[track]), tuple(self._cycles[track]), answer)
