"""Train the judge of walks on the simulator: `python -m gaitpipe.simulation.rebuild_judge [OUTPUT]`."""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier
from tqdm import trange

from gaitpipe.simulation.failures import examples
from gaitpipe.stages.cycles.quality import SHAPE_SIZE, WEIGHTS_PATH, Finding, describe_stride

PEOPLE = 6000
HIDDEN_LAYERS = (128, 96)
LEARNING_RATES = (1e-3,) * 12 + (3e-4,) * 6 + (1e-4,) * 4  # one for each pass over the examples
NOISE = 0.18  # added to every description, so that no fine detail of the simulator is relied on
GEI_ONLY_SHARE = 0.25  # of the examples in each pass, which are shown without their motion
CHUNK = 4096


def simulate(people: int) -> tuple[NDArray, NDArray]:
    """Descriptions (examples, 2, size) as float16, and their findings."""
    descriptions, findings = [], []
    for number in trange(people, unit="people", disable=None):
        for silhouettes, phases, travel, finding in examples(number):
            descriptions.append(describe_stride(silhouettes, phases, travel).astype(np.float16))
            findings.append(finding)
    return np.array(descriptions), np.array(findings)


def fit(descriptions: NDArray, findings: NDArray) -> list[NDArray]:
    """The network's layers, each as its weights with its biases below them."""
    rng = np.random.default_rng(0)
    mean = descriptions[:CHUNK].mean(axis=(0, 1), dtype=np.float32)
    noise = NOISE * rng.standard_normal((2 * CHUNK, len(mean)), np.float32)
    network = MLPClassifier(HIDDEN_LAYERS, alpha=0.02, batch_size=256, shuffle=False, random_state=0)
    for rate in LEARNING_RATES:
        for chosen in np.array_split(rng.permutation(len(findings)), -(-len(findings) // CHUNK)):
            batch = descriptions[chosen, rng.integers(2, size=len(chosen))].astype(np.float32)
            batch += noise[rng.integers(CHUNK) :][: len(batch)]
            batch[rng.random(len(batch)) < GEI_ONLY_SHARE, SHAPE_SIZE:] = 0
            network.partial_fit(batch - mean, findings[chosen], classes=list(Finding))
            network._optimizer.learning_rate_init = rate
    network.intercepts_[0] -= mean @ network.coefs_[0]
    return [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_, strict=True)]


def save(layers: list[NDArray], path: str | Path) -> None:
    np.savez(path, *(layer.astype(np.float16) for layer in layers))


if __name__ == "__main__":
    save(fit(*simulate(PEOPLE)), sys.argv[1] if len(sys.argv) > 1 else WEIGHTS_PATH)
