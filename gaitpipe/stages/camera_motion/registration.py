"""Measure how a hand-held camera has moved against a reference picture, and move the reference to match."""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import Image

Motion = NDArray[np.floating]
"""A 3 × 3 homography from the background's pixels to the frame's."""

STILL: Motion = np.eye(3)
FINEST_PIXELS, COARSEST_PIXELS = 480, 40  # on the longer side, of the copies that are compared
POINTS = 500  # that are compared at each scale
MAX_STEPS = 6  # of Gauss-Newton at one scale
SETTLED_PIXELS = 0.06  # a smaller step ends them
MAX_DISTORTION = 0.3  # of zoom, roll or shear, as a share
MAX_BAR_LEVEL = 28  # video black is 16, and compression rings beside a bar
BAR_BLUR_PIXELS = 2
MIN_WINDOW_PIXELS = 32
GOOD_MISFIT, WORST_MISFIT = 0.3, 0.8  # 0 is a perfect fit, and 1 is no better than a blank frame
MIN_GAIN = 0.9  # a new motion must leave less than this share of the old one's misfit


class Registration:
    """The sharp places of one background at several scales, to be laid over later frames.

    The fit is on fine detail and not on corners, so that a bare wall with one skirting board is enough and its
    shadows do not count. Robust weights discount walkers, and damping leaves alone what the scene cannot show.
    Letterbox bars stay where they are when the camera moves, so all of this is done on the picture between them.
    """

    def __init__(self, reference: Image) -> None:
        self.reference = reference

    @cached_property
    def window(self) -> tuple[slice, slice]:
        return _between_bars(self.reference.max(axis=1)), _between_bars(self.reference.max(axis=0))

    @cached_property
    def levels(self) -> list["_Level"]:
        return [_Level(scale, detail) for scale, detail in _pyramid(self.reference[self.window])]

    def locate(self, luma: Image, guess: Motion) -> Motion:
        """The motion that fits the background to this frame: `guess` unless another is clearly better."""
        details = [detail for _, detail in _pyramid(luma[self.window])]
        finest = self.levels[-1]
        before = finest.misfit(details[-1], guess)
        motion = finest.refine(details[-1], guess)
        after = finest.misfit(details[-1], motion)
        if after.max() > GOOD_MISFIT:  # perhaps too far for the finest scale alone
            far = guess
            for level, detail in zip(self.levels, details, strict=True):
                far = level.refine(detail, far)
            if (far_misfit := finest.misfit(details[-1], far)).sum() < MIN_GAIN * after.sum():
                motion, after = far, far_misfit
        # A camera moves the whole picture, and a walker only a part of it.
        better = np.count_nonzero(after < MIN_GAIN * before) >= 3 and after.mean() < WORST_MISFIT
        if better and np.abs(motion - STILL)[:2, :2].max() < MAX_DISTORTION:
            return motion
        return guess

    def shifts(self, motion: Motion) -> NDArray[np.floating]:
        """How far the motion takes the picture's centre and its four corners, as (2, 5) pixels."""
        rows, columns = self.reference[self.window].shape
        points = np.array([[0.5, 0, 1, 0, 1], [0.5, 0, 0, 1, 1], [1, 1, 1, 1, 1]]) * [[columns], [rows], [1]]
        places = motion @ points
        return places[:2] / places[2] - points[:2]

    def warped(self, planes: list[Image], motion: Motion, filling: list[Image]) -> list[Image]:
        """The luma and chroma planes after the motion. What comes into view is taken from `filling`."""
        results = [fill.copy() for fill in filling]
        for plane, result, step in zip(planes, results, (1, 2, 2), strict=False):
            window = tuple(slice(part.start // step, part.stop // step) for part in self.window)
            inner, scaled = result[window], _rescaled(motion, 1 / step)
            cv2.warpPerspective(plane[window], scaled, inner.shape[::-1], inner, borderMode=cv2.BORDER_TRANSPARENT)
        return results


def _between_bars(brightest: Image) -> slice:
    """The even span of rows or columns without the black ones at both ends, given the brightest level of each."""
    lit = np.flatnonzero(brightest > MAX_BAR_LEVEL)
    if len(lit) < max(len(brightest) // 4, MIN_WINDOW_PIXELS) or lit[0] == 0 or lit[-1] == len(brightest) - 1:
        return slice(0, len(brightest))
    return slice(int(lit[0]) + BAR_BLUR_PIXELS + 1 & ~1, int(lit[-1]) + 1 - BAR_BLUR_PIXELS & ~1)


def _pyramid(luma: Image) -> list[tuple[int, Image]]:
    """The fine detail of ever smaller copies, with their reduction factors, coarsest first."""
    scale = 1
    while max(luma.shape) > FINEST_PIXELS:
        luma, scale = cv2.resize(luma, (luma.shape[1] // 2, luma.shape[0] // 2)), 2 * scale
    levels: list[tuple[int, Image]] = []
    while not levels or max(luma.shape) >= COARSEST_PIXELS:
        detail = cv2.subtract(cv2.GaussianBlur(luma, (3, 3), 0), cv2.blur(luma, (9, 9)), dtype=cv2.CV_32F)
        levels.append((scale, detail))
        luma, scale = cv2.pyrDown(luma), 2 * scale
    return levels[::-1]


class _Level:
    """One scale of an inverse compositional fit, with a gain for the light."""

    def __init__(self, scale: int, detail: Image) -> None:
        rows, columns = detail.shape
        across, down = (cv2.Sobel(detail, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0))
        sharpness = (np.abs(across) + np.abs(down) + np.abs(detail) / 2).ravel()
        run = max(sharpness.size // POINTS, 1)
        runs = sharpness[: sharpness.size // run * run].reshape(-1, run)
        chosen = runs.argmax(axis=1) + run * np.arange(len(runs))
        y, x = np.divmod(chosen, columns)
        self.scale, size = scale, max(rows, columns)
        self.points = np.stack([x, y, np.ones_like(x)]).astype(np.float32)
        self.values = detail.take(chosen)
        self.bands = 4 * x // columns
        self.tolerance = 1 + 0.5 * np.abs(self.values).mean()
        self.blank = np.bincount(self.bands, self._loss(self.values), 4) + 1
        # The unknowns are in pixels at the picture's rim, about its centre, so that one damping suits them all.
        self.centring = np.array([[2, 0, -columns], [0, 2, -rows], [0, 0, size]]) / size
        self.uncentring = np.linalg.inv(self.centring) * 2 / size
        place = self.centring @ self.points
        across, down = across.take(chosen), down.take(chosen)
        slopes = [place * across, place * down, -place[:2] * (place[0] * across + place[1] * down)]
        self.jacobian = np.vstack([*slopes, self.values / 4]).astype(np.float32)
        self.damping = np.diag(np.array([8, 8, 2, 8, 8, 2, 16, 16, 1]) * len(chosen) / 100)

    def _errors(self, detail: Image, local: Motion) -> NDArray[np.float32]:
        places = local.astype(np.float32) @ self.points
        x, y = places[:2] / places[2]
        return cv2.remap(detail, x[None], y[None], cv2.INTER_LINEAR).ravel() - self.values

    def _loss(self, errors: NDArray[np.float32]) -> NDArray[np.float32]:
        squares = errors * errors
        return squares / (squares + 4 * self.tolerance**2)

    def misfit(self, detail: Image, motion: Motion) -> NDArray[np.floating]:
        """For each of four upright bands of the picture, how badly the motion fits."""
        errors = self._errors(detail, _rescaled(motion, 1 / self.scale))
        return (np.bincount(self.bands, self._loss(errors), 4) + 1) / self.blank

    def refine(self, detail: Image, motion: Motion) -> Motion:
        local, gain = _rescaled(motion, 1 / self.scale), 0.0
        for _ in range(MAX_STEPS):
            errors = self._errors(detail, local) - gain * self.jacobian[8]
            weighted = self.jacobian * np.square(1 - self._loss(errors))
            step = np.linalg.solve(weighted @ self.jacobian.T + self.damping, weighted @ errors)
            gain, step[8] = gain + step.item(8), 0
            local = local - local @ self.uncentring @ step.reshape(3, 3) @ self.centring
            if np.abs(step).max() < SETTLED_PIXELS:
                break
        return _rescaled(local / local[2, 2], self.scale)


def _rescaled(motion: Motion, factor: float) -> Motion:
    """The same motion between pictures that are `factor` times the size."""
    return motion * [[1, 1, factor], [1, 1, factor], [1 / factor, 1 / factor, 1]]
