"""From foreground to bodies: one silhouette for each person, with a mark on those that cannot give a GEI."""

from collections.abc import Generator, Iterable

import cv2
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.flaws import Flaw, Hint
from gaitpipe.records import Box, Frame, Image, Landmarks, Silhouette
from gaitpipe.stages.bodies import bodies, has_head
from gaitpipe.stages.cycles.pose import ANKLES, EYES

BORDER_CONTACT = 0.05  # body heights: a toe or a hair's breadth may touch the border
MIN_FOREHEAD = 0.03  # body heights from the eyes to the top of the picture
MAX_ASPECT = 1.05  # width over height
MIN_AREA, MAX_AREA = 0.05, 0.45  # square body heights
MIN_STORED_AREA_SHARE = 0.3  # of the largest figure in a stored mask


def extract_silhouettes(frames: Iterable[Frame], settings: Settings = DEFAULTS) -> Generator[Frame, None, None]:
    """Add `silhouettes`: one for each body in the frame's `patches`, and the largest of a patch with a `track`."""
    min_height = settings.tracking.least_height_pixels
    for frame in frames:
        if not frame.patches:
            yield frame
            continue
        found = [
            Silhouette(
                xyxy,
                mask,
                patch.flaw or flaw_of(xyxy, mask, frame, min_height, patch.landmarks),
                patch.track,
                landmarks=patch.landmarks,
            )
            for patch in frame.patches
            for xyxy, mask in bodies(patch, min_height // 2)[: None if patch.track is None else 1]
        ]
        if frame.segmenter == "stored" and len(found) > 1:  # they show one subject, and the noise of their making
            areas = [cv2.countNonZero(body.mask) for body in found]
            found = [body for body, area in zip(found, areas, strict=True) if area > MIN_STORED_AREA_SHARE * max(areas)]
        yield replace(frame, silhouettes=tuple(found))


def flaw_of(xyxy: Box, mask: Image, frame: Frame, min_height: int, landmarks: Landmarks | None = None) -> Flaw | None:
    """Where there are `landmarks`, they tell feet and heads that touch the border from those that it cuts off."""
    left, top, right, bottom = xyxy
    rows, columns = frame.picture.luma.shape
    height = bottom - top
    cropped_to_body = frame.segmenter == "stored" and height >= 0.95 * rows  # as data sets store silhouettes
    if frame.hint is Hint.CAMERA_MOVES:
        return Flaw.CAMERA_MOVES
    if not cropped_to_body:
        touch = BORDER_CONTACT * height
        if (left == 0 and cv2.countNonZero(mask[:, 0]) > touch) or (
            right == columns and cv2.countNonZero(mask[:, -1]) > touch
        ):
            return Flaw.AT_SIDE
        if landmarks is None:
            feet_out = bottom == rows and cv2.countNonZero(mask[-1]) > touch
            head_out = (top == 0 and cv2.countNonZero(mask[0]) > 1.5 * touch) or (top < touch and not has_head(mask))
        else:
            feet_out = landmarks[ANKLES, 1].max() > rows
            head_out = landmarks[EYES, 1].min() < MIN_FOREHEAD * height
        if feet_out or head_out:
            return Flaw.FEET_OUT if feet_out else Flaw.HEAD_OUT
    if right - left > MAX_ASPECT * height or not MIN_AREA < cv2.countNonZero(mask) / height**2 < MAX_AREA:
        return Flaw.NOT_UPRIGHT
    if height < min_height:
        return Flaw.TOO_SMALL
    return None
