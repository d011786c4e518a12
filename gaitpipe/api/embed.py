"""Each walk's vector, for use in other programs."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from gaitpipe.api.reading import Inputs, SettingsLike, as_path, as_settings, found_in, public_call, walks_by_input
from gaitpipe.config import DEFAULTS
from gaitpipe.datasets.inputs import identities
from gaitpipe.files import OutputFile
from gaitpipe.gallery.store import Location, as_model
from gaitpipe.models.features import Vectors
from gaitpipe.models.model import Model
from gaitpipe.progress import Notify, Progress, no_progress, notice_handler
from gaitpipe.records import Walk

NUMBERS = ("track", "start", "end", "cycles", "stride_seconds", "quality")
WORDS = ("direction", "segmenter")


class Embedding(Struct, frozen=True, eq=False):
    """A walk's `vector`, for plain Euclidean or cosine neighbours.

    `view` is in degrees, from 0 (front or back) to 90 (side), and None from a model of the `dlda` method.
    """

    source: str
    walk: Walk
    vector: Vectors
    view: float | None


@public_call
def embed(
    inputs: Inputs,
    output: Location | None = None,
    *,
    model: Model | Location | None = None,
    settings: SettingsLike = DEFAULTS,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> list[Embedding]:
    """Every walk in the inputs with its vector. `output` is a .npz file to save the vectors and measures in."""
    settings = as_settings(settings)
    model = as_model(model) or Model.builtin()
    items = found_in(inputs, settings)
    file = None if output is None else OutputFile(as_path(output, "output"), "table of embeddings", identities(items))
    sources, walks = list[str](), list[Walk]()
    with notice_handler(on_notice) as notify:
        for found, item in zip(walks_by_input(items, settings, notify, progress), items, strict=True):
            sources += [item.source] * len(found)
            walks += found
    embeddings = model.embed_walks(walks)
    vectors = np.ascontiguousarray(model.vectors(embeddings))
    views = [None] * len(walks) if model.method == "dlda" else model.views(embeddings).tolist()
    results = list(map(Embedding, sources, walks, vectors, views))
    if file and results:
        file.write(_as_npz(results, model))
    return results


def _as_npz(results: Sequence[Embedding], model: Model) -> bytes:
    """An array for each field, with a row for each walk. A missing number is NaN and a missing word is empty."""
    arrays: dict[str, Any] = {
        "model": model.fingerprint,
        "vectors": np.array([result.vector for result in results]),
        "source": np.array([result.source for result in results]),
        "view": np.array([result.view for result in results], float),
    }
    arrays |= {name: np.array([getattr(result.walk, name) for result in results], float) for name in NUMBERS}
    arrays |= {name: np.array([getattr(result.walk, name) or "" for result in results]) for name in WORDS}
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()
