"""Tell a thing that has left the background from one that has come in front of it."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from gaitpipe.records import Image, Patch
from gaitpipe.stages.segmentation.background.masks import kernel

SHARPER_RATIO = 1.35  # times sharper that the outline must be in the background
PLAINLY_SHARPER_RATIO = 2.5  # at which no other frame need agree
LASTING_SHARE = 0.5  # of a ghost's difference from the background, which another frame must show
MIN_OUTLINE_PIXELS = 12


def without_ghosts(
    background: list[Image], planes: list[Image], patches: Iterable[Patch], others: Sequence[Image]
) -> list[Image]:
    """The background, with the frame's own pixels wherever something has left it.

    `others` are luma planes from about the same time.
    """
    result = background
    for patch in patches:
        if (ghost := _ghost_mask(planes[0], background[0], others, patch)) is not None:
            result = [plane.copy() for plane in background] if result is background else result
            left, top, right, bottom = patch.xyxy
            for plane, seen, step in zip(result, planes, (1, 2, 2), strict=False):
                box = np.s_[top // step : bottom // step, left // step : right // step]
                np.copyto(plane[box], seen[box], where=ghost[::step, ::step] > 0)
    return result


def _ghost_mask(luma: Image, background: Image, others: Sequence[Image], patch: Patch) -> Image | None:
    """The pieces of a patch whose outline is in the background and not in the frame, or None if there are none.

    A walker's outline can be fainter than a curtain's folds, so one of the `others` must differ there too.
    """
    left, top, right, bottom = patch.xyxy
    now, before = (
        cv2.morphologyEx(image[top:bottom, left:right], cv2.MORPH_GRADIENT, kernel(3, 3))
        for image in (luma, background)
    )

    def lasts(outline: Image) -> bool:
        inside = cv2.drawContours(np.zeros_like(patch.mask), [outline], -1, (255,), cv2.FILLED)
        box = np.s_[top:bottom, left:right]
        here, *then = (cv2.norm(background[box], other[box], cv2.NORM_L1, inside) for other in (luma, *others))
        return max(then) > LASTING_SHARE * here

    ghosts = []
    for outline in cv2.findContours(patch.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if len(outline) >= MIN_OUTLINE_PIXELS:
            along = tuple(np.asarray(outline, np.intp)[:, 0, ::-1].T)
            sharper = before[along].sum() / max(now[along].sum(), 1)
            if sharper > PLAINLY_SHARPER_RATIO or (sharper > SHARPER_RATIO and lasts(outline)):
                ghosts.append(outline)
    if not ghosts:
        return None
    mask = cv2.drawContours(np.zeros_like(patch.mask), ghosts, -1, (255,), cv2.FILLED)
    return cv2.dilate(mask, kernel(7, 7))
