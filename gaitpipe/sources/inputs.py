"""One input, and its frames."""

from collections.abc import Generator, Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

from msgspec import Struct

from gaitpipe.config import DEFAULTS, Kind, Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Frame
from gaitpipe.sources.arrays import Arrays
from gaitpipe.sources.sequences import read_sequence
from gaitpipe.sources.skipping import Demand
from gaitpipe.sources.video import read_video, video_seconds

PICKLE_SUFFIX = ".pkl"


class Input(Struct, frozen=True):
    """A video, a folder of numbered images, a pickle or a GEI image. `source` is its path as given or as found."""

    source: str
    path: Path
    kind: Kind


class ArrayInput(Input, frozen=True):
    """Frames in the caller's memory, to be read in the caller's process. `path` is no file."""

    arrays: Arrays

    @property
    def seconds(self) -> float | None:
        return self.arrays.seconds

    def __iter__(self) -> Iterator[Frame]:
        """The frames, for a chain of stages of one's own."""
        return read_frames(self)

    def identity(self) -> str:
        return self.arrays.identity()


class Unreadable(Struct, frozen=True):
    """A path that is no input, and why."""

    source: str
    reason: str


def from_arrays(
    frames: Iterable[Any], fps: float = 25, *, kind: Kind | None = None, name: str = "arrays"
) -> ArrayInput:
    """Make an input of BGR or grey frames, as OpenCV gives them, or of masks that are non-zero on the walker.

    `frames` is a list, one array, or a generator, which may be endless and is read once. `kind` is "footage" or
    "silhouettes"; unset, a few frames are looked at now. `name` is what results give as their `source`.
    """
    if isinstance(frames, str | bytes | Path) or not isinstance(frames, Iterable):
        raise InputError(f"from_arrays takes a list, an array or a generator of frames, not {type(frames).__name__}")
    if not isinstance(fps, Real) or not 1 <= float(fps) <= 1e4:
        raise InputError(f"fps = {fps!r} is not a frame rate from 1 to 10,000")
    if kind not in (None, "footage", "silhouettes"):
        raise InputError(f'kind = {kind!r} is neither "footage" nor "silhouettes"')
    if not isinstance(name, str):
        raise InputError(f"name = {name!r} is not text")
    arrays = Arrays(frames, float(fps))
    return ArrayInput(name, Path(name), kind or arrays.recognise(), arrays)


def read_frames(
    item: Input, settings: Settings = DEFAULTS, demand: Demand | None = None
) -> Generator[Frame, None, None]:
    """The frames of any input but a GEI. Silhouettes give pictures whose luma is the mask, 0 or 255."""
    masks = item.kind == "silhouettes"
    if item.kind == "gei":
        raise InputError("a GEI image has no frames; give a video or a folder of frames or silhouettes")
    if isinstance(item, ArrayInput):
        return item.arrays.frames(settings, masks)
    if item.path.is_dir():
        return read_sequence(item.path, settings, masks=masks)
    if item.path.suffix.lower() == PICKLE_SUFFIX:
        from gaitpipe.sources.pickles import read_pickle  # here, so that reading video does not pay for it

        return Arrays(read_pickle(item.path), settings.input.fps).frames(settings, masks=True)
    return read_video(item.path, settings, None if masks else demand, masks=masks)


def stated_length(item: Input) -> float | None:
    """An input's seconds, where they are known without reading it. A video's header may be wrong."""
    if isinstance(item, ArrayInput):
        return item.seconds
    is_video = item.kind != "gei" and item.path.suffix.lower() != PICKLE_SUFFIX and item.path.is_file()
    return video_seconds(item.path) if is_video else None
