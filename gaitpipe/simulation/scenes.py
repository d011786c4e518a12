"""Simulated footage: walkers in a textured hall, with shadows, noise and a camera that may move.

scene = Scene((passing(1), passing(2, view=270, distance=7)), overlays=(scenery.clock,))
scene.write("two.mp4")
"""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec import Struct

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.records import Frame, Image
from gaitpipe.rendering.encoding import video_writer
from gaitpipe.simulation.body import Body
from gaitpipe.simulation.camera import Camera, fill
from gaitpipe.simulation.motion import Floats
from gaitpipe.simulation.scenery import Effect, hall
from gaitpipe.simulation.walkers import Walker
from gaitpipe.sources.pictures import picture_from_bgr

Slide = Callable[[float], tuple[float, float]]
"""How far the scene has slid to the right and down at a time, in picture widths."""

_LIGHT_SLOPE = np.array([0.55, -0.12])  # a shadow's reach across the floor for each metre of height


class Exposure(NamedTuple):
    """One rendered frame in BGR. `truth` holds each visible walker's number, from 1, and 0 elsewhere."""

    seconds: float
    image: Image
    truth: Image


class Scene(Struct, frozen=True, eq=False):
    """A seeded recording. It lasts `seconds`, or until just after the last walker has gone."""

    walkers: tuple[Walker, ...] = ()
    camera: Camera = Camera(size=(320, 240))
    fps: float = 25.0
    seconds: float | None = None
    seed: int = 0  # of the hall and the noise
    noise: float = 2.0  # deviation in grey levels
    shadow: float = 0.25  # share of the light that a shadow takes
    reflection: float = 0.0  # share of the floor's colour that is the walker's mirror image
    props: tuple[Effect, ...] = ()  # behind the walkers
    overlays: tuple[Effect, ...] = ()  # before them, and not allowed for in `truth`
    slide: Slide | None = None

    @property
    def duration(self) -> float:
        return self.seconds or max((walker.end for walker in self.walkers), default=2.0) + 0.4

    def exposures(self, times: Iterable[float] | None = None) -> Iterator[Exposure]:
        """Render at the scene's rate, or at the given `times`."""
        rng = np.random.default_rng(self.seed)
        width, height = self.camera.size
        values = width * height * 3
        grain = np.clip(128.5 + self.noise * rng.standard_normal(2 * values, np.float32), 0, 255).astype(np.uint8)
        if times is None:
            times = takewhile(lambda seconds: seconds < self.duration, (n / self.fps for n in count()))
        for seconds in times:
            image, truth = self._render(seconds)
            if self.noise:
                cv2.addWeighted(image, 1, grain[rng.integers(values) :][:values].reshape(image.shape), 1, -128, image)
            yield Exposure(seconds, image, truth)

    def images(self) -> Iterator[Image]:
        """The frames in BGR."""
        return (exposure.image for exposure in self.exposures())

    def frames(self, settings: Settings = DEFAULTS) -> Iterator[Frame]:
        """The frames as a source gives them to the pipeline."""
        return frames_of(self.exposures(), settings)

    def write(self, path: str | Path, crf: int = 20, preset: str = "veryfast") -> Path:
        """Save as H.264, in the container that the suffix names."""
        return write_video(path, self.exposures(), self.fps, crf, preset)

    def _render(self, seconds: float) -> tuple[Image, Image]:
        image = hall(self.camera, self.seed).copy()
        truth = np.zeros(image.shape[:2], np.uint8)
        for prop in self.props:
            prop(image, seconds)
        shift = np.array(self.slide(seconds) if self.slide else (0, 0)) * self.camera.size[0]
        if shift.any():
            image = cv2.warpAffine(image, np.c_[np.eye(2), shift], self.camera.size, borderMode=cv2.BORDER_REFLECT)
        present = [(n, walker, body) for n, walker in enumerate(self.walkers, 1) if (body := walker.body_at(seconds))]
        present.sort(key=lambda entry: -entry[1].spot_at(seconds)[1])
        for _, walker, body in present:
            self._mark_floor(image, walker, body, shift)
        for number, walker, body in present:
            order = np.argsort(-np.linalg.norm(body.solids.mean(axis=1)[:, :2], axis=1))
            light = np.linspace(0.8, 1.1, len(order))[:, None]  # nearer limbs are brighter, so that they stand apart
            _paint(
                image,
                self.camera.project(body.solids[order]) + shift,
                _colours(walker, body)[order] * light,
                truth=(truth, number),
            )
        for overlay in self.overlays:
            overlay(image, seconds)
        return image, truth

    def _mark_floor(self, image: Image, walker: Walker, body: Body, shift: Floats) -> None:
        if self.reflection:
            mirrored = self.camera.project(body.solids * (1, 1, -1)) + shift
            _paint(image, mirrored, _colours(walker, body), self.reflection, soft=True)
        if self.shadow:
            flat = body.solids * (1, 1, 0)
            flat[..., :2] += body.solids[..., 2:] * _LIGHT_SLOPE
            _paint(image, self.camera.project(flat) + shift, np.zeros((len(flat), 3)), self.shadow, soft=True)


def _colours(walker: Walker, body: Body) -> Floats:
    return np.array(walker.colours, float)[np.array(body.parts) - 1]


def _paint(
    image: Image,
    outlines: Floats,
    colours: Floats,
    opacity: float = 1.0,
    soft: bool = False,
    truth: tuple[Image, int] | None = None,
) -> None:
    """Blend solids into the image, with blurred edges or with ones that are drawn at twice the size and reduced."""
    xs, ys = outlines[..., 0], outlines[..., 1]
    left, top = max(int(xs.min()) - 3, 0), max(int(ys.min()) - 3, 0)
    right, bottom = min(int(xs.max()) + 4, image.shape[1]), min(int(ys.max()) + 4, image.shape[0])
    if left >= right or top >= bottom:
        return
    zoom = 1 if soft else 2
    labels = np.zeros((zoom * (bottom - top), zoom * (right - left)), np.uint8)
    fill(labels, (outlines - (left, top)) * zoom - 0.5, list(range(1, len(outlines) + 1)))
    palette = np.zeros((len(colours) + 1, 4), np.uint8)
    palette[1:] = np.c_[colours.clip(0, 255), np.full(len(colours), 255)] * opacity
    layer: Image = palette.view(np.uint32)[:, 0].take(labels).view(np.uint8).reshape(*labels.shape, 4)
    layer = cv2.blur(layer, (3, 3)) if soft else cv2.resize(layer, (right - left, bottom - top))
    part, alpha = image[top:bottom, left:right], cv2.extractChannel(layer, 3)
    behind = cv2.multiply(part, cv2.cvtColor(255 - alpha, cv2.COLOR_GRAY2BGR), scale=1 / 255)
    part[:] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))
    if truth:
        truth[0][top:bottom, left:right][alpha > 128] = truth[1]


def hand_held(shake: float = 0.006, drift: float = 0.004) -> Slide:
    """A tremor of about `shake`, and a creep of `drift` a second."""

    def slide(seconds: float) -> tuple[float, float]:
        across = math.sin(5.1 * seconds) + 0.5 * math.sin(13.7 * seconds + 1)
        down = math.sin(3.9 * seconds + 2) + 0.5 * math.sin(16.3 * seconds)
        return shake * across + drift * seconds, 0.7 * shake * down + 0.3 * drift * seconds

    return slide


def following(walker: Walker, camera: Camera | None = None) -> Slide:
    """A camera that keeps the walker in the middle of the picture."""
    lens = camera or Camera()
    return lambda seconds: (0.5 - lens.project(np.array([*walker.spot_at(seconds), 1.0]))[0] / lens.size[0], 0.0)


def cut_together(*scenes: Scene) -> Iterator[Exposure]:
    """One scene after another, as one recording."""
    offset = 0.0
    for scene in scenes:
        seconds = offset
        for exposure in scene.exposures():
            seconds = offset + exposure.seconds
            yield exposure._replace(seconds=seconds)
        offset = seconds + 1 / scene.fps


def frames_of(exposures: Iterable[Exposure], settings: Settings = DEFAULTS) -> Iterator[Frame]:
    for index, (seconds, image, _) in enumerate(exposures):
        yield Frame(index, seconds, picture_from_bgr(image, settings))


def write_video(
    path: str | Path, exposures: Iterable[Exposure], fps: float = 25, crf: int = 20, preset: str = "veryfast"
) -> Path:
    """Save exposures as H.264, each at the nearest frame time of `fps`."""
    with video_writer(Path(path), fps, crf, preset) as write:
        for seconds, image, _ in exposures:
            write(image, seconds)
    return Path(path)
