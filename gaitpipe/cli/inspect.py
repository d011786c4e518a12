"""`gaitpipe inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitpipe.cli.options import READING, shared_flags
from gaitpipe.cli.output import Output, counted, progress
from gaitpipe.config import Settings
from gaitpipe.errors import InputError


@shared_flags(*READING)
def command(
    settings: Settings,
    output: Output,
    source: Annotated[str, typer.Argument(metavar="INPUT", help="A video, or a folder of frames or silhouettes.")],
    folder: Annotated[Path, typer.Option("--output", metavar="FOLDER", help="Where the page goes.")],
    masks: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Also write each frame's foreground here, at full size.")
    ] = None,
) -> None:
    """Write a page that shows what each stage saw in one recording."""
    from gaitpipe.api.inspect import inspect

    try:
        found = inspect(source, folder, masks=masks, settings=settings, progress=progress)
    except InputError as error:
        output.nothing(source, str(error), failed=True)
        return
    for warning in found.warnings:
        output.warning(source, warning)
    counts = {"frames": found.frames, "tracks": found.tracks, "walks": found.walks}
    summary = f"no walk: {found.reason}" if found.reason else counted(found.walks, "walk")
    line = {"source": source, "status": "no_walk" if found.reason else "walk", "reason": found.reason}
    output.line(line | counts | {"page": str(found.page)}, f"{source}  {summary}", f"Open {found.page}")
