"""Sequences of images, frames or silhouettes, to Frames."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Frame, Image
from gaitpipe.sources.clock import Thinner
from gaitpipe.sources.images import read_image, read_mask, white_level
from gaitpipe.sources.pictures import picture_from_bgr, picture_from_mask, resized

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")
MIN_FRAMES = 5  # fewer images with like names are strays beside a sequence
_MIN_FPS = 5
_DIGITS = re.compile(r"(\d+)")


def is_image(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def number_frames(names: Iterable[str]) -> list[tuple[int, str]]:
    """The images of a folder's one sequence in order, each with its number counted from the first.

    Images named unlike the rest (`background.png`) are left out. Where several numbers in the names change, as in a
    time of day, the images count as consecutive.
    """
    families = defaultdict(list)
    for name in names:
        parts = _DIGITS.split(name.rpartition(".")[0].lower())
        if len(parts) > 1:
            families[tuple(parts[::2])].append((tuple(map(int, parts[1::2])), name))
    if not families:
        raise InputError("the folder's images are not numbered, so their order is unknown")
    largest, *others = sorted((sorted(family) for family in families.values()), key=len, reverse=True)
    if others and len(others[0]) >= MIN_FRAMES:
        raise InputError(
            f"the folder holds several sequences ({largest[0][1]}, {others[0][0][1]}); give each a folder of its own"
        )
    by_numbers = dict(largest)  # a frame saved in two formats counts once
    changing = [column for column in zip(*by_numbers, strict=True) if len(set(column)) > 1]
    numbers = changing[0] if len(changing) == 1 else range(len(by_numbers))
    return [(number - numbers[0], name) for number, name in zip(numbers, by_numbers.values(), strict=True)]


def read_sequence(
    folder: str | Path, settings: Settings = DEFAULTS, *, masks: bool = False
) -> Generator[Frame, None, None]:
    """Yield a folder's numbered images as Frames. A gap in the numbers is a gap in time.

    With `masks`, each picture's luma is the silhouette, 0 or 255, at its own size. Images that cannot be read are
    passed over, and the last frame's `warnings` say so.
    """
    listed, read = _list_frames(folder, settings.input.fps), read_mask if masks else read_image
    failures: dict[str, str] = {}

    def load(name: str) -> Image | None:
        try:
            return read(f"{folder}/{name}")
        except InputError as error:
            failures[name] = f"{name}: {error}"
            return None

    loaders = ((index, partial(load, name)) for index, name in listed)
    samples = (image for _, name in listed[:: 1 + len(listed) // 5] if (image := load(name)) is not None)
    held = None
    try:
        for frame in frames_of(loaders, settings.input.fps, settings, masks, samples):
            if held is not None:
                yield held
            held = frame
    except InputError as error:
        raise InputError(next(iter(failures.values()), str(error))) from error
    assert held is not None
    lost = [f"{len(failures)} of the images could not be read and were left out ({text})" for text in failures.values()]
    yield replace(held, warnings=tuple(lost[:1]))


def frames_of(
    loaders: Iterable[tuple[int, Callable[[], Image | None]]],
    fps: float,
    settings: Settings,
    masks: bool,
    samples: Iterable[Image],
) -> Generator[Frame, None, None]:
    """Frames from numbered images, of which only those that the settings ask for are loaded.

    `samples` are a few of them, looked at only if they have more than 8 bits, so that all are scaled alike.
    """
    start, end = settings.input.start_seconds - 1e-6, settings.input.end_seconds or math.inf
    takes = Thinner(settings.input.most_fps).takes
    shape, white = None, 0.0
    for index, load in loaders:
        if (seconds := index / fps) >= end:
            break
        if seconds < start or not takes(seconds) or (image := load()) is None:
            continue
        shape = shape or image.shape
        if masks:
            yield Frame(index, seconds, picture_from_mask(image, settings))
            continue
        if image.dtype != np.uint8:
            white = max(white, white_level([image] if white else [image, *samples]))
            image = cv2.convertScaleAbs(image, alpha=255 / white)
        yield Frame(index, seconds, picture_from_bgr(_in_shape(image, shape), settings))
    if shape is None:
        raise InputError("no image lies between the start and the end that were asked for")


def _list_frames(folder: str | Path, fps: float) -> list[tuple[int, str]]:
    try:
        with os.scandir(folder) as entries:
            frames = number_frames(entry.name for entry in entries if is_image(entry.name) and entry.is_file())
    except OSError as error:
        raise InputError(f"the folder cannot be read: {error.strerror}") from error
    steps = sorted(after[0] - before[0] for before, after in pairwise(frames))
    usual = steps[len(steps) // 2] if steps else 1
    if usual == 1 or usual <= fps / _MIN_FPS:
        return frames
    # Numbers this far apart count something else, such as milliseconds, so the usual step is one frame.
    indices = accumulate((max(round((b[0] - a[0]) / usual), 1) for a, b in pairwise(frames)), initial=0)
    return [(index, name) for index, (_, name) in zip(indices, frames, strict=True)]


def _in_shape(image: Image, shape: tuple[int, ...]) -> Image:
    """Keep to the size, and the colour or greyness, with which the sequence began."""
    if image.ndim != len(shape):
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_BGR2GRAY)
    return image if image.shape == shape else resized(image, (shape[1], shape[0]))
