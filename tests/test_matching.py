"""Votes, candidates, and the threshold between a name and "unknown"."""

from types import SimpleNamespace

import numpy as np
import pytest
from galleries import walk_of
from hypothesis import given
from hypothesis import strategies as st

from gaitpipe import Model
from gaitpipe.config import MatchingSettings
from gaitpipe.matching.matcher import Matcher, compare
from gaitpipe.models.calibration import Calibration, count_chances
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person

MODEL, USUAL = Model.builtin(), MatchingSettings()
RATES = st.floats(1e-6, 0.5)
DISTANCES = st.lists(st.floats(0, 2, width=32), min_size=1, max_size=20)


def answer(people, distances, **settings):
    """The match for a probe that lies at these distances from the enrolled walks, under a threshold of 1."""
    model = SimpleNamespace(
        calibration=SimpleNamespace(threshold=lambda *_: 1.0, reach=1, steepness=1),
        embed_walks=lambda walks: np.zeros((1, 1)),
        distances=lambda probes, enrolled: np.float32([distances]),
    )
    return Matcher(model, people, range(100, 200), None).match(walk_of(0), MatchingSettings(**settings))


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
        ("ab", [0.99, 1.01], 1, "a"),
        ("abb", [0.5, 0.51, 0.6], 3, "b"),
        ("abab", [0.5, 0.51, 0.6, 0.7], 4, None),
    ],
)
def test_the_nearest_walks_within_the_threshold_vote(people, distances, neighbors, person):
    match = answer(people, distances, neighbors=neighbors)
    assert match.person == person and match.candidates[0].person == "a"
    assert match.distance == pytest.approx(distances[people.index(person or "a")])


def test_a_walk_that_suits_two_people_is_unknown_even_with_one_candidate_listed():
    match = answer("ab", [0.5, 0.5], top=1)
    assert (match.person, match.reason) == (None, "the walk is about as like b's as a's")


@given(DISTANCES, st.data(), st.integers(1, 6), st.integers(1, 6))
def test_candidates_are_each_persons_nearest_walk_in_order(distances, data, top, neighbors):
    people = data.draw(st.lists(st.sampled_from("abcde"), min_size=len(distances), max_size=len(distances)))
    match = answer(people, distances, top=top, neighbors=neighbors)
    nearest = {name: min(d for own, d in zip(people, distances, strict=True) if own == name) for name in people}
    assert [c.distance for c in match.candidates] == sorted(nearest.values())[:top]
    assert len({c.person for c in match.candidates}) == len(match.candidates)
    assert all(
        (people[c.walk_id - 100], distances[c.walk_id - 100]) == (c.person, c.distance) for c in match.candidates
    )
    assert match.person is None or match.distance == nearest[match.person] <= match.threshold


@given(RATES, st.lists(st.integers(1, 50), min_size=1, max_size=50))
def test_the_threshold_tightens_with_the_rate_with_people_and_with_walks(rate, walks):
    def threshold(rate, walks):
        return MODEL.calibration.threshold(rate, count_chances(np.array(walks)))

    tighter = threshold(rate / 2, walks), threshold(rate, [*walks, 1]), threshold(rate, [walks[0] + 1, *walks[1:]])
    assert 0 < min(tighter) <= max(tighter) < threshold(rate, walks)


def test_a_camera_that_makes_everyone_look_alike_gets_a_tighter_threshold():
    alike, usual, apart = (MODEL.calibration.threshold(0.01, 10, np.full(9, d)) for d in (0.6, 1.16, 2.0))
    assert alike < 0.7 * usual and usual < apart < 1.1 * usual


@pytest.mark.parametrize("steepness", [2, 5, 12])
def test_a_measured_calibration_gives_its_rate(steepness):
    strangers = 7 * np.random.default_rng(0).random(100_000) ** (1 / steepness)
    calibration = Calibration(1, 14, 1, 50).measured(strangers[:5000])
    assert np.mean(strangers <= calibration.threshold(0.01)) == pytest.approx(0.01, abs=0.004)


@pytest.mark.parametrize(("people", "walks"), [(1, 1), (1, 6), (25, 2)])
def test_strangers_are_unknown_and_the_enrolled_are_named(people, walks):
    rows = [(person, number) for person in range(people) for number in range(walks)]
    embeddings = MODEL.embed(np.array([walk_of(*row).gei for row in rows]))
    matcher = Matcher(MODEL, [str(person) for person, _ in rows], range(len(rows)), embeddings)
    assert sum(matcher.match(walk_of(stranger), USUAL).person is not None for stranger in range(100, 200)) <= 1
    answers = [matcher.match(walk_of(n % people, 10 + n), USUAL).person for n in range(25)]
    assert all(answer in (None, str(n % people)) for n, answer in enumerate(answers)) and answers.count(None) <= 5


@pytest.mark.parametrize(("enrolled_view", "view"), [(90, 0), (180, 90), (18, 72)])
def test_strangers_seen_from_another_view_are_unknown(enrolled_view, view):
    geis = np.array([simulate_gei(Person.seeded(seed), enrolled_view) for seed in range(60)])
    matcher = Matcher(MODEL, list(map(str, range(60))), range(60), MODEL.embed(geis))
    strangers = (Walk(simulate_gei(Person.seeded(seed), view)) for seed in range(100, 200))
    assert sum(matcher.match(walk, USUAL).person is not None for walk in strangers) <= 2


def test_verify_decides_as_a_gallery_of_one_walk_does():
    match = Matcher(MODEL, ["ada"], [1], MODEL.embed(walk_of(1).gei[None])).match(walk_of(1, 1), USUAL)
    assert compare(MODEL, walk_of(1), walk_of(1, 1), USUAL) == pytest.approx(
        (match.distance, match.threshold), abs=1e-3
    )


def test_an_empty_gallery_names_nobody():
    match = Matcher(MODEL, [], [], np.empty((0, 161), np.float32)).match(walk_of(1), USUAL)
    assert (match.person, match.candidates, match.reason) == (None, (), "nobody is enrolled")
