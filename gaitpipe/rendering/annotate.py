"""A copy of a recording with each walker's outline, name and growing GEI."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import OutputError
from gaitpipe.pipeline import trace
from gaitpipe.records import GEI_HEIGHT, GEI_WIDTH, Frame, Image, Match
from gaitpipe.rendering.drawing import GREY, draw_label, draw_outline, track_colour
from gaitpipe.rendering.encoding import video_writer
from gaitpipe.rendering.energies import Energies
from gaitpipe.rendering.lettering import lettering
from gaitpipe.sources.inputs import Input, read_frames
from gaitpipe.sources.pictures import to_bgr

_LEAST_SIDE = 640  # smaller footage is enlarged, so that the lettering is legible
_FONT_PIXELS = 16
_GAP = 8
_PANEL_HEIGHT = GEI_HEIGHT + 2 * _FONT_PIXELS + 2 * _GAP
_NAME_REACH_SECONDS = 2.0  # before and after a walk, in which its track carries the name


def annotate(
    source: Input,
    matches: Iterable[Match],
    target: Path,
    settings: Settings = DEFAULTS,
    on_frame: Callable[[Frame], object] | None = None,
) -> Path:
    """Write `target` (.mp4), given the `matches` that were found in `source` with the same settings.

    This is a second pass, so a walker carries their final name from the first step, never an early guess.
    """
    if target.exists() and source.path.exists() and target.samefile(source.path):
        raise OutputError(f"cannot write {target}: it is the input itself; choose another folder")
    by_track: dict[int | None, list[Match]] = defaultdict(list)
    for match in matches:
        by_track[match.walk.track].append(match)
    energies = Energies()
    with closing(_filled_in(source, settings)) as frames, video_writer(target) as write:
        size = None
        for frame in frames:
            if on_frame:
                on_frame(frame)
            height, width = frame.picture.luma.shape
            zoom = max(_LEAST_SIDE / max(width, height), 1)
            size = size or (max(round(width * zoom), GEI_WIDTH + 2 * _GAP), round(height * zoom))
            energies.update(frame)
            names = {track: _name(by_track.get(track, ()), frame.seconds) for track in frame.tracks}
            write(np.vstack([_scene(frame, size, names), _panel(energies.geis, size[0], names)]), frame.seconds)
    return target


def _filled_in(source: Input, settings: Settings) -> Generator[Frame, None, None]:
    """The chain's records, and between them the frames that it skipped, with the outlines last seen."""
    with closing(trace(source, settings)) as records, closing(read_frames(source, settings)) as frames:
        last, coming = None, next(records, None)
        for frame in frames:
            if last and (coming is None or coming.closing or coming.seconds > frame.seconds):
                yield replace(frame, silhouettes=last.silhouettes, tracks=last.tracks, hint=last.hint)
            while coming and not coming.closing and coming.seconds <= frame.seconds:
                yield coming
                last, coming = coming, next(records, None)


def _name(matches: Sequence[Match], seconds: float) -> str | None:
    """The answer for a track's walk at this time, if it has one."""

    def away(match: Match) -> float:
        return max((match.walk.start or 0) - seconds, seconds - (match.walk.end or 0))

    nearest = min(matches, key=away, default=None)
    return None if nearest is None or away(nearest) > _NAME_REACH_SECONDS else nearest.person or "unknown"


def _scene(frame: Frame, size: tuple[int, int], names: dict[int, str | None]) -> Image:
    image = cv2.resize(to_bgr(frame.picture), size)
    scale = size[1] / len(frame.picture.luma)
    for body in frame.silhouettes:
        if body.track is not None:
            draw_outline(image, body, scale)
    for body in frame.silhouettes:
        if body.track is not None and (name := names.get(body.track)):
            left, top, right, _ = body.xyxy
            ink = lettering(name, _FONT_PIXELS)
            draw_label(image, ink, (left + right) / 2 * scale, top * scale - _GAP, track_colour(body.track))
    if frame.hint:
        draw_label(image, lettering(frame.hint, _FONT_PIXELS), 0, size[1], GREY)
    return image


def _panel(geis: dict[int, Image], width: int, names: dict[int, str | None]) -> Image:
    """The GEIs of the walkers, named ones first, as many as fit side by side."""
    panel = np.full((_PANEL_HEIGHT, width, 3), 28, np.uint8)
    tracks = sorted(geis, key=lambda track: (not names.get(track), track))
    for track, left in zip(tracks, range(_GAP, width - GEI_WIDTH, GEI_WIDTH + _GAP), strict=False):
        cell = panel[_GAP:-_GAP, left : left + GEI_WIDTH]
        cell[:GEI_HEIGHT] = geis[track][..., None]
        draw_label(
            cell, lettering(names.get(track) or f"track {track}", 14), GEI_WIDTH / 2, len(cell), track_colour(track)
        )
    return panel
