"""Tell a thing that has left the background from one that has come in front of it."""

from collections.abc import Iterable

import cv2
import numpy as np

from gaitpipe.records import Image, Patch
from gaitpipe.stages.segmentation.background.masks import kernel

SHARPER_RATIO = 1.35  # times sharper that the outline must be in the background
MAX_MOVED_SHARE = 0.5  # of its difference from the background, by which a ghost may differ from the nearby frame
MIN_OUTLINE_PIXELS = 12


def without_ghosts(
    background: list[Image], planes: list[Image], patches: Iterable[Patch], nearby: Image
) -> list[Image]:
    """The background, with the frame's own pixels wherever something has left it.

    `nearby` is the luma of a frame a moment before or after.
    """
    result = background
    for patch in patches:
        if (ghost := _ghost_mask(planes[0], background[0], nearby, patch)) is not None:
            result = [plane.copy() for plane in background] if result is background else result
            left, top, right, bottom = patch.xyxy
            for plane, seen, step in zip(result, planes, (1, 2, 2), strict=False):
                box = np.s_[top // step : bottom // step, left // step : right // step]
                np.copyto(plane[box], seen[box], where=ghost[::step, ::step] > 0)
    return result


def _ghost_mask(luma: Image, background: Image, nearby: Image, patch: Patch) -> Image | None:
    """The pieces of a patch whose outline is in the background and not in the frame, or None if there are none.

    A walker's outline can be fainter than a curtain's folds, so what shows there must also be still.
    """
    left, top, right, bottom = patch.xyxy
    now, before = (
        cv2.morphologyEx(image[top:bottom, left:right], cv2.MORPH_GRADIENT, kernel(3, 3))
        for image in (luma, background)
    )

    def is_still(outline: Image) -> bool:
        inside = cv2.drawContours(np.zeros_like(patch.mask), [outline], -1, (255,), cv2.FILLED)
        box = np.s_[top:bottom, left:right]
        moved, changed = (cv2.norm(luma[box], other[box], cv2.NORM_L1, inside) for other in (nearby, background))
        return moved < MAX_MOVED_SHARE * changed

    ghosts = []
    for outline in cv2.findContours(patch.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) >= MIN_OUTLINE_PIXELS:
            along = tuple(np.asarray(outline, np.intp)[:, 0, ::-1].T)
            if before[along].sum() > SHARPER_RATIO * now[along].sum() and is_still(outline):
                ghosts.append(outline)
    if not ghosts:
        return None
    mask = cv2.drawContours(np.zeros_like(patch.mask), ghosts, -1, (255,), cv2.FILLED)
    return cv2.dilate(mask, kernel(7, 7))
