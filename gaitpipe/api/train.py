"""Training a model on a folder of one's own people."""

from collections.abc import Callable, Generator
from contextlib import closing

from gaitpipe.api.reading import SettingsLike, as_path, as_settings, one_persons, people_in, public_call, walks_by_input
from gaitpipe.config import DEFAULTS, Method
from gaitpipe.datasets.inputs import identities
from gaitpipe.files import OutputFile
from gaitpipe.gallery.store import Location
from gaitpipe.models.model import Model
from gaitpipe.models.training import check_method, fit_stream
from gaitpipe.progress import Notify, Progress, no_progress, notice_handler
from gaitpipe.records import Walk


@public_call
def train(
    folder: Location,
    output: Location | None = None,
    *,
    method: Method = "default",
    settings: SettingsLike = DEFAULTS,
    on_notice: Notify | None = None,
    on_read: Callable[[list[str]], object] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Fit a model to the walks in FOLDER/<person>/, and save it as `output` if that is given.

    An input that gives no walk, or shows two people, is left out with a warning or a notice. `on_read` is told the
    person in each walk before the fit begins.
    """
    settings = as_settings(settings)
    check_method(method)
    names, items = people_in(folder, settings)
    file = None if output is None else OutputFile(as_path(output, "output"), "model", identities(items))

    def examples(notify: Notify) -> Generator[tuple[Walk, str], None, None]:
        people = []
        for walks, name, item in zip(walks_by_input(items, settings, notify, progress), names, items, strict=True):
            for walk in one_persons(walks, item.source, set(), Model.builtin(), notify):
                people.append(name)
                yield walk, name
        if on_read:
            on_read(people)

    with notice_handler(on_notice) as notify, closing(examples(notify)) as stream:
        model = fit_stream(stream, method)
    if file:
        file.write(model.to_bytes())
    return model
