"""A first background, from frames that may never show the scene empty."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitpipe.config import Settings
from gaitpipe.records import Frame, Image
from gaitpipe.stages.camera_motion.registration import STILL, Registration
from gaitpipe.stages.segmentation.background.exposure import (
    amplified,
    colour_switched,
    contrast,
    exposed_like,
    gain_for,
)
from gaitpipe.stages.segmentation.background.model import BackgroundModel, planes_of

SAMPLES = 11  # frames in the median
MIN_SHIFT_PIXELS = 0.4  # a sample that is off by less is not warped
CUT_LEVELS, CUT_SHARE = 25, 0.6  # this share of pixels differ by this much after a cut
FADED_SHARE = 0.7  # of the usual contrast
SPARSE = np.s_[::8, ::8]


def learn_background(frames: Sequence[Frame], settings: Settings) -> BackgroundModel:
    """The median of a few of the frames, each first brought to the first one's position and exposure."""
    chosen = sorted({round(n * (len(frames) - 1) / (SAMPLES - 1)) for n in range(SAMPLES)})
    usable = _without_blanks([planes_of(frames[index].picture) for index in chosen])
    gain = gain_for(usable[0][0])
    first, *later = (amplified(planes, gain) for planes in usable)
    samples = [first]
    registration, motion = Registration(first[0]), STILL
    for planes in later:
        if [plane.shape for plane in planes] != [plane.shape for plane in first] or colour_switched(first, planes):
            break
        motion = registration.locate(planes[0], motion)
        planes = exposed_like(planes, first)
        if np.abs(registration.shifts(motion)).max() > MIN_SHIFT_PIXELS:
            planes = registration.warped(planes, np.linalg.inv(motion), first)
        if np.mean(cv2.absdiff(planes[0][SPARSE], first[0][SPARSE]) > CUT_LEVELS) > CUT_SHARE:
            break
        samples.append(planes)
    model = BackgroundModel([pixel_median(list(same)) for same in zip(*samples, strict=True)], gain, settings)
    if len(samples) > 2:
        model.study(samples)
    return model


def _without_blanks(samples: list[list[Image]]) -> list[list[Image]]:
    """Leave out frames that are black, white or nearly faded. An empty plain wall has the others' brightness."""
    contrasts = np.array([contrast(planes[0][SPARSE]) for planes in samples])
    levels = np.array([np.median(planes[0][SPARSE]) for planes in samples])
    usual = contrasts.argsort()[len(samples) // 2]
    blank = (contrasts < FADED_SHARE * contrasts[usual]) & (abs(levels - levels[usual]) > CUT_LEVELS / 2)
    return [planes for planes, is_blank in zip(samples, blank, strict=True) if not is_blank]


def pixel_median(images: list[Image]) -> Image:
    """Each pixel's median, by sifting out the largest until the middle one is next: far faster than sorting."""
    for _ in range(len(images) // 2 + 1):
        largest = images.pop()
        for index, image in enumerate(images):
            images[index], largest = cv2.min(image, largest), cv2.max(image, largest)
    return largest.copy()
