"""One answer for each track, and never one name for two people who are in view together."""

from __future__ import annotations

import math
from collections import defaultdict, deque
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, MatchingSettings
from gaitpipe.records import Frame, Match, Walk

MAX_WAIT_SECONDS = 30.0  # in a stream, for those in view to leave: someone who stays must not hold up every answer
MAX_TRACK_WALKS = 16  # already answered, that a stream keeps of an open track
MAX_OLD_CLAIMS = 512

Span = tuple[float, float]


class Matches(Protocol):
    """Anything that answers for a walk, such as `Gallery.matcher()`. Tracks are pooled if it has `match_together`."""

    def match(self, walk: Walk, settings: MatchingSettings, /) -> Match: ...


class Claim(NamedTuple):
    """A track's claim to a name or to "probably" a name. Of two that overlap, the lower `rank` stands."""

    track: int | None
    span: Span
    person: str
    rank: tuple[float, ...]

    @classmethod
    def of(cls, answer: Match) -> Claim | None:
        if (person := answer.likely.person if answer.likely else answer.person) is None:
            return None
        probability = next((one.probability for one in answer.candidates if one.person == person), 0.0)
        rank = (answer.person is None, -probability, answer.distance or 0.0, answer.walk.track or 0)
        return cls(answer.walk.track, in_view(answer.walk), person, rank)


def in_view(walk: Walk) -> Span:
    """The span in which the walker was seen at all, which for a GEI image is empty."""
    return walk.seen or (walk.start or 0.0, walk.end or 0.0)


def overlap(a: Walk, b: Walk) -> bool:
    """Whether two walks of one recording were in view at the same time."""
    return any(overlapping_pairs([in_view(a), in_view(b)]))


def overlapping_pairs(spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """The places of each two spans that share some time."""
    running: list[int] = []
    for place in sorted(range(len(spans)), key=spans.__getitem__):
        start, end = spans[place]
        if start < end:
            running = [other for other in running if spans[other][1] > start]
            yield from ((other, place) for other in running)
            running.append(place)


def match_track(walks: Sequence[Walk], matcher: Matches, settings: MatchingSettings) -> list[Match]:
    """The answers for one track's walks."""
    if len(walks) > 1 and (together := getattr(matcher, "match_together", None)):
        return list(together(walks, settings))
    return [matcher.match(walk, settings) for walk in walks]


def name_walks(walks: Sequence[Walk], matcher: Matches, settings: MatchingSettings) -> list[Match]:
    """The answers for a recording's walks, or for a part that shares no track and no time with the rest."""
    tracks: defaultdict[Hashable, list[Walk]] = defaultdict(list)
    for walk in walks:
        tracks[_track_of(walk)].append(walk)
    answers = {track: iter(match_track(own, matcher, settings)) for track, own in tracks.items()}
    return keep_names_apart(next(answers[_track_of(walk)]) for walk in walks)


def keep_names_apart(matches: Iterable[Match], others: Iterable[Claim] = ()) -> list[Match]:
    """Of tracks of one recording that were in view together and claim one person, only the likeliest keeps them."""
    matches = list(matches)
    own = list(map(Claim.of, matches))
    claims = [*filter(None, own), *others]
    beaten = set()
    for a, b in overlapping_pairs([claim.span for claim in claims]):
        winner, loser = sorted((claims[a], claims[b]), key=lambda claim: claim.rank)
        if winner.person == loser.person and winner.track != loser.track:
            beaten.add((loser.track, loser.person))
    return [
        without_name(answer, claim.person) if claim and (claim.track, claim.person) in beaten else answer
        for answer, claim in zip(matches, own, strict=True)
    ]


def without_name(answer: Match, person: str) -> Match:
    """The answer of a walker who cannot be `person`, as someone else in view is."""
    candidates = tuple(replace(one, probability=0.0) if one.person == person else one for one in answer.candidates)
    reason = f"someone else in view at the same time was matched to {person}"
    return replace(answer, person=None, candidates=candidates, reason=reason)


def match(
    frames: Iterable[Frame], matcher: Matches, settings: MatchingSettings = DEFAULTS.matching
) -> Generator[Frame, None, None]:
    """Add the `matches` of finished walks, in order, as `name_walks` gives them.

    A walk waits until its walker, and those in view with them, have left, but no longer than MAX_WAIT_SECONDS.
    """
    queue, frame = _Queue(matcher, settings), None
    for frame in frames:
        settled = queue.advance(frame) if frame.walks or queue.tracks else ()
        yield replace(frame, matches=settled) if settled else frame
    if frame is not None and queue.waiting:
        yield replace(frame.closed(), matches=queue.advance(replace(frame, walks=(), tracks=())))


def _track_of(walk: Walk) -> Hashable:
    return walk if walk.track is None else walk.track


@dataclass
class _Track:
    """A track's walks, of which the last `unanswered` wait, and the open tracks that may yet change their answers."""

    walks: list[Walk] = field(default_factory=list)
    unanswered: int = 0
    awaited: set[int] = field(default_factory=set)
    answers: list[Match] | None = None


class _Queue:
    """The finished walks of a stream that have no answer yet."""

    def __init__(self, matcher: Matches, settings: MatchingSettings) -> None:
        self._matcher, self._settings = matcher, settings
        self._old_claims: deque[Claim] = deque(maxlen=MAX_OLD_CLAIMS)
        self.waiting: deque[tuple[float, _Track]] = deque()
        self.tracks: dict[Hashable, _Track] = {}

    def advance(self, frame: Frame) -> tuple[Match, ...]:
        for walk in frame.walks:
            track = self.tracks.setdefault(_track_of(walk), _Track())
            track.walks = [*track.walks[-MAX_TRACK_WALKS - track.unanswered :], walk]
            track.unanswered, track.awaited, track.answers = track.unanswered + 1, set(frame.tracks), None
            self.waiting.append((frame.seconds, track))
        settled = []
        while self.waiting:
            since, track = self.waiting[0]
            if not track.awaited.isdisjoint(frame.tracks) and frame.seconds - since <= MAX_WAIT_SECONDS:
                break
            settled.append(self._settle(self.waiting.popleft()[1]))
        self.tracks = {key: track for key, track in self.tracks.items() if track.unanswered or key in frame.tracks}
        return tuple(settled)

    def _settle(self, track: _Track) -> Match:
        """The answer for the first of the track's walks that has none."""
        rivals = [Claim.of(one) for other in self.tracks.values() if other is not track for one in self._own(other)]
        place = -track.unanswered
        answer = keep_names_apart(self._own(track), [*filter(None, rivals), *self._old_claims])[place]
        if claim := Claim.of(self._own(track)[place]):  # a name that is given out cannot be taken back
            self._old_claims.append(claim._replace(rank=(-math.inf,)) if answer.person else claim)
        track.unanswered -= 1
        return answer

    def _own(self, track: _Track) -> list[Match]:
        """The track's answers if it were alone."""
        track.answers = track.answers or match_track(track.walks, self._matcher, self._settings)
        return track.answers
