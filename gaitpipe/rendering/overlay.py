"""What an annotated video shows on top of the footage, noted while the recording is read for its walks.

It goes to a file, so that a recording may have any length and the stages need not run a second time.
"""

import pickle
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import cv2
from msgspec import Struct

from gaitpipe.records import Frame, Image
from gaitpipe.rendering.drawing import Outline, is_between_looks
from gaitpipe.rendering.energies import Energies

GEI_SIZE = 66, 96
GEI_SECONDS = 0.3  # between pictures of the growing GEIs


class Overlay(Struct, frozen=True):
    """One frame's outlines and hint. `geis` are those of the open tracks, or None if the last ones still serve."""

    seconds: float
    outlines: tuple[Outline, ...] = ()
    hint: str | None = None
    geis: dict[int, Image] | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.outlines or self.hint)


class OverlayRecorder:
    """Call it with each record of a stream, up to the closing one. Of empty frames, it notes only the first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._energies = Energies()
        self._waiting: list[Overlay] = []
        self._was_empty = True
        self._geis_due = 0.0

    def __call__(self, frame: Frame) -> None:
        outlines = tuple(Outline.of(body) for body in frame.silhouettes if body.track is not None)
        self._energies.update(frame)
        empty = not (outlines or frame.hint)
        if not (frame.closing or is_between_looks(frame) or (empty and self._was_empty)):
            geis: dict[int, Image] | None = {} if empty else None
            if not empty and frame.seconds >= self._geis_due:
                self._geis_due = frame.seconds + GEI_SECONDS
                geis = {track: cv2.resize(gei, GEI_SIZE) for track, gei in self._energies.geis.items()}
            self._waiting.append(Overlay(frame.seconds, outlines, frame.hint, geis))
            self._was_empty = empty
        if frame.closing or len(self._waiting) >= 100:
            with self.path.open("ab") as file:
                pickle.dump(self._waiting, file)
            self._waiting.clear()


def read_overlays(path: Path) -> Generator[Overlay, None, None]:
    """What a recorder wrote. The file must be in a private folder of this call's own making, as it is unpickled."""
    with suppress(EOFError, FileNotFoundError), path.open("rb") as file:
        while True:
            yield from pickle.load(file)
