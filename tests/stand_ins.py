"""Stages as a user would write them from docs/api.md, with public names alone."""

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe import Cycle, Match, Patch, Silhouette, Walk


def difference(frames, settings=None, *, live=False):
    """A segmenter with no background, whose masks are booleans."""
    empty = None
    for frame in frames:
        luma = frame.picture.luma
        empty = luma if empty is None else empty
        mask = cv2.medianBlur(cv2.absdiff(luma, empty), 3) > 12
        yield replace(frame, patches=(Patch((0, 0, *luma.shape[::-1]), mask),))


def components(frames):
    """Silhouettes whose masks hold 0 and 1."""
    for frame in frames:
        found = []
        for patch in frame.patches:
            _, labels, boxes, _ = cv2.connectedComponentsWithStats(patch.mask)
            for label, (x, y, width, height, _) in enumerate(boxes.tolist()):
                left, top = patch.xyxy[0] + x, patch.xyxy[1] + y
                if label and height > 40 and 0 < left < frame.picture.luma.shape[1] - width:
                    mask = (labels[y : y + height, x : x + width] == label).astype(np.uint8)
                    found.append(Silhouette((left, top, left + width, top + height), mask))
        yield replace(frame, silhouettes=tuple(found))


def one_track(frames):
    for frame in frames:
        tallest = sorted(frame.silhouettes, key=lambda body: len(body.mask))[-1:]
        yield replace(frame, silhouettes=tuple(replace(body, track=7) for body in tallest))


def centre_on_mass(frames):
    def aligned(mask):
        scale, middle = 128 / len(mask), np.nonzero(mask)[1].mean()
        return cv2.warpAffine(mask, np.array([[scale, 0, 44 - scale * middle], [0, scale, 0]]), (88, 128))

    for frame in frames:
        bodies = [body if body.flaw else replace(body, aligned=aligned(body.mask)) for body in frame.silhouettes]
        yield replace(frame, silhouettes=tuple(bodies))


def fixed_cycles(frames, stride):
    """Cycles of a known length, with no endings and no closing record."""
    seen = []
    for frame in frames:
        seen += [(frame.seconds, body.aligned) for body in frame.silhouettes if body.aligned is not None]
        if seen and seen[-1][0] - seen[0][0] >= stride:
            times, silhouettes = zip(*seen, strict=True)
            frame, seen = replace(frame, cycles=(Cycle(1, times[0], times[-1], stride, None, times, silhouettes),)), []
        yield frame


def plain_mean(frames):
    """A walk for each cycle, with nothing but its GEI and its track."""
    for frame in frames:
        walks = [Walk(np.mean(cycle.silhouettes, axis=0).astype(np.uint8), cycle.track) for cycle in frame.cycles]
        yield replace(frame, walks=tuple(walks))


class Everyone:
    """A matcher."""

    def match(self, walk, settings):
        return Match(walk, "ada", 0.0, 1.0, ())
