"""The camera's path, from each frame's registration against a reference picture."""

import math
from collections import deque

import numpy as np

from gaitpipe.records import Image
from gaitpipe.stages.camera_motion.registration import STILL, Registration

MIN_SHIFT_PIXELS = 0.25  # a smaller move is not followed
PANNING_SPEED = 0.12  # picture widths a second
PANNING_SECONDS = 1.0  # over which that speed is measured


class CameraPath:
    """`motion` takes the reference to the newest frame, and `xy` is how far the scene has slid in all, in pixels."""

    def __init__(self, reference: Image) -> None:
        self.xy = (0.0, 0.0)
        self.panning = False
        self._recent: deque[tuple[float, tuple[float, float]]] = deque()
        self.rebase(reference)

    def rebase(self, reference: Image) -> None:
        """Go on against another luma plane, which is at the newest frame's position."""
        self.motion, self._origin_xy = STILL, self.xy
        self.registration = Registration(reference)

    def follow(self, luma: Image) -> bool:
        """Register a frame, and say whether the camera has moved."""
        motion = self.registration.locate(luma, self.motion)
        if motion is self.motion:
            return False
        shifts = self.registration.shifts(motion)
        if np.abs(shifts - self.registration.shifts(self.motion)).max() < MIN_SHIFT_PIXELS:
            return False
        self.motion = motion
        self.xy = self._origin_xy[0] + shifts.item(0, 0), self._origin_xy[1] + shifts.item(1, 0)
        return True

    def update_panning(self, seconds: float, registered: bool) -> None:
        """A pan that outruns the registration shows no travel, so it lasts until a frame is `registered` again."""
        if self.xy == (0, 0):
            return
        self._recent.append((seconds, self.xy))
        while seconds - self._recent[0][0] > PANNING_SECONDS:
            self._recent.popleft()
        quick = math.dist(self._recent[0][1], self.xy) > PANNING_SPEED * max(self.registration.reference.shape)
        self.panning = quick or (self.panning and not registered)
