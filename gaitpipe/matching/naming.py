"""Give each walk a name, and never one name to two people who are in view together."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass
from typing import Protocol

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, MatchingSettings
from gaitpipe.records import Frame, Match, Walk

LONGEST_WAIT_SECONDS = 30.0  # for the others in view to finish; someone who stands about must not hold up an answer


class Matches(Protocol):
    """Anything that answers for a walk, such as `Gallery.matcher()`."""

    def match(self, walk: Walk, settings: MatchingSettings, /) -> Match: ...


def in_view(walk: Walk) -> tuple[float, float]:
    """The span in which the walker was seen at all, which for a GEI image is empty."""
    return walk.seen or (walk.start or 0.0, walk.end or 0.0)


def overlap(a: Walk, b: Walk) -> bool:
    """Whether two walks of one recording were in view at the same time."""
    (a_start, a_end), (b_start, b_end) = in_view(a), in_view(b)
    return max(a_start, b_start) < min(a_end, b_end)


def keep_names_apart(matches: Iterable[Match], together: Callable[[Walk, Walk], bool] = overlap) -> list[Match]:
    """Of walkers in one recording who were `together` and matched one person, only the nearest keeps the name."""
    settled = list(matches)
    named = sorted((_nearness(answer), index, answer) for index, answer in enumerate(settled) if answer.person)
    nearer: dict[str | None, list[Match]] = {}
    for _, index, answer in named:
        if any(_rivals(answer, other, together) for other in nearer.setdefault(answer.person, [])):
            settled[index] = _nameless(answer)
        nearer[answer.person].append(answer)
    return settled


def match(
    frames: Iterable[Frame], matcher: Matches, settings: MatchingSettings = DEFAULTS.matching
) -> Generator[Frame, None, None]:
    """Add the `matches` of finished walks, in order. Each waits for the walks of the others who were in view."""
    waiting: deque[_Waiting] = deque()
    taken: dict[int, set[str]] = {}  # by open track, the names given out while it was in view
    frame = None
    for frame in frames:
        if not (frame.walks or waiting or taken):
            yield frame
            continue
        for walk in frame.walks:
            answer = matcher.match(walk, settings)
            beaten = walk.track is not None and answer.person in taken.get(walk.track, ())
            newcomer = _Waiting(answer, frame.seconds, set(frame.tracks) - {walk.track}, beaten)
            for earlier in waiting:
                earlier.meet(newcomer)
            waiting.append(newcomer)
        taken = {track: names for track, names in taken.items() if track in frame.tracks}
        settled = []
        while waiting and waiting[0].is_due(frame):
            first = waiting.popleft()
            settled.append(first.settle())
            for track in first.awaited if (name := settled[-1].person) else ():
                taken.setdefault(track, set()).add(str(name))
        yield replace(frame, matches=tuple(settled)) if settled else frame
    if frame is not None and waiting:
        rest = tuple(entry.settle() for entry in waiting)
        yield Frame(frame.index, frame.seconds, frame.picture, matches=rest, closing=True)


@dataclass
class _Waiting:
    """An answer that the walk of an `awaited` track may still take the name from."""

    answer: Match
    since: float
    awaited: set[int]
    beaten: bool

    def meet(self, later: _Waiting) -> None:
        if _rivals(self.answer, later.answer, overlap):
            (self if _nearness(later.answer) < _nearness(self.answer) else later).beaten = True
        for one, other in ((self, later.answer.walk), (later, self.answer.walk)):
            if other.track is not None and in_view(other)[1] >= in_view(one.answer.walk)[1]:
                one.awaited.discard(other.track)

    def is_due(self, frame: Frame) -> bool:
        self.awaited.intersection_update(frame.tracks)
        return not self.awaited or frame.seconds - self.since > LONGEST_WAIT_SECONDS

    def settle(self) -> Match:
        return _nameless(self.answer) if self.beaten else self.answer


def _rivals(a: Match, b: Match, together: Callable[[Walk, Walk], bool]) -> bool:
    return a.person is not None and a.person == b.person and a.walk.track != b.walk.track and together(a.walk, b.walk)


def _nearness(answer: Match) -> float:
    return answer.distance or 0.0


def _nameless(answer: Match) -> Match:
    return replace(answer, person=None, reason=f"someone else in view at the same time was matched to {answer.person}")
