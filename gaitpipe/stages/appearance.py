"""The colours of someone's clothes. They keep tracks apart within one recording, and never leave the tracker."""

import math
from collections import deque

import cv2

from gaitpipe.records import Patch, Picture, Silhouette

BANDS = (0.15, 0.5), (0.55, 0.9)  # the trunk and the legs, in body heights from the crown
LUMA_FLOOR_LEVELS = 20.0  # luma is compared as a ratio, as light changes along a path, from so far below black
LUMA_WEIGHT = 12.0  # levels of chroma that count as much as e times the luma
MAX_COLOUR_CHANGE = 18.0  # of one person from one moment to the next,
MAX_DOUBTFUL_COLOUR_CHANGE = 9.5  # and where there is another reason to think that it may be someone else
MAX_TURN_COLOUR_CHANGE = 12.0  # from front to back
TURN_SECONDS = 1.2
TURN_SPEED = 0.3  # body heights a second, before a turn and after it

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


class TurnCheck:
    """Notices a track that turns back in other colours: it has met someone unseen, and gone off with them."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float, Colours]] = deque()

    def fails(self, now: float, speed: float, colours: Colours) -> bool:
        """`speed` is across the picture, in body heights a second."""
        while self._recent and now - self._recent[0][0] > TURN_SECONDS:
            self._recent.popleft()
        before = [old for _, was, old in self._recent if was * speed < 0 and min(abs(was), abs(speed)) > TURN_SPEED]
        self._recent.append((now, speed, colours))
        return bool(before) and math.dist(before[0], colours) > MAX_TURN_COLOUR_CHANGE
