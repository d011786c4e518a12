"""The built-in model, its distances and its file."""

import io
from functools import cache

import numpy as np
import pytest
from galleries import walk_of
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gaitpipe import Model, ModelError
from gaitpipe.models.features import describe
from gaitpipe.models.metric import across_views, on_sphere
from gaitpipe.simulation import rebuild
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.population import FIRST_SEED, training_geis
from gaitpipe.simulation.samples import SEEDS

MODEL = Model.builtin()
PEOPLE = 12


@cache
def seen_from(view, walk=0):
    return np.array([simulate_gei(Person.seeded(seed), view, walk=walk) for seed in range(PEOPLE)])


def rank_one(model, enrolled, probes):
    return np.mean(model.distances(model.embed(probes), model.embed(enrolled)).argmin(axis=1) == np.arange(PEOPLE))


@given(arrays(np.uint8, (1, 64, 44)))
def test_a_mirror_keeps_the_even_part_of_any_image_and_negates_the_odd(image):
    (even, odd), (mirrored_even, mirrored_odd) = describe(image), describe(image[..., ::-1].copy())
    assert np.allclose(even, mirrored_even, atol=0.02) and np.allclose(odd, -mirrored_odd, atol=0.02)


@pytest.mark.parametrize("view", [0, 10, 45, 90, 160])
def test_walking_the_other_way_does_not_matter(view):
    geis = seen_from(view)
    assert np.allclose(MODEL.embed(geis), MODEL.embed(geis[..., ::-1]), atol=2e-3)


@pytest.mark.parametrize(("view", "folded"), [(0, 0), (30, 30), (60, 60), (90, 90), (150, 30), (180, 0), (315, 45)])
def test_the_view_is_estimated(view, folded):
    assert np.median(MODEL.views(MODEL.embed(seen_from(view)))) == pytest.approx(folded, abs=7)


def test_people_are_recognised_within_a_view_and_across_views():
    assert rank_one(MODEL, seen_from(90), seen_from(90, 1)) == 1
    assert rank_one(MODEL, seen_from(90), seen_from(45, 1)) > 0.9


def test_a_stranger_enrolled_from_the_probes_view_does_not_beat_its_owner_from_another():
    probes = MODEL.embed(seen_from(90, 1))
    own, others = (MODEL.distances(probes, MODEL.embed(seen_from(view))) for view in (54, 90))
    np.fill_diagonal(others, np.inf)
    assert np.mean(own.diagonal() < others.min(axis=1)) > 0.9


@given(st.integers(0, 1000), st.floats(0, 90), st.floats(0, 90))
def test_distances_are_symmetric_and_a_likeness_counts_more_across_views(seed, first, second):
    points = np.random.default_rng(seed).normal(1, 1, (2, 8)).astype(np.float32)
    within, across = (on_sphere(points, np.float32(views), np.ones(8), 50) for views in ([7, 7], [first, second]))
    plain, distances = across_views(within, within)[0, 1], across_views(across, across)
    assert plain == pytest.approx(np.linalg.norm(within[0] - within[1]), abs=1e-3)
    assert np.allclose(distances, distances.T, atol=1e-5) and distances.diagonal().max() < 2e-3
    assert abs(distances[0, 1] - np.sqrt(2)) >= abs(plain - np.sqrt(2)) - 1e-5


def test_an_embedding_does_not_depend_on_its_batch():
    geis = np.tile(seen_from(90), (25, 1, 1))
    assert np.allclose(MODEL.embed(geis)[-1], MODEL.embed(geis[-1:])[0], atol=2e-3)
    assert MODEL.embed(geis[:0]).shape == (0, MODEL.embed(geis[:1]).shape[1])


def test_the_training_set_is_seeded_and_holds_nobody_from_the_samples():
    assert np.array_equal(training_geis(3)[0], training_geis(3)[0])
    assert max(SEEDS.values()) < FIRST_SEED


def test_a_small_rebuild_beats_raw_pixels_across_views():
    model = rebuild.build(*rebuild.simulate(60), landmark_count=200)
    enrolled, probes = seen_from(90), seen_from(45, 1)
    raw = np.square(probes[:, None].astype(float) - enrolled).sum(axis=(2, 3)).argmin(axis=1) == np.arange(PEOPLE)
    assert rank_one(model, enrolled, probes) > raw.mean() + 0.2


def test_a_saved_model_gives_the_same_answers_and_is_private(tmp_path):
    MODEL.save(path := tmp_path / "model.npz")
    assert np.array_equal(Model.load(path).embed(walk_of(1).gei[None]), MODEL.embed(walk_of(1).gei[None]))
    assert path.stat().st_mode & 0o077 == 0 and path.stat().st_size < 10e6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3.*newer gaitpipe"),
        ({"mean": np.array([print])}, "not a gaitpipe model"),
        ({"mean": np.zeros(3)}, "not a gaitpipe model"),
        ({"calibration": np.array([1, np.nan, 1, 1])}, "not a gaitpipe model"),
        ({"calibration": np.array([1, 1, 1, 0.0])}, "not a gaitpipe model"),
        ({"method": "other"}, "not a gaitpipe model"),
    ],
)
def test_a_newer_pickled_or_inconsistent_model_is_refused(change, message):
    np.savez(file := io.BytesIO(), **dict(np.load(io.BytesIO(MODEL.to_bytes()))) | change)
    with pytest.raises(ModelError, match=f"mine.npz.*{message}"):
        Model.from_bytes(file.getvalue(), "mine.npz")
