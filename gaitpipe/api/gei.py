"""Converting recordings to a folder of GEIs."""

from collections.abc import Iterable
from pathlib import Path

from gaitpipe.api.reading import Inputs, SettingsLike, as_inputs, as_path, as_settings, public_call
from gaitpipe.batch.convert import Converted, conversion
from gaitpipe.batch.export import Options, SilhouetteFormat
from gaitpipe.errors import SettingsError
from gaitpipe.gallery.store import Location
from gaitpipe.progress import Notice, Notify, Progress, no_progress, notice_handler
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH


@public_call
def gei(
    inputs: Inputs,
    output: Location,
    settings: SettingsLike = None,
    *,
    per_cycle: bool = False,
    size: tuple[int, int] = (GEI_HEIGHT, GEI_WIDTH),
    silhouettes: SilhouetteFormat | None = None,
    layout: str | None = None,
    scheduler: str | None = None,
    prune: bool = False,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> list[Converted]:
    """Write the GEIs of `inputs` below `output`, with a manifest and a contact sheet, and say what each input gave.

    `size` is the height and width. `layout` is a pattern such as "{person}-{sequence}-{view}", and `scheduler` the
    address of a Dask scheduler. `prune` removes the files of earlier inputs that no longer exist. `on_notice` is told
    of what gave no walk, which is in the result too, and of an edited manifest, which is otherwise a warning.
    """
    if not isinstance(size, Iterable):
        raise SettingsError(f"size = {size!r} is not a height and a width, such as (64, 44)")
    settings, folder = as_settings(settings), Path(as_path(output, "output folder"))
    options, results = Options(bool(per_cycle), (*size,), silhouettes), []
    with (
        notice_handler(on_notice) as notify,
        conversion([*as_inputs(inputs)], folder, settings, options, layout) as run,
    ):
        for converted in run.results(progress, scheduler, prune):
            results.append(converted)
            for notice in converted.notices() if on_notice else ():
                notify(notice)
        for remark in run.remarks:
            notify(Notice(str(folder), "warning", remark))
    return results
