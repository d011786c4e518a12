"""What the person network's landmarks say of a walker's heading and legs. All are in body heights, as aligned."""

import numpy as np
from numpy.typing import NDArray

# Landmarks come in pairs, left then right.
NOSE, EYES, EARS, SHOULDERS = 0, [2, 5], [7, 8], [11, 12]
KNEES, ANKLES, HEELS, TOES = [25, 26], [27, 28], [29, 30], [31, 32]

FACE_DEPTH, FOOT_LENGTH, SHOULDER_WIDTH = 0.06, 0.11, 0.21
DEPTH_GAIN = 2.5  # a foot that is further off is seen higher up, by about this many times less
MAX_SIDE_ON_SINE = 0.42  # 25 degrees
MIN_SWING_RANGE = 0.08  # of feet that take turns
MAX_SWING = 0.3  # beyond it, an ankle was misplaced
LEG_ROWS = (0.72, 0.92, 0.98)  # below the crown, of the lower knee, ankle and toe of a whole silhouette
MAX_OVERHANG = 0.05


def facings(landmarks: NDArray[np.floating]) -> NDArray[np.complexfloating]:
    """Which way each of `landmarks` (n, 33, 3) faces, as 1 for right and 1j for toward the camera.

    Nose and toes point along the way, and the left shoulder is on the right of someone who comes nearer.
    """
    x = landmarks[..., 0].T
    nose, toes = (x[NOSE] - x[EARS].mean(axis=0)) / FACE_DEPTH, (x[TOES] - x[HEELS]).mean(axis=0) / FOOT_LENGTH
    return (nose + 2 * toes) / 3 + 1j * (x[SHOULDERS[0]] - x[SHOULDERS[1]]) / SHOULDER_WIDTH


def is_side_on(landmarks: NDArray[np.floating]) -> bool:
    """Whether nearly all are seen from the side, where the network often takes one leg for the other."""
    return bool(np.abs(np.sin(np.angle(facings(landmarks)))).mean() < MAX_SIDE_ON_SINE)


def swings(landmarks: NDArray[np.floating]) -> NDArray[np.floating]:
    """How far the left foot is ahead of the right one. It repeats at every stride, however the walker turns."""
    across, down = (landmarks[:, ANKLES[0], :2] - landmarks[:, ANKLES[1], :2]).T
    facing = np.exp(1j * np.angle(facings(landmarks)))
    return np.clip(across * facing.real + DEPTH_GAIN * down * facing.imag, -MAX_SWING, MAX_SWING)


def lacks_legs(landmarks: NDArray[np.floating]) -> bool:
    """Whether the skeleton goes on below the silhouettes, as it does behind a wall."""
    rows = np.median(landmarks[:, [KNEES, ANKLES, TOES], 1].max(axis=2), axis=0)
    return bool((rows - LEG_ROWS).mean() > MAX_OVERHANG)


def takes_steps(landmarks: NDArray[np.floating]) -> bool:
    """Whether the feet pass each other, which those of someone who sways or squats do not."""
    behind, ahead = np.quantile(swings(landmarks), (0.1, 0.9))
    return bool(ahead - behind > MIN_SWING_RANGE)
