import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import gaitpipe
from gaitpipe.errors import ModelError
from gaitpipe.models import dlda
from gaitpipe.models.dlda import DirectLDA, NoSpreadError


@st.composite
def problems(draw):
    """Classes of unequal size, with more or fewer features than classes, and enough samples for a regular D_w."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    classes, features = draw(st.integers(2, 9)), draw(st.integers(1, 30))
    labels = rng.permutation(np.arange(classes).repeat(rng.integers(4, 9, classes)))
    samples = 5 + rng.normal(size=(classes, features))[labels] + rng.normal(size=(len(labels), features))
    return np.c_[np.full((len(labels), draw(st.sampled_from([0, 20]))), 3.0), samples], labels


shrinkages = st.sampled_from([0.0, 0.1, 2.0])


def scatters(samples, labels, shrinkage=0.0):
    means = np.array([samples[labels == label].mean(axis=0) for label in labels])
    between, within = ((rows.T @ rows) for rows in (means - samples.mean(axis=0), samples - means))
    return between, within + shrinkage * np.trace(within) / len(within) * np.eye(len(within))


def literal(samples, labels, shrinkage):
    """The paper's steps as they are written, with both d × d matrices."""
    between, within = scatters(samples, labels, shrinkage)
    d_b, y = np.linalg.eigh(between)
    kept = d_b > 1e-11 * d_b.max()
    z = y[:, kept] / np.sqrt(d_b[kept])
    d_w, u = np.linalg.eigh(z.T @ within @ z)
    return z @ u / np.sqrt(d_w)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [DirectLDA(), DirectLDA(1, 0.5)], ids=repr)
def test_it_is_a_scikit_learn_estimator(estimator):
    assert {check["status"] for check in check_estimator(estimator)} <= {"passed", "skipped"}
    assert gaitpipe.DirectLDA is DirectLDA


@given(problems(), shrinkages)
def test_it_agrees_with_the_literal_dense_method(problem, shrinkage):
    ours, theirs = DirectLDA(shrinkage=shrinkage).fit(*problem).projection_, literal(*problem, shrinkage)
    np.testing.assert_allclose(ours, theirs * np.sign((ours * theirs).sum(axis=0)), atol=1e-6)


@given(problems(), shrinkages)
def test_it_whitens_within_classes_and_diagonalises_between_them(problem, shrinkage):
    fitted = DirectLDA(shrinkage=shrinkage).fit(*problem)
    between, within = (fitted.projection_.T @ s @ fitted.projection_ for s in scatters(*problem, shrinkage))
    assert len(within) == min(len(fitted.classes_) - 1, np.ptp(problem[0], axis=0).astype(bool).sum())
    np.testing.assert_allclose(within, np.eye(len(within)), atol=1e-6)
    np.testing.assert_allclose(between, np.diag(fitted.discriminability_), atol=1e-6)
    assert (np.diff(fitted.discriminability_) <= 0).all()


@given(problems(), shrinkages, st.sampled_from([1e-6, 1.0, 1e6]))
def test_order_names_scale_and_offset_do_not_matter(problem, shrinkage, scale):
    samples, labels = problem
    moved, names = (samples[::-1] + 100) * scale, [f"person {-label}" for label in labels[::-1]]
    again = DirectLDA(shrinkage=shrinkage).fit_transform(moved, names)[::-1]
    np.testing.assert_allclose(again, DirectLDA(shrinkage=shrinkage).fit_transform(samples, labels), atol=1e-5)


@given(problems())
def test_chunks_and_sample_types_give_one_answer(problem):
    pixels, labels = (20 * problem[0]).clip(0, 255).astype(np.uint8), problem[1]
    exact = DirectLDA(2, 0.1).fit_transform(pixels.astype(float), labels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dlda, "CHUNK_VALUES", 1)
        patch.setattr(dlda, "MIN_CHUNK_ROWS", 3)
        for samples in (pixels, pixels.astype(np.float32)):
            np.testing.assert_allclose(DirectLDA(2, 0.1).fit_transform(samples, labels), exact, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("pairs", [1, 3, 12])
def test_one_or_two_samples_a_class(pairs, dtype):
    rng = np.random.default_rng(pairs)
    centres, labels = rng.normal(size=(12, 200)), np.r_[np.arange(12), np.arange(pairs)]
    fitted = DirectLDA().fit((centres[labels] + 0.2 * rng.normal(size=(len(labels), 200))).astype(dtype), labels)
    probes, gallery = fitted.transform(centres + 0.2 * rng.normal(size=centres.shape)), fitted.transform(centres)
    assert np.linalg.norm(probes[:, None] - gallery, axis=2).argmin(axis=1).tolist() == list(range(12))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        ([0, 1, 2], [0, 1, 2], "no spread"),
        ([0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1], "no spread"),
        ([0, 1, 2, 2, 1, 0], [0, 0, 0, 1, 1, 1], "same mean"),
        ([0, 1], [0, 0], "1 class"),
    ],
)
def test_data_with_nothing_to_learn_is_a_named_error(rows, labels, cause, dtype):
    samples = np.random.default_rng(0).uniform(0, 255, (3, 50)).astype(dtype)[rows]
    with pytest.raises(NoSpreadError, match=cause) as caught:
        DirectLDA(shrinkage=0.1).fit(samples, labels)
    assert isinstance(caught.value, ModelError)


def test_classes_with_one_mean_lower_the_rank():
    samples = np.random.default_rng(0).normal(size=(9, 40))
    assert DirectLDA().fit(np.r_[samples, samples[:3]], np.arange(4).repeat(3)).projection_.shape == (40, 2)


def test_no_square_matrix_of_features_and_no_copy_of_the_samples():
    samples = np.random.default_rng(0).integers(256, size=(2000, 30_000), dtype=np.uint8)
    tracemalloc.start()
    try:
        DirectLDA().fit(samples, np.arange(2000) % 5)
        assert tracemalloc.get_traced_memory()[1] < samples.nbytes
    finally:
        tracemalloc.stop()
