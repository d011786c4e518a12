"""What a model sees of a GEI."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image

Vectors = NDArray[np.float32]


def pixels(geis: Image) -> Vectors:
    """GEIs (n, 128, 88) at half size, from 0 to 1, as (n, 64, 44)."""
    small = cv2.resize(geis.reshape(-1, GEI_WIDTH), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return small.reshape(-1, GEI_HEIGHT // 2, GEI_WIDTH // 2) * np.float32(1 / 255)
