"""A copy of a recording with each walker's outline, number, name and growing GEI."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.records import Frame, Image, Match, Picture
from gaitpipe.rendering.commands import reading_options
from gaitpipe.rendering.drawing import FLEETING_SECONDS, GREY, Outline, track_colour
from gaitpipe.rendering.encoding import video_writer
from gaitpipe.rendering.labels import Label, draw_labels, tab
from gaitpipe.rendering.overlay import GEI_SIZE, Overlay
from gaitpipe.sources.inputs import Input, read_frames
from gaitpipe.sources.pictures import to_bgr

MIN_SIDE = 320  # smaller footage is enlarged, so that the lettering is legible
MARGIN = 4
PANEL_HEIGHT = GEI_SIZE[1] + 2 * MARGIN
PANEL_GREY = 28
CAVEAT_LETTERS = 38  # in a line
NAME_REACH_SECONDS = 2.0  # before and after a walker was seen walking, in which their track carries the answer
LEAD_SECONDS = 0.7  # before someone comes, from which every frame is shown
BUSY_GAP_SECONDS = 0.034  # footage of up to 30 frames a second keeps them all
EMPTY_GAP_SECONDS = 0.21


class Answer(NamedTuple):
    """What a match says, and of whom. It is small, as a long recording has many."""

    track: int | None
    start: float
    end: float
    label: str
    named: bool

    @classmethod
    def of(cls, match: Match) -> "Answer":
        walk = match.walk
        return cls(walk.track, *(walk.seen or (walk.start or 0, walk.end or 0)), match.label, match.person is not None)


def annotate(
    source: Input,
    overlays: Iterable[Overlay],
    answers: Iterable[Answer],
    target: Path,
    settings: Settings = DEFAULTS,
    on_frame: Callable[[Frame], object] | None = None,
) -> Path:
    """Write `target` (.mp4), given the overlays and answers that `source` gave with the same settings.

    This is a second pass, so a walker carries their final name from the first step, never an early guess.
    """
    by_track: dict[int | None, list[Answer]] = defaultdict(list)
    for answer in answers:
        by_track[answer.track].append(answer)
    playhead, canvas = _Playhead(iter(overlays), settings.input.max_jump_seconds), None
    with (
        closing(read_frames(source, settings, playhead)) as frames,
        video_writer(target, crf=27, preset="ultrafast") as write,
    ):
        for frame in frames:
            if on_frame:
                on_frame(frame)
            playhead.move_to(frame.seconds)
            canvas = canvas or _Canvas(frame.picture, _caveat(settings))
            canvas.draw_scene(frame, playhead, by_track)
            canvas.draw_panel(playhead.geis)
            write(canvas.image, frame.seconds)
    return target


def _caveat(settings: Settings) -> list[str]:
    """Lines that name the flags, since with others `enroll --track` would take a number for someone else's."""
    flags, toml = reading_options(settings)
    words = " ".join([*flags, "--config"] if toml else flags)
    return textwrap.wrap(f"Track numbers hold with {words}", CAVEAT_LETTERS, break_on_hyphens=False) if words else []


class _Playhead:
    """The overlays on either side of a time. It is also the video's `Demand`: an empty scene needs few frames."""

    def __init__(self, overlays: Iterator[Overlay], jump_seconds: float) -> None:
        self._overlays, self._jump_seconds = overlays, jump_seconds
        self.last, self._coming = Overlay(-math.inf), self._next()
        self.geis: Mapping[int, Image] = {}
        self.gap_seconds, self.empty = 0.0, False

    def move_to(self, seconds: float) -> None:
        while self._coming.seconds <= seconds:
            self.last, self._coming = self._coming, self._next()
            self.geis = self.geis if self.last.geis is None else self.last.geis
        quiet = self._coming.seconds - seconds - LEAD_SECONDS if self.last.is_empty else 0
        self.gap_seconds = EMPTY_GAP_SECONDS if quiet > 0 else BUSY_GAP_SECONDS
        self.empty = quiet > self._jump_seconds

    def shift(self, outline: Outline, seconds: float) -> tuple[float, float]:
        """How far a walker has come since their last outline, in a frame that the stages left out."""
        later = next((other for other in self._coming.outlines if other.track == outline.track), outline)
        share = (seconds - self.last.seconds) / (self._coming.seconds - self.last.seconds)
        if later is outline or not share:
            return 0, 0
        (x, y), (later_x, later_y) = outline.centre(), later.centre()
        return share * (later_x - x), share * (later_y - y)

    def shows_nobody_new(self, before: Picture, after: Picture) -> bool:
        return True

    def _next(self) -> Overlay:
        return next(self._overlays, Overlay(math.inf))


class _Canvas:
    """The footage above, a panel of GEIs below, and under that the caveat if there is one."""

    def __init__(self, first: Picture, caveat: Sequence[str]) -> None:
        height, width = first.luma.shape
        zoom = max(MIN_SIDE / max(width, height), 1)
        self._size = max(round(width * zoom), 2 * GEI_SIZE[0]) & ~1, max(round(height * zoom) & ~1, 2)
        lines = [tab(line, GREY, solid=False)[:, : self._size[0]] for line in caveat]
        tops = np.cumsum([self._size[1], PANEL_HEIGHT, *map(len, lines)])
        self.image = np.full((tops[-1] + tops[-1] % 2, self._size[0], 3), PANEL_GREY, np.uint8)
        self._scene, self._panel, *footer = np.vsplit(self.image, tops)
        for place, line in zip(footer, lines, strict=False):
            place[:, : line.shape[1]] = line
        self._geis: Mapping[int, Image] | None = None
        self._first_seen: dict[int | None, float] = {}

    def draw_scene(self, frame: Frame, playhead: _Playhead, answers: Mapping[int | None, Sequence[Answer]]) -> None:
        scene = self._scene
        cv2.resize(to_bgr(frame.picture), self._size, scene)
        scale, labels = len(scene) / len(frame.picture.luma), []
        if hint := playhead.last.hint:
            labels.append(Label(tab(hint, GREY, solid=False), (0, len(scene), 0, len(scene)), GREY))
        for outline in sorted(playhead.last.outlines, key=lambda outline: outline.track or 0):
            outline.draw(scene, scale, shift := playhead.shift(outline, frame.seconds))
            answer, colour = _answer_at(answers.get(outline.track, ()), frame.seconds), track_colour(outline.track)
            since = self._first_seen.setdefault(outline.track, frame.seconds)
            if not answer and frame.seconds - since < FLEETING_SECONDS:
                continue
            text = f"#{outline.track} {answer.label}" if answer else f"#{outline.track}"
            labels.append(
                Label(tab(text, colour, solid=bool(answer and answer.named)), outline.box(scale, shift), colour)
            )
        draw_labels(scene, labels)

    def draw_panel(self, geis: Mapping[int, Image]) -> None:
        """As many as fit side by side."""
        if geis is self._geis:
            return
        self._geis, panel = geis, self._panel
        panel[:] = PANEL_GREY
        width = GEI_SIZE[0]
        for track, left in zip(sorted(geis), range(MARGIN, self._size[0] - width, width + MARGIN), strict=False):
            cell = panel[MARGIN:-MARGIN, left : left + width]
            cell[:] = geis[track][..., None]
            number = tab(str(track), track_colour(track), solid=False)[:, :width]
            cell[: len(number), : number.shape[1]] = number


def _answer_at(answers: Sequence[Answer], seconds: float) -> Answer | None:
    def away(answer: Answer) -> float:
        return max(answer.start - seconds, seconds - answer.end)

    nearest = min(answers, key=away, default=None)
    return nearest if nearest and away(nearest) <= NAME_REACH_SECONDS else None
