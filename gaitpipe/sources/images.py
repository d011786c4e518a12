"""Image files: one image as an array, a mask or a GEI, and what kind of image it is."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from gaitpipe.config import Kind
from gaitpipe.errors import InputError
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.sources.pictures import check_size

_FAINT = 0.08  # of a GEI's brightest level; JPEG ringing stays below it


def read_image(path: str | Path, flags: int = cv2.IMREAD_ANYCOLOR) -> Image:
    """Decode an image file. By default it is upright, 8-bit, and grey or BGR."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"the file cannot be read: {error.strerror}") from error
    if not data:
        raise InputError("the file is empty")
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise InputError("the file is not an image, or is damaged")
    check_size(image.shape[1], image.shape[0])
    return image


def _figure(image: Image) -> Image:
    """One channel that is bright where the body is: the alpha channel if it shows anything, else the brightest."""
    if image.ndim == 2:
        return image
    if image.shape[2] == 4 and (image[..., 3].min() < image[..., 3].max() or not image[..., 3].any()):
        return image[..., 3]
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])


def read_mask(path: str | Path) -> Image:
    """A silhouette stored as 0 and 1, 0 and 255, 16 bits or an alpha channel, as 0 and 255."""
    figure = _figure(read_image(path, cv2.IMREAD_UNCHANGED))
    if figure.dtype != np.uint8:
        return (figure > figure.max() / 2).astype(np.uint8) * 255
    return cv2.threshold(figure, int(figure.max()) // 2, 255, cv2.THRESH_BINARY)[1]


def read_gei(path: str | Path) -> Image:
    """A GEI image of any size and margin as 128 × 88, at full height and centred on its upper half."""
    figure = _figure(read_image(path, cv2.IMREAD_UNCHANGED)).astype(np.float32)
    peak = float(figure.max())
    if not np.isfinite(figure).all() or peak <= figure.min():
        raise InputError("the image is blank")
    figure *= 255 / peak
    if _edge_brightness(figure) > 127:
        raise InputError("the image is not a GEI, which is a bright figure on black")
    return align_gei(figure)


def align_gei(figure: Image) -> Image:
    """Bring a float GEI, from 0 to 255, to the product's convention. One that is there already is not resampled."""
    rows = np.flatnonzero(figure.max(axis=1) > 255 * _FAINT)
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    if bottom - top < 16:
        raise InputError(f"the figure is {bottom - top} pixels high, and a GEI needs 16 or more")
    if len(figure) == GEI_HEIGHT and bottom - top >= GEI_HEIGHT - 2:
        top, bottom = 0, GEI_HEIGHT
    body = figure[top:bottom]
    if len(body) > GEI_HEIGHT:
        width = max(round(body.shape[1] * GEI_HEIGHT / len(body)), 1)
        body = cv2.resize(body, (width, GEI_HEIGHT), interpolation=cv2.INTER_AREA)
    scale = GEI_HEIGHT / len(body)
    columns = body[: len(body) // 2].sum(axis=0)
    centre = float(columns @ np.arange(len(columns)) / max(columns.sum(), 1e-6))
    shift = (GEI_WIDTH - 1) / 2 - centre * scale
    if scale == 1 and abs(shift - round(shift)) < 0.25:
        shift = round(shift)
    body = cv2.copyMakeBorder(body, 0, 0, 2, 2, cv2.BORDER_CONSTANT, value=0)
    matrix = np.array([[scale, 0, shift - 2 * scale], [0, scale, (scale - 1) / 2]])
    gei = cv2.warpAffine(body, matrix, (GEI_WIDTH, GEI_HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.clip(np.rint(gei), 0, 255).astype(np.uint8)


def _edge_brightness(figure: Image) -> float:
    return float(figure[:, [0, -1]].mean())


def recognise(path: str | Path) -> Kind | Literal["blank", "unclear"]:
    """What one image looks like: a binary silhouette, a GEI, a frame of footage, nothing, or more than one of these."""
    image = read_image(path, cv2.IMREAD_UNCHANGED)
    step = max(max(image.shape[:2]) // 256, 1)
    image = image[::step, ::step]
    figure = _figure(image).astype(np.float32)
    peak = float(figure.max())
    if not np.isfinite(figure).all() or peak <= figure.min():
        return "blank"
    figure *= 255 / peak
    if (figure < 8).mean() < 0.3:
        two_levels = ((figure < 8) | (figure > 247)).mean() > 0.98
        return "unclear" if two_levels else "footage"
    body = figure > 40
    between = body & (figure < 215)
    if between.sum() < 0.02 * body.sum():
        return "silhouettes"
    if image.ndim == 3 and np.ptp(image[..., :3], axis=2)[body].mean() > 0.04 * peak and image.shape[2] == 3:
        return "footage"
    # A soft-edged silhouette is grey only along its outline, and a GEI wherever a limb has swung.
    if cv2.erode(between.view(np.uint8), np.ones((2, 3), np.uint8)).sum() < 0.02 * body.sum():
        return "silhouettes"
    rows, columns = np.flatnonzero(body.any(axis=1)), np.flatnonzero(body.any(axis=0))
    upright = len(rows) > 0.6 * len(figure) and len(rows) > len(columns)
    solid = (figure > 215).sum() > 0.1 * body.sum()
    return "gei" if upright and solid and _edge_brightness(figure) < 20 else "unclear"
