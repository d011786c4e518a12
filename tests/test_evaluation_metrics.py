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
from gaitpipe.evaluation import decisions, metrics, protocols
from gaitpipe.evaluation.dataset import Dataset
from gaitpipe.evaluation.experiment import Evaluation
from gaitpipe.evaluation.intervals import interval
from gaitpipe.evaluation.methods import Fitted, Method, pixel_rows
from gaitpipe.evaluation.metrics import equal_error_rate, true_match_rate
from gaitpipe.evaluation.paper import published
from gaitpipe.evaluation.partitions import choose_partition
from gaitpipe.evaluation.scoring import score
from gaitpipe.evaluation.survey import Survey
from gaitpipe.evaluation.tables import paper_table
from gaitpipe.records import Candidate, Match, Walk

RAW = Method("raw", lambda geis, people: Fitted(pixel_rows), trained=False)
CONFIGS = Path(__file__).parents[1] / "configs"


def casia_b(people):
    names = [f"{number + 1:03d}" for number in range(people)]
    return [Label(p, s, v, s[:2]) for p, s, v in product(names, CASIA_B.sequences, CASIA_B.views)], names


def choose(**values):
    return changed(DEFAULTS, "evaluation", **values)


def split(labels, people, layout, chosen):
    return protocols.split(labels, layout, chosen.protocol, choose_partition(people, layout, chosen))


def walks(points):
    return list(map(Walk, points))


LEAVE_ONE_OUT = choose(protocol="leave-one-out").evaluation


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
    if partition := choose_partition(people, CASIA_B, chosen):
        assert seen(labels, fold.training)[0] + seen(labels, trial.probes)[0] == people
    rows = published(dataset_of(labels), chosen, partition)
    assert [row.table for row in rows if row.method in chosen.methods] == [table]


def dataset_of(labels):
    survey = Survey(Path(), CASIA_B, [(label, None) for label in labels], [])
    return Dataset(survey, None, labels)


def test_the_papers_figures_are_shown_only_beside_the_whole_database():
    labels, people = casia_b(124)
    settings = choose(protocol="side-gallery")
    made = split(labels, people, CASIA_B, settings.evaluation)
    scored = score(RAW._replace(name="dlda"), walks(made.people.reshape(-1, 1, 1)), made, settings)
    half = choose_partition(people, CASIA_B, settings.evaluation)
    rows = paper_table(Evaluation(dataset_of(labels), made, settings, half, {"dlda": scored}, {})).rows
    assert [row[2:] for row in (rows[1], rows[-1])] == [["across views", "40.6", "100.0"], ["72°", "84.0", "100.0"]]
    renamed = [label._replace(person=f"sim{label.person}") for label in labels]
    for other in (labels[:-110], labels[::2], renamed):
        assert published(dataset_of(other), settings.evaluation, half) == []
    for training in (people[:61], people[62:]):
        assert published(dataset_of(labels), settings.evaluation, half._replace(training=training)) == []


@pytest.mark.parametrize("chunk", [2**22, 20])
def test_the_matrix_is_nearest_neighbour_with_gallery_views_down(monkeypatch, chunk):
    monkeypatch.setattr(metrics, "CHUNK_DISTANCES", chunk)
    labels, people = casia_b(6)
    labels = [label for label in labels if (label.person, label.view) != ("005", "0")]
    settings = choose(protocol="disjoint", train_people=2)
    made = split(labels, people, CASIA_B, settings.evaluation)
    points = np.random.default_rng(0).normal(size=(len(labels), 1, 3)) + made.people[:, None, None] / 2
    results = score(RAW, walks(points), made, settings).results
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
        assert result.view_means()[1] == pytest.approx((expected.sum(axis=0) - expected.diagonal()) / 10)
        assert result.cross_view == pytest.approx(expected[~np.eye(11, dtype=bool)].mean())


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=8), min_size=1, max_size=4))
def test_leave_one_out_keeps_a_recording_on_one_side(cycles):
    """Each recording's cycles are alike and far from all else, so a probe is right only if one of them leaks."""
    counts = [[2, 2], *cycles]
    labels = [Label(f"p{p}", f"r{r}") for p, row in enumerate(counts) for r, n in enumerate(row) for _ in range(n)]
    made = split(labels, sorted({label.person for label in labels}), PEOPLE, LEAVE_ONE_OUT)
    probed = [row for fold in made.folds for row in fold.trials[0].probes]
    assert sorted(probed) == [row for row, label in enumerate(labels) if len(counts[int(label.person[1:])]) > 1]
    for fold in made.folds:
        assert not {labels[row] for row in fold.training} & {labels[row] for row in fold.trials[0].probes}
    points = np.eye(50)[[sorted(set(labels)).index(label) for label in labels]][:, None] * 10.0
    decoy = [Label("z", "only")]  # at the origin, and so nearer than any other recording
    made = split(labels + decoy, sorted({label.person for label in labels + decoy}), PEOPLE, LEAVE_ONE_OUT)
    assert score(RAW, walks(np.r_[points, 0 * points[:1]]), made, DEFAULTS).results[0].main.rank1 == 0


def test_a_method_that_tells_nobody_apart_scores_nothing():
    labels, people = casia_b(3)
    settings = choose(protocol="joint")
    made = split(labels, people, CASIA_B, settings.evaluation)
    figures = score(RAW, walks(np.ones((len(labels), 1, 2))), made, settings).results[0].main
    assert (figures.rank1, figures.true_match_rates[0.01]) == (0, 0) and figures.rank5 is None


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
    once = interval(hits, np.arange(20))
    assert once == pytest.approx(100 * beta.ppf([0.025, 0.975], 15.5, 5.5), abs=1)
    assert interval(hits.repeat(50), np.arange(20).repeat(50)) == pytest.approx(once)
    assert interval(np.ones(500, bool), np.arange(500) % 5) == pytest.approx((62, 100), abs=2)


def test_sampling_impostors_keeps_the_error_rate(monkeypatch):
    labels, people = casia_b(12)
    settings = choose(protocol="joint")
    made = split(labels, people, CASIA_B, settings.evaluation)
    points = np.random.default_rng(0).normal(size=(len(labels), 1, 4)) + made.people[:, None, None] / 2
    whole = score(RAW, walks(points), made, settings).results[0].main
    monkeypatch.setattr(metrics, "MAX_IMPOSTORS", 20_000)
    sampled = score(RAW, walks(points), made, settings).results[0].main
    assert sampled.rank1 == whole.rank1 and len(sampled.roc) < len(whole.roc)
    assert sampled.equal_error_rate == pytest.approx(whole.equal_error_rate, abs=1.5)


def test_right_names_at_a_rate_of_named_strangers():
    """People stand 10 apart on a line, and the probes lie 0.5, 1.5, 2.5 and 7 from their own."""
    labels = [Label(person, sequence) for sequence in "12" for person in "abcd"]
    points = np.array([0, 10, 20, 30, -0.5, 11.5, 22.5, 23]).reshape(-1, 1, 1)
    settings = choose(protocol="joint", false_match_rates=(0.1, 0.25))
    figures = score(RAW, walks(points), split(labels, "abcd", PEOPLE, settings.evaluation), settings).results[0].main
    assert figures.open_set_rates == {0.1: None, 0.25: 75} and figures.true_match_rates[0.25] == 100


@pytest.mark.parametrize("protocol", ["leave-one-out", "joint", "disjoint", "side-gallery"])
def test_each_probe_is_tried_once_enrolled_and_once_as_a_stranger(protocol, monkeypatch):
    """The matcher names everyone who is enrolled, at 95%, and takes every stranger for someone else, at 20%."""
    labels, people = casia_b(8)
    labels = [label for label in labels if label.condition == "nm" and label.view in ("0", "90")]

    class Oracle:
        def __init__(self, model, names, rows, embeddings, facts):
            self.names, self.recordings = names, {labels[row][:2] for row in rows}

        def match_each(self, probes, settings, embeddings):
            for walk in probes:
                assert protocol == "side-gallery" or labels[walk.track][:2] not in self.recordings
                known = (own := str(made.people[walk.track])) in self.names
                first = Candidate(own, 0, 0, 0.95) if known else Candidate(self.names[0], 0, 0, 0.2)
                yield Match(walk, own if known else None, 0, 0, (first,))

    monkeypatch.setattr(decisions, "Matcher", Oracle)
    settings = choose(protocol=protocol)
    made = split(labels, people, CASIA_B, settings.evaluation)
    method = RAW._replace(fit=lambda *_: Fitted(pixel_rows, model="a model"))
    [result] = score(method, [Walk(np.ones((1, 1)), row) for row in range(len(labels))], made, settings).results
    assert "cross_view" in result.figures
    for figures in result.figures.values():
        found = figures.decisions
        assert found[:6] == (figures.probes, 100, 0, 0, 0, 100) and found.calibration_error == pytest.approx(12.5)
        assert [(band.low, band.answers, band.right) for band in found.reliability] == [
            (10, figures.probes, 0),
            (90, figures.probes, 100),
        ]
        assert found.intervals["strangers_named"][1] > 10
