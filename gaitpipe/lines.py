"""Results as plain dictionaries: the JSON lines of the command line, and the wording that others share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gaitpipe.gallery.walks import EnrolledWalk
    from gaitpipe.records import Match, Walk

Line = dict[str, Any]
KEYS = (
    *("source", "status", "person", "track", "start", "end", "cycles", "stride_seconds", "direction", "quality"),
    *("segmenter", "distance", "threshold", "reason"),
)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def rounded(value: float | None, digits: int = 4) -> float | None:
    """A number that JSON can hold, without the noise of its last digits."""
    return round(float(value), digits) if value is not None and math.isfinite(value) else None


def blank_line(source: str | None, status: str, reason: str | None = None) -> Line:
    """Every line has every key, so that a script need not ask which are there."""
    return dict.fromkeys(KEYS) | {"source": source, "status": status, "reason": reason, "candidates": []}


def walk_line(source: str | None, walk: Walk | EnrolledWalk) -> Line:
    return blank_line(source, "walk") | {
        "track": walk.track,
        "start": rounded(walk.start, 3),
        "end": rounded(walk.end, 3),
        "cycles": walk.cycles,
        "stride_seconds": rounded(walk.stride_seconds, 3),
        "direction": walk.direction,
        "quality": rounded(walk.quality, 3),
        "segmenter": getattr(walk, "segmenter", None),
    }


def match_line(match: Match) -> Line:
    return walk_line(match.source, match.walk) | {
        "status": "unknown" if match.person is None else "identified",
        "person": match.person,
        "distance": rounded(match.distance),
        "threshold": rounded(match.threshold),
        "reason": match.reason,
        "candidates": [
            {"person": c.person, "distance": rounded(c.distance), "probability": rounded(c.probability)}
            for c in match.candidates
        ],
    }
