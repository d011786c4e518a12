"""The colours of someone's clothes. They keep tracks apart within one recording, and never leave the tracker."""

import math

import cv2

from gaitpipe.records import Patch, Picture, Silhouette

BANDS = (0.15, 0.5), (0.55, 0.9)  # the trunk and the legs, in body heights from the crown
LUMA_FLOOR_LEVELS = 20.0  # luma is compared as a ratio, as light changes along a path, from so far below black
LUMA_WEIGHT = 12.0  # levels of chroma that count as much as e times the luma

Colours = tuple[float, ...]


def colours_of(body: Patch | Silhouette, picture: Picture) -> Colours:
    """The mean luma and chroma of each band, in units in which distances can be compared."""
    left, top, right, bottom = body.xyxy
    left, colours = left + left % 2, list[float]()
    for start, end in BANDS:
        first, last = (top + round(start * (bottom - top))) + 1 & ~1, top + round(end * (bottom - top))
        mask = body.mask[first - top : last - top : 2, left - body.xyxy[0] :: 2].copy()
        rows, columns = mask.shape
        luma = picture.luma[first:last:2, left:right:2]
        chroma = [plane[first // 2 :, left // 2 :][:rows, :columns] for plane in picture.chroma or ()]
        means = [cv2.mean(plane, mask)[0] if mask.size else 0 for plane in (luma, *chroma)]
        colours += LUMA_WEIGHT * math.log(max(means[0] - 16, 0) + LUMA_FLOOR_LEVELS), *(means[1:] or (128, 128))
    return tuple(colours)


def blended(usual: Colours, latest: Colours, share: float) -> Colours:
    return tuple(old + share * (new - old) for old, new in zip(usual, latest, strict=True))
