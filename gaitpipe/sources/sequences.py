"""Folders of numbered images, frames or silhouettes, to Frames."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Generator, Iterable
from itertools import accumulate, pairwise
from pathlib import Path

import cv2
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Frame, Image, Picture
from gaitpipe.sources.clock import Thinner
from gaitpipe.sources.images import read_image, read_mask
from gaitpipe.sources.pictures import picture_from_bgr, region_box, resized

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")
FEWEST_FRAMES = 5  # fewer images with like names are strays beside a sequence
_LEAST_FPS = 5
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
    if others and len(others[0]) >= FEWEST_FRAMES:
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
    start, end = settings.input.start_seconds - 1e-6, settings.input.end_seconds or math.inf
    takes = Thinner(settings.input.most_fps).takes
    held, size, failures = None, None, []
    for index, name in _list_frames(folder, settings.input.fps):
        seconds = index / settings.input.fps
        if not start <= seconds < end or not takes(seconds):
            continue
        try:
            image = (read_mask if masks else read_image)(f"{folder}/{name}")
        except InputError as error:
            failures.append(f"{name}: {error}")
            continue
        if masks:
            picture = _mask_picture(image, settings)
        else:
            size = size or (image.shape[1], image.shape[0])
            picture = picture_from_bgr(_like_first(image, size, held), settings)
        if held is not None:
            yield held
        held = Frame(index, seconds, picture)
    if held is None:
        raise InputError(failures[0] if failures else "no image lies between the start and the end that were asked for")
    warnings = (
        (f"{len(failures)} of the images could not be read and were left out ({failures[0]})",) if failures else ()
    )
    yield replace(held, warnings=warnings)


def _list_frames(folder: str | Path, fps: float) -> list[tuple[int, str]]:
    try:
        with os.scandir(folder) as entries:
            frames = number_frames(entry.name for entry in entries if is_image(entry.name) and entry.is_file())
    except OSError as error:
        raise InputError(f"the folder cannot be read: {error.strerror}") from error
    steps = sorted(after[0] - before[0] for before, after in pairwise(frames))
    usual = steps[len(steps) // 2] if steps else 1
    if usual == 1 or usual <= fps / _LEAST_FPS:
        return frames
    # Numbers this far apart count something else, such as milliseconds, so the usual step is one frame.
    indices = accumulate((max(round((b[0] - a[0]) / usual), 1) for a, b in pairwise(frames)), initial=0)
    return [(index, name) for index, (_, name) in zip(indices, frames, strict=True)]


def _like_first(image: Image, size: tuple[int, int], before: Frame | None) -> Image:
    """Keep to the size, and the colour or greyness, with which the sequence began."""
    if before is not None and (before.picture.chroma is None) != (image.ndim == 2):
        image = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_BGR2GRAY)
    return image if image.shape[1::-1] == size else resized(image, size)


def _mask_picture(mask: Image, settings: Settings) -> Picture:
    height, width = mask.shape
    if settings.input.region_xywh is None:
        return Picture(mask, None, (width, height), (0, 0, width, height))
    left, top, right, bottom = box = region_box(width, height, settings)
    return Picture(mask[top:bottom, left:right].copy(), None, (width, height), box)
