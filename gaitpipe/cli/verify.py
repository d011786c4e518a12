"""`gaitpipe verify`."""

from typing import Annotated

import typer

from gaitpipe.cli.options import FALSE_MATCH_RATE, READING, ModelFile, shared_flags
from gaitpipe.cli.output import Output, progress
from gaitpipe.config import Settings
from gaitpipe.lines import percent, rounded

Recording = Annotated[str, typer.Argument(metavar="INPUT", help="A video, a folder of numbered images, or a GEI.")]


@shared_flags(FALSE_MATCH_RATE, *READING)
def command(
    settings: Settings,
    output: Output,
    first: Recording,
    second: Recording,
    model: ModelFile = None,
    track: Annotated[
        tuple[int, int] | None, typer.Option("--track", metavar="N M", help="The track in each input; 0 for any.")
    ] = None,
) -> None:
    """Say whether two inputs show the same person. It needs no gallery."""
    from gaitpipe.api.verify import try_verify
    from gaitpipe.gallery.store import as_model

    verdict = try_verify((first, second), as_model(model), track, settings, output.notice, progress)
    if verdict:
        figures = {name: rounded(getattr(verdict, name)) for name in ("distance", "threshold", "probability")}
        answer = "same person" if verdict.same_person else "not shown to be the same person"
        output.line(
            {"same_person": verdict.same_person, **figures, "sources": verdict.sources},
            f"{answer}  ({percent(verdict.probability)}, distance {verdict.distance:.2f}, "
            f"threshold {verdict.threshold:.2f})",
        )
