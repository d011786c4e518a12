"""Image files: one image as an array, a mask or a GEI, and what kind of image it is."""

import struct
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from gaitpipe.config import Kind
from gaitpipe.errors import InputError
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Image
from gaitpipe.sources.containers import picture_format
from gaitpipe.sources.pictures import MAX_SIDE, check_size

_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")
_MAX_LABELS = 32  # a mask with no higher value numbers the parts of the body
_FAINT = 0.08  # of a GEI's brightest level; JPEG ringing stays below it
_WHITE_LEVELS = (1, 255, 1023, 4095, 16383, 65535)  # floats, and values of 8 to 16 bits

Look = Kind | Literal["blank", "unclear"]


def _decode(path: str | Path) -> tuple[Image, str]:
    """An upright image at its own depth, and its channels: "L", "LA", "RGB" or "RGBA". The size is checked first."""
    import PIL.Image  # here, so that reading video does not pay for it
    import PIL.ImageOps

    try:
        if not Path(path).is_file():
            raise InputError("there is no such file")
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=_FORMATS) as image:
            check_size(*image.size)
            if image.mode == "RGB" and ";16" in str(image.tile):  # Pillow would keep only the upper 8 bits
                deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
                if deep is not None:
                    return deep[..., ::-1].astype(np.float32), "RGB"
            PIL.ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith(("I", "F")):
                return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0), "L"
            mode = ("L" if image.mode in ("1", "L", "LA") else "RGB") + "A" * image.has_transparency_data
            return np.asarray(image if image.mode == mode else image.convert(mode)), mode
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"the picture is past the limit of {MAX_SIDE} pixels a side") from error
    except (OSError, ValueError, SyntaxError, TypeError, OverflowError, struct.error) as error:  # as Pillow has them
        if cause := getattr(error, "strerror", None):
            raise InputError(f"the file cannot be read: {cause}") from error
        with Path(path).open("rb") as file:
            head = file.read(12)
        if name := picture_format(head):
            raise InputError(f"{name} pictures cannot be read; save them as JPEG or PNG") from error
        raise InputError("the file is not an image, or is damaged" if head else "the file is empty") from error


def read_image(path: str | Path) -> Image:
    """A frame of footage as grey or BGR: uint8, or float32 with the stored values where it has more than 8 bits."""
    image, mode = _decode(path)
    if mode.startswith("L"):
        return image if mode == "L" else image[..., 0]
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR if mode == "RGB" else cv2.COLOR_RGBA2BGR)


def white_level(images: Iterable[Image]) -> float:
    """The value of white in images of more than 8 bits. Cameras store 10 or 12 bits in 16, and do not say so."""
    peak = max(float(np.percentile(image[::4, ::4], 99.9)) for image in images)  # a hot pixel is no peak
    return next((level for level in _WHITE_LEVELS if peak <= level + 0.5), peak)


def _figure(image: Image, mode: str) -> Image:
    """One channel that is bright where the body is. An alpha channel is the body unless it is opaque throughout."""
    if mode == "L":
        return image
    channels = cv2.split(image)
    if mode.endswith("A") and (channels[-1].min() < channels[-1].max() or not channels[-1].any()):
        return channels[-1]
    return np.maximum.reduce(channels[: len(mode.rstrip("A"))])


def read_mask(path: str | Path) -> Image:
    """A silhouette as 0 and 255. It may be stored as 0 and 1, as part labels, in 16 bits, as alpha or dark on white."""
    return as_mask(_figure(*_decode(path)))


def as_mask(image: Image) -> Image:
    """A uint8 or float32 silhouette of one or three channels as 0 and 255."""
    figure = image if image.ndim == 2 else _figure(image, "RGB")
    peak = float(figure.max())
    level = 0 if figure.dtype == np.uint8 and peak <= _MAX_LABELS else peak / 2
    mask = cv2.threshold(figure, level, 255, cv2.THRESH_BINARY)[1].astype(np.uint8, copy=False)
    return ~mask if mask[0, 0] and _edge_brightness(mask) > 230 else mask


def read_gei(path: str | Path) -> Image:
    """A GEI image of any size and margin as 128 × 88, at full height and centred on its upper half."""
    figure = _figure(*_decode(path)).astype(np.float32)
    peak = float(figure.max())
    if peak <= max(figure.min(), 0):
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
    shift = (GEI_WIDTH - 1) / 2 - upper_centroid(body) * scale
    if scale == 1 and abs(shift - round(shift)) < 0.25:
        shift = round(shift)
    body = cv2.copyMakeBorder(body, 0, 0, 2, 2, cv2.BORDER_CONSTANT, value=0)
    matrix = np.array([[scale, 0, shift - 2 * scale], [0, scale, (scale - 1) / 2]])
    gei = cv2.warpAffine(body, matrix, (GEI_WIDTH, GEI_HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.clip(np.rint(gei), 0, 255).astype(np.uint8)


def upper_centroid(mask: Image) -> float:
    """The column, with its fraction, about which the upper half balances."""
    moments = cv2.moments(mask[: (len(mask) + 1) // 2])
    return moments["m10"] / moments["m00"] if moments["m00"] else (mask.shape[1] - 1) / 2


def _edge_brightness(figure: Image) -> float:
    return float(figure[:, [0, -1]].mean())


def recognise(path: str | Path) -> Look:
    """What an image file looks like."""
    return looks_of(*_decode(path))


def looks_of(image: Image, mode: str | None = None) -> Look:
    """A binary silhouette, a GEI, a frame of footage, nothing, or more than one of these."""
    mode = mode or ("L" if image.ndim == 2 else "RGB")
    step = max(max(image.shape[:2]) // 256, 1)
    image = image[::step, ::step]
    figure = _figure(image, mode).astype(np.float32)
    peak = float(figure.max())
    if peak <= max(figure.min(), 0):
        return "blank"
    if image.dtype == np.uint8 and peak <= _MAX_LABELS and len(np.unique(figure)) > 2:
        return "unclear"  # part labels, or a very dark frame
    figure *= 255 / peak
    if (figure < 8).mean() < 0.3:
        two_levels = ((figure < 8) | (figure > 247)).mean() > 0.98
        return "unclear" if two_levels else "footage"
    body = figure > 40
    between = body & (figure < 215)
    if between.sum() < 0.02 * body.sum():
        return "silhouettes"
    if mode == "RGB" and np.ptp(image, axis=2)[body].mean() > 0.04 * peak:
        return "footage"
    # A soft-edged silhouette is grey only along its outline, and a GEI wherever a limb has swung.
    if cv2.erode(between.view(np.uint8), np.ones((2, 3), np.uint8)).sum() < 0.02 * body.sum():
        return "silhouettes"
    rows, columns = np.flatnonzero(body.any(axis=1)), np.flatnonzero(body.any(axis=0))
    upright = len(rows) > 0.6 * len(figure) and len(rows) > len(columns)
    solid = (figure > 215).sum() > 0.1 * body.sum()
    return "gei" if upright and solid and _edge_brightness(figure) < 20 else "unclear"
