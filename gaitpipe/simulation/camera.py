"""A perspective camera, and walkers drawn as it sees them.

The camera stands over the origin of the floor. x runs to its right, y away from it and z up, in metres.
A view is a walker's heading in degrees: 0 is toward the camera, 90 to the left, 180 away and 270 to the right.
"""

import cv2
import numpy as np
from msgspec import Struct

from gaitpipe.records import Image
from gaitpipe.simulation.body import Body
from gaitpipe.simulation.motion import Floats, turned

_FRACTION_BITS = 4


class Camera(Struct, frozen=True):
    """`size` is the width and height in pixels. `pitch_degrees` is how far it looks down."""

    size: tuple[int, int] = (640, 360)
    height_metres: float = 1.3
    field_degrees: float = 60.0  # across the width
    pitch_degrees: float = 4.0
    roll_degrees: float = 0.0

    def project(self, points: Floats) -> Floats:
        """The pixel positions (..., 2) of points (..., 3) that are in front of the camera."""
        rotation = turned(1, self.roll_degrees) @ turned(0, self.pitch_degrees)
        right, ahead, up = rotation @ points.reshape(-1, 3).T - rotation[:, 2:] * self.height_metres
        scale = self.size[0] / 2 / np.tan(np.radians(self.field_degrees / 2)) / np.maximum(ahead, 0.05)
        pixels = np.stack([self.size[0] / 2 + right * scale, self.size[1] / 2 - up * scale], axis=-1)
        return pixels.reshape(*points.shape[:-1], 2)


def heading_xy(view: float) -> Floats:
    """The unit step across the floor of someone who walks at `view`."""
    return -np.array([np.sin(np.radians(view)), np.cos(np.radians(view))])


def placed(solids: Floats, xy: Floats, view: float) -> Floats:
    """Solids (..., solids, corners, 3) turned to `view` and moved to `xy` (..., 2) on the floor."""
    moved = (solids.reshape(-1, 3) @ turned(2, -90 - view).T.astype(solids.dtype)).reshape(solids.shape)
    for axis in range(2):
        moved[..., axis] += xy[..., axis, None, None]
    return moved


def fill(image: Image, outlines: Floats, values: list[int]) -> None:
    """Paint the convex hull of each of `outlines` (solids, corners, 2) with its value, in order."""
    for corners, value in zip((outlines * 2**_FRACTION_BITS).astype(np.int32), values, strict=True):
        cv2.fillConvexPoly(image, cv2.convexHull(corners), value, cv2.LINE_8, _FRACTION_BITS)


def draw(labels: Image, camera: Camera, walker: Body) -> None:
    """Paint each solid's `Part` into `labels` (rows, columns), nearer solids over farther ones."""
    order = np.argsort(-np.linalg.norm(walker.solids.mean(axis=1)[:, :2], axis=1))
    fill(labels, camera.project(walker.solids[order]), [int(walker.parts[index]) for index in order])
