"""One input, and its frames."""

from collections.abc import Generator
from pathlib import Path

from msgspec import Struct

from gaitpipe.config import DEFAULTS, Kind, Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Frame
from gaitpipe.sources.sequences import read_sequence
from gaitpipe.sources.skipping import Demand
from gaitpipe.sources.video import read_video


class Input(Struct, frozen=True):
    """A video, a folder of numbered images, or a GEI image. `source` is its path as given or as found."""

    source: str
    path: Path
    kind: Kind


class Unreadable(Struct, frozen=True):
    """A path that is no input, and why."""

    source: str
    reason: str


def read_frames(
    item: Input, settings: Settings = DEFAULTS, demand: Demand | None = None
) -> Generator[Frame, None, None]:
    """The frames of a video or of a folder of images. A folder of silhouettes gives pictures whose luma is the mask."""
    if item.kind == "gei":
        raise InputError("a GEI image has no frames; give a video or a folder of frames or silhouettes")
    if item.path.is_dir():
        return read_sequence(item.path, settings, masks=item.kind == "silhouettes")
    return read_video(item.path, settings, demand)
