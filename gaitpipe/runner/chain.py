"""One input through the pipeline, in whichever process this is."""

import math
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from typing import Any

from gaitpipe.config import Settings
from gaitpipe.datasets.converted import StoredInput, read_stored
from gaitpipe.datasets.records import Reading
from gaitpipe.errors import InputError
from gaitpipe.pipeline import process_input
from gaitpipe.records import Frame, NoWalk, Walk
from gaitpipe.runner.child import Beat
from gaitpipe.runner.pieces import Crowded, Piece, Seam, Stitcher, first_piece
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import Input, stated_length
from gaitpipe.stages.outcomes import WhyNoWalk, judged_gei

Observer = Callable[[Input], Callable[[Frame], object]]
"""Makes, where an input is read, an object that is called with each of its records and returned as `observed`."""


def seconds_to_read(item: Input, settings: Settings) -> float | None:
    """The length of the part that was asked for, as far as a header tells it."""
    length = min(_stated_length(item), settings.input.end_seconds or math.inf) - settings.input.start_seconds
    return length if 0 < length < math.inf else None


def _stated_length(item: Input) -> float:
    with suppress(InputError):
        return stated_length(item) or math.inf
    return math.inf


def read_parts(
    item: Input,
    settings: Settings,
    beat: Beat,
    observer: Observer | None = None,
    every_frame: bool = False,
    share_out: bool = False,
) -> Generator[Any, None, None]:
    """Yield what an input gives, as a Reading for each episode and a last one for how it ended.

    An episode is over when everyone who was in view with its walkers has left, so its names can be settled.
    With `share_out`, a long recording is not read, and yields its first Piece for the caller to share out.
    """
    if isinstance(item, StoredInput):
        yield read_stored(item, settings)
        return
    if item.kind == "gei":
        yield _read_gei(item)
        return
    piece: Piece | None = first_piece(item, settings, _stated_length(item))
    assert piece
    if share_out and not piece.is_last:
        yield piece
        return
    watch = observer(item) if observer else None
    stitcher, span = Stitcher(item.source), (piece.edges[0], piece.edges[-1])

    def see(frame: Frame) -> None:
        if watch is not None and (shown := stitcher.own_frame(frame)):
            watch(shown)

    while piece:
        current, piece = piece, None
        for part in read_piece(item, settings, current, beat, every_frame, None if watch is None else see, span):
            if isinstance(part, Seam):
                piece = stitcher.cross(current, part)
            elif isinstance(part, Reading):
                yield from stitcher.add(part)
    yield stitcher.finish(watch)


def _read_gei(item: Input) -> Reading:
    try:
        found = judged_gei(read_gei(item.path))
    except InputError as error:
        return Reading(item.source, reason=str(error), failed=True)
    return Reading(item.source, (found,)) if isinstance(found, Walk) else Reading(item.source, reason=found.reason)


def read_piece(
    item: Input,
    settings: Settings,
    piece: Piece,
    beat: Beat,
    every_frame: bool = False,
    watch: Callable[[Frame], object] | None = None,
    span: tuple[float, float] | None = None,
) -> Generator[Reading | Seam | Crowded, None, None]:
    """Yield a piece's episodes, and then its Seam unless the recording has ended. Progress is over `span`."""
    outcomes, episode, seams = WhyNoWalk(), _Episode(item.source), piece.seam_finder()
    start, end = span or piece.span
    seconds, blank_frames = start, 0
    seam: Seam | Crowded | None = None

    def share() -> float:
        return (seconds - start) / (end - start) if end > start else 0.0

    try:
        with closing(process_input(item, piece.settings(settings), every_frame=every_frame)) as frames:
            for frame in frames:
                seconds = frame.seconds
                beat(share)
                if watch:
                    watch(frame)
                blank_frames += item.kind == "silhouettes" and not frame.patches and not frame.closing
                episode.missed += outcomes.see(frame)
                if episode.ends_with(frame):
                    yield episode.flush()
                if seams and (seam := seams(frame)):
                    break
        last = outcomes.finish()
        episode.missed += [one for one in last if one.track is not None]
        reason = next((one.reason for one in last if one.track is None), None)
        yield episode.flush(reason=reason, blank_frames=blank_frames)
    except InputError as error:
        yield episode.flush(reason=str(error), failed=True)
    if seam:
        yield seam


class _Episode:
    """Gathers walks until the tracks that were open when each ended have closed."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.walks: list[Walk] = []
        self.missed: list[NoWalk] = []
        self.warnings: dict[str, None] = {}
        self.awaited: set[int] = set()
        self.needs_network = False

    def ends_with(self, frame: Frame) -> bool:
        self.needs_network |= frame.needs_network
        if frame.warnings:
            self.warnings.update(dict.fromkeys(frame.warnings))
        if frame.walks:
            self.walks += frame.walks
            self.awaited.update(frame.tracks)
        return bool(self.walks or self.missed) and self.awaited.isdisjoint(frame.tracks)

    def flush(self, **ending: Any) -> Reading:
        found = tuple(self.walks), tuple(self.missed)
        part = Reading(self.source, *found, warnings=tuple(self.warnings), needs_network=self.needs_network, **ending)
        self.walks, self.missed, self.warnings, self.awaited = [], [], {}, set()
        return part
