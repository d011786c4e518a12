"""Fitting a model to one's own people."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from gaitpipe.config import Method
from gaitpipe.errors import ModelError
from gaitpipe.models.adaptation import adapt
from gaitpipe.models.calibration import Calibration, DistanceCalibration
from gaitpipe.models.dlda import DirectLDA, NoSpreadError
from gaitpipe.models.embedder import BATCH_WALKS, Embedder, PixelEmbedder
from gaitpipe.models.features import COLUMNS, ROWS, halved
from gaitpipe.models.folds import Labels, folds, some_rows
from gaitpipe.models.kernel import KernelEmbedder
from gaitpipe.models.metric import euclidean
from gaitpipe.models.model import Model, walk_digest
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image, Walk

MAX_FOLD_PEOPLE = 300  # trained on in one fold of the paper's method, whose cost is their number cubed


def check_method(method: str) -> None:
    if method not in get_args(Method):
        raise ModelError(f"there is no method {method!r}: choose from {', '.join(get_args(Method))}")


def fit_model(walks: Sequence[Walk] | Image, people: Sequence[str], method: Method = "default") -> Model:
    """Fit to walks, or to uint8 GEIs of (n, 128, 88) or (n, 64, 44), given the person in each. No view is needed."""
    if len(walks) != len(people):
        raise ModelError(f"there are {len(walks)} walks and {len(people)} names")
    return fit_stream(zip((w if isinstance(w, Walk) else Walk(w) for w in walks), people, strict=True), method)


def fit_stream(examples: Iterable[tuple[Walk, str]], method: Method = "default") -> Model:
    """Fit to walks with their people as they come, keeping 3 KB of each at most."""
    check_method(method)
    base, examples = _builtin_embedder(), iter(examples)
    people, digests, samples = list[str](), list[bytes](), bytearray()
    while batch := list(islice(examples, BATCH_WALKS)):
        walks = [walk for walk, _ in batch]
        people += [person for _, person in batch]
        digests += map(walk_digest, walks)
        if method == "dlda":
            samples += halved(np.array([walk.gei for walk in walks])).data
        else:
            samples += np.hstack(base.project(walks)).data

    names, labels = np.unique(people, return_inverse=True)
    if len(names) < 2:
        raise ModelError(f"training needs the walks of at least 2 people, and has those of {len(names)}")
    if len(names) == len(labels):
        raise ModelError("training needs two or more walks of some people, and has one of each")
    embedder: Embedder
    try:
        if method == "dlda":
            embedder, calibration = _fit_paper(np.frombuffer(samples, np.uint8).reshape(-1, ROWS, COLUMNS), labels)
        else:
            rows = np.frombuffer(samples, np.float32).reshape(len(labels), -1)
            projected, estimates = np.hsplit(rows, [len(base.discriminability)])
            embedder, calibration = adapt(base, projected, estimates, labels)
    except NoSpreadError as error:
        raise ModelError(f"these walks cannot be trained on, as {error}") from error
    return Model.assemble(embedder, calibration, names.tolist(), digests)


def differs_from_builtin(model: Model) -> bool:
    """False for a trained model that kept the built-in weights, because its own recognised no more walks."""
    embedder, usual = model.embedder, _builtin_embedder().discriminability
    return not isinstance(embedder, KernelEmbedder) or not np.array_equal(embedder.discriminability, usual)


def fit_paper_dlda(geis: Image, people: ArrayLike) -> PixelEmbedder:
    """The paper's method: pixels, no shrinkage and every axis. GEIs of (n, 128, 88) are halved, and others are not."""
    samples = halved(geis) if geis.shape[1:] == (GEI_HEIGHT, GEI_WIDTH) else geis
    dlda = DirectLDA().fit(samples.reshape(len(geis), -1), people)
    parts = dlda.mean_ / 255, dlda.projection_ * (255 * np.sqrt(len(geis))), dlda.discriminability_
    return PixelEmbedder(*(part.astype(np.float32) for part in parts))


def _fit_paper(geis: Image, labels: Labels) -> tuple[PixelEmbedder, Calibration]:
    """Only the calibration is ours: it is measured from each held-out walk to each other held-out person."""
    strangers = []
    for training, held in folds(labels):
        training &= np.isin(labels, np.unique(labels[training])[:MAX_FOLD_PEOPLE])
        try:
            embeddings = fit_paper_dlda(geis[training], labels[training]).embed_geis(geis[held])
        except NoSpreadError:
            continue
        people, starts = np.unique(labels[held], return_index=True)
        nearest = np.minimum.reduceat(euclidean(embeddings, embeddings), starts, axis=1)
        strangers.append(nearest[labels[held, None] != people])
    embedder = fit_paper_dlda(geis, labels)
    if not strangers:
        # Too few people to hold any out, and the axes were chosen to part these. All that can be said of strangers
        # is that they come no nearer than a person's own walks do.
        rows = some_rows(np.arange(len(labels)), labels)
        embeddings = embedder.embed_geis(geis[rows])
        strangers = [euclidean(embeddings, embeddings)[np.triu(labels[rows, None] == labels[rows], 1)]]
    return embedder, DistanceCalibration.measured(np.concatenate(strangers), len(embedder.discriminability))


def _builtin_embedder() -> KernelEmbedder:
    return cast(KernelEmbedder, Model.builtin().embedder)
