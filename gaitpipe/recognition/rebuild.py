"""Train the built-in model on simulated people: `python -m gaitpipe.recognition.rebuild [OUTPUT]`."""

import sys

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from tqdm import trange

from gaitpipe.recognition.calibration import Calibration
from gaitpipe.recognition.dlda import DirectLDA
from gaitpipe.recognition.features import Landmarks, edge_histograms, faced, halved, likeness
from gaitpipe.recognition.model import BUILTIN_PATH, Model
from gaitpipe.records import Image
from gaitpipe.simulation.population import training_geis

PEOPLE = 8000
PRINCIPAL_AXES = 400
LANDMARKS = 2400
DLDA_AXES = 320  # more than an embedding has, for `train` to choose from
SHRINKAGE = 1.0
MOST_FOR_LANDMARKS = 20_000

# Real people seen by one camera come much nearer to each other than simulated ones do, so these three were chosen on
# real recordings. docs/model-card.md says which.
CALIBRATION = Calibration(reach=1.06, steepness=12.0, typical=1.14)


def simulate(people: int) -> tuple[Image, NDArray]:
    """The training set's GEIs (people, walks, 64, 44) and their views (people, walks)."""
    sets = (training_geis(number) for number in trange(people, unit="people", disable=None))
    geis, views = zip(*((halved(geis), views) for geis, views in sets), strict=True)
    return np.array(geis), np.array(views)


def choose_landmarks(geis: Image, views: NDArray, count: int) -> Landmarks:
    even, odd = edge_histograms(geis)
    leftward = np.tanh(3 * np.sin(np.radians(views))).astype(np.float32)
    facing = 2 * Ridge(30 * float(np.square(odd).mean()) * len(odd), fit_intercept=False).fit(odd, leftward).coef_
    histograms = faced(even, odd, facing)
    pca = PCA(min(PRINCIPAL_AXES, count), svd_solver="randomized", random_state=0).fit(histograms)
    axes = pca.components_.T / np.sqrt(pca.explained_variance_.sum())
    chosen = np.random.default_rng(0).choice(len(geis), count, replace=False)
    return Landmarks(facing, pca.mean_, axes, (histograms[chosen] - pca.mean_) @ axes)


def build(geis: Image, views: NDArray, landmark_count: int = LANDMARKS) -> Model:
    """Fit to what `simulate` gives."""
    people, walks = views.shape
    geis = geis.reshape(people * walks, *geis.shape[2:])
    landmarks = choose_landmarks(geis[:MOST_FOR_LANDMARKS], views.ravel()[:MOST_FOR_LANDMARKS], landmark_count)

    # Nyström's map makes dot products of features equal to the kernel, which is the space that shrinkage is meant in.
    values, vectors = np.linalg.eigh(likeness(landmarks.points, landmarks.points).astype(np.float64))
    nystrom = (vectors / np.sqrt(np.maximum(values, 1e-4))).astype(np.float32)
    samples = np.empty((len(geis), landmark_count), np.float32)
    for start in range(0, len(geis), 1000):
        samples[start : start + 1000] = landmarks.features(geis[start : start + 1000]) @ nystrom

    dlda = DirectLDA(DLDA_AXES, SHRINKAGE).fit(samples, np.repeat(np.arange(people), walks))
    mean = np.linalg.solve(nystrom.T, dlda.mean_)
    projection = nystrom @ dlda.projection_ * np.sqrt(len(samples))
    return Model.assemble(landmarks, mean, projection, dlda.discriminability_, CALIBRATION)


if __name__ == "__main__":
    build(*simulate(PEOPLE)).save(sys.argv[1] if len(sys.argv) > 1 else BUILTIN_PATH)
