"""Walks that were probably filed under the wrong name."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gaitpipe.matching.matcher import Matcher, log_ratios
from gaitpipe.models.model import Model
from gaitpipe.records import Walk


class Doubt(NamedTuple):
    """An enrolled walk that is plainly `looks_like`'s, or where that is None, plainly unlike its person's others.

    `other_walk_id` is the nearest walk of the one, or of the others.
    """

    walk_id: int
    looks_like: str | None
    other_walk_id: int


def doubts(matcher: Matcher, walk_ids: Iterable[int]) -> Iterator[Doubt]:
    """Compare each of these enrolled walks with all the other enrolled walks."""
    ids, people = np.asarray(matcher.walk_ids), np.asarray(matcher.people)
    for row in np.flatnonzero(np.isin(ids, list(walk_ids)))[:200]:
        (distances,) = matcher.model.distances(matcher.embeddings[row, None], matcher.embeddings)
        ratios = log_ratios(matcher.model, distances)
        ratios[row] = -np.inf
        own = np.where(people == people[row], ratios, -np.inf)
        if people[best := ratios.argmax()] != people[row] and ratios[best] > max(8, own.max() + 3):
            yield Doubt(int(ids[row]), str(people[best]), int(ids[best]))
        elif -np.inf < own.max() < -2.5:
            yield Doubt(int(ids[row]), None, int(ids[own.argmax()]))


def evidence(model: Model, first: Sequence[Walk], second: Sequence[Walk]) -> float:
    """The natural log of how much likelier two sets of walks are if they are one person's than two people's."""
    return float(log_ratios(model, model.distances(model.embed_walks(first), model.embed_walks(second))).max())


def unlike(model: Model, walk: Walk, others: Sequence[Walk]) -> bool:
    """Whether a walk is plainly not by the person who walked `others`. Another view alone does not make it so."""
    return bool(others) and evidence(model, [walk], others) < -2.5
