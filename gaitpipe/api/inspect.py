"""`inspect`: run one input through the pipeline, and write down what each stage saw."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
from msgspec import Struct

from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.datasets.inputs import find_inputs
from gaitpipe.errors import GaitpipeError, InputError, OutputError
from gaitpipe.files import written_whole
from gaitpipe.pipeline import trace
from gaitpipe.records import Frame, NoWalk
from gaitpipe.rendering.drawing import full_size_foreground
from gaitpipe.rendering.observing import Observer
from gaitpipe.rendering.page import render_gei_page, render_page
from gaitpipe.sources.images import read_gei
from gaitpipe.sources.inputs import Input, Unreadable
from gaitpipe.stages.outcomes import walks_of


class Inspection(Struct, frozen=True):
    """Where the page is, and what was counted. `reason` says why there was no walk."""

    page: Path
    frames: int
    tracks: int
    walks: int
    reason: str | None = None
    warnings: tuple[str, ...] = ()


def inspect(
    source: str | Path,
    output: str | Path,
    *,
    masks: str | Path | None = None,
    settings: Settings = DEFAULTS,
    on_frame: Callable[[Frame], object] | None = None,
) -> Inspection:
    """Write `<output>/<input's name>.html`, and with `masks` each frame's foreground as `<masks>/000000.png` onward."""
    item = _only_input(source, settings)
    page = Path(output) / f"{(item.path.name or item.path.resolve().name)[:60]}.html"
    if item.kind == "gei":
        _write(page, render_gei_page(item.source, read_gei(item.path)))
        return Inspection(page, 0, 0, 1)
    if masks is not None and Path(masks).resolve() == item.path.resolve():
        raise OutputError(f"cannot write masks to {masks}: it is the input itself; choose another folder")
    seen, reason = Observer(), None

    def watch(frame: Frame) -> None:
        seen(frame)
        if masks is not None and not frame.closing:
            with written_whole(Path(masks, f"{frame.index:06d}.png")) as partial:
                partial.write_bytes(cv2.imencode(".png", full_size_foreground(frame))[1].tobytes())
        if on_frame:
            on_frame(frame)

    with closing(trace(item, settings, every_frame=masks is not None)) as frames:
        for result in walks_of(frames, watch):
            if isinstance(result, NoWalk):
                reason = result.reason
    _write(page, render_page(item.source, seen, reason))
    return Inspection(page, seen.all_frames.count, seen.tracks_seen, seen.walks_seen, reason, tuple(seen.warnings))


def _only_input(source: str | Path, settings: Settings) -> Input:
    first, *others = islice(find_inputs([source], settings), 2)
    if others:
        raise GaitpipeError(f"{source} holds several inputs, and inspect takes one, such as {first.source}")
    if isinstance(first, Unreadable):
        raise InputError(first.reason)
    return first


def _write(page: Path, html: str) -> None:
    with written_whole(page) as partial:
        partial.write_text(html, encoding="utf-8", errors="backslashreplace")
