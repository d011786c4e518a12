"""Scale each silhouette to one height and centre it on its upper half."""

from collections.abc import Generator, Iterable

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Frame, Image


def align(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Set `aligned` on every silhouette that has no flaw."""
    for frame in frames:
        if frame.silhouettes:
            bodies = [body if body.flaw else replace(body, aligned=aligned(body.mask)) for body in frame.silhouettes]
            frame = replace(frame, silhouettes=tuple(bodies))
        yield frame


def aligned(mask: Image) -> Image:
    """A mask that is cropped tightly above and below, as 128 × 88 with its upper half's centroid in the middle."""
    height, width = mask.shape
    stretch = 1.0
    if height > 2 * GEI_HEIGHT:  # interpolation alone would skip pixels
        mask = cv2.resize(mask, (-(-width * GEI_HEIGHT // height), GEI_HEIGHT), interpolation=cv2.INTER_AREA)
        stretch = mask.shape[1] / (width * GEI_HEIGHT / height)
    down = len(mask) / GEI_HEIGHT
    across = down * stretch
    # Maps each pixel of the result to the mask. A row is added above and below so that the ends do not fade.
    padded = cv2.copyMakeBorder(mask, 1, 1, 0, 0, cv2.BORDER_REPLICATE)
    source = np.array([[across, 0, upper_centroid(mask) - across * (GEI_WIDTH - 1) / 2], [0, down, (down + 1) / 2]])
    return cv2.warpAffine(padded, source, (GEI_WIDTH, GEI_HEIGHT), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def upper_centroid(mask: Image) -> float:
    """The column, with its fraction, about which the upper half balances."""
    moments = cv2.moments(mask[: (len(mask) + 1) // 2])
    return moments["m10"] / moments["m00"] if moments["m00"] else (mask.shape[1] - 1) / 2
