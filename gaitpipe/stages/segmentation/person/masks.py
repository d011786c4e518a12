"""A person's mask, made as like background subtraction's as the footage allows, so that the two kinds match.

The network knows what belongs to the body, but draws it smooth and a little off. So its outline is first moved to the
picture's own edges. Then, wherever background subtraction has an outline close by, that one is taken. The work is done
in the network's crop, where a body is about 175 pixels high.
"""

from functools import cache

import cv2
import numpy as np

from gaitpipe.records import Frame, Image, Patch, Silhouette
from gaitpipe.stages.segmentation.person.crops import CROP_HEIGHTS
from gaitpipe.stages.segmentation.person.network import CROP_PIXELS, Floats, Pose

MARGIN_PIXELS = 16  # around the network's mask, within which all else happens
CELL_PIXELS = 4  # the colours on either side of the outline are averaged in cells of this size
SNAP_PIXELS = 6  # the furthest that an edge draws the outline outward
SURE_LOGIT = 4.0  # such a pixel is kept wherever the landmarks are, as they may have missed a leg
MAX_LOGIT = 8.0
BIAS_LOGITS = 1.5  # toward the body, as background subtraction counts a blurred edge in
SNAP_LOGITS = 6.0  # what a pixel gains by having the body's colour, or loses by having the surroundings'
FAINT_CONTRAST = 300.0  # squared levels; between colours that differ less, the network's word counts for more
CORE_PIXELS = 8  # so far inside the outline, the body is certain
REACH_PIXELS = 11  # so far outside it, the foreground is not the body
MISSED_PIXELS = 5  # half the width of a part of the body that the foreground must not lack
MIN_AGREEMENT = 0.55  # intersection over union with the foreground nearby, below which none of it is used
MIN_PIECE_SHARE = 0.04  # of the largest piece

# Chains of landmarks, and how far from them the body may reach, in body heights: a backpack, a skirt, a sleeve.
BONES = (([11, 23, 24, 12, 0], 0.24), ([31, 27, 25, 23, 24, 26, 28, 32], 0.14), ([19, 13, 11, 12, 14, 20], 0.08))


def body_mask(pose: Pose, frame: Frame) -> Patch | None:
    """The person's tight box, mask and landmarks, if any of them is in the picture."""
    body = _main_pieces(_near_the_bones(pose) * (pose.logits > 0) | np.uint8(255) * (pose.logits > SURE_LOGIT))
    x, y, width, height = cv2.boundingRect(body)
    if not width:
        return None
    left, top = (max(start - MARGIN_PIXELS, 0) // CELL_PIXELS * CELL_PIXELS for start in (x, y))
    right, bottom = (
        min(end + MARGIN_PIXELS, CROP_PIXELS) // CELL_PIXELS * CELL_PIXELS for end in (x + width, y + height)
    )
    window = np.s_[top:bottom, left:right]
    to_picture = pose.crop.to_picture(CROP_PIXELS)
    to_picture[:, 2] = to_picture @ (left, top, 1)
    body = snapped(body[window], pose.logits[window], pose.rgb[window])
    if frame.patches and frame.hint is None:
        body = fused(body, _foreground(frame, to_picture, body.shape))
    return _in_picture(_main_pieces(body), to_picture, pose, frame)


def _near_the_bones(pose: Pose) -> Image:
    """Where the body can be. The network's mask now and then runs off along a rail or a skirting board."""
    scale = CROP_PIXELS / pose.crop.side
    points = ((pose.landmarks[:, :2] - pose.crop[:2]) * scale + CROP_PIXELS / 2).clip(-999, 999).astype(np.int32)
    height = min(pose.fitted.side * scale, 2 * CROP_PIXELS) / CROP_HEIGHTS
    near = np.zeros((CROP_PIXELS, CROP_PIXELS), np.uint8)
    for chain, reach in BONES:
        cv2.polylines(near, [points[chain]], False, (255,), int(2 * reach * height) + 1)
    return near


def snapped(body: Image, logits: Floats, rgb: Image) -> Image:
    """Give each pixel near the outline to the side whose local mean colour it has, as far as the logits let it."""
    size = body.shape[::-1]
    cells = size[0] // CELL_PIXELS, size[1] // CELL_PIXELS
    colours = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)  # the fourth channel counts pixels

    def local_mean(where: Image) -> Image:
        small = cv2.resize(cv2.copyTo(colours, where), cells, interpolation=cv2.INTER_AREA)
        sums: Image = cv2.GaussianBlur(small.astype(np.float32), (7, 7), 1.1)
        return sums[..., :3] * (255 / (sums[..., 3:] + 1e-3))

    inside, outside = local_mean(_grown(body, -1)), local_mean(~_grown(body, 3))
    step = inside - outside
    slope = step / (np.vecdot(step, step)[..., None] + FAINT_CONTRAST)
    rule = np.dstack([slope, np.vecdot(slope, inside + outside) / -510])  # 0.5 for inside's colour, -0.5 for outside's
    votes = cv2.multiply(cv2.resize(rule, size), colours, dtype=cv2.CV_32F) @ np.ones(4, np.float32)
    chosen = logits.clip(-MAX_LOGIT, MAX_LOGIT) + 2 * SNAP_LOGITS * votes.clip(-0.5, 0.5) > -BIAS_LOGITS
    return _grown(body, SNAP_PIXELS) * chosen | _grown(body, -CORE_PIXELS)


def fused(body: Image, foreground: Image) -> Image:
    """The foreground, except around its holes in the body and around whatever else it has joined to the body."""
    if np.count_nonzero(body & foreground) < MIN_AGREEMENT * np.count_nonzero(body | foreground):
        return body
    core, reach = _grown(body, -CORE_PIXELS), _grown(body, REACH_PIXELS)
    missed = _grown(body & ~foreground, -MISSED_PIXELS, cv2.MORPH_RECT)
    disputed = _grown(missed | foreground & ~reach, REACH_PIXELS, cv2.MORPH_RECT)
    return core | body & disputed | foreground & reach & ~disputed


def _grown(mask: Image, pixels: int, shape: int = cv2.MORPH_ELLIPSE) -> Image:
    """Dilated, or eroded for a negative number of `pixels`."""
    return (cv2.dilate if pixels > 0 else cv2.erode)(mask, _kernel(abs(pixels), shape))


@cache
def _kernel(radius: int, shape: int) -> Image:
    return cv2.getStructuringElement(shape, (2 * radius + 1, 2 * radius + 1))


def _foreground(frame: Frame, to_picture: Image, shape: tuple[int, ...]) -> Image:
    """The frame's patches, as seen in the window."""
    foreground: Image = np.zeros(shape, np.uint8)
    left, top, right, bottom = *to_picture[:, 2], *to_picture @ (shape[1], shape[0], 1)
    for patch in frame.patches:
        x, y, end_x, end_y = patch.xyxy
        if x < right and left < end_x and y < bottom and top < end_y:
            to_patch = to_picture - [[0, 0, x], [0, 0, y]]
            foreground |= cv2.warpAffine(
                patch.mask, to_patch, shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            )
    return cv2.threshold(foreground, 127, 255, cv2.THRESH_BINARY)[1]


def _main_pieces(body: Image) -> Image:
    """Without the specks that are left on the background."""
    outlines = cv2.findContours(body, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    specks = [outline for outline, area in zip(outlines, areas, strict=True) if area < MIN_PIECE_SHARE * max(areas)]
    return cv2.drawContours(body, specks, -1, (0,), cv2.FILLED)


def _in_picture(body: Image, to_picture: Image, pose: Pose, frame: Frame) -> Patch | None:
    x, y, width, height = cv2.boundingRect(body)
    corners = np.array([[x - 1, y - 1, 1], [x + width + 2, y + height + 2, 1]]) @ to_picture.T
    left, top, right, bottom = corners.clip(0, frame.picture.luma.shape[::-1]).astype(int).ravel().tolist()
    if right <= left or bottom <= top:
        return None
    to_box = to_picture - [[0, 0, left], [0, 0, top]]
    mask = cv2.warpAffine(cv2.GaussianBlur(body, (3, 3), 0), to_box, (right - left, bottom - top))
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
    return int(np.count_nonzero(first & second))
