"""The built-in model, its distances and its file."""

import io
import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from galleries import walk_of
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from msgspec import to_builtins
from msgspec.structs import replace

from gaitpipe import Keyframes, Model, ModelError, Walk
from gaitpipe.matching.templates import Templates
from gaitpipe.models.embedder import BATCH_WALKS
from gaitpipe.models.features import describe, describe_keyframes
from gaitpipe.models.metric import across_views, on_sphere
from gaitpipe.packing import unpack_walk
from gaitpipe.simulation import rebuild
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person
from gaitpipe.simulation.population import FIRST_SEED, training_walks
from gaitpipe.simulation.samples import SEEDS

MODEL = Model.builtin()
PEOPLE = 12


@cache
def seen_from(view, walk=0):
    return np.array([simulate_gei(Person.seeded(seed), view, walk=walk) for seed in range(PEOPLE)])


def rank_one(model, enrolled, probes):
    return np.mean(model.distances(model.embed(probes), model.embed(enrolled)).argmin(axis=1) == np.arange(PEOPLE))


@cache
def unseen():
    """(people, walks) of the training set's kind, faults and keyframes too, from people beyond it."""
    return [training_walks(rebuild.PEOPLE + number) for number in range(PEOPLE)]


def unseen_embeddings(change=lambda walk: walk, model=MODEL):
    return model.embed_walks([change(example.walk) for person in unseen() for example in person])


def recognised(probes, enrolled, model=MODEL):
    """The share of `unseen` walks whose nearest among the walks in another outfit is their own person's."""
    facts = [(number, example.condition) for number, person in enumerate(unseen()) for example in person]
    people, outfits = map(np.array, zip(*facts, strict=True))
    distances = np.where(outfits[:, None] == outfits, np.inf, model.distances(probes, enrolled))
    return np.mean(people[distances.argmin(axis=1)] == people)


def gei_alone(walk):
    return Walk(walk.gei)


@given(arrays(np.uint8, (3, 64, 44)), st.sampled_from([describe, lambda images: describe_keyframes([images])]))
def test_a_mirror_keeps_the_even_part_of_any_image_and_negates_the_odd(images, description):
    (even, odd), (mirrored_even, mirrored_odd) = description(images), description(images[..., ::-1].copy())
    assert np.allclose(even, mirrored_even, atol=0.02) and np.allclose(odd, -mirrored_odd, atol=0.02)


def test_walks_with_and_without_keyframes_match_each_other():
    sequences, geis = unseen_embeddings(), unseen_embeddings(gei_alone)
    assert 0.01 < np.median(MODEL.distances(sequences, geis).diagonal()) < 0.3
    assert min(recognised(sequences, sequences), recognised(sequences, geis), recognised(geis, geis)) > 0.7


def test_the_order_of_keyframes_does_not_matter_and_too_few_are_not_used():
    def with_keyframes(part):
        return lambda walk: replace(walk, keyframes=Keyframes(walk.keyframes.silhouettes[part], np.zeros(0)))

    assert np.allclose(unseen_embeddings(with_keyframes(slice(None, None, -1))), unseen_embeddings(), atol=2e-3)
    assert np.array_equal(unseen_embeddings(with_keyframes(slice(2))), unseen_embeddings(gei_alone))


def test_bags_coats_and_the_slant_are_estimated():
    _, views, outfits = map(
        np.array, zip(*((0, *example[1:]) for person in unseen() for example in person), strict=True)
    )
    bag, coat, slant = MODEL.circumstances(unseen_embeddings()).T
    for estimate, outfit in ((bag, "bag"), (coat, "coat")):
        assert estimate[outfits == outfit].mean() > estimate[outfits == "normal"].mean() + 0.4
    assert np.corrcoef(slant, np.cos(np.radians(views)) * abs(np.sin(np.radians(views))))[0, 1] > 0.7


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
    vectors = on_sphere(np.random.default_rng(seed).normal(1, 1, (2, 8)).astype(np.float32), np.ones(8))
    cosines, views = vectors @ vectors.T, np.float32([first, second]) / 50
    plain, distances = across_views(cosines, np.zeros((2, 2)))[0, 1], across_views(cosines, views[:, None] - views)
    assert plain == pytest.approx(np.linalg.norm(vectors[0] - vectors[1]), abs=1e-3)
    assert np.allclose(distances, distances.T, atol=1e-5) and distances.diagonal().max() < 2e-3
    assert abs(distances[0, 1] - np.sqrt(2)) >= abs(plain - np.sqrt(2)) - 1e-5


def test_an_embedding_does_not_depend_on_its_batch():
    walks = [kind for person in unseen() for example in person for kind in (example.walk, gei_alone(example.walk))]
    one_by_one = [MODEL.embed_walks([walk])[0] for walk in walks[-2:]]
    assert len(walks) > BATCH_WALKS and np.allclose(MODEL.embed_walks(walks)[-2:], one_by_one, atol=2e-3)
    assert MODEL.embed_walks([]).shape == (0, MODEL.size) == (0, len(one_by_one[0]))


def test_the_training_set_is_seeded_and_holds_nobody_from_the_samples():
    assert np.array_equal(training_walks(rebuild.PEOPLE)[-1].walk.gei, unseen()[0][-1].walk.gei)
    assert max(SEEDS.values()) < FIRST_SEED


def test_a_small_rebuild_beats_raw_pixels_across_views():
    model = rebuild.build(map(training_walks, range(40)), kernel_people=30, points=150)
    enrolled, probes = seen_from(90), seen_from(45, 1)
    raw = np.square(probes[:, None].astype(float) - enrolled).sum(axis=(2, 3)).argmin(axis=1) == np.arange(PEOPLE)
    assert rank_one(model, enrolled, probes) > raw.mean() + 0.2


def test_a_saved_model_gives_the_same_answers_and_is_private(tmp_path):
    MODEL.save(path := tmp_path / "model.npz")
    assert np.array_equal(Model.load(path).embed(walk_of(1).gei[None]), MODEL.embed(walk_of(1).gei[None]))
    assert path.stat().st_mode & 0o077 == 0 and path.stat().st_size < 15e6


def header_with(**calibration):
    header = json.loads(np.load(io.BytesIO(MODEL.to_bytes()))["header"].tobytes())
    header["calibration"] = to_builtins(MODEL.calibration) | calibration
    return np.frombuffer(json.dumps(header).encode(), np.uint8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "format 3.*newer gaitpipe"),
        ({"format": 0}, "not a gaitpipe model"),
        ({"mean": np.array([print])}, "not a gaitpipe model"),
        ({"mean": np.zeros(3)}, "not a gaitpipe model"),
        ({"axes_scale": np.float32(np.inf)}, "not a gaitpipe model"),
        ({"vector_size": 0}, "not a gaitpipe model"),
        ({"header": header_with(slope=0)}, "not a gaitpipe model"),
        ({"header": header_with(type="other")}, "not a gaitpipe model"),
    ],
)
def test_a_newer_pickled_or_inconsistent_model_is_refused(change, message):
    np.savez(file := io.BytesIO(), **dict(np.load(io.BytesIO(MODEL.to_bytes()))) | change)
    with pytest.raises(ModelError, match=f"mine.npz.*{message}"):
        Model.from_bytes(file.getvalue(), "mine.npz")


@pytest.mark.parametrize(
    ("method", "distances", "log_ratios"),
    [("default", [1.3391, 1.3235], [-8.037, -8.494]), ("dlda", [19.922, 19.922], [-6.069, -6.069])],
)
def test_a_stored_model_of_format_2_gives_the_same_answers(method, distances, log_ratios):
    """The files hold simulated people. They stand for what users have stored, so they are never made again."""
    tests = Path(__file__).parent
    model, walk = Model.load(tests / f"format2/{method}.npz"), unpack_walk((tests / "format2/walk.bin").read_bytes())
    probe = Templates.of(model, [Walk(cv2.imread(tests / "format1/probe.png", cv2.IMREAD_GRAYSCALE))])
    enrolled = Templates.of(model, [walk, gei_alone(walk)])
    assert (model.method, model.people, len(model.walk_digests)) == (method, ("Zoë 歩", "ada", "bo"), 9)
    assert probe.distances(enrolled)[0] == pytest.approx(distances, rel=1e-3)
    assert probe.log_ratios(enrolled)[0] == pytest.approx(log_ratios, abs=0.02)
    assert Model.load(tests / f"format1/{method}.npz").people is None
