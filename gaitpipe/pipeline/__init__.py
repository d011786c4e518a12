"""The way from frames to walks. Files, cameras and batches all go through it."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import count

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.pipeline.auto import Auto
from gaitpipe.pipeline.chain import HeldOutlines, after_segmenter
from gaitpipe.records import Frame
from gaitpipe.sources.inputs import Input, read_frames
from gaitpipe.sources.overlap import overlapped
from gaitpipe.stages.pacing import Pace
from gaitpipe.stages.segmentation import chosen_segmenter
from gaitpipe.stages.segmentation.stored import stored_masks

LEAD_IN_SECONDS = 8.0  # read before the start that was asked for, so that the scene is known as in a whole reading


def process(
    frames: Iterable[Frame], settings: Settings = DEFAULTS, *, live: bool = False, masks: bool = False
) -> Generator[Frame, None, None]:
    """Pass frames through every stage up to GEIs. `live` reads no frame ahead; `masks` says they are silhouettes."""
    return _process(frames, settings, live, masks)


def process_input(
    source: Input, settings: Settings = DEFAULTS, *, every_frame: bool = False
) -> Generator[Frame, None, None]:
    """The chain's records for a video or an image folder. Unless `every_frame`, those that gait needs."""
    if every_frame:
        settings = replace(settings, input=replace(settings.input, most_fps=1e6, skip_frames=False))
    masks, start = source.kind == "silhouettes", settings.input.start_seconds
    earlier = replace(settings.input, start_seconds=start if masks else max(start - LEAD_IN_SECONDS, 0))
    pace = Pace(settings)
    frames = read_frames(source, replace(settings, input=earlier), pace if settings.input.skip_frames else None)
    record = None
    with closing(_process(overlapped(frames, pace.publish), settings, False, masks, pace, start - 1e-6)) as records:
        for record in records:
            if record.seconds >= start - 1e-6:
                yield record
    if record and record.seconds < start - 1e-6:
        yield from process(read_frames(source, settings), settings, masks=masks)  # which says why there is no frame


def _process(
    frames: Iterable[Frame], settings: Settings, live: bool, masks: bool, pace: Pace | None = None, start: float = 0
) -> Generator[Frame, None, None]:
    """Frames before `start` only teach the segmenter. `pace` is shown each record as soon as it is made."""
    try:
        name, numbers = None if masks else settings.segmentation.segmenter, count(1)
        auto = Auto(settings, numbers, live=live, pace=pace) if name == "auto" else None
        segmenter = stored_masks if masks else chosen_segmenter(settings)
        stream = auto.segment(frames) if auto else segmenter(frames, settings, live=live)
        if start > 0:
            stream = (
                f if f.seconds >= start else replace(f, patches=(), background=None, hint=None, cut=False)
                for f in stream
            )
        stream = after_segmenter(stream, settings, numbers)
        if pace:
            stream = _shown_to(pace.see, stream)
        if auto:
            stream = auto.redo(stream)
        elif name == "person":
            stream = map(HeldOutlines(), stream)
        yield from stream
    finally:
        if isinstance(frames, Generator):
            frames.close()


def _shown_to(see: Callable[[Frame], object], frames: Iterable[Frame]) -> Iterator[Frame]:
    for frame in frames:
        see(frame)
        yield frame
