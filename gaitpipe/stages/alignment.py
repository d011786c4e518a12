"""Scale each silhouette to one height and centre it on its upper half."""

from collections.abc import Generator, Iterable

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Frame, Image, Silhouette
from gaitpipe.sources.images import upper_centroid


def align(frames: Iterable[Frame]) -> Generator[Frame, None, None]:
    """Set `aligned` on every silhouette that has no flaw, and `aligned_landmarks` if it has landmarks."""
    for frame in frames:
        if frame.silhouettes:
            bodies = [body if body.flaw else _with_aligned(body) for body in frame.silhouettes]
            frame = replace(frame, silhouettes=tuple(bodies))
        yield frame


def _with_aligned(body: Silhouette) -> Silhouette:
    landmarks = None
    if body.landmarks is not None:
        left, top, _, bottom = body.xyxy
        origin = left + upper_centroid(body.mask) + 0.5, top, 0
        landmarks = ((body.landmarks - origin) / (bottom - top, bottom - top, 1)).astype(np.float32)
    return replace(body, aligned=aligned(body.mask), aligned_landmarks=landmarks)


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
