"""Finding the people in each picture: the protocol of a segmenter, and the one that the settings choose."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import Protocol

from gaitpipe.config import Settings
from gaitpipe.errors import SettingsError
from gaitpipe.records import Frame

BUILT_IN = {
    "auto": "gaitpipe.stages.segmentation.background:subtract_background",
    "background": "gaitpipe.stages.segmentation.background:subtract_background",
    "person": "gaitpipe.stages.segmentation.person.segmenter:find_people",
}


class Segmenter(Protocol):
    """A stage that yields every frame in order, with its `patches`. When `live`, it must not read ahead."""

    def __call__(self, frames: Iterable[Frame], settings: Settings, /, *, live: bool = False) -> Iterator[Frame]: ...


def chosen_segmenter(settings: Settings) -> Segmenter:
    """It is imported by name, so workers and Dask find it as this process does."""
    name = settings.segmentation.segmenter
    try:
        segmenter: Segmenter = resolve_name(BUILT_IN.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise SettingsError(f"the segmenter {name} cannot be imported: {error}") from error
    return segmenter
