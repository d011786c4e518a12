"""`gaitpipe embed`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitpipe.cli.options import JOBS, READING, Inputs, ModelFile, shared_flags
from gaitpipe.cli.output import Output, counted, progress
from gaitpipe.config import Settings
from gaitpipe.lines import rounded


@shared_flags(*READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    inputs: Inputs,
    target: Annotated[Path, typer.Option("--output", metavar="FILE.npz", help="The NumPy file to write.")],
    model: ModelFile = None,
) -> None:
    """Save each walk's vector and measures, for use in other programs."""
    from gaitpipe.api.embed import embed

    results = embed(inputs, target, model=model, settings=settings, on_notice=output.notice, progress=progress)
    for row, result in enumerate(results):
        output.walk(result.source, result.walk, f"row {row}", row=row, view=rounded(result.view, 1))
    output.text(f"Saved {counted(len(results), 'vector')} in {target}." if results else "No walk, so nothing is saved.")
