"""The sources that the page offers."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gaitpipe.config import InputSettings, Settings
from gaitpipe.datasets.inputs import identity
from gaitpipe.errors import GaitpipeError, InputError
from gaitpipe.simulation.samples import sample_clips
from gaitpipe.sources.camera import list_cameras
from gaitpipe.sources.inputs import Input
from gaitpipe.web.live.newest import Newest
from gaitpipe.web.live.sources import BROWSER, Source, browser_source, file_source, find_source

CAMERAS = "Cameras"


class Choice(NamedTuple):
    """`recording` names a file's content, so that a walk in it is known again however often it is played."""

    group: str
    label: str
    source: Source
    recording: str | None = None


class Choices:
    """`menu` holds the source that the program was started with, under the key `first`, and the local ones."""

    def __init__(
        self, where: int | str | Path, settings: Settings, resolution: tuple[int, int] | None, uploads: Newest[bytes]
    ) -> None:
        self._settings, self._resolution = settings, resolution
        browser = browser_source(uploads)
        given = browser if where == BROWSER else find_source(where, settings, resolution)
        self.first = given.name if given.kind in ("camera", "browser") else "given"
        first = (
            Choice("Video", Path(given.name).name, given, identity(Input(given.name, Path(given.name), "footage")))
            if given.kind == "file"
            else Choice(CAMERAS, given.name, given)
        )
        self._fixed = {self.first: first, BROWSER: Choice(CAMERAS, "This browser's camera", browser)}
        with suppress(GaitpipeError):  # an installation without its samples can still use a camera
            self._fixed |= _samples(settings)
        self._cameras: dict[int, str] = {}
        self.menu = self._fixed

    def refresh(self) -> bool:
        """List the cameras that are plugged in now, and say whether they have changed."""
        if (cameras := list_cameras()) == self._cameras:
            return False
        sources = {index: find_source(index, self._settings, self._resolution) for index in cameras}
        self._cameras = cameras
        self.menu = self._fixed | {one.name: Choice(CAMERAS, cameras[index], one) for index, one in sources.items()}
        return True

    def source(self, key: str) -> Source:
        if key not in self.menu:
            raise InputError("that source is not on offer; choose one from the menu")
        return self.menu[key].source

    def recording(self, source: Source) -> str | None:
        return next((choice.recording for choice in self._fixed.values() if choice.source is source), None)


def _samples(settings: Settings) -> dict[str, Choice]:
    reels: defaultdict[str, list[Path]] = defaultdict(list)
    for path, person, enrolled in sample_clips():
        reels[f"{person}, to enrol" if enrolled else "all of them and a stranger"].append(path)
    whole = replace(settings, input=InputSettings())  # a region or a start was meant for the user's own source
    return {
        f"sample {number}": Choice(
            "Simulated samples", f"Sample: {label}", file_source("sample videos", paths, whole), f"sample {number}"
        )
        for number, (label, paths) in enumerate(reels.items())
    }
