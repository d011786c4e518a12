"""How closely spaced the next frames must be, judged from what the chain has just seen."""

import cv2

from gaitpipe.config import Settings
from gaitpipe.flaws import Flaw, Hint
from gaitpipe.records import Frame, Picture
from gaitpipe.stages.segmentation.background.exposure import amplified, gain_for
from gaitpipe.stages.segmentation.background.model import planes_of
from gaitpipe.stages.segmentation.background.motion import Grid, change_between

EMPTY_GAP_SECONDS = 0.21
WALKING_GAP_SECONDS = 0.085  # about 13 frames a stride, which match as well as 27 do
MAX_TRAVEL_HEIGHTS = 0.1  # between frames; this keeps every frame of a clip that plays too fast
SPEED_SECONDS = 0.15  # over which a walker's speed is measured
NARROW_HEIGHTS = 2.0  # whoever crosses a narrower picture takes too few strides for frames to be spared
CROSSING_SPEED = 0.3  # body heights a second
QUIET_SECONDS = 0.5  # with nobody in view for this long, the scene is empty


class Pace:
    """Watches the end of the chain, and is asked by a video source what it may leave out.

    Until a first record is seen, and while the scene is being learnt, it asks for every frame. What it has seen
    reaches `gap_seconds` and `empty` at `publish`, since the source may be reading them on another thread.
    """

    def __init__(self, settings: Settings) -> None:
        self.gap_seconds = self._gap_seconds = 0.0
        self.empty = self._empty = False
        self._min_height = settings.tracking.least_height_pixels
        self._busy = 0.0
        self._camera_xy = (0.0, 0.0)
        self._motions: dict[int | None, tuple[float, float, float]] = {}  # by track: a time, a place and a speed

    def see(self, frame: Frame) -> None:
        now, by_network = frame.seconds, frame.segmenter == "person"
        if frame.silhouettes or frame.hint or frame.camera_xy != self._camera_xy or (by_network and frame.tracks):
            self._busy, self._camera_xy = now, frame.camera_xy
        quiet = now - self._busy > QUIET_SECONDS
        self._empty = quiet and not by_network  # which may see a walker where too little changes for a jump to notice
        self._gap_seconds = EMPTY_GAP_SECONDS if quiet else 0 if frame.hint is Hint.LEARNING else WALKING_GAP_SECONDS
        motions, leaving = {}, 0
        for body in () if by_network else frame.silhouettes:
            if body.flaw is None:
                x, height = (body.xyxy[0] + body.xyxy[2]) / 2, len(body.mask)
                then, there, speed = motions[body.track] = self._motions.get(body.track, (now, x, 0))
                if now - then > SPEED_SECONDS:
                    speed = abs(x - there) / (now - then) / height
                    motions[body.track] = now, x, speed
                brief = speed > CROSSING_SPEED and frame.picture.luma.shape[1] < NARROW_HEIGHTS * height
                self._gap_seconds = min(self._gap_seconds, 0 if brief else MAX_TRAVEL_HEIGHTS / max(speed, 0.1))
            elif body.flaw is Flaw.AT_SIDE and body.track in self._motions:
                motions[body.track], leaving = self._motions[body.track], leaving + 1
        if leaving and leaving == len(frame.silhouettes) and not frame.hint:
            self._gap_seconds = EMPTY_GAP_SECONDS
        self._motions = motions

    def keep_busy(self, now: float) -> None:
        """Someone may be in view who is in none of the records that were seen."""
        self._busy, self._empty, self._gap_seconds = now, False, min(self._gap_seconds, WALKING_GAP_SECONDS)

    def publish(self) -> None:
        self.gap_seconds, self.empty = self._gap_seconds, self._empty

    def shows_nobody_new(self, before: Picture, after: Picture) -> bool:
        """Whether nothing as large as the smallest walker has changed. A ticking clock is smaller."""
        grid = Grid(before.luma.shape, self._min_height // 2)
        gain = gain_for(before.luma)
        changed = grid.changed(
            change_between(*(amplified(grid.small(planes_of(one)), gain) for one in (before, after)))
        )
        return cv2.countNonZero(changed) < 4 or all(box[3] - box[1] < self._min_height for box in grid.boxes(changed))
