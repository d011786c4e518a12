"""The empty scene, kept at the position and exposure of the newest frame."""

import cv2
import numpy as np

from gaitpipe.records import Box, Image
from gaitpipe.stages.camera_motion.path import CameraPath
from gaitpipe.stages.camera_motion.registration import STILL
from gaitpipe.stages.segmentation.background.exposure import same_contrast, tone_curves, toned
from gaitpipe.stages.segmentation.background.masks import kernel
from gaitpipe.stages.segmentation.background.motion import Grid

PROBES = 96  # cells that watch the light, and as many that watch the edges
GOLDEN_RATIO = 0.618034  # its multiples spread evenly
MIN_LIGHT_LEVELS = 2  # a smaller change of light is not followed
FADING_LEVELS = 6  # from one frame to the next
MOVED_RATIO, MOVED_LEVELS = 1.3, 1.5  # edges that are off by this many times their noise, and this more, have moved
MAX_EDGE_NOISE_LEVELS = 12  # a worse fit is never accepted as the scene's noise
EDGE_NOISE_RATE = 0.02  # share of each frame in that noise
REGISTERED_LEVELS = 6  # edges that are off by no more are in place
MIN_FREE_SHARE = 0.4  # of the picture outside the walkers' boxes, to measure the light there alone


class Backdrop:
    """`planes` is the background to compare with now, and `small` its small copy.

    Both are made afresh from the planes that were last `set`, so that blur and rounding do not build up. A few
    probed cells say when that is needed, which on a fixed camera in steady light is never. Planes are replaced and
    never written to, so those that were handed out stay as they were.
    """

    def __init__(self, planes: list[Image], grid: Grid) -> None:
        self.grid = grid
        self.camera = CameraPath(planes[0])
        self.fading = False  # the light is changing so quickly that nothing should be learnt from this frame
        self._edge_noise = 0.0
        self._probes = self._place_probes(planes)
        self.set(planes)

    def set(self, planes: list[Image]) -> None:
        """Start again from a background at the present position and exposure."""
        if self.camera.motion is not STILL:
            self._probes = self._place_probes(planes)
        self.camera.rebase(planes[0])
        self._reference = self._placed = planes
        self._curves: list[Image] | None = None
        self._show()

    def follow(self, planes: list[Image], small: list[Image], walkers: list[Box], seconds: float) -> bool:
        """Bring the background to this frame's light and position. False if no change of exposure would do."""
        light, edges = self._probe(small[0])
        self.fading = light >= FADING_LEVELS
        if light >= MIN_LIGHT_LEVELS:
            if not same_contrast(self.small[0], small[0]):
                return False
            self._match_light(small, walkers)
            _, edges = self._probe(small[0])
        if edges <= MOVED_RATIO * self._edge_noise + MOVED_LEVELS:
            self._edge_noise += EDGE_NOISE_RATE * (edges - self._edge_noise)
        elif self.camera.follow(planes[0]):
            self._placed = self.camera.registration.warped(self._reference, self.camera.motion, planes)
            self._show()
            light, edges = self._probe(small[0])
            self._edge_noise = min(self._edge_noise, edges)
            if light >= MIN_LIGHT_LEVELS:
                self._match_light(small, walkers)
        else:
            self._edge_noise = min((self._edge_noise + edges) / 2, MAX_EDGE_NOISE_LEVELS)
        self.camera.update_panning(seconds, edges <= REGISTERED_LEVELS)
        return True

    def _probe(self, luma: Image) -> tuple[int, int]:
        """How far the light is off, and how far the sharp places are, in levels."""
        offsets = luma.take(self._probes) - self._probed
        np.abs(offsets[1], out=offsets[1])
        offsets.sort()
        return max(offsets.item(0, PROBES * 3 // 10), -offsets.item(0, PROBES * 7 // 10)), offsets.item(1, PROBES // 2)

    def _match_light(self, small: list[Image], walkers: list[Box]) -> None:
        free = np.flatnonzero(self.grid.outside(walkers))
        self._curves = tone_curves(
            self.grid.small(self._placed), small, free if len(free) > MIN_FREE_SHARE * small[0].size else None
        )
        self._show()

    def _show(self) -> None:
        self.planes = self._placed if self._curves is None else toned(self._placed, self._curves)
        self.small = self.grid.small(self.planes)
        self._probed = self.small[0].take(self._probes).astype(np.int16)

    def _place_probes(self, planes: list[Image]) -> Image:
        """The indices of cells all over the picture, to watch the light, and of the sharpest, to watch for movement.

        None is on or beside a letterbox bar, whose edge is the sharpest of all and never moves.
        """
        luma = self.grid.small(planes[:1])[0]
        rows, columns = self.camera.registration.window
        cells = np.arange(luma.size).reshape(luma.shape)
        if planes[0][rows, columns].size < planes[0].size:
            cells = cells[self.grid.cells((columns.start, rows.start, columns.stop, rows.stop))][2:-2, 2:-2]
        scattered = cells.take((np.arange(PROBES) * GOLDEN_RATIO % 1 * cells.size).astype(int))
        sharpness = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, kernel(3, 3))
        groups = cells.take(np.arange(max(cells.size // PROBES, 1) * PROBES).reshape(-1, PROBES), mode="wrap")
        return np.stack([scattered, groups[sharpness.take(groups).argmax(axis=0), np.arange(PROBES)]])
