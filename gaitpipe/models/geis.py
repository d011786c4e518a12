"""A caller's GEIs, of any usual size and type, as the product's own."""

import numpy as np
from numpy.typing import ArrayLike

from gaitpipe.errors import InputError
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.sources.images import align_gei


def as_geis(geis: ArrayLike) -> list[Image]:
    """Each of some grey images as uint8 of (128, 88). They may differ in size, and run to 1, 255 or 65,535."""
    try:
        images = [np.asarray(gei) for gei in geis]  # type: ignore[union-attr]
    except (TypeError, ValueError):
        raise InputError(f"GEIs must be arrays of (rows, columns), and this is a {type(geis).__name__}") from None
    return [_as_gei(image, number) for number, image in enumerate(images)]


def _as_gei(image: Image, number: int) -> Image:
    if image.ndim != 2 or image.dtype.kind not in "buif" or min(image.shape) < 8:
        raise InputError(
            f"a GEI is a grey image of (rows, columns), and GEI {number} is {image.dtype} of {image.shape}"
        )
    if image.shape == (GEI_HEIGHT, GEI_WIDTH) and image.dtype == np.uint8:
        return image
    figure = image.astype(np.float32)
    if not np.isfinite(figure).all() or figure.min() < -0.25 * figure.max():
        raise InputError(f"GEI {number} holds negative or missing values; a GEI runs from 0, on the background, upward")
    if image.shape == (GEI_HEIGHT, GEI_WIDTH) and (peak := float(figure.max())) < 256:
        return np.rint(figure * (255 if peak < 1.5 else 1)).clip(0, 255).astype(np.uint8)
    if figure.max() <= max(figure.min(), 0) or figure[:, [0, -1]].mean() > figure.max() / 2:
        raise InputError(f"GEI {number} is not a bright figure on black")
    try:
        return align_gei(figure * (255 / figure.max()))
    except InputError as error:
        raise InputError(f"GEI {number}: {error}") from None
