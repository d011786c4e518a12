"""The chain of stages, from frames to walks. Files, cameras and batches all go through it."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing

from msgspec.structs import replace

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.records import Frame, NoWalk, Walk
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import Input, read_frames
from gaitpipe.sources.overlap import overlapped
from gaitpipe.stages.alignment import align
from gaitpipe.stages.cycles.detection import detect_cycles
from gaitpipe.stages.energy import average
from gaitpipe.stages.outcomes import walks_of
from gaitpipe.stages.pacing import Pace
from gaitpipe.stages.segmentation import chosen_segmenter
from gaitpipe.stages.segmentation.stored import stored_masks
from gaitpipe.stages.silhouettes import extract_silhouettes
from gaitpipe.stages.tracking.association import track


def process(
    frames: Iterable[Frame], settings: Settings = DEFAULTS, *, live: bool = False, masks: bool = False
) -> Generator[Frame, None, None]:
    """Pass frames through every stage up to GEIs. `live` reads no frame ahead; `masks` says they are silhouettes."""
    try:
        stream = (stored_masks if masks else chosen_segmenter(settings))(frames, settings, live=live)
        stream = track(extract_silhouettes(stream, settings))
        yield from average(detect_cycles(align(stream), settings))
    finally:
        if isinstance(frames, Generator):
            frames.close()


def trace(source: Input, settings: Settings = DEFAULTS, *, every_frame: bool = False) -> Generator[Frame, None, None]:
    """The chain's records for a video or an image folder. Unless `every_frame`, those that gait needs."""
    if every_frame:
        settings = replace(settings, input=replace(settings.input, most_fps=1e6, skip_frames=False))
    pace = Pace(settings)
    frames = overlapped(read_frames(source, settings, pace if settings.input.skip_frames else None), pace.publish)
    with closing(process(frames, settings, masks=source.kind == "silhouettes")) as records:
        for record in records:
            pace.see(record)
            yield record


def read_walks(
    source: Input, settings: Settings = DEFAULTS, on_frame: Callable[[Frame], object] | None = None
) -> Generator[Walk | NoWalk, None, None]:
    """The walks of any input as they end, or one `NoWalk`. `on_frame` is called with every record on the way."""
    if source.kind == "gei":
        yield Walk(read_gei(source.path))
        return
    with closing(trace(source, settings)) as frames:
        yield from walks_of(frames, on_frame)
