"""A person's mask in the picture, from the network's logits."""

import cv2
import numpy as np

from gaitpipe.records import Frame, Image, Patch, Silhouette
from gaitpipe.stages.segmentation.person.network import CROP_PIXELS, Pose


def body_mask(pose: Pose, frame: Frame) -> Patch | None:
    """The person's tight box, mask and landmarks, if any of them is in the picture."""
    body = cv2.compare(pose.logits, 0, cv2.CMP_GT)
    return _in_picture(_main_pieces(body), pose, frame)


def _main_pieces(body: Image) -> Image:
    """Without the specks that the network leaves on the background."""
    outlines = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    specks = [outline for outline, area in zip(outlines, areas, strict=True) if area < 0.04 * max(areas)]
    return cv2.drawContours(body, specks, -1, (0,), cv2.FILLED)


def _in_picture(body: Image, pose: Pose, frame: Frame) -> Patch | None:
    x, y, width, height = cv2.boundingRect(body)
    to_picture = pose.crop.to_picture(CROP_PIXELS)
    corners = np.array([[x - 1, y - 1, 1], [x + width + 2, y + height + 2, 1]]) @ to_picture.T
    left, top, right, bottom = corners.clip(0, frame.picture.luma.shape[::-1]).astype(int).ravel().tolist()
    if right <= left or bottom <= top:
        return None
    to_picture[:, 2] -= left, top
    mask = cv2.warpAffine(cv2.GaussianBlur(body, (3, 3), 0), to_picture, (right - left, bottom - top))
    mask = cv2.threshold(mask, 127, 255, cv2.THRESH_BINARY)[1]
    x, y, width, height = cv2.boundingRect(mask)
    box = left + x, top + y, left + x + width, top + y + height
    return Patch(box, mask[y : y + height, x : x + width], pose.landmarks) if width else None


def shared_area(a: Patch | Silhouette, b: Patch | Silhouette) -> int:
    """The number of pixels that are in both masks."""
    left, top, right, bottom = *map(max, a.xyxy[:2], b.xyxy[:2]), *map(min, a.xyxy[2:], b.xyxy[2:])
    if right <= left or bottom <= top:
        return 0
    first, second = (
        one.mask[top - one.xyxy[1] : bottom - one.xyxy[1], left - one.xyxy[0] : right - one.xyxy[0]] for one in (a, b)
    )
    return cv2.countNonZero(first & second)
