"""The foreground of each frame, against a background that goes on learning wherever nobody is."""

import math
from collections import deque

import cv2
import numpy as np

from gaitpipe.config import Settings
from gaitpipe.records import Box, Image, Patch, Picture
from gaitpipe.stages.bodies import bodies, has_head
from gaitpipe.stages.segmentation.background.backdrop import Backdrop
from gaitpipe.stages.segmentation.background.exposure import relit
from gaitpipe.stages.segmentation.background.ghosts import without_ghosts
from gaitpipe.stages.segmentation.background.masks import kernel, segment
from gaitpipe.stages.segmentation.background.motion import Grid, change_between

UPDATE_SECONDS = 0.4
UPDATE_SHARE = 0.25
THING_SECONDS = 1.5  # foreground that stays in one place joins the background after this long,
PERSON_SECONDS = 20.0  # or after this long if it is shaped like a person
PANNING_SPEED = 0.12  # picture widths a second


def planes_of(picture: Picture) -> list[Image]:
    return [picture.luma, *(picture.chroma or ())]


class Scene:
    """One place as one camera sees it, from a first background until a cut."""

    def __init__(self, planes: list[Image], settings: Settings) -> None:
        self.grid = Grid(planes[0].shape, settings.tracking.least_height_pixels)
        self.backdrop = Backdrop(planes, self.grid)
        self.panning = False
        self._camera_path: deque[tuple[float, tuple[float, float]]] = deque()
        self._boxes: list[Box] = []
        self._updated = -math.inf
        self._age = np.zeros_like(self.grid.noise)  # seconds for which each cell has been changed

    def study(self, samples: list[list[Image]]) -> None:
        """Learn from frames at this position and exposure how each place varies, and what hid it in the median."""
        grid, smalls = self.grid, [self.grid.small(planes) for planes in samples]
        for index in (-1, len(samples) // 2, 0):
            patches = self._patches(samples[index], grid.boxes(grid.changed(self._change(smalls[index]))))
            self.backdrop.set(without_ghosts(self.backdrop.planes, samples[index], patches))
        changes = [self._change(small) for small in smalls]
        for change in changes:  # someone walking toward the camera covers one place in most samples, and is no noise
            boxes = grid.boxes(grid.changed(change))
            change &= grid.outside(box for box in boxes if box[3] - box[1] > 1.3 * (box[2] - box[0]))
        grid.set_noise(np.sort(changes, axis=0, kind="stable")[len(samples) // 2].astype(np.float32))

    def foreground(self, picture: Picture, now: float) -> tuple[Patch, ...] | None:
        """The patches that differ from the background, or None if most of the picture does."""
        planes, grid, backdrop = planes_of(picture), self.grid, self.backdrop
        if planes[0].shape != backdrop.planes[0].shape or len(planes) != len(backdrop.planes):
            return None
        small = grid.small(planes)
        backdrop.follow(planes, small, self._boxes)
        if backdrop.camera_xy != (0, 0):
            self._watch_panning(now)
        change = self._change(small)
        changed = grid.changed(change)
        count = cv2.countNonZero(changed)
        if count > 0.5 * changed.size:  # another scene, unless the light has changed unevenly
            lit = relit(backdrop.planes, backdrop.small[0], small[0])
            change = change_between(small, grid.small(lit))
            changed = grid.changed(change)
            if cv2.countNonZero(changed) > 0.4 * changed.size:
                return None
            backdrop.set(lit)
        self._boxes = grid.boxes(changed) if count >= 4 else []
        patches = self._patches(planes, self._boxes)
        if now - self._updated >= UPDATE_SECONDS:
            self._age = (self._age + min(now - self._updated, 1)) * (changed > 0)
            self._updated = now
            self._update(planes, change, patches)
        return patches

    def _change(self, small: list[Image]) -> Image:
        return change_between(small, self.backdrop.small)

    def _patches(self, planes: list[Image], boxes: list[Box]) -> tuple[Patch, ...]:
        """Segment each box, and keep those in which anything stands up: an edge of sunlight or flicker lies flat."""
        upright = kernel(1, self.grid.least_height // 3)
        patches = [Patch(box, segment(planes, self.backdrop.planes, self.grid.tolerance, box)) for box in boxes]
        return tuple([patch for patch in patches if cv2.countNonZero(cv2.erode(patch.mask, upright))])

    def _watch_panning(self, now: float) -> None:
        self._camera_path.append((now, self.backdrop.camera_xy))
        while now - self._camera_path[0][0] > 1:
            self._camera_path.popleft()
        travel = math.dist(self._camera_path[0][1], self.backdrop.camera_xy)
        # A pan that outruns the registration shows no travel, and lasts until the background fits again.
        quick = travel > PANNING_SPEED * max(self.grid.rows, self.grid.columns)
        self.panning = quick or (self.panning and self.backdrop.misfit > 6)

    def _update(self, planes: list[Image], change: Image, patches: tuple[Patch, ...]) -> None:
        """Blend the frame into the background everywhere but around what has only lately come."""
        guarded, people = [], []
        for patch in patches:
            for box, mask in bodies(patch, self.grid.least_height // 3):
                person = _is_like_a_person(mask)
                ages = self._age[self.grid.cells(box)]
                if np.count_nonzero(ages > (PERSON_SECONDS if person else THING_SECONDS)) <= np.count_nonzero(ages) / 2:
                    down = 4 + len(mask) / 6
                    across = down + person * len(mask) / 2  # a person's shadow too
                    guarded.append(self.grid.even(box[0] - across, box[1] - down, box[2] + across, box[3] + down))
                    if person:
                        people.append(guarded[-1])
        # A ghost stays where it is, so nothing that is passing can be mistaken for one.
        still = [patch for patch in patches if (self._age[self.grid.cells(patch.xyxy)] > 1.5 * UPDATE_SECONDS).any()]
        behind = without_ghosts(self.backdrop.planes, planes, still)
        blended = []
        for plane, old, step in zip(planes, behind, (1, 2, 2), strict=False):
            blended.append(cv2.addWeighted(plane, UPDATE_SHARE, old, 1 - UPDATE_SHARE, 0))
            for left, top, right, bottom in guarded:
                kept = np.s_[top // step : bottom // step, left // step : right // step]
                blended[-1][kept] = old[kept]
        self.backdrop.set(blended)
        self.grid.learn_noise(change, people)


def _is_like_a_person(mask: Image) -> bool:
    """Upright, and narrower at the head than at the chest: not a screen, a door or a parked car."""
    height, width = mask.shape
    return height > 1.1 * width and has_head(mask) and cv2.countNonZero(mask) > 0.07 * height**2
