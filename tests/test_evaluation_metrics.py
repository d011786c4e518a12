"""Protocols and metrics, against counting by hand."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta

from gaitpipe.config import DEFAULTS, changed, load_settings
from gaitpipe.datasets.layouts import CASIA_B, PEOPLE, Label
from gaitpipe.errors import SettingsError
from gaitpipe.evaluation import metrics
from gaitpipe.evaluation.dataset import Dataset
from gaitpipe.evaluation.experiment import Evaluation
from gaitpipe.evaluation.methods import Fitted, Method, flattened
from gaitpipe.evaluation.metrics import equal_error_rate, interval, true_match_rate
from gaitpipe.evaluation.paper import published
from gaitpipe.evaluation.protocols import split
from gaitpipe.evaluation.scoring import score
from gaitpipe.evaluation.survey import Survey
from gaitpipe.evaluation.tables import paper_table

RAW = Method("raw", lambda geis, people: Fitted(flattened), trained=False)
CONFIGS = Path(__file__).parents[1] / "configs"


def casia_b(people):
    names = [f"{number + 1:03d}" for number in range(people)]
    return [Label(p, s, v, s[:2]) for p, s, v in product(names, CASIA_B.sequences, CASIA_B.views)], names


def choose(**values):
    return changed(DEFAULTS, "evaluation", **values)


def seen(labels, rows):
    """The people, sequences and views at some rows."""
    return tuple(sorted({labels[row][field] for row in rows}) for field in range(3))


@pytest.mark.parametrize(
    ("name", "table", "training", "gallery", "probes"),
    [
        ("table1", "Table 1, JDLDA(1)", 62 * 66, 62 * 6, 62 * 30),
        ("table1-mirror", "Table 1, JDLDA(2)", 62 * 66, 62 * 6, 62 * 30),
        ("table2", "Table 2", 5456, 124 * 4, 124 * 66),
        ("table3", "Table 3", 5456, 124 * 4, 124 * 66),
        ("table4", "Table 4", 24 * 66, 100 * 4, 100 * 66),
        ("table5", "Table 5", 74 * 66, 50 * 4, 50 * 66),
    ],
)
def test_each_table_has_a_config_with_the_papers_split(name, table, training, gallery, probes):
    labels, people = casia_b(124)
    chosen = load_settings(CONFIGS / f"{name}.toml").evaluation
    made = split(labels, people, CASIA_B, chosen)
    [fold] = made.folds
    assert len(fold.training) == training and len(fold.trials) == (1 if name.startswith("table1") else 11)
    for trial in fold.trials:
        assert (len(trial.gallery), len(trial.probes)) == (gallery, probes)
        assert seen(labels, trial.gallery)[2] == [trial.view] and not set(trial.probes) & set(trial.gallery)
    assert not set(fold.training) & set(trial.probes)
    if made.train_people:
        assert seen(labels, fold.training)[0] + seen(labels, trial.probes)[0] == people
    rows = published(dataset_of(labels), chosen, made.train_people)
    assert [row.table for row in rows if row.method in chosen.methods] == [table]


def dataset_of(labels):
    survey = Survey(Path(), CASIA_B, [(label, None) for label in labels], [])
    return Dataset(survey, None, labels, [], 0, 0, 0, 0, 0.0)


def test_the_papers_figures_are_shown_only_beside_the_whole_database():
    labels, people = casia_b(124)
    settings = choose(protocol="side-gallery")
    made = split(labels, people, CASIA_B, settings.evaluation)
    scored = score(RAW._replace(name="dlda"), made.people.reshape(-1, 1, 1), made, settings)
    paper = published(dataset_of(labels), settings.evaluation, 62)
    rows = paper_table(Evaluation(dataset_of(labels), made, settings, {"dlda": scored}, {}, paper)).rows
    assert [row[2:] for row in (rows[1], rows[-1])] == [["across views", "40.6", "100.0"], ["72°", "84.0", "100.0"]]
    renamed = [label._replace(person=f"sim{label.person}") for label in labels]
    for other in (labels[:-110], labels[::2], renamed):
        assert published(dataset_of(other), settings.evaluation, 62) == []
    assert published(dataset_of(labels), settings.evaluation, 61) == []


@pytest.mark.parametrize("chunk", [2**22, 20])
def test_the_matrix_is_nearest_neighbour_with_gallery_views_down(monkeypatch, chunk):
    monkeypatch.setattr(metrics, "CHUNK_DISTANCES", chunk)
    labels, people = casia_b(6)
    labels = [label for label in labels if (label.person, label.view) != ("005", "0")]
    settings = choose(protocol="disjoint", train_people=2)
    made = split(labels, people, CASIA_B, settings.evaluation)
    points = np.random.default_rng(0).normal(size=(len(labels), 1, 3)) + made.people[:, None, None] / 2
    results = score(RAW, points, made, settings).results
    assert [result.condition for result in results] == ["nm", "bg", "cl"]
    tested = [(label, point) for label, point in zip(labels, points, strict=True) if label.person > "002"]
    for result in results:
        expected = np.empty((11, 11))
        for (row, gallery_view), (column, probe_view) in product(enumerate(CASIA_B.views), repeat=2):
            gallery = [(a.person, x) for a, x in tested if a.view == gallery_view and a.sequence in CASIA_B.gallery]
            expected[row, column] = 100 * np.mean([
                min(gallery, key=lambda entry: np.linalg.norm(entry[1] - x))[0] == a.person
                for a, x in tested
                if (a.view, a.condition) == (probe_view, result.condition)
                and a.sequence not in CASIA_B.gallery and a.person in dict(gallery)
            ])  # fmt: skip
        np.testing.assert_allclose(result.matrix, expected)
        assert result.same_view == pytest.approx(expected.diagonal().mean())
        assert result.cross_view == pytest.approx(expected[~np.eye(11, dtype=bool)].mean())


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=8), min_size=1, max_size=4))
def test_leave_one_out_keeps_a_recording_on_one_side(cycles):
    """Each recording's cycles are alike and far from all else, so a probe is right only if one of them leaks."""
    counts = [[2, 2], *cycles]
    labels = [Label(f"p{p}", f"r{r}") for p, row in enumerate(counts) for r, n in enumerate(row) for _ in range(n)]
    made = split(labels, sorted({label.person for label in labels}), PEOPLE, DEFAULTS.evaluation)
    probed = [row for fold in made.folds for row in fold.trials[0].probes]
    assert sorted(probed) == [row for row, label in enumerate(labels) if len(counts[int(label.person[1:])]) > 1]
    for fold in made.folds:
        assert not {labels[row] for row in fold.training} & {labels[row] for row in fold.trials[0].probes}
    points = np.eye(50)[[sorted(set(labels)).index(label) for label in labels]][:, None] * 10.0
    decoy = [Label("z", "only")]  # at the origin, and so nearer than any other recording
    made = split(labels + decoy, sorted({label.person for label in labels + decoy}), PEOPLE, DEFAULTS.evaluation)
    assert score(RAW, np.r_[points, 0 * points[:1]], made, DEFAULTS).results[0].main.rank1 == 0


def test_a_method_that_tells_nobody_apart_scores_nothing():
    labels, people = casia_b(3)
    settings = choose(protocol="joint")
    made = split(labels, people, CASIA_B, settings.evaluation)
    figures = score(RAW, np.ones((len(labels), 1, 2)), made, settings).results[0].main
    assert (figures.rank1, figures.true_match_rates[0.01]) == (0, 0) and figures.rank5 == pytest.approx(100)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"protocol": "disjoint", "train_people": 74}, "--train-people 2 or less"),
        ({"protocol": "joint", "train_people": 2}, "is for disjoint"),
        ({"protocol": "side-gallery"}, "needs CASIA-B"),
        ({"protocol": "leave-one-out"}, "nothing to test"),
    ],
)
def test_an_impossible_split_is_named(values, message):
    with pytest.raises(SettingsError, match=message):
        split([Label(name, "once") for name in "abcd"], "abcd", PEOPLE, choose(**values).evaluation)


distances = st.lists(st.integers(0, 30), min_size=1, max_size=40).map(lambda values: np.sort(np.float32(values)))


@given(distances, distances, st.floats(0.01, 1))
def test_error_rates_are_the_best_that_any_threshold_gives(genuine, impostors, rate):
    errors = [((impostors <= t).mean(), (genuine > t).mean()) for t in range(-1, 31)]
    assert equal_error_rate(genuine, impostors) == pytest.approx(100 * min(map(max, errors)))
    best = 100 * max(1 - missed for false, missed in errors if false <= rate + 1e-9 / len(impostors))
    assert true_match_rate(genuine, impostors, rate) == (pytest.approx(best) if rate * len(impostors) >= 1 else None)


def test_intervals_count_people_and_not_probes():
    hits = np.arange(20) < 15
    once = interval(hits, np.ones(20), np.arange(20))
    assert once == pytest.approx(100 * beta.ppf([0.025, 0.975], 15.5, 5.5), abs=1)
    assert interval(hits.repeat(50), np.ones(1000), np.arange(20).repeat(50)) == pytest.approx(once)
    assert interval(np.ones(500, bool), np.ones(500), np.arange(500) % 5) == pytest.approx((62, 100), abs=2)


def test_sampling_impostors_keeps_the_error_rate(monkeypatch):
    labels, people = casia_b(12)
    settings = choose(protocol="joint")
    made = split(labels, people, CASIA_B, settings.evaluation)
    points = np.random.default_rng(0).normal(size=(len(labels), 1, 4)) + made.people[:, None, None] / 2
    whole = score(RAW, points, made, settings).results[0].main
    monkeypatch.setattr(metrics, "MOST_IMPOSTORS", 20_000)
    sampled = score(RAW, points, made, settings).results[0].main
    assert sampled.rank1 == whole.rank1 and len(sampled.roc) < len(whole.roc)
    assert sampled.equal_error_rate == pytest.approx(whole.equal_error_rate, abs=1.5)
