"""Walks that may be filed under the wrong name, or that cannot all be one person's."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.templates import Templates, spread_evenly
from gaitpipe.models.calibration import BUILTIN, min_log_odds
from gaitpipe.models.model import Model
from gaitpipe.records import Walk

PLAINLY_RATE = 0.0005  # the false-match rate at which a walk is plainly somebody's
MIN_SAMENESS = 0.65  # between two walks, for a low score to show that they are two people's
UNLIKE_RATIO = -1.5  # the LLR below which such walks plainly disagree
MAX_COMPARISONS = 10_000_000  # of one enrolment's walks with the gallery's
MAX_COMPARED = 8  # each track is compared with the longest few, so that a long recording takes linear time
OVERLAP_SECONDS = 0.1  # a track that breaks may overlap its successor by a frame or two


class Doubt(NamedTuple):
    """An enrolled walk that is plainly `looks_like`'s, or where that is None, plainly unlike its person's others.

    `other_walk_id` is the nearest walk of the one, or of the others.
    """

    walk_id: int
    looks_like: str | None
    other_walk_id: int


def doubts(matcher: Matcher, walk_ids: Iterable[int]) -> Iterator[Doubt]:
    """Compare each of these enrolled walks with the other enrolled walks. Of thousands, only a sample is checked."""
    ids, owners, enrolled = np.asarray(matcher.walk_ids), matcher.owners, matcher.enrolled
    rows = np.flatnonzero(np.isin(ids, list(walk_ids)))
    plainly = min_log_odds(PLAINLY_RATE) + math.log(max(1, len(matcher.names) - 1))

    def misfit(row: int) -> int | None:
        """The nearest of its person's other walks, if it is plainly unlike them."""
        walk, own = enrolled.take([row]), np.flatnonzero((owners == owners[row]) & (ids != ids[row]))
        own = own[np.argsort(walk.distances(enrolled.take(own))[0])[:MAX_COMPARED]]
        return int(own[0]) if len(own) and _disagree(walk, enrolled.take(own)) else None

    for row in rows[spread_evenly(len(rows), max(1, MAX_COMPARISONS // max(1, len(ids))))].tolist():
        walk = enrolled.take([row])
        other = int(np.where(owners == owners[row], np.inf, walk.distances(enrolled)[0]).argmin())
        is_alike = owners[other] != owners[row] and walk.log_ratios(enrolled.take([other])).item() > plainly
        if is_alike and misfit(other) is None:  # otherwise it is the other walk that is misfiled
            yield Doubt(int(ids[row]), matcher.names[owners[other]], int(ids[other]))
        elif (nearest := misfit(row)) is not None:
            yield Doubt(int(ids[row]), None, int(ids[nearest]))


def unlike(model: Model, walk: Walk, others: Sequence[Walk]) -> bool:
    """Whether a walk is plainly not by the person who walked `others`. Another view alone does not make it so."""
    return bool(others) and _disagree(Templates.of(model, [walk]), Templates.of(model, others))


def two_people(walks: Sequence[Walk], model: Model | None) -> str | None:
    """Say why these walks of one recording are not all one person's, if so. With no model, only times are judged."""
    timed = sorted((walk for walk in walks if walk.track is not None), key=lambda walk: walk.start or 0)
    for first, second in pairwise(timed):
        if first.track != second.track and (first.end or 0) - (second.start or 0) > OVERLAP_SECONDS:
            return f"two people walk at the same time ({_described(first)} and {_described(second)})"
    tracks: defaultdict[int | None, list[Walk]] = defaultdict(list)
    for walk in sorted(timed, key=lambda walk: -(walk.cycles or 0)):
        tracks[walk.track].append(walk)
    if model is None or len(tracks) < 2:
        return None
    every = [(own[0], Templates.of(model, own[:MAX_COMPARED])) for own in tracks.values()]
    for place, (one, templates) in enumerate(every[:MAX_COMPARED]):
        for other, others in every[place + 1 :]:
            if _disagree(templates, others):
                first, second = sorted((one, other), key=lambda walk: walk.start or 0)
                return f"the walkers look like different people ({_described(first)} and {_described(second)})"
    return None


def _disagree(first: Templates, second: Templates) -> bool:
    """Whether no two of the walks are alike, and those that are fit to be compared are plainly not."""
    ratios, comparable = first.log_ratios(second), first.sameness(second, BUILTIN) >= MIN_SAMENESS
    return bool(comparable.any() and ratios[comparable].max() < UNLIKE_RATIO and ratios.max() < -UNLIKE_RATIO)


def _described(walk: Walk) -> str:
    heading = f", going {walk.direction}" if walk.direction else ""
    return f"track {walk.track} at {walk.start:.1f}-{walk.end:.1f} s{heading}"
