"""Measure how a hand-held camera has moved against the background, and move the background to match."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import Box, Image

Motion = NDArray[np.float64]
"""A 2 × 3 matrix from the background's pixels to the frame's."""

STILL: Motion = np.eye(2, 3)
MOST_PIXELS = 320  # a side, of the copy that is tracked
LEAST_POINTS = 10


class Landmarks:
    """Corners of one background, to be found again in later frames."""

    def __init__(self, luma: Image) -> None:
        self.halvings = max(0, int(np.ceil(np.log2(max(luma.shape) / MOST_PIXELS))))
        self.image = self._reduced(luma)
        corners = cv2.goodFeaturesToTrack(self.image, 60, 0.01, max(self.image.shape) / 16, blockSize=5)
        self.points = np.empty((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)

    def _reduced(self, luma: Image) -> Image:
        for _ in range(self.halvings):
            luma = cv2.resize(luma, (luma.shape[1] // 2, luma.shape[0] // 2))
        return luma

    def locate(self, luma: Image, guess: Motion, avoid: Sequence[Box], curve: Image | None) -> Motion | None:
        """The motion on which most corners outside the boxes agree, or None if they do not."""
        scale = 2**self.halvings
        expected = (self.points * scale) @ guess[:, :2].T + guess[:, 2]
        free = np.ones(len(expected), bool)
        for left, top, right, bottom in avoid:
            free &= ~((expected >= (left, top)) & (expected < (right, bottom))).all(axis=1)
        if free.sum() < LEAST_POINTS:
            return None
        points = self.points[free]
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            self.image if curve is None else cv2.LUT(self.image, curve),
            self._reduced(luma),
            points,
            (expected[free] / scale).astype(np.float32),
            winSize=(13, 13),
            maxLevel=2,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        kept = found.ravel() > 0
        if kept.sum() < LEAST_POINTS:
            return None
        motion, agreeing = cv2.estimateAffine2D(
            points[kept] * scale, moved[kept] * scale, ransacReprojThreshold=0.5 * scale, maxIters=100
        )
        if motion is None or agreeing.sum() < max(LEAST_POINTS, 0.4 * len(points)):
            return None
        return np.asarray(motion, np.float64) if np.abs(motion[:, :2] - np.eye(2)).max() < 0.3 else None


def travel_pixels(a: Motion, b: Motion, shape: tuple[int, ...]) -> float:
    """The furthest that a corner of the picture lies between where two motions put it."""
    rows, columns = shape
    return float(np.abs((a - b) @ [[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]]).max())


def moved(planes: list[Image], motion: Motion, filling: list[Image]) -> list[Image]:
    """The planes after the motion. What comes into view is taken from `filling`."""
    results = []
    for plane, fill in zip(planes, filling, strict=True):
        scaled = motion * [1, 1, len(plane) / len(planes[0])]
        results.append(cv2.warpAffine(plane, scaled, plane.shape[::-1], fill.copy(), borderMode=cv2.BORDER_TRANSPARENT))
    return results
