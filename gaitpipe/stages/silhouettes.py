"""From foreground to bodies: one silhouette for each person, with a mark on those that cannot give a GEI."""

from collections.abc import Generator, Iterable

import cv2
from msgspec.structs import replace

from gaitpipe import flaws
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.records import Box, Frame, Image, Patch, Silhouette
from gaitpipe.stages.bodies import bodies, has_head

BORDER_CONTACT = 0.05  # body heights: a toe or a hair's breadth may touch the border


def take_masks(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Stand in for `subtract_background` where the pictures are silhouettes already."""
    for frame in frames:
        x, y, width, height = cv2.boundingRect(frame.picture.luma)
        patch = Patch((x, y, x + width, y + height), frame.picture.luma[y : y + height, x : x + width])
        yield replace(frame, patches=(patch,)) if width else frame


def extract_silhouettes(frames: Iterable[Frame], settings: Settings = DEFAULTS) -> Generator[Frame, None, None]:
    """Add `silhouettes`: one for each body in the frame's `patches`."""
    least_height = settings.tracking.least_height_pixels
    for frame in frames:
        if not frame.patches:
            yield frame
            continue
        found = [
            Silhouette(xyxy, mask, flaw_of(xyxy, mask, frame, least_height))
            for patch in frame.patches
            for xyxy, mask in bodies(patch, least_height // 2)
        ]
        if frame.background is None and len(found) > 1:  # stored masks show one subject, and the noise of their making
            areas = [cv2.countNonZero(body.mask) for body in found]
            found = [body for body, area in zip(found, areas, strict=True) if area > 0.3 * max(areas)]
        yield replace(frame, silhouettes=tuple(found))


def flaw_of(xyxy: Box, mask: Image, frame: Frame, least_height: int) -> str | None:
    left, top, right, bottom = xyxy
    rows, columns = frame.picture.luma.shape
    height = bottom - top
    cropped_to_body = frame.background is None and height >= 0.95 * rows  # as data sets store silhouettes
    if frame.hint == flaws.CAMERA_MOVES:
        return frame.hint
    if not cropped_to_body:
        touch = BORDER_CONTACT * height
        if (left == 0 and cv2.countNonZero(mask[:, 0]) > touch) or (
            right == columns and cv2.countNonZero(mask[:, -1]) > touch
        ):
            return flaws.AT_SIDE
        if bottom == rows and cv2.countNonZero(mask[-1]) > touch:
            return flaws.FEET_OUT
        if (top == 0 and cv2.countNonZero(mask[0]) > 1.5 * touch) or (top < touch and not has_head(mask)):
            return flaws.HEAD_OUT
    if right - left > 1.05 * height or not 0.05 < cv2.countNonZero(mask) / height**2 < 0.45:
        return flaws.NOT_UPRIGHT
    if height < least_height:
        return flaws.TOO_SMALL
    return None
