"""The empty scene, kept at the position and exposure of the newest frame."""

import cv2
import numpy as np

from gaitpipe.records import Box, Image
from gaitpipe.stages.segmentation.background.exposure import tone_curves, toned
from gaitpipe.stages.segmentation.background.masks import kernel
from gaitpipe.stages.segmentation.background.motion import Grid
from gaitpipe.stages.segmentation.background.registration import STILL, Landmarks, moved, shifts

PROBES = 96
LEAST_LIGHT_CHANGE = 2  # levels
MOST_SETTLED = 12  # levels; a worse fit is never accepted as the scene's noise
LEAST_SHIFT = 0.25  # pixels


class Backdrop:
    """`planes` is the background to compare with now, and `small` its small copy.

    Both are made afresh from the planes that were last `set`, so that blur and rounding do not build up. A few
    probed cells say when that is needed, which on a fixed camera in steady light is never. Planes are replaced and
    never written to, so those that were handed out stay as they were.
    """

    def __init__(self, planes: list[Image], grid: Grid) -> None:
        self.grid = grid
        self.camera_xy = (0.0, 0.0)
        self.misfit = 0  # levels by which the sharp places are still off
        self._settled = 0.0  # how far the sharp probes are off when nothing has moved
        self._motion = STILL
        self._probes = _place_probes(grid.small(planes[:1])[0])
        self.set(planes)

    def set(self, planes: list[Image]) -> None:
        """Start again from a background at the present position and exposure."""
        if self._motion is not STILL:
            self._probes = _place_probes(self.grid.small(planes[:1])[0])
        self._reference = self._placed = planes
        self._motion, self._anchor_xy = STILL, self.camera_xy
        self._curves: list[Image] | None = None
        self._landmarks: Landmarks | None = None
        self._show()

    def follow(self, planes: list[Image], small: list[Image], walkers: list[Box]) -> None:
        """Bring the background to this frame's light and position."""
        light, sharp = self._probe(small[0])
        if light >= LEAST_LIGHT_CHANGE:
            self._match_light(small, walkers)
            _, sharp = self._probe(small[0])
        if sharp <= 1.3 * self._settled + 1.5:
            self._settled += 0.02 * (sharp - self._settled)
        elif self._match_position(planes):
            light, sharp = self._probe(small[0])
            self._settled = min(self._settled, sharp)
            if light >= LEAST_LIGHT_CHANGE:
                self._match_light(small, walkers)
        else:
            self._settled = min((self._settled + sharp) / 2, MOST_SETTLED)
        self.misfit = sharp

    def _probe(self, luma: Image) -> tuple[int, int]:
        """How far the light is off, and how far the sharp places are, in levels."""
        offsets = luma.take(self._probes) - self._probed
        np.abs(offsets[1], out=offsets[1])
        offsets.sort()
        return max(offsets.item(0, PROBES * 3 // 10), -offsets.item(0, PROBES * 7 // 10)), offsets.item(1, PROBES // 2)

    def _match_position(self, planes: list[Image]) -> bool:
        self._landmarks = self._landmarks or Landmarks(self._reference[0])
        motion = self._landmarks.locate(planes[0], self._motion)
        if motion is self._motion:
            return False
        shifted = shifts(motion, planes[0].shape)
        if np.abs(shifted - shifts(self._motion, planes[0].shape)).max() < LEAST_SHIFT:
            return False
        self._motion, self._placed = motion, moved(self._reference, motion, planes)
        self.camera_xy = self._anchor_xy[0] + shifted.item(0, 0), self._anchor_xy[1] + shifted.item(1, 0)
        self._show()
        return True

    def _match_light(self, small: list[Image], walkers: list[Box]) -> None:
        free = np.flatnonzero(self.grid.outside(walkers))
        self._curves = tone_curves(
            self.grid.small(self._placed), small, free if len(free) > 0.4 * small[0].size else None
        )
        self._show()

    def _show(self) -> None:
        self.planes = self._placed if self._curves is None else toned(self._placed, self._curves)
        self.small = self.grid.small(self.planes)
        self._probed = self.small[0].take(self._probes).astype(np.int16)


def _place_probes(luma: Image) -> Image:
    """The indices of cells all over the picture, to watch the light, and of the sharpest, to watch for movement."""
    scattered = (np.arange(PROBES) * 0.618034 % 1 * luma.size).astype(int)
    sharpness = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, kernel(3, 3))
    groups = np.arange(max(luma.size // PROBES, 1) * PROBES).reshape(-1, PROBES) % luma.size
    return np.stack([scattered, groups[sharpness.take(groups).argmax(axis=0), np.arange(PROBES)]])
