"""Arrays in and vectors out: `Model.embed`, `GaitEmbedder`, and `embed` in Python and on the command line."""

import pickle
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from galleries import run, small_model, walk_of
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from gaitpipe import InputError, Model, ModelError, Walk, sample_folder
from gaitpipe.api.embed import embed
from gaitpipe.models.transformer import GaitEmbedder
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person

MODEL = Model.builtin()
PEOPLE = np.arange(8)


@cache
def geis(view=90, walk=0):
    return np.array([simulate_gei(Person.seeded(seed), view, walk=walk) for seed in PEOPLE.tolist()])


def square(gei, side):
    return cv2.resize(np.pad(gei, ((0, 0), (20, 20))), (side, side), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("convert", [lambda g: g / 255, np.float32, np.int64, list, lambda g: g.tolist()])
def test_the_type_of_a_geis_numbers_does_not_matter(convert):
    assert np.array_equal(MODEL.embed(convert(geis())), MODEL.embed(geis()))


@pytest.mark.parametrize(
    "convert",
    [
        lambda gei: square(gei, 64),
        lambda gei: square(gei, 240) / 255,
        lambda gei: cv2.resize(gei, (44, 64), interpolation=cv2.INTER_AREA),
        lambda gei: np.pad(gei, ((30, 9), (5, 60))),
        lambda gei: gei.astype(np.uint16) * 257,
    ],
)
def test_a_gei_of_another_size_is_the_same_walk(convert):
    distances = MODEL.distances(MODEL.embed([convert(gei) for gei in geis()]), MODEL.embed(geis()))
    assert distances.diagonal().max() < 0.4 * distances[~np.eye(len(PEOPLE), dtype=bool)].min()


def test_one_gei_gives_one_embedding():
    one, many = MODEL.embed(geis()[3]), MODEL.embed(geis())
    assert one.shape == (MODEL.size,) and MODEL.distances(one, many).argmin() == 3
    assert MODEL.views(one) == pytest.approx(MODEL.views(many)[3], abs=0.1)


@pytest.mark.parametrize(
    "wrong",
    [None, "gei.png", np.zeros(9), np.ones((64, 64, 3)), np.zeros((64, 64)), np.full((1, 128, 88), np.nan), [[1], 2]],
)
def test_what_is_no_gei_is_refused(wrong):
    with pytest.raises(InputError, match="GEI"):
        MODEL.embed(wrong)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_plain_neighbours_recognise_across_views(metric):
    pipeline = make_pipeline(GaitEmbedder(), KNeighborsClassifier(1, metric=metric)).fit(geis(90), PEOPLE)
    assert pickle.loads(pickle.dumps(pipeline)).score(geis(45, 1), PEOPLE) == 1


def test_the_transformer_takes_images_rows_and_walks_with_no_fit():
    vectors = GaitEmbedder().transform(geis())
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert np.array_equal(GaitEmbedder().transform(geis().reshape(8, -1) / 255), vectors)
    assert np.array_equal(GaitEmbedder().transform([Walk(gei) for gei in geis()]), vectors)
    assert len(GaitEmbedder().fit(geis()).get_feature_names_out()) == vectors.shape[1]
    cropped = geis()[:, :, 4:-4]
    with pytest.raises(InputError, match="image_shape"):
        GaitEmbedder().transform(cropped.reshape(8, -1))
    shaped = GaitEmbedder(image_shape=(128, 80))
    assert np.array_equal(shaped.transform(cropped.reshape(8, -1)), shaped.transform(cropped))


def test_the_transformer_trains_when_it_is_given_a_method():
    embedder, samples = GaitEmbedder(method="dlda"), np.concatenate([geis(90, walk) for walk in range(3)])
    with pytest.raises(NotFittedError):
        embedder.transform(samples)
    with pytest.raises(ModelError, match="needs the people"):
        embedder.fit(samples)
    people = np.tile(PEOPLE, 3)
    assert clone(embedder).fit_transform(samples, people).shape == (24, 7)
    assert cross_val_score(make_pipeline(embedder, KNeighborsClassifier(1)), samples, people, cv=3).min() > 0.8


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("one.png", walk_of(1).gei)
    Path("broken.mp4").write_text("not a video")
    return [str(sample_folder() / "identify/ada-side.mp4"), "broken.mp4", "one.png"]


def test_the_command_saves_a_row_for_each_walk(inputs):
    ran = run("embed", *inputs, "--output", "walks.npz", "--json")
    assert (ran.status, sorted(ran.column("status"))) == (1, ["error", "walk", "walk"])
    video, image = embed(inputs[::2])
    with np.load("walks.npz") as saved:
        assert saved["source"].tolist() == inputs[::2] and saved["model"] == MODEL.fingerprint
        assert np.allclose(saved["vectors"], [video.vector, image.vector], atol=1e-4)
        assert saved["stride_seconds"] == pytest.approx([video.walk.stride_seconds, np.nan], nan_ok=True)
        assert saved["direction"].tolist() == [video.walk.direction, ""] and saved["view"].min() > 75
    assert np.allclose(image.vector, GaitEmbedder().transform([image.walk]), atol=1e-4)


def test_the_command_replaces_only_its_own_file_for_the_same_inputs(inputs):
    small_model().save("model.npz")
    assert run("embed", "one.png", "--output", "model.npz").status == 2
    for _ in range(2):
        assert run("embed", "one.png", "--output", "walks.npz", "--model", "model.npz").status == 0
    assert run("embed", inputs[0], "--output", "walks.npz").status == 2
    assert np.load("walks.npz")["vectors"].shape == (1, 5)
