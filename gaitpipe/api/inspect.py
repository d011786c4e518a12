"""`inspect`: run one input through the pipeline, and write down what each stage saw."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from gaitpipe.api.reading import Inputs, SettingsLike, as_path, as_settings, found_in, public_call, readings
from gaitpipe.config import DEFAULTS, Settings, changed
from gaitpipe.datasets.converted import StoredInput
from gaitpipe.datasets.inputs import identity
from gaitpipe.datasets.records import Reading
from gaitpipe.errors import GaitpipeError, InputError, OutputError
from gaitpipe.files import OutputFile, OutputFolder
from gaitpipe.gallery.store import Location
from gaitpipe.progress import Progress, no_progress
from gaitpipe.records import Frame
from gaitpipe.rendering.commands import command_line, reading_options
from gaitpipe.rendering.drawing import full_size_foreground
from gaitpipe.rendering.encoding import png
from gaitpipe.rendering.inspection import render_gei_page, render_page
from gaitpipe.rendering.observing import Observer
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import ArrayInput, Input, Unreadable

MAX_NAME_CHARACTERS = 50  # of a page's file name, which then fits in 255 bytes in any script


class Inspection(Struct, frozen=True):
    """Where the page is, and what was counted. `reason` says why there was no walk."""

    page: Path
    frames: int
    tracks: int
    walks: int
    reason: str | None = None
    warnings: tuple[str, ...] = ()


@public_call
def inspect(
    source: Inputs,
    output: Location,
    *,
    masks: Location | None = None,
    settings: SettingsLike = DEFAULTS,
    progress: Progress = no_progress,
) -> Inspection:
    """Write `<output>/<input's name>.html`, and with `masks` each frame's foreground as `<masks>/000000.png` onward.

    The page shows the frames that `enroll` and `identify` use. Masks are made in a pass of their own.
    """
    settings = as_settings(settings)
    item = _only_input(source, settings)
    arrays = isinstance(item, ArrayInput)
    name = "arrays" if arrays else (item.path.name or item.path.resolve().name)[:MAX_NAME_CHARACTERS]
    made_from = [identity(item)]
    page = OutputFile.numbered(Path(as_path(output, "output"), f"{name}.html"), "page", made_from)
    if item.kind == "gei":
        if masks is not None:
            raise OutputError(f"{item.source} is a GEI, which has no frames to give masks")
        gei, reading = read_gei(item.path), _read(item, settings, progress)
        page.write(render_gei_page(item.source, gei, reading.reason))
        return Inspection(page.path, 0, 0, len(reading.walks), reading.reason)

    if masks is None:
        reading = _read(item, settings, progress, observer=_page_observer)
    else:
        with OutputFolder(as_path(masks, "masks"), "mask", made_from).written() as scratch:
            reading = _read(item, settings, progress, observer=_page_observer)
            _read(item, settings, progress, observer=partial(_mask_writer, scratch), every_frame=True)
    seen: Observer = reading.observed
    if reading.needs_network:  # once that is installed, `auto` numbers the tracks otherwise
        settings = changed(settings, "segmentation", segmenter="background")
    options = [] if arrays else _options(settings, page.path)

    def enrol(track: int) -> str:
        if arrays:
            return f"gaitpipe.enroll(NAME, arrays, gallery, track={track}, settings=settings)"
        return command_line("enroll", "NAME", item.path.absolute(), *options, "--track", track)

    page.write(render_page(item.source, seen, reading.reason, enrol, " ".join(options)))
    counts = seen.all_frames.count, seen.track_count, seen.walk_count
    return Inspection(page.path, *counts, reading.reason, reading.warnings)


def _only_input(source: Inputs, settings: Settings) -> Input:
    items = found_in(source, settings)
    if len(items) != 1:
        example = f", such as {items[0].source}" if items else ""
        raise GaitpipeError(f"{source} holds {'several' if items else 'no'} inputs, and inspect takes one{example}")
    if isinstance(item := items[0], Unreadable):
        raise InputError(item.reason)
    if isinstance(item, StoredInput):
        raise InputError(f"it is converted already and has no frames; inspect the recording, {item.source}")
    return item


def _read(item: Input, settings: Settings, progress: Progress, **options: Any) -> Reading:
    (reading,) = readings([item], settings, lambda notice: None, progress, **options)
    if reading.failed:
        raise InputError(reading.reason)
    return reading


def _options(settings: Settings, page: Path) -> list[str]:
    """The words with which `enroll` reads as this call does. Settings that have no flag go in a file by the page."""
    flags, toml = reading_options(settings)
    if toml:
        file = OutputFile.numbered(page.with_suffix(".toml"), "settings", [toml])
        file.write(toml.encode(errors="backslashreplace"))
        flags += ["--config", str(file.path.absolute())]
    return flags


def _page_observer(item: Input) -> Observer:
    return Observer()


def _mask_writer(folder: Path, item: Input) -> Callable[[Frame], None]:
    return partial(_write_mask, folder)


def _write_mask(folder: Path, frame: Frame) -> None:
    if not frame.closing:
        (folder / f"{frame.index:06d}.png").write_bytes(png(full_size_foreground(frame)))
