"""The empty scene as a running model, and the foreground of each frame against it."""

import math
from collections import deque

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe.config import Settings
from gaitpipe.records import Box, Image, Patch, Picture
from gaitpipe.stages.background.exposure import tone_curve, toned
from gaitpipe.stages.background.ghosts import ghost_mask
from gaitpipe.stages.background.registration import STILL, Landmarks, Motion, moved, travel_pixels
from gaitpipe.stages.background.segmentation import kernel, segment
from gaitpipe.stages.silhouettes import bodies, enclosing

LEAST_CHANGE = 14  # levels, of a cell of the small copy
NOISE_MARGIN = 3.5  # times a cell's mean change that counts as motion
UPDATE_SECONDS = 0.4
UPDATE_SHARE = 0.25
THING_SECONDS = 1.5  # foreground that stays in one place joins the background after this long,
PERSON_SECONDS = 20.0  # or after this long if it is shaped like a person
PANNING_SPEED = 0.12  # picture widths a second
PROBES = 96


def planes_of(picture: Picture) -> list[Image]:
    return [picture.luma, *(picture.chroma or ())]


class Scene:
    """A background that follows the light and the camera, and learns wherever nobody is.

    `reference` is the background at the last update. `shown` is the same, brought to the newest frame's position
    and exposure. Planes are replaced and never written to, so a `picture` that was handed out stays as it was.
    """

    def __init__(self, like: Picture, planes: list[Image], settings: Settings) -> None:
        rows, columns = like.luma.shape
        self.cell = 2 if max(rows, columns) <= 200 else 4 if max(rows, columns) <= 480 else 6
        self.small_size = max(columns // self.cell, 4), max(rows // self.cell, 4)
        self.least_height = settings.tracking.least_height_pixels
        self.picture = like
        self.camera_xy = self.anchor_xy = (0.0, 0.0)
        self.camera_path: deque[tuple[float, float, float]] = deque()
        self.panning = False
        self.boxes: list[Box] = []
        self.updated = -math.inf
        self.age = np.zeros(self.small_size[::-1], np.float32)
        self.restless = self.settled = 0.0
        self._set_noise(np.zeros_like(self.age))
        self._anchor(planes)
        self._place_probes()

    def study(self, samples: list[list[Image]]) -> None:
        """Learn from frames at this position and exposure how each place varies, and what hid it in the median."""
        changes = np.sort([self._change(self._small(planes)) for planes in samples], axis=0)
        self._set_noise(changes[len(samples) // 2].astype(np.float32))
        for planes in (samples[-1], samples[len(samples) // 2], samples[0]):
            self._anchor(
                self._without_ghosts(planes, self._patches(planes, self._boxes(self._change(self._small(planes)))))
            )
        self._place_probes()

    def foreground(self, picture: Picture, now: float) -> tuple[Patch, ...] | None:
        """The patches that differ from the background, or None if most of the picture does."""
        planes = planes_of(picture)
        if planes[0].shape != self.shown[0].shape or len(planes) != len(self.shown):
            return None
        small = self._small(planes)
        self._follow_camera(planes, small, now)
        change = self._change(small)
        boxes = self._boxes(change)
        if boxes is None:
            return None
        self.boxes = boxes
        patches = self._patches(planes, boxes)
        if now - self.updated >= UPDATE_SECONDS:
            self._update(planes, change, patches, min(now - self.updated, 1))
            self.updated = now
        return patches

    # Finding motion

    def _small(self, planes: list[Image]) -> list[Image]:
        return [cv2.resize(plane, self.small_size) for plane in planes]

    def _change(self, small: list[Image]) -> Image:
        change = cv2.absdiff(small[0], self.shown_small[0])
        for plane, behind in zip(small[1:], self.shown_small[1:], strict=True):
            change = cv2.add(change, cv2.absdiff(plane, behind))
        return change

    def _boxes(self, change: Image) -> list[Box] | None:
        """Padded boxes around what has changed, none overlapping another."""
        changed = cv2.compare(change, self.threshold, cv2.CMP_GT)
        cells = cv2.countNonZero(changed)
        if cells < 4:
            return []
        if cells > 0.6 * changed.size:
            return None
        solid = cv2.threshold(cv2.blur(changed, (3, 3)), 70, 255, cv2.THRESH_BINARY)[1]
        rows, columns = self.shown[0].shape
        across, down = columns / self.small_size[0], rows / self.small_size[1]
        boxes: list[Box] = []
        for outline in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, width, height = cv2.boundingRect(outline)
            if width * height < 4:
                continue
            pad = 1 + 0.05 * height
            box = (
                max(int((x - pad) * across) & ~1, 0),
                max(int((y - pad) * down) & ~1, 0),
                min(int((x + width + pad) * across + 1) & ~1, columns),
                min(int((y + height + pad) * down + 1) & ~1, rows),
            )
            while near := [other for other in boxes if _are_near(box, other)]:
                for other in near:
                    boxes.remove(other)
                    box = enclosing(box, other)
            boxes.append(box)
        return [box for box in boxes if box[3] - box[1] >= 0.75 * self.least_height]

    def _patches(self, planes: list[Image], boxes: list[Box] | None) -> tuple[Patch, ...]:
        return tuple([Patch(box, segment(planes, self.shown, self.fine_noise, box)) for box in boxes or ()])

    # Following the camera

    def _place_probes(self) -> None:
        """Pick cells all over the picture to watch the light, and the sharpest ones to watch for movement."""
        luma = self.shown_small[0]
        self.light_probes = np.random.default_rng(0).integers(luma.size, size=PROBES)
        sharpness = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, kernel(3, 3)).ravel()
        each = luma.size // PROBES
        shares = np.arange(each * PROBES).reshape(each, PROBES).T if each else np.zeros((PROBES, 1), int)
        edge_probes = shares[np.arange(PROBES), sharpness[shares].argmax(axis=1)]
        self.probes = np.stack([self.light_probes, edge_probes])
        self.probed = luma.take(self.probes).astype(np.int16)

    def _probe(self, luma: Image) -> tuple[int, int]:
        """How far the light is off, and the sharp places apart from that, in levels."""
        offsets = luma.take(self.probes) - self.probed
        offsets.sort()
        light = max(offsets.item(0, PROBES * 3 // 10), -offsets.item(0, PROBES * 7 // 10))
        return light, offsets.item(1, PROBES * 7 // 10) - offsets.item(1, PROBES * 3 // 10)

    def _follow_camera(self, planes: list[Image], small: list[Image], now: float) -> None:
        light, sharp = self._probe(small[0])
        if sharp > 1.5 * self.settled + 2:
            self.landmarks = self.landmarks or Landmarks(self.reference[0])
            curve = self.curves[0] if self.curves else None
            motion = self.landmarks.locate(planes[0], self.motion, self.boxes, curve)
            if motion is not None and travel_pixels(motion, self.motion, planes[0].shape) > 0.3:
                self._move(motion, planes)
                light, sharp = self._probe(small[0])
                self.settled = min(self.settled, sharp)
            elif light < 1:
                self.settled = sharp
            light = max(light, 1)
        else:
            self.settled += 0.02 * (sharp - self.settled)
        if light >= 1:
            self._match_light(small)
        if self.camera_path or self.camera_xy != (0, 0):
            self.camera_path.append((now, *self.camera_xy))
            while now - self.camera_path[0][0] > 1:
                self.camera_path.popleft()
            self.panning = math.dist(self.camera_path[0][1:], self.camera_xy) > PANNING_SPEED * max(planes[0].shape)

    def _move(self, motion: Motion, planes: list[Image]) -> None:
        self.motion = motion
        self.placed = moved(self.reference, motion, planes)
        centre = np.array([planes[0].shape[1] / 2, planes[0].shape[0] / 2, 1])
        x, y = (motion - STILL) @ centre + self.anchor_xy
        self.camera_xy = float(x), float(y)
        self._show(toned(self.placed, self.curves))

    def _match_light(self, small: list[Image]) -> None:
        free = self._free_cells(self.boxes) > 0
        if free.mean() < 0.4:
            free[:] = True
        self.curves = [
            tone_curve(before[free], after[free], is_luma=plane == 0)
            for plane, (before, after) in enumerate(zip(self._small(self.placed), small, strict=True))
        ]
        self._show(toned(self.placed, self.curves))

    def _show(self, planes: list[Image]) -> None:
        self.shown, self.shown_small = planes, self._small(planes)
        self.picture = replace(self.picture, luma=planes[0], chroma=(planes[1], planes[2]) if planes[1:] else None)
        if hasattr(self, "probes"):
            self.probed = self.shown_small[0].take(self.probes).astype(np.int16)

    def _anchor(self, planes: list[Image]) -> None:
        self.reference = self.placed = planes
        self.motion, self.anchor_xy = STILL, self.camera_xy
        self.curves: list[Image] | None = None
        self.landmarks: Landmarks | None = None
        self._show(planes)

    # Learning

    def _free_cells(self, boxes: list[Box]) -> Image:
        free = np.full(self.age.shape, 255, np.uint8)
        for box in boxes:
            free[self._cells(box)] = 0
        return free

    def _cells(self, box: Box) -> tuple[slice, slice]:
        rows, columns = self.shown[0].shape
        across, down = self.small_size[0] / columns, self.small_size[1] / rows
        return np.s_[int(box[1] * down) : math.ceil(box[3] * down), int(box[0] * across) : math.ceil(box[2] * across)]

    def _set_noise(self, noise: Image) -> None:
        self.noise = noise
        spread = cv2.blur(noise, (3, 3))
        self.threshold = cv2.max(cv2.convertScaleAbs(spread, alpha=NOISE_MARGIN), LEAST_CHANGE)
        rows, columns = self.picture.luma.shape
        beyond = cv2.subtract(cv2.convertScaleAbs(spread, alpha=2.5), 4)
        self.fine_noise = cv2.resize(beyond, (columns // 2, rows // 2), interpolation=cv2.INTER_NEAREST)

    def _without_ghosts(self, planes: list[Image], patches: tuple[Patch, ...]) -> list[Image]:
        result = self.shown
        for patch in patches:
            if (ghost := ghost_mask(planes[0], self.shown[0], patch)) is not None:
                result = [plane.copy() for plane in result] if result is self.shown else result
                left, top, right, bottom = patch.xyxy
                for plane, seen, step in zip(result, planes, (1, 2, 2), strict=False):
                    box = np.s_[top // step : bottom // step, left // step : right // step]
                    np.copyto(plane[box], seen[box], where=ghost[::step, ::step] > 0)
        return result

    def _update(self, planes: list[Image], change: Image, patches: tuple[Patch, ...], elapsed: float) -> None:
        """Blend the frame into the background everywhere but around what has only lately come."""
        behind = self._without_ghosts(planes, patches)
        self.age = (self.age + elapsed) * (change > self.threshold)
        guarded = []
        for patch in patches:
            for box, mask in bodies(patch, self.least_height // 3):
                ages = self.age[self._cells(box)]
                patience = PERSON_SECONDS if _is_like_a_person(mask) else THING_SECONDS
                if np.count_nonzero(ages > patience) <= 0.5 * np.count_nonzero(ages):
                    pad = 4 + len(mask) // 8 & ~1
                    guarded.append(
                        (max((box[0] & ~1) - pad, 0), max((box[1] & ~1) - pad, 0), box[2] + pad, box[3] + pad)
                    )
        blended = []
        for plane, old, step in zip(planes, behind, (1, 2, 2), strict=False):
            new = cv2.addWeighted(plane, UPDATE_SHARE, old, 1 - UPDATE_SHARE, 0)
            for left, top, right, bottom in guarded:
                box_ = np.s_[top // step : bottom // step, left // step : right // step]
                new[box_] = old[box_]
            blended.append(new)
        capped = cv2.min(change, self.threshold)
        cv2.accumulateWeighted(capped, self.noise, 0.12, self._free_cells(guarded))
        self._set_noise(self.noise)
        has_moved = self.motion is not STILL
        self._anchor(blended)
        if has_moved:
            self._place_probes()


def _are_near(a: Box, b: Box) -> bool:
    """Whether two boxes overlap, or lie one above the other like the parts of a body."""
    apart = max(a[1] - b[3], b[1] - a[3])
    return a[0] < b[2] and b[0] < a[2] and apart < 0.25 * max(a[3] - a[1], b[3] - b[1])


def _is_like_a_person(mask: Image) -> bool:
    """Upright, and narrower at the head than at the chest: not a screen, a door or a parked car."""
    height, width = mask.shape
    eighth = max(height // 8, 1)
    return height > 1.2 * width and cv2.countNonZero(mask[:eighth]) < 0.8 * cv2.countNonZero(
        mask[2 * eighth : 3 * eighth]
    )
