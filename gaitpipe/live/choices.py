"""The sources that the page offers."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gaitpipe.errors import GaitpipeError
from gaitpipe.live.sources import BROWSER, Source
from gaitpipe.simulation.samples import sample_clips
from gaitpipe.sources.camera import list_cameras

GIVEN = "given"


class Choice(NamedTuple):
    """An entry of the page's menu. `where` is for `find_source` and never leaves the server."""

    group: str
    label: str
    where: int | str | Path


def first_key(source: Source) -> str:
    """The menu's key for the source that the program was started with."""
    return source.name if source.kind in ("camera", "browser") else GIVEN


def list_choices(first: Source, where: int | str | Path) -> dict[str, Choice]:
    """The menu by key, with the cameras that are plugged in now."""
    label = (
        Path(first.name).name
        if first.kind == "file"
        else first.name.capitalize()
        if first.kind == "camera"
        else first.name
    )
    choices = {first_key(first): Choice("Cameras" if first.kind != "file" else "Files", label, where)}
    choices |= {f"camera {index}": Choice("Cameras", name, index) for index, name in list_cameras().items()}
    choices[BROWSER] = Choice("Cameras", "This browser's camera", BROWSER)
    with suppress(GaitpipeError):  # an installation without its samples can still use a camera
        for number, (path, person, enrolled) in enumerate(sample_clips()):
            group = f"Simulated samples to {'enrol' if enrolled else 'identify'}"
            label = f"{person}, {path.stem}" if enrolled else f"{path.stem.replace('-', ', ')}, another day"
            choices[f"sample {number}"] = Choice(group, label, path)
    return choices
