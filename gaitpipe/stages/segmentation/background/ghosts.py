"""Tell a thing that has left the background from one that has come in front of it."""

from collections.abc import Iterable

import cv2
import numpy as np

from gaitpipe.records import Image, Patch
from gaitpipe.stages.segmentation.background.masks import kernel

MARGIN = 1.35  # times sharper that the outline must be in the background


def without_ghosts(background: list[Image], planes: list[Image], patches: Iterable[Patch]) -> list[Image]:
    """The background, with the frame's own pixels wherever something has left it."""
    result = background
    for patch in patches:
        if (ghost := _ghost_mask(planes[0], background[0], patch)) is not None:
            result = [plane.copy() for plane in background] if result is background else result
            left, top, right, bottom = patch.xyxy
            for plane, seen, step in zip(result, planes, (1, 2, 2), strict=False):
                box = np.s_[top // step : bottom // step, left // step : right // step]
                np.copyto(plane[box], seen[box], where=ghost[::step, ::step] > 0)
    return result


def _ghost_mask(luma: Image, background: Image, patch: Patch) -> Image | None:
    """The pieces of a patch whose outline is in the background and not in the frame, or None if there are none."""
    left, top, right, bottom = patch.xyxy
    now, before = (
        cv2.morphologyEx(image[top:bottom, left:right], cv2.MORPH_GRADIENT, kernel(3, 3))
        for image in (luma, background)
    )
    ghosts = []
    for outline in cv2.findContours(patch.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) >= 12:
            along = tuple(np.asarray(outline, np.intp)[:, 0, ::-1].T)
            if before[along].sum() > MARGIN * now[along].sum():
                ghosts.append(outline)
    if not ghosts:
        return None
    mask = cv2.drawContours(np.zeros_like(patch.mask), ghosts, -1, (255,), cv2.FILLED)
    return cv2.dilate(mask, kernel(7, 7))
