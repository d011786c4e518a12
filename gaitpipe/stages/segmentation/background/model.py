"""The foreground of each frame, against a background that goes on learning wherever nobody is."""

import math

import cv2
import numpy as np

from gaitpipe.config import Settings
from gaitpipe.records import Box, Image, Patch, Picture
from gaitpipe.stages.bodies import bodies, has_head
from gaitpipe.stages.segmentation.background.backdrop import Backdrop
from gaitpipe.stages.segmentation.background.exposure import amplified, colour_switched, gain_for, relit
from gaitpipe.stages.segmentation.background.ghosts import without_ghosts
from gaitpipe.stages.segmentation.background.masks import kernel, segment
from gaitpipe.stages.segmentation.background.motion import Grid, change_between

UPDATE_SECONDS = 0.4  # between the frames that are blended into the background
UPDATE_SHARE = 0.25  # of each in the blend
THING_SECONDS = 1.5  # foreground that stays in one place joins the background after this long,
PERSON_SECONDS = 20.0  # or after this long if it is shaped like a person
UNLIKE_SHARE = 0.5  # of cells that have changed, for the light or the scene to be another
RELIT_SHARE = 0.4  # of cells that may still differ once the light is matched
MIN_CHANGED_CELLS = 4
UPRIGHT_RATIO = 1.3  # of a box's height to its width, for it to hold a walker and not noise


def planes_of(picture: Picture) -> list[Image]:
    return [picture.luma, *(picture.chroma or ())]


class BackgroundModel:
    """One place as one camera sees it, from a first background until a cut.

    It works on pictures that are amplified by `gain`, as the first background must be.
    """

    def __init__(self, planes: list[Image], gain: float, settings: Settings) -> None:
        self.gain = gain
        self.grid = Grid(planes[0].shape, settings.tracking.least_height_pixels)
        self.backdrop = Backdrop(planes, self.grid)
        self.switched = False  # to night mode or back, which ends this model
        self._boxes: list[Box] = []
        self._updated = -math.inf
        self._last_luma = planes[0]  # of the frame that was last blended in
        self._age = np.zeros_like(self.grid.noise)  # seconds for which each cell has been changed

    def study(self, samples: list[list[Image]]) -> None:
        """Learn from frames at this position and exposure how each place varies, and what hid it in the median."""
        grid, smalls = self.grid, [self.grid.small(planes) for planes in samples]
        for index in (-1, len(samples) // 2, 0):
            patches = self._patches(samples[index], grid.boxes(grid.changed(self._change(smalls[index]))))
            others = [planes[0] for planes in samples if planes is not samples[index]]
            self.backdrop.set(without_ghosts(self.backdrop.planes, samples[index], patches, others))
        changes = [self._change(small) for small in smalls]
        for change in changes:  # someone walking toward the camera covers one place in most samples, and is no noise
            boxes = grid.boxes(grid.changed(change))
            change &= grid.outside(box for box in boxes if box[3] - box[1] > UPRIGHT_RATIO * (box[2] - box[0]))
        grid.set_noise(np.sort(changes, axis=0, kind="stable")[len(samples) // 2].astype(np.float32))

    def foreground(self, picture: Picture, now: float) -> tuple[Patch, ...] | None:
        """The patches that differ from the background, or None if most of the picture does."""
        planes, grid, backdrop = amplified(planes_of(picture), self.gain), self.grid, self.backdrop
        if planes[0].shape != backdrop.planes[0].shape or len(planes) != len(backdrop.planes):
            return None
        small = grid.small(planes)
        due, before = now - self._updated >= UPDATE_SECONDS, backdrop.small
        if not backdrop.follow(planes, small, self._boxes, now):
            return None
        change = self._change(small)
        changed = grid.changed(change)
        count = cv2.countNonZero(changed)
        if count and (due or backdrop.small is not before) and colour_switched(before, small):
            self.switched = True
            return None
        if count > UNLIKE_SHARE * changed.size:  # another scene, unless the light has changed unevenly
            lit = relit(backdrop.planes, backdrop.small[0], small[0])
            change = change_between(small, grid.small(lit))
            changed = grid.changed(change)
            if backdrop.fading or cv2.countNonZero(changed) > RELIT_SHARE * changed.size:
                return None
            backdrop.set(lit)
        self._boxes = grid.boxes(changed) if count >= MIN_CHANGED_CELLS else []
        patches = self._patches(planes, self._boxes)
        if due and not backdrop.fading:
            self._age = (self._age + min(now - self._updated, 1)) * (changed > 0)
            self._updated = now
            self._update(planes, change, patches)
            if (gain := gain_for(picture.luma, self.gain)) != self.gain:  # dusk, or dawn
                backdrop.set(amplified(backdrop.planes, gain / self.gain))
                self.gain = gain
        return patches

    def _change(self, small: list[Image]) -> Image:
        return change_between(small, self.backdrop.small)

    def _patches(self, planes: list[Image], boxes: list[Box]) -> tuple[Patch, ...]:
        """Segment each box, and keep those in which anything stands up: an edge of sunlight or flicker lies flat."""
        upright = kernel(1, self.grid.min_height // 3)
        patches = [Patch(box, segment(planes, self.backdrop.planes, self.grid.tolerance, box)) for box in boxes]
        return tuple([patch for patch in patches if cv2.countNonZero(cv2.erode(patch.mask, upright))])

    def _update(self, planes: list[Image], change: Image, patches: tuple[Patch, ...]) -> None:
        """Blend the frame into the background everywhere but around what has only lately come."""
        guarded, people = [], []
        for patch in patches:
            for box, mask in bodies(patch, self.grid.min_height // 3):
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
        behind = without_ghosts(self.backdrop.planes, planes, still, [self._last_luma])
        self._last_luma = planes[0]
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
