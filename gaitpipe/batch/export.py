"""The task of `gei`: one input to image files. They are left in a staging folder for the run to put in place."""

import os
import pickle
import zlib
from collections import defaultdict, deque
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from msgspec import Struct

from gaitpipe.batch.layout import Place
from gaitpipe.config import Settings
from gaitpipe.errors import OutputError
from gaitpipe.lines import rounded
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Cycle, Direction, Frame, Image, Silhouette, Walk
from gaitpipe.runner.child import Beat
from gaitpipe.runner.reading import read_one
from gaitpipe.sources.inputs import Input

SilhouetteFormat = Literal["png", "opengait"]
OPENGAIT_SIDE = 64


class Options(Struct, frozen=True):
    """What is written for each walk. `size` is the height and width of GEIs and of PNG silhouettes."""

    per_cycle: bool = False
    size: tuple[int, int] = (GEI_HEIGHT, GEI_WIDTH)
    silhouettes: SilhouetteFormat | None = None


class SavedImage(Struct, frozen=True):
    """One GEI file, below the output folder: of a whole walk, or of its cycle number `cycle`."""

    file: str
    cycle: int | None
    start: float | None
    end: float | None
    cycles: int | None
    stride_seconds: float | None


class SavedWalk(Struct, frozen=True):
    """A walk's measures, as in `Walk`, and its files below the output folder."""

    track: int | None
    start: float | None
    end: float | None
    cycles: int | None
    stride_seconds: float | None
    direction: Direction | None
    quality: float | None
    images: tuple[SavedImage, ...]
    silhouettes: str | None = None

    def measures(self) -> Walk:
        """The walk with an empty image."""
        no_image = np.empty((0, 0), np.uint8)
        return Walk(
            no_image, self.track, self.start, self.end, self.cycles, self.stride_seconds, self.direction, self.quality
        )


class Staged(Struct, frozen=True):
    """A file waiting at `path` to become `name` in the output folder."""

    name: str
    path: str
    size: int
    checksum: int


class Exported(Struct, frozen=True):
    walks: tuple[SavedWalk, ...] = ()
    files: tuple[Staged, ...] = ()
    reason: str | None = None
    failed: bool = False
    warnings: tuple[str, ...] = ()


def export(item: Input, place: Place, options: Options, settings: Settings, staging: Path, beat: Beat) -> Exported:
    """Read one input, and stage each walk's files as it ends. Local workers and Dask's run this same function."""
    if not staging.is_dir():
        raise OutputError(f"a worker cannot see {staging}; all machines need the output folder at the same path")
    writer = _Writer(place, options, settings, staging)
    on_frame = writer.see if options.per_cycle or options.silhouettes else None
    reading = read_one(item, settings, beat, on_frame, writer.save)
    return Exported(tuple(writer.walks), tuple(writer.files), reading.reason, reading.failed, reading.warnings)


def stage(staging: Path, name: str, data: bytes) -> Staged:
    path = staging / os.urandom(8).hex()
    try:
        path.write_bytes(data)
    except OSError as error:
        raise OutputError(f"cannot write in {staging}: {error.strerror}") from error
    return Staged(name, str(path), len(data), zlib.crc32(data))


def at_size(image: Image, size: tuple[int, int]) -> Image:
    """Scale an aligned image to the height, keeping its shape, and cut or pad it evenly to the width."""
    height, width = size
    if image.shape == size:
        return image
    scale = height / len(image)
    span = max(round(width / scale), 1)  # the columns that the result covers
    shift = np.array([[1, 0, (span - image.shape[1]) / 2], [0, 1, 0]])
    cut = cv2.warpAffine(image, shift, (span, len(image)))
    return cv2.resize(cut, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def opengait_frame(mask: Image) -> Image:
    """A tight silhouette as OpenGait's pretreatment cuts it: 64 high, centred on the whole body's median column."""
    width = max(int(mask.shape[1] * OPENGAIT_SIDE / len(mask)), 1)
    body = cv2.resize(mask, (width, OPENGAIT_SIDE), interpolation=cv2.INTER_CUBIC)
    mass = body.sum(axis=0).cumsum()
    centre, half = int(np.argmax(mass > mass[-1] / 2)), OPENGAIT_SIDE // 2
    return cv2.copyMakeBorder(body, 0, 0, half, half, cv2.BORDER_CONSTANT)[:, centre : centre + OPENGAIT_SIDE].copy()


class _AnyNumpy:
    """Pickles as a uint8 array under a name that NumPy 1 has too: NumPy 2's own pickles do not load there."""

    def __init__(self, array: Image) -> None:
        self.array = array

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray, (self.array.shape, "uint8", bytearray(self.array.tobytes()))


class _Writer:
    """Keeps each track's cycles and silhouettes until its walk ends, and then stages the walk's files."""

    def __init__(self, place: Place, options: Options, settings: Settings, staging: Path) -> None:
        self.place, self.options, self.staging = place, options, staging
        self.memory_seconds = 3 * settings.cycles.longest_stride_seconds  # no walk is found to have begun before this
        self.walks: list[SavedWalk] = []
        self.files: list[Staged] = []
        self.cycles: defaultdict[int, list[Cycle]] = defaultdict(list)
        self.bodies: defaultdict[int, deque[tuple[float, int, Image]]] = defaultdict(deque)

    def see(self, frame: Frame) -> None:
        for c in frame.cycles:
            self.cycles[c.track].append(Cycle(c.track, c.start, c.end, c.stride_seconds, c.direction, (), (), c.gei))
        if not self.options.silhouettes or frame.closing:
            return
        for body in frame.silhouettes:
            if body.track is not None and body.aligned is not None:
                self.bodies[body.track].append((frame.seconds, frame.index, self._kept(body)))
        for track, bodies in list(self.bodies.items()):
            while bodies and not self.cycles.get(track) and bodies[0][0] < frame.seconds - self.memory_seconds:
                bodies.popleft()
            if not bodies:
                del self.bodies[track]

    def _kept(self, body: Silhouette) -> Image:
        assert body.aligned is not None
        return opengait_frame(body.mask) if self.options.silhouettes == "opengait" else body.aligned

    def save(self, walk: Walk) -> None:
        number = len(self.walks) + 1
        stem = f"{self.place.stem}.walk{number}"
        cycles, bodies = self._take(walk)
        if self.options.per_cycle and cycles:
            images = [self._save_gei(f"{stem}.cycle{n}.png", cycle, n) for n, cycle in enumerate(cycles, 1)]
        else:
            images = [self._save_gei(f"{stem}.png", walk, None)]
        silhouettes = None
        if bodies and self.options.silhouettes == "opengait":
            person, sequence, view = self.place.opengait
            silhouettes = f"opengait/{person}/{sequence}{f'-walk{number}' if number > 1 else ''}/{view}/{view}.pkl"
            data = pickle.dumps(_AnyNumpy(np.array(list(bodies.values()))), protocol=4)
            self.files.append(stage(self.staging, silhouettes, data))
        elif bodies:
            silhouettes = f"silhouettes/{stem}"
            for index, body in bodies.items():
                self._save_png(f"{silhouettes}/{index:06d}.png", body)
        start, end, stride, quality = (rounded(v, 3) for v in (walk.start, walk.end, walk.stride_seconds, walk.quality))
        self.walks.append(
            SavedWalk(walk.track, start, end, walk.cycles, stride, walk.direction, quality, tuple(images), silhouettes)
        )

    def _take(self, walk: Walk) -> tuple[list[Cycle], dict[int, Image]]:
        """The walk's cycles, and its silhouettes by frame number. What came after a turn stays for the next walk."""
        if walk.track is None or walk.start is None or walk.end is None:
            return [], {}
        cycles = self.cycles.pop(walk.track, [])
        own = [cycle for cycle in cycles if cycle.start + cycle.end < 2 * walk.end]
        if later := cycles[len(own) :]:
            self.cycles[walk.track] = later
        bodies = self.bodies.get(walk.track, ())
        return own, {index: body for seconds, index, body in bodies if walk.start <= seconds <= walk.end}

    def _save_gei(self, name: str, span: Walk | Cycle, cycle: int | None) -> SavedImage:
        assert span.gei is not None
        self._save_png(name, span.gei)
        start, end, stride = (rounded(value, 3) for value in (span.start, span.end, span.stride_seconds))
        return SavedImage(name, cycle, start, end, span.cycles if isinstance(span, Walk) else 1, stride)

    def _save_png(self, name: str, image: Image) -> None:
        self.files.append(
            stage(self.staging, name, cv2.imencode(".png", at_size(image, self.options.size))[1].tobytes())
        )
