"""Training a model on a folder of one's own people."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gaitpipe.api.reading import one_persons, people_in, walks_by_input
from gaitpipe.config import DEFAULTS, Method, Settings
from gaitpipe.errors import ModelError, OutputError
from gaitpipe.files import is_there, unwritable
from gaitpipe.gallery.store import Location
from gaitpipe.models.features import COLUMNS, ROWS, halved
from gaitpipe.models.model import Model
from gaitpipe.models.training import check_method, fit_model
from gaitpipe.progress import Notify, Progress, no_progress, noticed


def train(
    folder: Location,
    output: Location | None = None,
    *,
    method: Method = "default",
    settings: Settings = DEFAULTS,
    on_notice: Notify | None = None,
    on_read: Callable[[list[str]], object] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Fit a model to the walks in FOLDER/<person>/, and save it as `output` if that is given.

    An input that gives no walk, or shows two people, is left out with a warning or a notice. `on_read` is told the
    person in each walk before the fit begins.
    """
    check_method(method)
    if output is not None:
        _check_output(Path(output))
    names, items = people_in(folder, settings)
    pixels, people = bytearray(), list[str]()
    with noticed(on_notice) as notify:
        for walks, name, item in zip(walks_by_input(items, settings, notify, progress), names, items, strict=True):
            for walk in one_persons(walks, item.source, set(), Model.builtin(), notify):
                pixels += halved(walk.gei[None]).data
                people.append(name)
    if on_read:
        on_read(people)
    model = fit_model(np.frombuffer(pixels, np.uint8).reshape(-1, ROWS, COLUMNS), people, method)
    if output is not None:
        model.save(Path(output))
    return model


def _check_output(output: Path) -> None:
    """Refuse now, not after the videos are read. Only a model is replaced, so a slip costs no gallery or video."""
    if problem := unwritable(output):
        raise OutputError(f"cannot write {output}: {problem}")
    if is_there(output):
        try:
            Model.load(output)
        except ModelError:
            raise OutputError(f"{output} is there already and is no model; name another file") from None
