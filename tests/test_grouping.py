"""Grouping unlabelled walks into people."""

from itertools import combinations

import pytest
from galleries import small_model, walk_of
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from gaitpipe import InputError, Model
from gaitpipe.config import MatchingSettings
from gaitpipe.matching.grouping import MAX_WALKS, Grouper
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.naming import overlap

MODEL, USUAL = Model.builtin(), MatchingSettings()


def grouper(walks, recordings=None, model=MODEL):
    return Grouper(walks, recordings or range(len(walks)), model, USUAL)


def timed(person, number, track, start, end):
    return replace(walk_of(person, number), track=track, start=start, end=end)


@pytest.mark.parametrize(("people", "walks"), [(0, 0), (1, 1), (1, 12), (2, 6), (20, 1), (12, 4)])
def test_people_are_never_mixed_and_seldom_split(people, walks):
    truth = [person for _ in range(walks) for person in range(people)]
    groups = grouper([walk_of(person, row // people) for row, person in enumerate(truth)]).groups()
    assert len(set(zip(groups, truth, strict=True))) == len(set(groups)) <= people + max(1, people // 4)
    assert list(dict.fromkeys(groups)) == list(range(1, len(set(groups)) + 1))


def test_a_model_that_knows_only_distances_groups_too():
    assert grouper([walk_of(1), walk_of(2), walk_of(1)], model=small_model()).groups() == [1, 2, 1]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(*(st.integers(0, most) for most in (1, 1, 3, 6))), max_size=10))
def test_one_track_is_one_group_and_people_in_view_together_are_two(passes):
    walks = [timed(person, 0, track, start, start + 2) for person, _, track, start in passes]
    recordings = [recording for _, recording, *_ in passes]
    groups = Grouper(walks, recordings, MODEL, USUAL).groups()
    for a, b in combinations(range(len(walks)), 2):
        if recordings[a] == recordings[b] and walks[a].track == walks[b].track:
            assert groups[a] == groups[b]
        elif recordings[a] == recordings[b] and overlap(walks[a], walks[b]):
            assert groups[a] != groups[b]


def test_twins_in_view_together_get_neither_a_link_nor_one_name():
    walks = [timed(1, 0, 1, 0, 4), timed(1, 1, 2, 2, 6), timed(2, 0, 3, 7, 9), timed(2, 1, 4, 10, 12)]
    found, singles = grouper(walks, ["door"] * 4), [[0], [1], [2], [3]]
    assert found.clash([0], [1, 2]) and not found.clash([0], [2, 3])
    assert [(a, b) for a, b, probability in found.links(singles) if probability > 0.5] == [(2, 3)]
    matcher = Matcher(MODEL, ["ada"], [1], MODEL.embed_walks([walk_of(1, 1)]))
    assert [answer.label for answer in found.names(singles[:2], matcher)] == ["unknown", "ada"]


def test_the_odd_walk_of_a_group_fits_worst():
    fits = grouper([walk_of(1, 0), walk_of(2), walk_of(1, 1), walk_of(1, 2)]).fit(range(4))
    assert min(fits) == fits[1] < 0


def test_too_many_walks_are_refused_before_any_work():
    with pytest.raises(InputError, match="too many to group"):
        grouper([None] * (MAX_WALKS + 1))
