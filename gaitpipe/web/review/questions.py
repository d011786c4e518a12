"""What is most worth asking the user."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gaitpipe.matching.grouping import Grouper
from gaitpipe.records import Match
from gaitpipe.web.review.draft import DISCARDED, Draft, name_of, person_key

MIN_PROBABILITY = 0.15
NAME_WORTH = 2  # a walk that is named counts for this many that are only merged


class Question(NamedTuple):
    """Is the unnamed `group` the same person as `other`? That may be someone enrolled who has no walk here."""

    group: str
    other: str
    probability: float


def questions(draft: Draft, grouper: Grouper, matches: Mapping[str, Match]) -> list[Question]:
    """The open questions, by the number of walks that each is expected to put in place.

    `matches` has the gallery's answer for each unnamed group.
    """
    best: dict[tuple[str, str], float] = {}
    for group, other, probability in _possible(draft, grouper, matches):
        if probability >= best.get((group, other), MIN_PROBABILITY) and {group, other} not in draft.apart:
            best[group, other] = probability
    found = [
        Question(group, other, probability)
        for (group, other), probability in best.items()
        if not grouper.clash(draft.groups[group], draft.groups.get(other, ()))
    ]
    return sorted(
        found, key=lambda q: -q.probability * len(draft.groups[q.group]) * (NAME_WORTH if name_of(q.other) else 1)
    )


def _possible(draft: Draft, grouper: Grouper, matches: Mapping[str, Match]) -> Iterator[Question]:
    keys = [key for key in draft.groups if key != DISCARDED]
    for key in keys:
        for candidate in matches[key].candidates if not name_of(key) else ():
            yield Question(key, person_key(candidate.person), candidate.probability)
    for first, second, probability in grouper.links([draft.groups[key] for key in keys]) if len(keys) > 1 else ():
        group, other = sorted((keys[first], keys[second]), key=lambda k: (bool(name_of(k)), len(draft.groups[k])))
        if not name_of(group):
            yield Question(group, other, probability)
