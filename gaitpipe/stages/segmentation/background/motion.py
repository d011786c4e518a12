"""Where something has changed, found on a small copy of the picture."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from gaitpipe.records import Box, Image
from gaitpipe.stages.bodies import enclosing
from gaitpipe.stages.segmentation.background.masks import kernel

MIN_CHANGE_LEVELS = 14
NOISE_MARGIN = 3.5  # times a cell's usual change that counts as motion
NOISE_RATE = 0.12  # share of each new look in a cell's usual change
SOLID_LEVEL = 70  # of 255: at least three of the nine cells around have changed
MIN_CELLS = 4  # of a box
PADDING = 0.05  # around a box, in its heights
MIN_BOX_SHARE = 0.75  # of the smallest walker's height
MAX_PART_GAP = 0.15  # between boxes that lie one above the other, in heights of both


class Grid:
    """The cells of the small copy, and how much each changes with nobody there: leaves and screens change a lot."""

    def __init__(self, shape: tuple[int, ...], min_height: int) -> None:
        self.rows, self.columns = shape
        self.min_height = min_height
        cell = 2 if max(shape) <= 200 else 4 if max(shape) <= 480 else 6
        self.size = max(self.columns // cell, 4), max(self.rows // cell, 4)
        self.across, self.down = self.columns / self.size[0], self.rows / self.size[1]
        self.set_noise(np.zeros(self.size[::-1], np.float32))

    def small(self, planes: list[Image]) -> list[Image]:
        return [cv2.resize(plane, self.size) for plane in planes]

    def changed(self, change: Image) -> Image:
        return cv2.compare(change, self.threshold, cv2.CMP_GT)

    def boxes(self, changed: Image) -> list[Box]:
        """Padded boxes with even corners around the changed cells, none overlapping another."""
        solid = cv2.threshold(cv2.blur(changed, (3, 3)), SOLID_LEVEL, 255, cv2.THRESH_BINARY)[1]
        boxes: list[Box] = []
        for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            if width * height < MIN_CELLS:
                continue
            pad = 1 + PADDING * height
            box = self.even(
                (x - pad) * self.across,
                (y - pad) * self.down,
                (x + width + pad) * self.across,
                (y + height + pad) * self.down,
            )
            while near := [other for other in boxes if _are_near(box, other)]:
                for other in near:
                    boxes.remove(other)
                    box = enclosing(box, other)
            boxes.append(box)
        boxes = [box for box in boxes if box[3] - box[1] >= MIN_BOX_SHARE * self.min_height]
        return [self._widened(boxes[0])] if len(boxes) == 1 else boxes

    def _widened(self, box: Box) -> Box:
        """OpenCV's filters take up to twice as long on rows that are no multiple of 16 pixels."""
        left, top, right, bottom = box
        width = min(right - left + 15 & ~15, self.columns)
        left = min(left, self.columns - width)
        return left, top, left + width, bottom

    def even(self, left: float, top: float, right: float, bottom: float) -> Box:
        """The box within the picture, with even corners so that it fits the chroma planes."""
        return (
            max(int(left) & ~1, 0),
            max(int(top) & ~1, 0),
            min(int(right + 1) & ~1, self.columns),
            min(int(bottom + 1) & ~1, self.rows),
        )

    def cells(self, box: Box) -> tuple[slice, slice]:
        left, top, right, bottom = box
        return np.s_[
            int(top / self.down) : math.ceil(bottom / self.down),
            int(left / self.across) : math.ceil(right / self.across),
        ]

    def outside(self, boxes: Iterable[Box]) -> Image:
        free = np.full(self.size[::-1], 255, np.uint8)
        for box in boxes:
            free[self.cells(box)] = 0
        return free

    def learn_noise(self, change: Image, people: Iterable[Box]) -> None:
        capped = cv2.min(change, self.threshold)  # so that what passes once leaves little trace
        self.set_noise(cv2.accumulateWeighted(capped, self.noise, NOISE_RATE, self.outside(people)))

    def set_noise(self, noise: Image) -> None:
        self.noise = noise
        self.usual = cv2.convertScaleAbs(cv2.blur(noise, (3, 3)), alpha=NOISE_MARGIN)
        self.threshold = np.maximum(self.usual, MIN_CHANGE_LEVELS)
        self._tolerance: Image | None = None

    @property
    def tolerance(self) -> Image:
        """At the picture's size, the change that the fine mask ignores. Restless places cover their neighbours."""
        if self._tolerance is None:
            restless = cv2.dilate(cv2.addWeighted(self.noise, 4, self.noise, 0, -24, dtype=cv2.CV_8U), kernel(3, 3))
            cells = cv2.max(cv2.convertScaleAbs(self.usual, alpha=0.8, beta=2), restless)
            self._tolerance = cv2.resize(cells, (self.columns, self.rows), interpolation=cv2.INTER_NEAREST)
        return self._tolerance


def change_between(small: list[Image], behind: list[Image]) -> Image:
    change = cv2.absdiff(small[0], behind[0])
    for plane, other in zip(small[1:], behind[1:], strict=True):
        change = cv2.add(change, cv2.absdiff(plane, other))
    return change


def _are_near(a: Box, b: Box) -> bool:
    """Whether two boxes overlap, or lie one above the other like the parts of a body."""
    if a[0] >= b[2] or b[0] >= a[2]:
        return False
    left, top, right, bottom = enclosing(a, b)
    return max(a[1] - b[3], b[1] - a[3]) < (MAX_PART_GAP * (bottom - top) if bottom - top > right - left else 0)
