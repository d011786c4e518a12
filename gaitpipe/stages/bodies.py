"""Which pieces of foreground are one person. Clothes in the wall's colour leave a body in several."""

from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from gaitpipe.records import Box, Image, Patch, Silhouette

MAX_PIECES = 200  # of one patch; the smallest beyond that are noise
MIN_CORE_SHARE = 0.25  # of a body's area, in its largest piece; with less it is a swarm, such as leaves
PERSON_AREAS = 0.08, 0.3  # of a whole person, over their height squared

# A piece's area, as a share of the body's.
MIN_SHARE_ABOVE, MIN_SHARE_BELOW = 0.025, 0.01
WHOLE_HEAD_SHARE, MIN_TRUNK_SHARE = 0.06, 0.4

# In body heights. Offsets are across the picture, from the body's middle.
MAX_HEAD_SIZE, MAX_HEAD_OFFSET, MAX_NECK_GAP = 0.25, 0.15, 0.2
MAX_TRUNK_WIDTH, MAX_BELT_GAP = 0.45, 0.12
MAX_LIMB_HEIGHT, MAX_LIMB_OFFSET, MAX_LIMB_GAP = 0.6, 0.36, 0.22
SHIN_HEIGHT, MAX_FOOT_GAP, MAX_HAND_GAP = 0.3, 0.2, 0.04


class _Piece(NamedTuple):
    area: float
    box: Box
    outline: Image


def bodies(patch: Patch, min_height: int) -> list[tuple[Box, Image]]:
    """The tight box and mask of each group of pieces that is at least `min_height` pixels high."""
    waiting = []
    for outline in cv2.findContours(patch.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        waiting.append(_Piece(cv2.contourArea(outline) + width + height, (x, y, x + width, y + height), outline))
    waiting = sorted(waiting, key=lambda piece: -piece.area)[:MAX_PIECES]
    found = []
    while waiting:
        members = _gather(waiting[0], waiting[1:], patch.mask)
        taken = {id(piece) for piece in members}
        waiting = [piece for piece in waiting if id(piece) not in taken]
        left, top, right, bottom = reduce(enclosing, [piece.box for piece in members])
        is_swarm = members[0].area < MIN_CORE_SHARE * sum([piece.area for piece in members])
        if bottom - top >= min_height and not is_swarm:
            own = np.zeros((bottom - top, right - left), np.uint8)
            cv2.drawContours(own, [piece.outline for piece in members], -1, (255,), cv2.FILLED, offset=(-left, -top))
            hips = len(own) * 11 // 20
            own[hips:] &= patch.mask[top + hips : bottom, left:right]  # a hole between the legs is real
            x, y = patch.xyxy[:2]
            found.append(((x + left, y + top, x + right, y + bottom), own))
    return found


def _gather(core: _Piece, smaller: list[_Piece], mask: Image) -> list[_Piece]:
    """The core and the pieces of its body. A body that has grown reaches further, so go round until none is added."""
    left, top, right, bottom = core.box
    neighbours = [one for one in smaller if one.area > core.area / 2 and one.box[1] < bottom and top < one.box[3]]
    if smaller and _is_whole(core, mask):  # seen from above, someone further off stands where a head might be
        belt = MAX_BELT_GAP * (bottom - top)
        smaller = [
            one
            for one in smaller
            if one.area < core.area / 4 or _gap_down(one.box, core.box) < belt or not _is_whole(one, mask)
        ]
    members, area = [core], core.area
    while True:
        others = []
        for piece in smaller:
            nearest = all(
                _off_centre(piece.box, core.box) <= _off_centre(piece.box, one.box)
                for one in neighbours
                if one is not piece
            )
            if nearest and _belongs(piece.box, (left, top, right, bottom), piece.area / area):
                top, bottom, area = min(top, piece.box[1]), max(bottom, piece.box[3]), area + piece.area
                members.append(piece)
            else:
                others.append(piece)
        if len(others) == len(smaller):
            return members
        smaller = others


def _is_whole(piece: _Piece, mask: Image) -> bool:
    """Whether a piece is as slender as a person from head to foot, which a trunk alone is not."""
    left, top, right, bottom = piece.box
    return PERSON_AREAS[0] < piece.area / (bottom - top) ** 2 < PERSON_AREAS[1] and has_head(
        mask[top:bottom, left:right]
    )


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
    if (piece[1] < body[1] and share < MIN_SHARE_ABOVE) or (piece[3] > body[3] and share < MIN_SHARE_BELOW):
        return False  # a speck must not change the body's height
    height = max(body[3], piece[3]) - min(body[1], piece[1])
    if piece[3] <= body[1]:
        return _is_head_or_trunk(piece, body, share, height)
    if piece[3] - piece[1] > MAX_LIMB_HEIGHT * height:  # the next person, unless it lies mostly within the body
        return _gap_across(piece, body) < -min(piece[2] - piece[0], body[2] - body[0]) / 2
    return _is_limb(piece, body, height)


def _is_head_or_trunk(piece: Box, body: Box, share: float, height: int) -> bool:
    """Whether a piece above the body has the size of either, and sits squarely on it."""
    width = piece[2] - piece[0]
    head = max(width, piece[3] - piece[1]) < MAX_HEAD_SIZE * height
    trunk = share > MIN_TRUNK_SHARE and width < MAX_TRUNK_WIDTH * height
    near = _gap_down(piece, body) < MAX_NECK_GAP / (1 if share > WHOLE_HEAD_SHARE else 2) * height
    centred = _gap_across(piece, body) < 0 and _off_centre(piece, body) < MAX_HEAD_OFFSET * height
    return (head or trunk) and near and centred


def _is_limb(piece: Box, body: Box, height: int) -> bool:
    reach = MAX_FOOT_GAP if piece[3] > body[3] - SHIN_HEIGHT * height else MAX_HAND_GAP
    return (
        _off_centre(piece, body) < MAX_LIMB_OFFSET * height
        and _gap_across(piece, body) < reach * height
        and _gap_down(piece, body) < MAX_LIMB_GAP * height
    )


def _gap_across(a: Box, b: Box) -> int:
    """Negative where they overlap."""
    return max(a[0] - b[2], b[0] - a[2])


def _gap_down(a: Box, b: Box) -> int:
    return max(a[1] - b[3], b[1] - a[3])


def has_head(mask: Image) -> bool:
    """Whether the top of a tightly cropped mask is narrower than the chest below it."""
    eighth = max(len(mask) // 8, 1)
    return bool(np.count_nonzero(mask[:eighth]) < 0.9 * np.count_nonzero(mask[2 * eighth : 3 * eighth]))
