"""A long recording as pieces that meet at quiet moments, so that several cores can read it.

Where it is cut depends on the footage alone. One core reads the same pieces in turn, and finds the same walks.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.datasets.records import Reading
from gaitpipe.flaws import Reason
from gaitpipe.records import Cycle, Ending, Frame, NoWalk, Silhouette, Walk
from gaitpipe.sources.inputs import ArrayInput, Input

MIN_HALF_SECONDS = 60.0  # each cut costs the reading of about 10 s twice, so a shorter recording stays whole
MIN_PIECE_SECONDS = 150.0  # for more pieces than two
MAX_PIECES = 64
SEARCH_SECONDS = 30.0  # after an edge, for a moment with nobody in view
INDEXED_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")  # in these a time can be sought, and never jumps

Tracked = TypeVar("Tracked", Walk, NoWalk, Silhouette, Cycle, Ending)


class Seam(NamedTuple):
    """A piece stopped at `seconds`, a quiet moment after the edge numbered `edge`, having used `tracks` numbers."""

    edge: int
    seconds: float
    tracks: int


class Crowded(NamedTuple):
    """A piece gave up, since it had no quiet moment at which the piece before it would stop."""


class Piece(NamedTuple):
    """Begins at the edge numbered `edge`, and goes on to the first quiet moment soon after any later edge.

    The last of the `edges` is the end. A `tentative` piece is read before it is known whether it will be needed.
    """

    edges: tuple[float, ...]
    edge: int = 0
    tentative: bool = False

    @property
    def is_last(self) -> bool:
        return self.edge == len(self.edges) - 2

    @property
    def span(self) -> tuple[float, float]:
        return self.edges[self.edge], self.edges[self.edge + 1]

    def settings(self, settings: Settings) -> Settings:
        return replace(settings, input=replace(settings.input, start_seconds=self.edges[self.edge]))

    def seam_finder(self) -> Callable[[Frame], Seam | Crowded | None] | None:
        """A function to call with each record, which says when to stop."""
        edge, tracks, needed = self.edge + 1, 0, not self.tentative

        def see(frame: Frame) -> Seam | Crowded | None:
            nonlocal edge, tracks, needed
            if frame.tracks:
                tracks = max(tracks, *frame.tracks)
            quiet = not (frame.tracks or frame.silhouettes or frame.hint or frame.closing)
            if not (needed := needed or quiet) and frame.seconds > self.span[0] + SEARCH_SECONDS:
                return Crowded()
            while edge < len(self.edges) - 1 and frame.seconds >= self.edges[edge]:
                if frame.seconds <= self.edges[edge] + SEARCH_SECONDS:
                    return Seam(edge, frame.seconds, tracks) if quiet else None
                edge += 1
            return None

        return see if len(self.edges) > 2 else None


def first_piece(item: Input, settings: Settings, length: float) -> Piece:
    """The whole file's stated `length` is halved and halved again, so that a start or an end moves no edge."""
    start, end = settings.input.start_seconds, min(settings.input.end_seconds or math.inf, length)
    count = 1
    if item.kind == "footage" and not isinstance(item, ArrayInput) and item.path.suffix.lower() in INDEXED_SUFFIXES:
        count += 2 * MIN_HALF_SECONDS <= length < math.inf
        while 1 < count < MAX_PIECES and length / (2 * count) >= MIN_PIECE_SECONDS:
            count *= 2
    edges = (float(round(length * number / count)) for number in range(1, count))
    return Piece((start, *(e for e in edges if start + SEARCH_SECONDS < e < end - SEARCH_SECONDS), end))


class Stitcher:
    """Joins what pieces give, in their order. Each keeps what follows the seam, and its tracks are numbered on.

    Those who gave no walk are held back until someone has, as otherwise they are the reason for the whole input.
    """

    def __init__(self, source: str) -> None:
        self._ending = Reading(source)
        self._seam, self._tracks = -math.inf, 0
        self._missed: list[NoWalk] = []
        self._walked = False

    def cross(self, piece: Piece, seam: Seam) -> Piece:
        """Go on to the piece that follows a seam, and give it."""
        self._seam, self._tracks = seam.seconds, self._tracks + seam.tracks
        return Piece(piece.edges, seam.edge)

    def add(self, part: Reading) -> Iterator[Reading]:
        walks = tuple(self._renumbered(walk) for walk in part.walks if self._is_own(walk))
        self._missed += [self._renumbered(one) for one in part.missed if self._is_own(one)]
        self._walked |= bool(walks)
        if part.failed or not self._ending.reason:
            self._ending = replace(part, walks=(), missed=(), warnings=(), needs_network=False)
        missed, self._missed = (self._missed, []) if self._walked else ([], self._missed)
        if walks or missed or part.warnings or part.needs_network:
            yield Reading(part.source, walks, tuple(missed), warnings=part.warnings, needs_network=part.needs_network)

    def finish(self, observed: Any = None) -> Reading:
        reason = self._ending.reason
        if self._missed and not self._ending.failed:
            reason = max(self._missed, key=lambda one: (one.end or 0) - (one.start or 0)).reason
        reason = None if self._walked and not self._ending.failed else reason or Reason.NOBODY.value
        return replace(self._ending, missed=tuple(self._missed), reason=reason, observed=observed)

    def own_frame(self, frame: Frame) -> Frame | None:
        """A record as it stands in the whole recording, or None if the piece before has shown that moment."""
        if frame.seconds <= self._seam:
            return None
        if not self._tracks:
            return frame
        lists = ("silhouettes", "cycles", "endings", "growing", "walks")
        found = {name: tuple(map(self._renumbered, getattr(frame, name))) for name in lists}
        return replace(frame, tracks=tuple(track + self._tracks for track in frame.tracks), **found)

    def _is_own(self, one: Walk | NoWalk) -> bool:
        return one.start is None or one.end is None or (one.start + one.end) / 2 > self._seam

    def _renumbered(self, one: Tracked) -> Tracked:
        return replace(one, track=one.track + self._tracks) if one.track is not None and self._tracks else one
