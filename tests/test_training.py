"""Training on one's own people, in Python and on the command line."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from galleries import run, walk_of

import gaitpipe
from gaitpipe import DirectLDA, Model, ModelError
from gaitpipe.config import DEFAULTS
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.templates import Templates
from gaitpipe.models.calibration import min_log_odds
from gaitpipe.models.features import pixels
from gaitpipe.models.metric import euclidean
from gaitpipe.models.model import walk_digest
from gaitpipe.models.training import fit_model
from gaitpipe.records import Walk
from gaitpipe.simulation.geis import simulate_gei
from gaitpipe.simulation.people import Person


@cache
def filmed(seeds, walks=4):
    """GEIs and names from two cameras, of which the second stretches people, as no simulated one does."""
    geis = []
    for seed in seeds:
        for walk in range(walks):
            gei = simulate_gei(Person.seeded(seed), walk=walk)
            geis.append(cv2.resize(gei[:, 12:76], (88, 128)) if walk % 2 else gei)
    return np.array(geis), [str(seed) for seed in seeds for _ in range(walks)]


@pytest.fixture
def people(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for person in range(5):
        Path(f"people/p{person}").mkdir(parents=True)
        for number in range(3):
            cv2.imwrite(f"people/p{person}/walk{number}.png", walk_of(person, number).gei)


def test_five_people_teach_the_default_method_about_a_camera():
    def errors(model):
        embeddings = model.embed(filmed(range(100, 140), 2)[0])
        distances = model.distances(embeddings[1::2], embeddings[::2])
        return (distances < distances.diagonal()[:, None]).sum()

    assert errors(fit_model(*filmed(range(5)))) < errors(Model.builtin()) / 2


@pytest.mark.parametrize("count", [2, 5])
def test_people_who_teach_nothing_leave_the_built_in_answers(count):
    geis, names = filmed(range(count))
    model, builtin = fit_model(geis[::2], names[::2]), Model.builtin()
    assert np.allclose(model.embed(geis), builtin.embed(geis), atol=1e-4) and model.calibration == builtin.calibration


@pytest.mark.parametrize("count", [4, 12])
def test_a_trained_model_names_no_fewer_than_the_built_in_one(count):
    def named(model, probes):
        enrolled = model.embed(filmed(range(100, 140), 2)[0][::2])
        matcher = Matcher(model, [*map(str, range(40))], range(40), enrolled)
        matches = matcher.match_each([*map(Walk, probes)], DEFAULTS.matching)
        return sum(match.person == str(person) for person, match in enumerate(matches))

    model = fit_model(*filmed(range(count)))
    stretched = filmed(range(100, 140), 2)[0][1::2]
    in_coats = [simulate_gei(Person.seeded(seed), condition="coat", walk=5) for seed in range(100, 140)]
    diagonal = [simulate_gei(Person.seeded(seed), 55, walk=5) for seed in range(100, 140)]
    trained, builtin = (
        [named(m, probes) for probes in (stretched, in_coats, diagonal)] for m in (model, Model.builtin())
    )
    assert sum(trained) >= sum(builtin) + (10 if count == 12 else 0)


@pytest.mark.parametrize("method", ["default", "dlda"])
def test_a_model_knows_whom_it_was_trained_on(method):
    geis, names = filmed(range(3))
    model = Model.from_bytes(fit_model(geis, names, method).to_bytes(), "ours.npz")
    assert model.people == ("0", "1", "2") and Model.builtin().people == ()
    assert model.walk_digests == {walk_digest(Walk(gei)) for gei in geis}
    renamed = model.with_people(["0", "Zoë", "2"])
    assert (renamed.people, renamed.walk_digests) == (("0", "2", "Zoë"), model.walk_digests)
    assert np.allclose(renamed.embed(geis), model.embed(geis), atol=1e-4)


@pytest.mark.parametrize("method", ["default", "dlda"])
@pytest.mark.parametrize("count", [2, 3, 5, 20])
def test_a_trained_threshold_keeps_strangers_out(method, count):
    model = fit_model(*filmed(range(count)), method)
    walks = Templates.of(model, [*map(Walk, filmed(range(100, 140), 2)[0][::2])])
    strangers = walks.log_ratios(walks)[np.triu_indices(40, 1)]
    assert np.mean(strangers >= min_log_odds(0.01)) <= 0.03


def test_the_dlda_method_is_the_papers():
    geis, names = filmed(range(6))
    samples, model = pixels(geis).reshape(len(geis), -1), fit_model(geis, names, "dlda")
    projected, embeddings = DirectLDA().fit_transform(samples, names) * np.sqrt(len(geis)), model.embed(geis)
    assert np.allclose(model.distances(embeddings, embeddings), euclidean(projected, projected), rtol=1e-3, atol=0.1)


@pytest.mark.parametrize(
    ("rows", "names", "method", "message"),
    [
        ([0, 1], "aa", "default", "at least 2 people, and has those of 1"),
        ([0, 4], "ab", "default", "two or more walks"),
        ([0, 0, 4, 4], "aabb", "dlda", "no spread within any class"),
        ([0, 1, 4], "ab", "default", "3 walks and 2 names"),
        ([0, 1, 4], "aab", "best", "no method 'best'"),
    ],
)
def test_too_little_to_train_on_is_named(rows, names, method, message):
    with pytest.raises(ModelError, match=message):
        fit_model(filmed(range(2))[0][rows], list(names), method)


def test_a_gallery_moves_to_a_trained_model_with_no_new_enrolment(people):
    run("enroll", "--from", "people")
    trained = run("train", "people", "--output", "models/ours.npz", "--json")
    line = {
        "status": "trained",
        "model": "models/ours.npz",
        "method": "default",
        "people": 5,
        "walks": 15,
        "learnt": False,
    }
    assert (trained.status, trained.lines) == (0, [line])
    assert run("gallery", "use-model", "models/ours.npz").status == 0
    assert gaitpipe.Gallery().model.fingerprint == gaitpipe.train("people").fingerprint
    cv2.imwrite("probe.png", walk_of(3, 7).gei)
    assert run("identify", "probe.png", "--json").column("person") == ["p3"]


def test_a_bad_input_is_reported_and_the_rest_are_trained_on(people):
    Path("people/p0/broken.mp4").write_text("not a video")
    trained = run("train", "people", "--output", "ours.npz", "--method", "dlda", "--json")
    assert (trained.status, trained.column("status")) == (1, ["error", "trained"])
    with pytest.warns(UserWarning, match="broken.mp4"):
        assert gaitpipe.train("people", "ours.npz").fingerprint == Model.load("ours.npz").fingerprint


@pytest.mark.parametrize("output", ["gallery.db", "people", "gallery.db/ours.npz"])
def test_only_a_model_is_overwritten(people, output):
    run("enroll", "--from", "people")
    before = Path("gallery.db").read_bytes()
    refused = run("train", "people", "--output", output)
    assert refused.status == 2 and output.split("/")[0] in refused.err and Path("gallery.db").read_bytes() == before
