"""GEIs of simulated people, made directly from their outlines with no footage between."""

import cv2
import numpy as np

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.simulation.body import Body, body
from gaitpipe.simulation.camera import Camera, fill, heading_xy, placed
from gaitpipe.simulation.motion import Floats
from gaitpipe.simulation.people import Condition, Person

FRAMES = 13  # odd, so that the two steps of a cycle are sampled at different phases
_CANVAS_WIDTH = 112


def simulate_gei(person: Person, view: float = 90, condition: Condition = "normal", walk: int = 0) -> Image:
    """The GEI (128 × 88) of one clean walk from a camera at chest height. Each `walk` number differs a little."""
    rng = np.random.default_rng([walk, round(person.metres * 1e9)])
    path = np.array([0, 6]) + np.outer(np.linspace(-0.5, 0.5, FRAMES), heading_xy(view))
    solids = cycle(person.another_walk(rng, condition), rng).solids
    return _energy_image(Camera().project(placed(solids, path, view)))


def cycle(person: Person, rng: np.random.Generator, frames: int = FRAMES) -> Body:
    """The body at evenly spaced phases of one cycle."""
    solids, parts = body(person, (np.arange(frames) + rng.random()) / frames)
    return Body(solids.astype(np.float32), parts)


def _energy_image(outlines: Floats) -> Image:
    """The GEI of projected solids (frames, solids, corners, 2), with the rounded corners that a segmenter gives."""
    rows = outlines[..., 1].reshape(len(outlines), -1)
    top, bottom = rows.min(axis=1), rows.max(axis=1)
    growth = -0.3  # pixels that the rounding adds at each end
    scale = (GEI_HEIGHT - 1 - 2 * growth) / (bottom - top)
    corner = np.stack([outlines[:, 0, :, 0].mean(axis=1) - _CANVAS_WIDTH / 2 / scale, top - growth / scale], axis=1)
    total = np.zeros((GEI_HEIGHT, GEI_WIDTH), np.float32)
    for outline, origin, factor in zip(outlines, corner, scale.tolist(), strict=True):
        mask: Image = np.zeros((GEI_HEIGHT, _CANVAS_WIDTH), np.uint8)
        fill(mask, (outline - origin) * factor, [255] * len(outline))
        mask = cv2.threshold(cv2.blur(mask, (3, 3)), 127.5, 255, cv2.THRESH_BINARY)[1]
        columns = cv2.reduce(mask[: GEI_HEIGHT // 2], 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
        centre = float(columns @ np.arange(_CANVAS_WIDTH) / columns.sum())
        total += cv2.getRectSubPix(mask, (GEI_WIDTH, GEI_HEIGHT), (centre, (GEI_HEIGHT - 1) / 2), patchType=cv2.CV_32F)
    return cv2.convertScaleAbs(total, alpha=1 / len(outlines))
