"""A first background, from frames that may never show the scene empty."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitpipe.config import Settings
from gaitpipe.records import Frame, Image
from gaitpipe.stages.segmentation.background.exposure import exposed_like
from gaitpipe.stages.segmentation.background.registration import STILL, Landmarks, moved, shifts
from gaitpipe.stages.segmentation.background.scene import Scene, planes_of

SAMPLES = 11


def learn_scene(frames: Sequence[Frame], settings: Settings) -> Scene:
    """The median of a few of the frames, each first brought to the first one's position and exposure."""
    first = planes_of(frames[0].picture)
    chosen = sorted({round(n * (len(frames) - 1) / (SAMPLES - 1)) for n in range(SAMPLES)})
    samples = [first]
    landmarks, motion = Landmarks(first[0]), STILL
    for index in chosen[1:]:
        planes = planes_of(frames[index].picture)
        if [plane.shape for plane in planes] != [plane.shape for plane in first]:
            break
        motion = landmarks.locate(planes[0], motion)
        planes = exposed_like(planes, first)
        if np.abs(shifts(motion, first[0].shape)).max() > 0.4:
            planes = moved(planes, np.linalg.inv(motion), first)
        if np.mean(cv2.absdiff(planes[0][::8, ::8], first[0][::8, ::8]) > 25) > 0.6:
            break  # a cut
        samples.append(planes)
    scene = Scene([pixel_median(list(same)) for same in zip(*samples, strict=True)], settings)
    if len(samples) > 2:
        scene.study(samples)
    return scene


def pixel_median(images: list[Image]) -> Image:
    """Each pixel's median, by sifting out the largest until the middle one is next: far faster than sorting."""
    for _ in range(len(images) // 2 + 1):
        largest = images.pop()
        for index, image in enumerate(images):
            images[index], largest = cv2.min(image, largest), cv2.max(image, largest)
    return largest.copy()
