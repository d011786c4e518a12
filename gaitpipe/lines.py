"""Results as plain dictionaries: the JSON lines of the command line, and the wording that others share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from gaitpipe.progress import Notice
    from gaitpipe.records import Match

Line = dict[str, Any]
KEYS = (
    *("source", "status", "person", "track", "start", "end", "cycles", "stride_seconds", "direction", "quality"),
    *("segmenter", "distance", "threshold", "reason"),
)


class WalkFacts(Protocol):
    """A `Walk`, or a gallery's `EnrolledWalk`."""

    @property
    def track(self) -> int | None: ...
    @property
    def start(self) -> float | None: ...
    @property
    def end(self) -> float | None: ...
    @property
    def cycles(self) -> int | None: ...
    @property
    def stride_seconds(self) -> float | None: ...
    @property
    def direction(self) -> str | None: ...
    @property
    def quality(self) -> float | None: ...
    @property
    def segmenter(self) -> str | None: ...


def percent(probability: float) -> str:
    """Never "100%", which no calibration can promise."""
    return f"{min(probability, 0.99):.0%}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def rounded(value: float | None, digits: int = 4) -> float | None:
    """A number that JSON can hold, without the noise of its last digits."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None


def blank_line(source: str | None, status: str, reason: str | None = None) -> Line:
    """Every line has every key, so that a script need not ask which are there."""
    return dict.fromkeys(KEYS) | {"source": source, "status": status, "reason": reason, "candidates": []}


def notice_line(notice: Notice) -> Line:
    """Why an input, or someone seen in it, gave no walk."""
    line = blank_line(notice.source, "error" if notice.status == "error" else "no_walk", notice.reason)
    return line | {"track": notice.track, "start": rounded(notice.start, 3), "end": rounded(notice.end, 3)}


def walk_line(source: str | None, walk: WalkFacts) -> Line:
    return blank_line(source, "walk") | {
        "track": walk.track,
        "start": rounded(walk.start, 3),
        "end": rounded(walk.end, 3),
        "cycles": walk.cycles,
        "stride_seconds": rounded(walk.stride_seconds, 3),
        "direction": walk.direction,
        "quality": rounded(walk.quality, 3),
        "segmenter": walk.segmenter,
    }


def match_line(match: Match) -> Line:
    status = "unknown" if match.person is None else "identified"
    return walk_line(match.source, match.walk) | {"status": status} | answer_fields(match)


def answer_fields(match: Match) -> Line:
    return {
        "person": match.person,
        "distance": rounded(match.distance),
        "threshold": rounded(match.threshold),
        "reason": match.reason,
        "candidates": [
            {"person": c.person, "distance": rounded(c.distance), "probability": rounded(c.probability)}
            for c in match.candidates
        ],
    }
