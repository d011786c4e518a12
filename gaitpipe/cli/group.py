"""`gaitpipe group`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitpipe.cli.options import DECIDING, DEFAULT_GALLERY, JOBS, READING, Inputs, ModelFile, shared_flags
from gaitpipe.cli.output import Output, progress
from gaitpipe.config import Settings
from gaitpipe.lines import answer_fields, counted

GALLERY_HELP = f"A gallery that may know their names.  [default: {DEFAULT_GALLERY}, if it is there]"


@shared_flags(*DECIDING, *READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    inputs: Inputs,
    gallery: Annotated[Path | None, typer.Option("--gallery", metavar="FILE", help=GALLERY_HELP)] = None,
    model: ModelFile = None,
) -> None:
    """Group the walks in the inputs into people. It needs no gallery."""
    from gaitpipe.api.group import group

    gallery = gallery or (DEFAULT_GALLERY if DEFAULT_GALLERY.is_file() else None)
    groups = group(inputs, gallery, model=model, settings=settings, on_notice=output.notice, progress=progress)
    for one in groups:
        name = f": {one.match.label}" if one.match else ""
        output.text(f"Group {one.number}{name}, {counted(len(one.walks), 'walk')}")
        for walk, source in zip(one.walks, one.sources, strict=True):
            output.walk(source, walk, indent=2, group=one.number, **(answer_fields(one.match) if one.match else {}))
    if walks := sum(len(one.walks) for one in groups):
        advice = "One person may be in several; name and merge them with `gaitpipe review`."
        output.text(f"{counted(walks, 'walk')} in {counted(len(groups), 'group')}. {advice}")
