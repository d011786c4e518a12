"""The built-in model's training set: people filmed by random cameras and segmented as badly as real ones are."""

import cv2
import numpy as np

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.simulation.body import Body, Part
from gaitpipe.simulation.camera import Camera, heading_xy, placed
from gaitpipe.simulation.geis import FRAMES, cycle, energy_image
from gaitpipe.simulation.motion import Floats
from gaitpipe.simulation.people import Condition, Person

FIRST_SEED = 1_000_000
VARIETY = 1.2  # real people differ in more ways than the simulator knows, and a wider spread makes up for some
CAMERAS_OF_WALKS: tuple[tuple[Condition, int], ...] = (
    ("normal", 2),
    ("normal", 2),
    ("normal", 2),
    ("bag", 2),
    ("coat", 1),
    ("coat", 1),
    ("clothes", 1),
)


def training_geis(number: int) -> tuple[Image, Floats]:
    """The GEIs (11, 128, 88) of the training set's person `number`, and the view of each in degrees."""
    person, rng = Person.seeded(FIRST_SEED + number, VARIETY), np.random.default_rng([1, number])
    geis, views = [], []
    for condition, cameras in CAMERAS_OF_WALKS:
        walker = cycle(person.another_walk(rng, condition), rng)
        for angle in rng.uniform(0, 360, cameras):
            view = angle - 12 * np.sin(np.radians(4 * angle))  # people mostly walk along a view or across it
            gei = _segmented(_filmed(walker, view, rng), walker.parts, rng)
            geis.append(_unsteady(_blemished(gei, rng), rng))
            views.append(view)
    return np.array(geis), np.array(views)


def _filmed(walker: Body, view: float, rng: np.random.Generator) -> Floats:
    """Outlines from all along one pass, over which the angle to the camera changes."""
    distance = rng.uniform(4, 10)
    pitch = np.clip(rng.normal(7, 4.5) if rng.random() < 0.85 else rng.uniform(5, 25), -3, 30)
    camera = Camera(height_metres=0.9 + distance * np.tan(np.radians(pitch)), pitch_degrees=pitch)
    along = rng.permutation(np.linspace(-0.5, 0.5, FRAMES)) * rng.uniform(1, 0.6 * distance)
    return camera.project(placed(walker.solids, np.array([0, distance]) + np.outer(along, heading_xy(view)), view))


def _segmented(outlines: Floats, parts: tuple[Part, ...], rng: np.random.Generator) -> Image:
    """The GEI from a segmenter that thins or thickens the body and misses hands, shoes and hair."""
    if rng.random() < 0.7:
        for hand in np.flatnonzero(np.equal(parts, Part.SKIN))[-2:]:
            missed = rng.random(FRAMES) < 0.7
            outlines[missed, hand] = outlines[missed, 0]
    feet = np.minimum(0.15, rng.random(FRAMES) * rng.exponential(0.025) * (rng.random() < 0.5))
    crown = rng.normal(0.004, 0.003) + rng.normal(0, 0.004, FRAMES)
    level = np.clip(rng.normal(0.48, 0.11), 0.15, 0.72)
    return energy_image(outlines, int(rng.choice((3, 5))), level, np.array([crown, feet]))


def _blemished(gei: Image, rng: np.random.Generator) -> Floats:
    """`gei`, from 0 to 1, with what a segmenter loses or gains in some of the frames."""
    image = gei * np.float32(1 / 255)
    if rng.random() < 0.35:  # holes
        for down, across, tall, wide, depth in rng.random((rng.integers(1, 4), 5)).tolist():
            image *= 1 - depth**0.7 * _blot(6 + 116 * down**1.4, 30 + 28 * across, 2 + 16 * tall**2, 3 + 24 * wide**2)
    if rng.random() < 0.3:  # a garment, or a strip of the wall, that has the other's colour
        down, tall, depth = rng.random(3).tolist()
        band = np.exp(-(((np.arange(GEI_HEIGHT) - 6 - 116 * down) / (3 + 20 * tall**1.5)) ** 4))
        image *= 1 - depth**0.6 * band[:, None]
    if rng.random() < 0.3:  # shadows on a wall
        for down, across, tall, wide, depth in rng.random((rng.integers(1, 4), 5)).tolist():
            image += (1 - image) * 0.6 * depth * _blot(128 * down, 20 + 48 * across, 2 + 20 * tall**2, 2 + 8 * wide**2)
    if rng.random() < 0.35:  # a shadow at the feet
        down, across, tall, wide, depth = rng.random(5).tolist()
        image += (1 - image) * 0.7 * depth * _blot(121 + 6 * down, 20 + 48 * across, 2 + 6 * tall, 8 + 24 * wide)
    return image


def _unsteady(image: Image, rng: np.random.Generator) -> Image:
    """A uint8 GEI from `image`, with a tilted camera, unsteady alignment and blur."""
    roll, stretch, aspect = rng.normal((0, 1, 1), (np.radians(2.3), 0.01, 0.02))
    linear = np.array([[stretch * aspect, roll], [-roll * (rng.random() < 0.6), stretch]])
    chest = np.array([(GEI_WIDTH - 1) / 2, 0.28 * GEI_HEIGHT])
    shift = chest + rng.normal(0, (0.6, 0.4)) - linear @ chest
    image = cv2.warpAffine(image, np.column_stack([linear, shift]), (GEI_WIDTH, GEI_HEIGHT))
    if rng.random() < 0.2:  # some of the frames were badly aligned
        ghost = cv2.blur(image, (5 + 4 * int(rng.integers(5)), 1 + 4 * int(rng.integers(3))))
        image += rng.uniform(0, 0.35) * (ghost - image)
    blur = rng.random() ** 1.5
    image = cv2.GaussianBlur(image, (9, 9), 0.3 + blur, sigmaY=0.3 + 0.7 * blur)
    return cv2.convertScaleAbs(np.maximum(image, 0) ** rng.lognormal(0, 0.15), alpha=255)


def _blot(row: float, column: float, tall: float, wide: float) -> Floats:
    down = np.exp(-(((np.arange(GEI_HEIGHT) - row) / tall) ** 2))
    return np.outer(down, np.exp(-(((np.arange(GEI_WIDTH) - column) / wide) ** 2)))
