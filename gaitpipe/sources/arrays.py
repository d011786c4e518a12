"""Frames or masks that are in memory already, as an input."""

import hashlib
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

import cv2
import numpy as np

from gaitpipe.config import Kind, Settings
from gaitpipe.errors import InputError
from gaitpipe.records import Frame, Image
from gaitpipe.sources.images import as_mask, looks_of
from gaitpipe.sources.pictures import check_size
from gaitpipe.sources.sequences import frames_of

MAX_PEEKED = 25  # frames of a generator that are looked at to tell footage from masks
_SHAPES = "(rows, columns) or (rows, columns, 3 or 4)"


class Arrays:
    """A list or array of images, which can be read again and again, or any other iterable, which is read once."""

    def __init__(self, images: Iterable[Any], fps: float) -> None:
        self.fps = fps
        self._stored = images if isinstance(images, Sequence | np.ndarray) else None
        self._token = os.urandom(16).hex()
        self._samples: list[Image] = []
        self._unread: Iterator[Any] | None = iter(images)

    @property
    def seconds(self) -> float | None:
        return None if self._stored is None else len(self._stored) / self.fps

    def identity(self) -> str:
        """A digest of the content, or for an iterator a text that no other input has."""
        if self._stored is None:
            return self._token
        digest = hashlib.sha256(repr(self.fps).encode())
        for image in self._stored:
            digest.update(np.ascontiguousarray(image).data)
        return digest.hexdigest()[:32]

    def recognise(self) -> Kind:
        """Footage or masks, by the first image that plainly is one of them. Those of an iterator are kept for later."""
        assert self._unread is not None
        candidates: Iterable[Any]
        if self._stored is None:
            candidates = islice(self._unread, MAX_PEEKED)
        else:
            count = len(self._stored)
            candidates = (self._stored[count * part // 8] for part in (4, 2, 6, 1, 7, 0)[: 6 * count])
        for image in candidates:
            self._samples.append(image := _checked(image).copy())  # a reader may fill one buffer again and again
            if (look := looks_of(image)) not in ("blank", "unclear"):
                return "footage" if look == "footage" else "silhouettes"
        if not self._samples:
            raise InputError("from_arrays was given no frames")
        return "silhouettes" if self._samples[0].ndim == 2 else "footage"

    def frames(self, settings: Settings, masks: bool) -> Generator[Frame, None, None]:
        images: Iterable[Any]
        if self._stored is not None:
            images = self._stored
        elif self._unread is None:
            raise InputError("these frames came from an iterator, which has been read; use a list to read them twice")
        else:
            images, self._unread = chain(self._samples, self._unread), None
        loaders = ((index, partial(_as_mask if masks else _checked, image)) for index, image in enumerate(images))
        return frames_of(loaders, self.fps, settings, masks, self._samples)


def _checked(image: Any) -> Image:
    """One frame as grey or BGR, at its own depth."""
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "biuf":
        what = f"an array of {image.dtype}" if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"each frame must be a NumPy array of numbers, not {what}")
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if not image.size or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)) or image.shape[1] <= 4:
        raise InputError(f"each frame must have the shape {_SHAPES}, not {image.shape}; give several frames")
    check_size(image.shape[1], image.shape[0])
    if image.dtype == bool:
        image = image.view(np.uint8)
    elif image.dtype != np.uint8:
        image = np.nan_to_num(image.astype(np.float32), copy=False, posinf=0, neginf=0)
    return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR) if image.shape[2:] == (4,) else image


def _as_mask(image: Any) -> Image:
    checked = _checked(image)
    if image.dtype.kind == "f" and checked.max() <= 1:  # probabilities, whose peak in an empty frame means nothing
        checked = (checked > 0.5).view(np.uint8)
    elif image.dtype.kind in "iu" and checked.dtype != np.uint8 and 0 <= checked.max() <= 255:
        checked = checked.clip(0).astype(np.uint8)
    return as_mask(checked)
