"""Train the built-in model on simulated people: `python -m gaitpipe.simulation.rebuild [OUTPUT]`."""

import sys

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from tqdm import trange

from gaitpipe.models.calibration import BUILTIN
from gaitpipe.models.dlda import DirectLDA
from gaitpipe.models.features import Vectors, describe, halved
from gaitpipe.models.kernel import KernelEmbedder, KernelMap, faced, rbf_kernel
from gaitpipe.models.model import BUILTIN_PATH, Model
from gaitpipe.records import Image
from gaitpipe.simulation.population import training_geis

PEOPLE = 8000
LANDMARK_PEOPLE = 3000  # the first so many fix the landmarks and the space that they lie in
LANDMARKS = 2400
PRINCIPAL_AXES = 400
DAMPED_AXES = 20  # about this many of the ways in which one person's walks differ most are shrunk before the kernel
DLDA_AXES = 320  # more than an embedding has, for `train` to choose from
SHRINKAGE = 1.5


def simulate(people: int) -> tuple[Image, NDArray]:
    """The training set's GEIs (people, walks, 64, 44) and their views (people, walks)."""
    sets = (training_geis(number) for number in trange(people, unit="people", disable=None))
    geis, views = zip(*((halved(geis), views) for geis, views in sets), strict=True)
    return np.array(geis), np.array(views)


def choose_landmarks(geis: Image, views: NDArray, count: int) -> KernelMap:
    """`count` of the walks that `simulate` gives, in a space where what varies within a person counts for less."""
    even, odd = describe(geis.reshape(views.size, *geis.shape[2:]))
    sideways = np.sin(np.radians(views.ravel()))
    ridge = Ridge(30 * float(np.square(odd).mean()) * len(odd), fit_intercept=False)
    facing = 2 * ridge.fit(odd, np.tanh(3 * sideways).astype(np.float32)).coef_
    descriptions = faced(even, odd, facing)
    del even, odd

    wide = PCA(min(2 * PRINCIPAL_AXES, count), svd_solver="covariance_eigh")
    people = wide.fit_transform(descriptions).reshape(*views.shape, -1)
    within = PCA().fit((people - people.mean(axis=1, keepdims=True)).reshape(views.size, -1))
    damping = within.components_.T / np.sqrt(within.explained_variance_ + within.explained_variance_[DAMPED_AXES])
    narrow = PCA(min(PRINCIPAL_AXES, count // 2), svd_solver="covariance_eigh")
    narrow.fit(people.reshape(views.size, -1) @ damping)
    axes = _as_stored(wide.components_.T @ damping @ narrow.components_.T / np.sqrt(narrow.explained_variance_.sum()))

    places = (descriptions - wide.mean_) @ axes
    points = _as_stored(places[np.random.default_rng(0).choice(len(places), count, replace=False)])
    ridge = Ridge(0.1, fit_intercept=False)
    ridge.fit(rbf_kernel(places, points).astype(np.float64), np.degrees(np.arcsin(abs(sideways))))
    return KernelMap(facing, wide.mean_, axes, points, ridge.coef_.astype(np.float32))


def _as_stored(array: NDArray) -> Vectors:
    return array.astype(np.float16).astype(np.float32)


def build(geis: Image, views: NDArray, landmark_count: int = LANDMARKS) -> Model:
    """Fit to what `simulate` gives."""
    landmarks = choose_landmarks(geis[:LANDMARK_PEOPLE], views[:LANDMARK_PEOPLE], landmark_count)
    people, walks = views.shape
    geis = geis.reshape(people * walks, *geis.shape[2:])

    # Nyström's map makes dot products of features equal to the kernel, which is the space that shrinkage is meant in.
    values, vectors = np.linalg.eigh(rbf_kernel(landmarks.points, landmarks.points).astype(np.float64))
    nystrom = (vectors / np.sqrt(np.maximum(values, 1e-4))).astype(np.float32)
    samples = np.empty((len(geis), landmark_count), np.float32)
    for start in range(0, len(geis), 1000):
        samples[start : start + 1000] = landmarks.features(geis[start : start + 1000]) @ nystrom

    dlda = DirectLDA(DLDA_AXES, SHRINKAGE).fit(samples, np.repeat(np.arange(people), walks))
    mean = np.linalg.solve(nystrom.T, dlda.mean_)
    projection = nystrom @ dlda.projection_ * np.sqrt(len(samples))
    return Model.assemble(KernelEmbedder(landmarks, mean, projection, dlda.discriminability_, 45.0), BUILTIN)


if __name__ == "__main__":
    build(*simulate(PEOPLE)).save(sys.argv[1] if len(sys.argv) > 1 else BUILTIN_PATH)
