"""MediaPipe's BlazePose models: one finds people in a square of a picture, and one outlines the person in a square."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.config import Settings
from gaitpipe.errors import NetworkError
from gaitpipe.records import Image, Landmarks, Picture
from gaitpipe.stages.segmentation.person.crops import Crop, cropped
from gaitpipe.stages.segmentation.person.weights import (
    DETECTOR,
    LANDMARKER,
    WeightsFile,
    missing_from,
    network_folder,
)

CROP_PIXELS = 256
DETECTOR_PIXELS = 224
CROP_RADII = 2.5  # a crop's side, in distances from the hips to the models' point above the head
MIN_DETECTION_LOGIT = -0.5
UNSURE_LOGIT = 1.5

SHOULDERS, HIPS, KNEES, ANKLES = [11, 12], [23, 24], [25, 26], [27, 28]

Floats = NDArray[np.float32]


class Pose(NamedTuple):
    """What the landmark model saw in `crop`.

    `presence` is the probability of a person, and `fitted` the crop that suits them. `rgb` is the crop as the
    model saw it, and `logits` is positive on the body. Both are 256 pixels a side.
    """

    crop: Crop
    presence: float
    landmarks: Landmarks
    fitted: Crop
    rgb: Image
    logits: Floats

    @property
    def blur(self) -> float:
        """The area of which the model is unsure, as a share of the body's. It is about 0.15 in a clear picture."""
        sparse = self.logits[::3, ::3]
        return float((np.abs(sparse) < UNSURE_LOGIT).sum()) / max(float((sparse > 0).sum()), 1)


class Network:
    """Runs the two models. Each is loaded when a thread first calls it."""

    def __init__(self, settings: Settings) -> None:
        self._folder = network_folder(settings)

    def pose(self, picture: Picture, crop: Crop, background: Picture | None = None) -> Pose:
        """The landmarks and mask of the person who is nearest to the middle of the crop."""
        rgb = cropped(picture, crop, CROP_PIXELS, background)
        points, presence, logits = self._run(LANDMARKER, rgb, 0, 3)
        points = points.reshape(-1, 5)
        xy = (points[:35, :2] / CROP_PIXELS - 0.5) * crop.side + np.array(crop[:2], np.float32)
        visibility = 0.5 + 0.5 * np.tanh(points[:33, 3:4] / 2)
        fitted = Crop(xy.item(33, 0), xy.item(33, 1), CROP_RADII * float(np.hypot(*(xy[34] - xy[33]))))
        return Pose(crop, presence.item(), np.hstack([xy[:33], visibility]), fitted, rgb, logits[0, :, :, 0])

    def detect(self, picture: Picture, crop: Crop) -> list[Crop]:
        """A crop for each person whose head shows, the likeliest first. They must fill about a third of the crop."""
        boxes, logits = self._run(DETECTOR, cropped(picture, crop, DETECTOR_PIXELS), -1, 2)
        boxes, logits = boxes[0] / DETECTOR_PIXELS, logits.ravel()
        likely = np.flatnonzero(logits > MIN_DETECTION_LOGIT)
        found: list[Crop] = []
        for index in likely[np.argsort(-logits[likely])]:
            x, y = ((boxes[index, 4:6] + _anchors()[index] - 0.5) * crop.side + crop[:2]).tolist()
            side = CROP_RADII * crop.side * float(np.hypot(*(boxes[index, 6:8] - boxes[index, 4:6])))
            if all(np.hypot(x - other.x, y - other.y) > 0.15 * other.side for other in found):
                found.append(Crop(x, y, side))
        return found

    def _run(self, file: WeightsFile, rgb: Image, black: float, outputs: int) -> list[Floats]:
        """The first `outputs` of a model that takes levels from `black` to 1."""
        models = vars(_this_thread)
        key = str(self._folder / file.name)
        if key not in models:
            models[key] = load(file, self._folder)
        model, source, results = models[key]
        cv2.addWeighted(rgb, (1 - black) / 255, rgb, 0, black, model.tensor(source)()[0], cv2.CV_32F)
        model.invoke()
        return [model.get_tensor(index) for index in results[:outputs]]


_this_thread = threading.local()  # an interpreter serves one thread at a time
_loading = threading.Lock()


def load(file: WeightsFile, folder: Path) -> tuple[Any, int, list[int]]:
    """An interpreter, with the index of its input and those of its outputs."""
    if (content := file.read(folder)) is None:
        raise NetworkError(missing_from(folder))
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        raise NetworkError(f"ai-edge-litert cannot be loaded ({error}); use --segmenter background") from None
    with _loading, _without_standard_error():
        model = Interpreter(model_content=content, num_threads=1)
        model.allocate_tensors()
    return model, model.get_input_details()[0]["index"], [output["index"] for output in model.get_output_details()]


@contextmanager
def _without_standard_error() -> Iterator[None]:
    """The runtime's C++ announces itself there, and has no switch for it."""
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


@cache
def _anchors() -> Floats:
    """(2254, 2): where each of the detector's answers is measured from, as a share of the crop."""
    grids = [(np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells for cells in (28, 14, 7)]
    return np.concatenate([grid.repeat(count, axis=0) for grid, count in zip(grids, (2, 2, 6), strict=True)])
