"""Evidence, probabilities, and the decision between a name and "unknown"."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from galleries import walk_of
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from msgspec.structs import replace

from gaitpipe import Model
from gaitpipe.config import MatchingSettings
from gaitpipe.matching.doubts import doubts, two_people, unlike
from gaitpipe.matching.facts import facts_of
from gaitpipe.matching.matcher import Matcher, compare
from gaitpipe.models.calibration import BUILTIN, DistanceCalibration
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person

MODEL, USUAL = Model.builtin(), MatchingSettings()
RATES = st.floats(1e-6, 0.5)
DISTANCES = st.lists(st.floats(0, 2, width=32), min_size=1, max_size=20)


@cache
def seen(person, view=90, condition="normal", number=0):
    return Walk(simulate_gei(Person.seeded(person), view, condition, number))


def matcher_of(people, model=MODEL):
    """From each name's walks."""
    walks = [walk for own in people.values() for walk in own]
    names = [str(name) for name, own in people.items() for _ in own]
    return Matcher(model, names, range(len(walks)), model.embed_walks(walks), facts_of(walks))


def by_distance(people, distances, **settings):
    """The match for a probe at these distances from the enrolled walks, under a threshold of about 1."""
    model = SimpleNamespace(
        calibration=DistanceCalibration(reach=1.45, steepness=14, typical=1e-9),
        embed_walks=lambda walks: np.zeros((1, 1)),
        distances=lambda probes, enrolled: np.float32([distances]),
    )
    return Matcher(model, people, range(100, 200), None).match(walk_of(0), MatchingSettings(**settings))


# A model whose walks are their own embeddings: a view, and then a vector. So a test can set every cosine.
GEOMETRY = SimpleNamespace(
    calibration=BUILTIN,
    embed_walks=lambda walks: np.float32([walk.gei for walk in walks]),
    vectors=lambda rows: rows[:, 1:],
    views=lambda rows: rows[:, 0],
    circumstances=lambda rows: np.zeros((len(rows), 3), np.float32),
    distances=lambda a, b: np.sqrt(np.maximum(2 - 2 * a[:, 1:] @ b[:, 1:].T, 0)),
)


def at(cosine, axis, view=90, **facts):
    """A walk that has this cosine with `at(1, ...)`, and differs from it along an axis of its own."""
    row = np.zeros(64)
    row[[0, 1, 2 + axis]] = view, cosine, np.sqrt(1 - cosine**2)
    return Walk(row, **facts)


def by_cosine(cosines, view=90, probe=None, **settings):
    people = {f"p{axis}": [at(cosine, axis, view)] for axis, cosine in enumerate(cosines)}
    return matcher_of(people, GEOMETRY).match(probe or at(1, 60), MatchingSettings(**settings))


def sureness(*arguments, **options):
    return by_cosine(*arguments, **options).candidates[0].probability


@pytest.mark.parametrize(
    ("people", "distances", "neighbors", "person"),
    [
        ("abb", [0.2, 0.5, 0.6], 1, "a"),
        ("abb", [0.2, 0.5, 0.6], 2, "a"),
        ("abb", [0.2, 0.5, 0.6], 3, "b"),
        ("abb", [0.2, 0.5, 0.6], 99, "b"),
        ("abb", [0.2, 1.5, 1.6], 3, "a"),
        ("abb", [1.2, 1.5, 1.6], 3, None),
        ("ab", [0.5, 0.51], 1, None),
        ("abb", [0.5, 0.51, 0.6], 3, "b"),
        ("abab", [0.5, 0.51, 0.6, 0.7], 4, None),
    ],
)
def test_the_nearest_walks_within_the_threshold_vote(people, distances, neighbors, person):
    match = by_distance(people, distances, neighbors=neighbors)
    assert match.person == person and match.candidates[0].person == "a"
    assert match.distance == pytest.approx(distances[people.index(person or "a")])


def test_a_walk_that_suits_two_people_is_unknown_even_with_one_candidate_listed():
    match = by_distance("ab", [0.5, 0.5], top=1)
    assert (match.person, match.reason) == (None, "the walk is about as like b's as a's")
    assert match.label == "unknown"


@given(DISTANCES, st.data(), st.integers(1, 6), st.integers(1, 6))
def test_candidates_are_each_persons_nearest_walk_in_order(distances, data, top, neighbors):
    people = data.draw(st.lists(st.sampled_from("abcde"), min_size=len(distances), max_size=len(distances)))
    match = by_distance(people, distances, top=top, neighbors=neighbors)
    nearest = {name: min(d for own, d in zip(people, distances, strict=True) if own == name) for name in people}
    assert [c.distance for c in match.candidates] == sorted(nearest.values())[:top]
    assert len({c.person for c in match.candidates}) == len(match.candidates)
    assert all(
        (people[c.walk_id - 100], distances[c.walk_id - 100]) == (c.person, c.distance) for c in match.candidates
    )
    assert match.person is None or match.distance == nearest[match.person] <= match.threshold


@examples(deadline=None)
@given(st.lists(st.floats(-1, 1), min_size=1, max_size=55), st.sampled_from([0, 45, 90]), RATES, st.booleans())
def test_probabilities_add_up_and_the_threshold_tells_the_answer(cosines, view, rate, closed_set):
    match = by_cosine(cosines, view, false_match_rate=rate, closed_set=closed_set, top=99)
    probabilities = [candidate.probability for candidate in match.candidates]
    assert probabilities == sorted(probabilities, reverse=True) and 0 <= sum(probabilities) <= 1 + 1e-9
    if closed_set:
        assert match.person == match.candidates[0].person and sum(probabilities) == pytest.approx(1)
    elif match.reason is None:
        assert (match.person is not None) == (match.distance <= match.threshold)


def test_the_threshold_is_where_the_answer_turns():
    edge = 1 - by_cosine([0.6, 0.3, 0.2]).threshold ** 2 / 2
    assert [by_cosine([edge + step, 0.3, 0.2]).person for step in (-0.002, 0.002)] == [None, "p0"]


@given(RATES)
def test_a_lower_rate_tightens_the_threshold_and_leaves_the_probability(rate):
    strict, lax = (by_cosine([0.7, 0.3], false_match_rate=r) for r in (rate / 2, rate))
    assert strict.threshold < lax.threshold and strict.candidates == lax.candidates


def test_a_likeness_that_is_nothing_within_a_view_is_a_name_across_views():
    assert by_cosine([0.6, 0.3, 0.3], view=90).label == "unknown"
    assert by_cosine([0.6, 0.1, 0.1], view=20).label == "p0"


def test_a_camera_that_makes_everyone_look_alike_gives_no_name():
    assert by_cosine([0.85, 0.3, 0.3, 0.3, 0.3]).label == "p0"
    assert by_cosine([0.85, 0.75, 0.7, 0.72, 0.68]).person is None


def test_more_people_make_a_chance_likeness_likelier():
    assert sureness([0.72] + [0.3, 0.1, 0.5] * 2) > sureness([0.72] + [0.3, 0.1, 0.5] * 18)


def test_a_short_or_ragged_walk_counts_for_less():
    clean, short, ragged = (
        sureness([0.85], probe=at(1, 60, cycles=cycles, quality=quality))
        for cycles, quality in ((6, 0.95), (1, 0.95), (6, 0.3))
    )
    assert 0.5 < min(short, ragged) <= max(short, ragged) < clean


def test_another_stride_time_counts_against():
    matcher = matcher_of({"ada": [at(0.75, 0, stride_seconds=1.0)]}, GEOMETRY)
    same, unknown, other = (
        matcher.match(at(1, 60, stride_seconds=seconds), USUAL).candidates[0].probability for seconds in (1, None, 1.3)
    )
    assert same > unknown > other


def test_a_likely_match_that_is_not_safe_reads_probably():
    labels = [by_cosine([cosine]).label for cosine in np.linspace(0.4, 0.9, 26)]
    kinds = list(dict.fromkeys(label.split(" (")[0] for label in labels))
    assert kinds == ["unknown", "probably p0", "p0"]


def test_repeating_a_pass_adds_no_evidence_and_other_views_do():
    def pooled(axes, others=2):
        people = {"ada": [at(1, 0, view=0)]} | {other: [at(0.1, 50 + other, view=0)] for other in range(others)}
        matcher = matcher_of(people, GEOMETRY)
        return matcher.match_together([at(0.35, axis) for axis in axes], USUAL)[0].candidates[0].probability

    assert pooled([1] * 8) == pytest.approx(pooled([1]), abs=1e-5) and 0.5 < pooled([1]) < pooled(range(1, 9))
    assert pooled(range(1, 9), others=0) == pytest.approx(pooled([1], others=0), abs=1e-5)


def test_a_track_that_passes_to_a_stranger_does_not_bring_them_the_name():
    matcher = matcher_of({"ada": [at(1, 0)]}, GEOMETRY)

    def names(*cosines):
        return [one.person for one in matcher.match_together([at(c, n) for n, c in enumerate(cosines)], USUAL)]

    assert names(0.97, 0.97, 0.97, 0.3) == names(0.3, 0.97, 0.97, 0.97)[::-1] == ["ada", "ada", "ada", None]
    assert names(0.97, 0.97, 0.6) == names(0.97, 0.3, 0.97) == ["ada"] * 3


def test_walking_the_other_way_is_a_change():
    matcher = matcher_of({"ada": [at(0.7, 0, direction="left")]}, GEOMETRY)
    assert [matcher.match(at(1, 60, direction=way), USUAL).person for way in ("left", "right")] == [None, "ada"]


def test_what_varies_within_the_other_enrolled_people_is_discounted():
    def on_both_sides(person, axis):
        rows = np.zeros((2, 64))
        rows[:, [0, 10 + person]], rows[:, 2 + axis] = (90, 0.8), (0.6, -0.6)
        return list(map(Walk, rows))

    def ada_among(axis):
        people = {"ada": [at(1, 0)]} | {person: on_both_sides(person, axis) for person in range(12)}
        return matcher_of(people, GEOMETRY).match(at(0.55, 0), USUAL).person

    assert (ada_among(axis=0), ada_among(axis=1)) == ("ada", None)


def test_the_nearest_comes_first_where_nobody_scores_well():
    people = {"long": [at(0.5, 0, cycles=9, quality=1.0)], "ragged": [at(0.4, 1, cycles=1, quality=0.1)]}
    assert matcher_of(people, GEOMETRY).match(at(1, 60), USUAL).candidates[0].person == "long"


@pytest.mark.parametrize("steepness", [2, 5, 12])
def test_a_measured_calibration_gives_its_rate(steepness):
    strangers = 7 * np.random.default_rng(0).random(100_000) ** (1 / steepness)
    calibration = DistanceCalibration.measured(strangers[:5000], 14)
    assert np.mean(strangers <= calibration.threshold(0.01)) == pytest.approx(0.01, abs=0.004)


@pytest.mark.parametrize(("people", "walks"), [(2, 2), (1, 6), (25, 2), (55, 2)])
def test_strangers_are_unknown_and_the_enrolled_are_named(people, walks):
    matcher = matcher_of({person: [walk_of(person, n) for n in range(walks)] for person in range(people)})
    assert sum(a.person is not None for a in matcher.match_each([*map(walk_of, range(100, 200))], USUAL)) <= 2
    answers = [matcher.match(walk_of(n % people, 10 + n), USUAL).person for n in range(25)]
    assert all(answer in (None, str(n % people)) for n, answer in enumerate(answers)) and answers.count(None) <= 3


@pytest.mark.parametrize(("enrolled_view", "view"), [(90, 45), (18, 72)])
def test_people_are_named_from_another_view_and_strangers_are_not(enrolled_view, view):
    matcher = matcher_of({person: [seen(person, enrolled_view)] for person in range(20)})
    assert sum(matcher.match(seen(person, view), USUAL).person is not None for person in range(100, 200)) <= 3
    assert sum(matcher.match(seen(person, view), USUAL).person == str(person) for person in range(20)) >= 4


def test_verify_decides_as_a_gallery_of_one_walk_does_in_either_order():
    first, second = [walk_of(1)], [walk_of(1, 1)]
    match = matcher_of({"ada": first}).match(second[0], USUAL)
    for answer in (compare(MODEL, first, second, USUAL), compare(MODEL, second, first, USUAL)):
        assert (answer.distance, answer.threshold) == pytest.approx((match.distance, match.threshold), abs=1e-3)
    assert compare(MODEL, first, [walk_of(2)], replace(USUAL, closed_set=True)).person is None


def test_an_empty_gallery_names_nobody():
    match = matcher_of({}).match(walk_of(1), replace(USUAL, closed_set=True))
    assert (match.person, match.candidates, match.reason) == (None, (), "nobody is enrolled")


def test_misfiled_walks_are_doubted_and_other_views_are_not():
    def varied(person):
        return [seen(person), seen(person, 0), seen(person, 45), seen(person, 72), seen(person, 150)]

    people = {person: varied(person) for person in range(6)}
    assert not list(doubts(matcher_of(people), range(30)))
    people[5] = [*people[5], seen(1, number=1), seen(50)]
    found = {doubt.walk_id: doubt.looks_like for doubt in doubts(matcher_of(people), range(32))}
    assert found == {30: "1", 31: None}


def test_a_stranger_is_unlike_only_walks_that_can_be_compared():
    assert sum(unlike(MODEL, seen(person + 1), [seen(person), seen(person, 0)]) for person in range(20)) >= 16
    assert not any(unlike(MODEL, seen(person + 1), [seen(person, 0)]) for person in range(20))


def test_two_tracks_of_one_clip_must_be_one_person():
    first, again, other = (
        replace(walk, track=track, start=5.0 * track, end=5.0 * track + 3)
        for track, walk in enumerate([seen(1), seen(1, 30), seen(2)])
    )
    assert two_people([first, again], MODEL) is None and two_people([first, other], None) is None
    assert "look like different people" in two_people([first, other], MODEL)
    assert "at the same time" in two_people([first, replace(again, start=1.0)], None)
