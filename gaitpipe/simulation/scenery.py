"""The hall in which simulated people walk, and the things in it that are not walkers.

An effect changes a BGR image in place, given the time. Positions are shares of the picture's width and height.
"""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from gaitpipe.records import Image
from gaitpipe.simulation.camera import Camera
from gaitpipe.simulation.motion import Floats
from gaitpipe.simulation.walkers import FARTHEST_METRES, Colour

Effect = Callable[[Image, float], None]
Area = tuple[float, float, float, float]
"""Left, top, right and bottom, from 0 to 1."""

WALL_METRES = FARTHEST_METRES + 1.5


def wall_colour(seed: int) -> Colour:
    blue, green, red = np.random.default_rng(seed).integers(165, 205, 3).tolist()
    return blue, (green + red + blue) // 3, red


def mottle(size: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Texture at several scales, (rows, columns), with a deviation near 1."""
    layers = (rng.normal(size=(cells * size[1] // size[0] + 2, cells)).astype(np.float32) for cells in (6, 24, 80, 200))
    return np.sum([cv2.resize(layer, size, interpolation=cv2.INTER_CUBIC) for layer in layers], axis=0) / 2


@lru_cache(maxsize=4)
def hall(camera: Camera, seed: int) -> Image:
    """An empty hall with a tiled floor, doors and notices. The array is shared: do not change it."""
    rng = np.random.default_rng(seed)
    wall = np.array(wall_colour(seed))
    floor = wall[::-1] * rng.uniform(0.72, 0.85)
    image = np.full((camera.size[1], camera.size[0], 3), wall, np.uint8)

    def paint(corners: list[tuple[float, float, float]], colour: Floats) -> None:
        outline = np.rint(camera.project(np.array(corners)) * 16).astype(np.int32)
        cv2.fillConvexPoly(image, outline, colour.tolist(), cv2.LINE_AA, 4)

    def hang(left: float, right: float, low: float, high: float, colour: Floats) -> None:
        paint([(x, WALL_METRES, z) for x, z in ((left, low), (right, low), (right, high), (left, high))], colour)

    paint([(-40, 1, 0), (40, 1, 0), (40, WALL_METRES, 0), (-40, WALL_METRES, 0)], floor * 0.9)
    for x in np.arange(-12.3, 12):
        for y in np.arange(WALL_METRES - 1, 1, -1):
            tile = [(x, y, 0.0), (x + 0.97, y, 0.0), (x + 0.97, y + 0.97, 0.0), (x, y + 0.97, 0.0)]
            paint(tile, floor * rng.uniform(0.95, 1.05))
    hang(-40, 40, 0, 0.14, wall * 0.7)
    hang(-40, 40, 3.1, 3.2, wall * 0.85)
    for x in np.arange(-14, 14, 2.4) + rng.uniform(0, 2):
        hang(x, x + 1.7, 3.5, 4.5, np.array([236.0, 226, 212]))
        if rng.random() < 0.4:
            hang(x, x + 1.1, 0, 2.2, wall * 0.75)
            hang(x + 0.07, x + 1.03, 0, 2.13, rng.uniform(125, 170, 3))
        else:
            hang(x, x + rng.uniform(0.6, 1.4), 1.2, rng.uniform(1.8, 2.3), rng.uniform(130, 235, 3))
    return np.clip(image * (1 + 0.03 * mottle(camera.size, rng)[..., None]), 0, 255).astype(np.uint8)


def _part(image: Image, area: Area) -> Image:
    left, top, right, bottom = (np.array(area) * np.tile(image.shape[1::-1], 2)).astype(int)
    return image[top:bottom, left:right]


def lighting(gain: Callable[[float], float]) -> Effect:
    """Multiply the brightness: a step for a light switched on, a slow swing for auto-exposure."""

    def effect(image: Image, seconds: float) -> None:
        cv2.convertScaleAbs(image, image, gain(seconds))

    return effect


def screen(area: Area = (0.6, 0.12, 0.8, 0.36)) -> Effect:
    """A display whose picture changes five times a second."""

    def effect(image: Image, seconds: float) -> None:
        part = _part(image, area)
        part[:] = cv2.resize(
            np.random.default_rng(int(seconds * 5)).integers(0, 256, (3, 4, 3), np.uint8), part.shape[1::-1]
        )

    return effect


def leaves(area: Area = (0.0, 0.0, 0.3, 0.35)) -> Effect:
    """Foliage in the wind."""
    chances = np.random.default_rng(0).random((120, 4))

    def effect(image: Image, seconds: float) -> None:
        part = _part(image, area)
        radius = max(len(image) // 70, 2)
        for x, y, phase, shade in chances:
            sway = 1.5 * radius * np.sin(seconds * (4 + 5 * shade) + 6 * phase)
            centre = int(x * part.shape[1] + sway), int(y * len(part) + sway / 3)
            cv2.circle(part, centre, radius, (30, 70 + 90 * shade, 40), -1, cv2.LINE_AA)

    return effect


def caption(text: str) -> Effect:
    """Words in the top left corner."""

    def effect(image: Image, seconds: float) -> None:
        scale = len(image) / 480
        for colour, inset in (((0, 0, 0), 1), ((255, 255, 255), 0)):
            cv2.putText(image, text, (8 + inset, int(30 * scale) + inset), cv2.FONT_HERSHEY_SIMPLEX, scale, colour)

    return effect


def clock(image: Image, seconds: float) -> None:
    """A recorder's time stamp."""
    caption(f"2031-05-17 09:{seconds // 60 % 60:02.0f}:{seconds % 60:05.2f}")(image, seconds)


def block(area: Area, colour: Colour = (120, 125, 130)) -> Effect:
    """A pillar or a counter."""

    def effect(image: Image, seconds: float) -> None:
        _part(image, area)[:] = colour

    return effect


def _crossing(
    start: float, duration: float, draw: Callable[[Image, Callable[..., tuple[int, int]], float], None]
) -> Effect:
    """Something that crosses from left to right. It draws itself in picture heights from its own place on the floor."""

    def effect(image: Image, seconds: float) -> None:
        height, width = image.shape[:2]
        x = (seconds - start) / duration * (width + 1.4 * height) - 0.7 * height
        if start <= seconds <= start + duration:
            draw(image, lambda ahead, up: (int(x + ahead * height), int((0.78 - up) * height)), seconds)

    return effect


def car(start: float = 1.0, duration: float = 4.0) -> Effect:
    def draw(image: Image, at: Callable[..., tuple[int, int]], seconds: float) -> None:
        outline = ((-0.5, 0.06), (-0.5, 0.2), (-0.33, 0.35), (0.1, 0.35), (0.25, 0.22), (0.5, 0.18), (0.5, 0.06))
        cv2.fillPoly(image, [np.array([at(*corner) for corner in outline])], (120, 50, 30), cv2.LINE_AA)
        for axle in (-0.3, 0.3):
            cv2.circle(image, at(axle, 0.07), int(0.07 * len(image)), (25, 25, 25), -1, cv2.LINE_AA)

    return _crossing(start, duration, draw)


def dog(start: float = 1.0, duration: float = 6.0) -> Effect:
    def draw(image: Image, at: Callable[..., tuple[int, int]], seconds: float) -> None:
        bones = [((-0.11, 0.15), (0.1, 0.15), 0.08), ((0.11, 0.17), (0.16, 0.23), 0.055)]
        bones += [((0.16, 0.23), (0.21, 0.21), 0.035), ((-0.13, 0.17), (-0.19, 0.23), 0.015)]
        for hip in (-0.11, 0.1):
            swing = 0.06 * np.sin(seconds * 2 * np.pi / 0.7 + 5 * hip)
            bones += [((hip, 0.14), (hip + side * swing, 0.0), 0.025) for side in (-1, 1)]
        for one, other, girth in bones:
            cv2.line(image, at(*one), at(*other), (30, 55, 90), max(int(girth * len(image)), 1), cv2.LINE_AA)

    return _crossing(start, duration, draw)
