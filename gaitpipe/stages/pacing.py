"""How closely spaced the next frames must be, judged from what the chain has just seen."""

import cv2

from gaitpipe.config import Settings
from gaitpipe.records import Frame, Picture
from gaitpipe.stages.segmentation.background.model import planes_of
from gaitpipe.stages.segmentation.background.motion import Grid, change_between

EMPTY_GAP_SECONDS = 0.21
WALKING_GAP_SECONDS = 0.085  # about 13 frames a stride, which match as well as 27 do
MOST_TRAVEL = 0.1  # body heights between frames; this keeps every frame of a clip that plays too fast
QUIET_SECONDS = 0.5  # with nobody in view for this long, the scene is empty


class Pace:
    """Watches the end of the chain, and is asked by a video source what it may leave out.

    Until a first record is seen, and while the scene is in doubt, it asks for every frame. What it has seen reaches
    `gap_seconds` and `empty` at `publish`, since the source may be reading them on another thread.
    """

    def __init__(self, settings: Settings) -> None:
        self.gap_seconds = self._gap_seconds = 0.0
        self.empty = self._empty = False
        self._least_height = settings.tracking.least_height_pixels
        self._busy = 0.0
        self._camera_xy = (0.0, 0.0)
        self._motions: dict[int | None, tuple[float, float, float]] = {}  # by track: a time, a place and a speed

    def see(self, frame: Frame) -> None:
        now = frame.seconds
        if frame.silhouettes or frame.hint or frame.camera_xy != self._camera_xy:
            self._busy, self._camera_xy = now, frame.camera_xy
        self._empty = now - self._busy > QUIET_SECONDS
        self._gap_seconds = EMPTY_GAP_SECONDS if self._empty else 0 if frame.hint else WALKING_GAP_SECONDS
        motions = {}
        for body in frame.silhouettes:
            if body.flaw is None:
                x = (body.xyxy[0] + body.xyxy[2]) / 2
                then, there, speed = motions[body.track] = self._motions.get(body.track, (now, x, 0))
                if now - then > 0.15:
                    speed = abs(x - there) / (now - then) / len(body.mask)
                    motions[body.track] = now, x, speed
                self._gap_seconds = min(self._gap_seconds, MOST_TRAVEL / max(speed, 0.1))
        self._motions = motions

    def publish(self) -> None:
        self.gap_seconds, self.empty = self._gap_seconds, self._empty

    def shows_nobody_new(self, before: Picture, after: Picture) -> bool:
        """Whether nothing as large as the smallest walker has changed. A ticking clock is smaller."""
        grid = Grid(before.luma.shape, self._least_height // 2)
        changed = grid.changed(change_between(grid.small(planes_of(before)), grid.small(planes_of(after))))
        return cv2.countNonZero(changed) < 4 or all(box[3] - box[1] < self._least_height for box in grid.boxes(changed))
