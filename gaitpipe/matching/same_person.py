"""Whether the walks of one recording can be one person's."""

from collections.abc import Sequence
from itertools import pairwise

from gaitpipe.config import MatchingSettings
from gaitpipe.matching.matcher import compare
from gaitpipe.models.model import Model
from gaitpipe.records import Walk

# Two tracks clearly disagree when they are less alike than this share of strangers are.
LENIENT = MatchingSettings(false_match_rate=0.2)
OVERLAP_SECONDS = 0.1  # a track that breaks may overlap its successor by a frame or two
MOST_COMPARED = 8  # each track is compared with the longest few, so that a long recording takes linear time


def two_people(walks: Sequence[Walk], model: Model | None) -> str | None:
    """Say why these walks of one recording are not all one person's, if so. With no model, only times are judged."""
    timed = sorted((walk for walk in walks if walk.track is not None), key=lambda walk: walk.start or 0)
    for first, second in pairwise(timed):
        if first.track != second.track and (first.end or 0) - (second.start or 0) > OVERLAP_SECONDS:
            return f"two people walk at the same time ({_described(first)} and {_described(second)})"
    if model is None:
        return None
    tracks: dict[int | None, list[Walk]] = {}
    for walk in sorted(timed, key=lambda walk: -(walk.cycles or 0)):
        tracks.setdefault(walk.track, []).append(walk)
    every = list(tracks.values())
    for index, one in enumerate(every[:MOST_COMPARED]):
        for other in every[index + 1 :]:
            if not any(alike(a, b, model) for a in one[:MOST_COMPARED] for b in other[:MOST_COMPARED]):
                first, second = sorted((one[0], other[0]), key=lambda walk: walk.start or 0)
                return f"the walkers look like different people ({_described(first)} and {_described(second)})"
    return None


def alike(a: Walk, b: Walk, model: Model) -> bool:
    """False only where two walks clearly disagree."""
    distance, threshold = compare(model, a, b, LENIENT)
    return distance <= threshold


def _described(walk: Walk) -> str:
    heading = f", going {walk.direction}" if walk.direction else ""
    return f"track {walk.track} at {walk.start:.1f}-{walk.end:.1f} s{heading}"
