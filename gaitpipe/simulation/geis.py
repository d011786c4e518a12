"""GEIs of simulated people, made directly from their outlines with no footage between."""

import cv2
import numpy as np

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.simulation.body import body
from gaitpipe.simulation.camera import Camera, fill, heading_xy, placed
from gaitpipe.simulation.people import Condition, Person

FRAMES = 13  # odd, so that the two steps of a cycle are sampled at different phases


def simulate_gei(person: Person, view: float = 90, condition: Condition = "normal", walk: int = 0) -> Image:
    """The GEI (128 × 88) of one clean walk from a camera at chest height. Each `walk` number differs a little."""
    rng = np.random.default_rng([walk, round(person.metres * 1e9)])
    phases = (np.arange(FRAMES) + rng.random()) / FRAMES
    solids = body(person.another_walk(rng, condition), phases).solids
    path = np.array([0, 6]) + np.outer(phases - 0.5, heading_xy(view))
    outlines = Camera().project(placed(solids, path, view))
    total = np.zeros((GEI_HEIGHT, GEI_WIDTH), np.float32)
    for outline in outlines:
        top, bottom = outline[..., 1].min(), outline[..., 1].max()
        mask = np.zeros((GEI_HEIGHT, GEI_HEIGHT), np.uint8)
        fill(mask, (outline - (outline[0, :, 0].mean(), top)) * (127 / (bottom - top)) + (64, 0), [255] * len(outline))
        upper = cv2.moments(mask[: GEI_HEIGHT // 2])
        total += cv2.getRectSubPix(mask, (GEI_WIDTH, GEI_HEIGHT), (upper["m10"] / upper["m00"], 63.5))
    return (total / FRAMES).round().astype(np.uint8)
