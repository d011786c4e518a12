"""Tabs of text beside walkers, placed so that none covers another."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from gaitpipe.records import Box, Image
from gaitpipe.rendering.drawing import Colour, boxes_meet
from gaitpipe.rendering.lettering import lettering

FONT_PIXELS = 14
_DARK = 28
_GAP = 3
_MAX_ROWS_AWAY = 12


class Label(NamedTuple):
    """A tab for what is in a box of the image."""

    tab: Image
    xyxy: Box
    colour: Colour


@lru_cache(maxsize=256)
def tab(text: str, colour: Colour, solid: bool = True) -> Image:
    """Black lettering on the colour. Unless `solid`, it is the other way round, which is for all that is no name."""
    ink = lettering(text, FONT_PIXELS)[..., None] / 255
    share = 1 - ink if solid else ink
    return (share * colour + (1 - share) * (0 if solid else _DARK)).astype(np.uint8)


def draw_labels(image: Image, labels: Sequence[Label]) -> None:
    """Stand each tab on its box. One that has to move aside gets a line to it."""
    places = place_labels(labels, image.shape[1], len(image))
    for label, (left, top, right, bottom) in zip(labels, places, strict=True):
        head = (label.xyxy[0] + label.xyxy[2]) // 2, label.xyxy[1 if top < label.xyxy[3] else 3]
        cv2.line(image, (min(max(head[0], left), right), bottom if bottom <= head[1] else top), head, label.colour)
    for label, (left, top, right, bottom) in zip(labels, places, strict=True):
        image[top:bottom, left:right] = label.tab[: bottom - top, : right - left]


def place_labels(labels: Iterable[Label], width: int, height: int) -> list[Box]:
    """For each label in turn, the nearest place in the image that is still free, if there is any."""
    taken: list[Box] = []
    for label in labels:
        free = (
            place for place in _places(label, width, height) if not any(boxes_meet(place, other) for other in taken)
        )
        taken.append(next(free, None) or next(_places(label, width, height)))
    return taken


def _places(label: Label, width: int, height: int) -> Iterator[Box]:
    """Above the box and below it, row by row, and then the same to either side."""
    down, across = min(len(label.tab), height), min(label.tab.shape[1], width)
    middle = (label.xyxy[0] + label.xyxy[2] - across) // 2
    for left in (middle, middle - across - 1, middle + across + 1):
        left = min(max(left, 0), width - across)
        for row in range(_MAX_ROWS_AWAY):
            away = _GAP + row * (down + 1)
            for top in (label.xyxy[1] - away - down, label.xyxy[3] + away):
                top = min(max(top, 0), height - down)
                yield left, top, left + across, top + down
