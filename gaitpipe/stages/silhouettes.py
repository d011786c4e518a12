"""From foreground to bodies: join the pieces of each person, and mark those that cannot give a GEI."""

from collections.abc import Generator, Iterable
from functools import reduce
from operator import itemgetter

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe import flaws
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.records import Box, Frame, Image, Patch, Silhouette

MOST_PIECES = 200  # of one patch; the smallest beyond that are noise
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


def bodies(patch: Patch, least_height: int) -> list[tuple[Box, Image]]:
    """The tight box and mask of each group of pieces that is at least `least_height` pixels high."""
    outlines = cv2.findContours(patch.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    found = []
    for (left, top, right, bottom), members in _groups(outlines):
        if bottom - top < least_height:
            continue
        mask = patch.mask[top:bottom, left:right]
        own: Image = cv2.drawContours(
            np.zeros(mask.shape, np.uint8), members, -1, (255,), cv2.FILLED, offset=(-left, -top)
        )
        hips = len(own) * 11 // 20
        own[hips:] &= mask[hips:]  # a hole in the trunk is a fault, but one between the legs is real
        x, y = patch.xyxy[:2]
        found.append(((x + left, y + top, x + right, y + bottom), own))
    return found


def _groups(outlines: Iterable[Image]) -> list[tuple[Box, list[Image]]]:
    """Gather outlines, largest first, into bodies. A body that has grown may reach further, so go round again."""
    waiting = []
    for outline in outlines:
        x, y, width, height = cv2.boundingRect(outline)
        waiting.append((cv2.contourArea(outline) + width + height, (x, y, x + width, y + height), outline))
    waiting = sorted(waiting, key=itemgetter(0), reverse=True)[:MOST_PIECES]
    groups = []
    while waiting:
        largest, core, first = waiting.pop(0)
        box, members, total, grown = core, [first], largest, True
        rivals = [
            other for area, other, _ in waiting if area > largest / 2 and other[1] < core[3] and core[1] < other[3]
        ]
        while grown:
            others = []
            for area, piece, outline in waiting:
                if _belongs(piece, (core[0], box[1], core[2], box[3]), area / total) and all(
                    _off_centre(piece, core) <= _off_centre(piece, rival) for rival in rivals if rival is not piece
                ):
                    box, total = enclosing(box, piece), total + area
                    members.append(outline)
                else:
                    others.append((area, piece, outline))
            grown, waiting = len(others) < len(waiting), others
        if largest > 0.25 * total:  # else it is a swarm of specks, such as leaves
            groups.append((box, members))
    return groups


def joined(parts: list[Silhouette]) -> tuple[Box, Image]:
    """The box and mask of several silhouettes as one."""
    left, top, right, bottom = box = reduce(enclosing, [part.xyxy for part in parts])
    mask = np.zeros((bottom - top, right - left), np.uint8)
    for part in parts:
        x, y = part.xyxy[0] - left, part.xyxy[1] - top
        mask[y : y + part.mask.shape[0], x : x + part.mask.shape[1]] |= part.mask
    return box, mask


def enclosing(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


def _off_centre(a: Box, b: Box) -> float:
    return abs(a[0] + a[2] - b[0] - b[2]) / 2


def _belongs(piece: Box, body: Box, share: float) -> bool:
    """Whether a piece, with this share of the body's area, lies where its head, an arm or a leg would."""
    height = max(body[3], piece[3]) - min(body[1], piece[1])
    piece_width, piece_height = piece[2] - piece[0], piece[3] - piece[1]
    beside = max(piece[0] - body[2], body[0] - piece[2])
    apart = max(piece[1] - body[3], body[1] - piece[3])
    if (piece[1] < body[1] and share < 0.025) or (piece[3] > body[3] and share < 0.01):
        return False  # a speck must not change the body's height
    off_centre = _off_centre(piece, body)
    if piece[3] <= body[1]:
        head_or_trunk = max(piece_width, piece_height) < 0.25 * height or (share > 0.4 and piece_width < 0.45 * height)
        return (
            head_or_trunk
            and beside < 0
            and apart < (0.2 if share > 0.06 else 0.1) * height
            and off_centre < 0.15 * height
        )
    if piece_height > 0.6 * height:
        return beside < -0.5 * min(piece_width, body[2] - body[0])  # else it is the next person
    is_low = piece[3] > body[3] - 0.3 * height
    return off_centre < 0.36 * height and beside < (0.2 if is_low else 0.04) * height and apart < 0.22 * height


def has_head(mask: Image) -> bool:
    """Whether the top of a tightly cropped mask is narrower than the chest below it."""
    eighth = max(len(mask) // 8, 1)
    return bool(np.count_nonzero(mask[:eighth]) < 0.9 * np.count_nonzero(mask[2 * eighth : 3 * eighth]))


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
        if top == 0 and cv2.countNonZero(mask[0]) > 1.5 * touch:
            return flaws.HEAD_OUT
    if right - left > 1.05 * height or not 0.05 < cv2.countNonZero(mask) / height**2 < 0.45:
        return flaws.NOT_UPRIGHT
    if height < least_height:
        return flaws.TOO_SMALL
    return None
