"""The files that `gei` makes of one input: its record, its GEI images and its silhouettes."""

import pickle
import zlib
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from gaitpipe.batch.places import Place
from gaitpipe.config import Settings
from gaitpipe.datasets.records import RECORD_SUFFIX, Reading, Record, pack_record
from gaitpipe.flaws import Flaw
from gaitpipe.lines import rounded
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Cycle, Direction, Frame, Image, MaskKind, Silhouette, Walk
from gaitpipe.sources.inputs import Input

SilhouetteFormat = Literal["png", "opengait"]
OPENGAIT_SIDE = 64
OPENGAIT_MIN_SUM = 10_000  # of a mask's pixel values; OpenGait takes a fainter frame for empty

File = tuple[str, bytes]
"""A path below the output folder, and the content."""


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
    segmenter: MaskKind | None = None


class Detail(NamedTuple):
    """A walk's cycles, and by frame number its silhouettes: PNG files, or OpenGait's pixels compressed."""

    cycles: Sequence[Cycle] = ()
    silhouettes: Sequence[tuple[int, bytes]] = ()


class DetailCollector:
    """Watches an input's frames where it is read, and keeps each walk's Detail by its track and start."""

    def __init__(self, options: Options, settings: Settings, item: Input) -> None:
        self.options = options
        self.details: dict[tuple[int | None, float | None], Detail] = {}
        self._memory_seconds = 1.5 * settings.cycles.longest_stride_seconds + 6  # no walk turns out to begin earlier
        self._cycles: defaultdict[int, list[Cycle]] = defaultdict(list)
        self._bodies: defaultdict[int, deque[tuple[float, int, bytes]]] = defaultdict(deque)

    def __call__(self, frame: Frame) -> None:
        for c in frame.cycles:
            self._cycles[c.track].append(Cycle(c.track, c.start, c.end, c.stride_seconds, c.direction, (), (), c.gei))
        for body in frame.silhouettes if self.options.silhouettes else ():
            if body.track is not None and (data := self._encoded(body, frame)):
                self._bodies[body.track].append((frame.seconds, frame.index, data))
        for walk in frame.walks:
            self.details[walk.track, walk.start] = self._pop_detail(walk)
        for track in self._cycles.keys() - set(frame.tracks):
            del self._cycles[track]
        for track, bodies in list(self._bodies.items()):
            while bodies and track not in self._cycles and bodies[0][0] < frame.seconds - self._memory_seconds:
                bodies.popleft()
            if not bodies:
                del self._bodies[track]

    def _encoded(self, body: Silhouette, frame: Frame) -> bytes | None:
        if self.options.silhouettes == "png":
            return None if body.aligned is None else _png(body.aligned, self.options.size)
        if body.flaw is Flaw.MERGED:
            return None
        mask = frame.picture.luma
        if frame.segmenter != "stored" or len(frame.silhouettes) > 1:
            mask = cv2.copyMakeBorder(body.mask, 0, 0, body.xyxy[0], mask.shape[1] - body.xyxy[2], cv2.BORDER_CONSTANT)
        cut = opengait_frame(mask)
        return None if cut is None else zlib.compress(cut.tobytes(), 1)

    def _pop_detail(self, walk: Walk) -> Detail:
        """What came after a turn stays for the next walk."""
        if walk.track is None or walk.start is None or walk.end is None:
            return Detail()
        cycles = self._cycles.pop(walk.track, [])
        own = [cycle for cycle in cycles if cycle.start + cycle.end < 2 * walk.end]
        if later := cycles[len(own) :]:
            self._cycles[walk.track] = later
        bodies = [body[1:] for body in self._bodies.get(walk.track, ()) if walk.start <= body[0] <= walk.end]
        return Detail([c for c in own if c.start + c.end > 2 * walk.start] if self.options.per_cycle else (), bodies)


def exported(
    reading: Reading, heading: Record, place: Place, options: Options
) -> tuple[tuple[SavedWalk, ...], list[File]]:
    """What is saved of each walk, and the files, the record first."""
    walks, files = [], list[File]()
    for number, walk in enumerate(reading.walks, 1):
        detail = reading.observed.details.get((walk.track, walk.start), Detail()) if reading.observed else Detail()
        stem, images = f"{place.stem}.walk{number}", []
        spans: list[tuple[int | None, Walk | Cycle]] = [*enumerate(detail.cycles, 1)]
        for cycle, span in spans or [(None, walk)]:
            assert span.gei is not None
            name = f"{stem}.cycle{cycle}.png" if cycle else f"{stem}.png"
            start, end, stride = (rounded(value, 3) for value in (span.start, span.end, span.stride_seconds))
            images.append(SavedImage(name, cycle, start, end, 1 if cycle else walk.cycles, stride))
            files.append((name, _png(span.gei, options.size)))
        silhouettes = None
        if detail.silhouettes and options.silhouettes == "opengait":
            person, sequence, view = place.opengait
            silhouettes = f"opengait/{person}/{sequence}{f'-walk{number}' if number > 1 else ''}/{view}/{view}.pkl"
            files.append((silhouettes, pickle.dumps(_OpenGaitArray(detail), protocol=4)))
        elif detail.silhouettes:
            silhouettes = f"silhouettes/{stem}"
            files += [(f"{silhouettes}/{index:06d}.png", data) for index, data in detail.silhouettes]
        start, end, stride, quality = (rounded(v, 3) for v in (walk.start, walk.end, walk.stride_seconds, walk.quality))
        measures = walk.track, start, end, walk.cycles, stride, walk.direction, quality
        walks.append(SavedWalk(*measures, tuple(images), silhouettes, walk.segmenter))
    record = replace(heading, images=[[image.file.rpartition("/")[2] for image in walk.images] for walk in walks])
    return tuple(walks), [(place.stem + RECORD_SUFFIX, pack_record(record, reading)), *files]


def _png(image: Image, size: tuple[int, int]) -> bytes:
    return cv2.imencode(".png", at_size(image, size))[1].tobytes()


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


def opengait_frame(mask: Image) -> Image | None:
    """A mask of the picture's whole width as OpenGait's pretreatment cuts it, or None where that drops the frame.

    The rows that hold anything are scaled to 64, and the 64 columns around the median one are kept.
    """
    if mask.sum() <= OPENGAIT_MIN_SUM:
        return None
    _, top, _, height = cv2.boundingRect(mask)
    width = max(int(OPENGAIT_SIDE * (mask.shape[1] / height)), 1)
    band = cv2.resize(mask[top : top + height], (width, OPENGAIT_SIDE), interpolation=cv2.INTER_CUBIC)
    mass = band.sum(axis=0).cumsum()
    centre, half = int(np.argmax(mass > mass[-1] / 2)), OPENGAIT_SIDE // 2
    return np.pad(band, ((0, 0), (half, half)))[:, centre : centre + OPENGAIT_SIDE] if centre else None


class _OpenGaitArray:
    """Pickles as a uint8 array under a name that NumPy 1 has too: NumPy 2's own pickles do not load there."""

    def __init__(self, detail: Detail) -> None:
        self.frames = [data for _, data in detail.silhouettes]

    def __reduce__(self) -> tuple[Any, ...]:
        pixels = bytearray().join(map(zlib.decompress, self.frames))
        return np.ndarray, ((len(self.frames), OPENGAIT_SIDE, OPENGAIT_SIDE), "uint8", pixels)
