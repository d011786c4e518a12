"""A first background, from frames that may never show the scene empty."""

from collections.abc import Sequence

import cv2
import numpy as np

from gaitpipe.config import Settings
from gaitpipe.records import Frame, Image
from gaitpipe.stages.background.exposure import tone_curve, toned
from gaitpipe.stages.background.registration import STILL, Landmarks, moved, travel_pixels
from gaitpipe.stages.background.scene import Scene, planes_of

SAMPLES = 11


def learn_scene(frames: Sequence[Frame], settings: Settings) -> Scene:
    """The median of a few of the frames, each first brought to the first one's position and exposure."""
    first = planes_of(frames[0].picture)
    chosen = np.unique(np.linspace(0, len(frames) - 1, SAMPLES).round().astype(int))
    samples = [first]
    landmarks, motion = Landmarks(first[0]), STILL
    for index in chosen[1:]:
        planes = planes_of(frames[index].picture)
        if [plane.shape for plane in planes] != [plane.shape for plane in first]:
            break
        located = landmarks.locate(planes[0], motion, (), _curves(first[:1], planes[:1])[0])
        motion = motion if located is None else located
        if travel_pixels(motion, STILL, first[0].shape) > 0.5:
            planes = moved(planes, np.asarray(cv2.invertAffineTransform(motion), np.float64), first)
        planes = toned(planes, _curves(planes, first))
        if np.mean(cv2.absdiff(planes[0][::8, ::8], first[0][::8, ::8]) > 20) > 0.45:
            break  # a cut
        samples.append(planes)
    scene = Scene(frames[0].picture, [_median(list(same)) for same in zip(*samples, strict=True)], settings)
    if len(samples) > 2:
        scene.study(samples)
    return scene


def _curves(source: list[Image], target: list[Image]) -> list[Image]:
    return [
        tone_curve(before[::4, ::4].ravel(), after[::4, ::4].ravel(), is_luma=plane == 0)
        for plane, (before, after) in enumerate(zip(source, target, strict=True))
    ]


def _median(images: list[Image]) -> Image:
    """Each pixel's median, by sifting out the largest until the middle one is next: far faster than sorting."""
    for _ in range(len(images) // 2 + 1):
        largest = images.pop()
        for index, image in enumerate(images):
            images[index], largest = cv2.min(image, largest), cv2.max(image, largest)
    return largest.copy()
