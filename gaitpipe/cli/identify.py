"""`gaitpipe identify`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitpipe.cli.options import DECIDING, DEFAULT_GALLERY, JOBS, READING, GalleryFile, Inputs, shared_flags
from gaitpipe.cli.output import Output, progress, say
from gaitpipe.config import Settings
from gaitpipe.lines import KEYS, Line, match_line, notice_line

if TYPE_CHECKING:
    from gaitpipe.progress import Notice

MAX_CANDIDATE_COLUMNS = 100


@shared_flags(*DECIDING, *READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    inputs: Inputs,
    gallery: GalleryFile = DEFAULT_GALLERY,
    table: Annotated[Path | None, typer.Option("--csv", metavar="FILE", help="Also write the results as CSV.")] = None,
    annotate: Annotated[
        Path | None, typer.Option("--annotate", metavar="FOLDER", help="Write videos with outlines and names.")
    ] = None,
) -> None:
    """Name each walker in the inputs, or say "unknown"."""
    from gaitpipe.api.identify import identify
    from gaitpipe.api.reading import found_in
    from gaitpipe.datasets.inputs import identities
    from gaitpipe.files import OutputFile
    from gaitpipe.spreadsheet import csv_output

    target = table and OutputFile(table, "table", identities(found_in(inputs, settings)))

    def on_notice(notice: "Notice") -> None:
        output.notice(notice)
        if write and notice.status != "warning":
            write(notice_line(notice))

    matches = identify(inputs, gallery, settings=settings, annotate=annotate, on_notice=on_notice, progress=progress)
    ranks = range(1, min(settings.matching.top, MAX_CANDIDATE_COLUMNS) + 1)
    columns = [*KEYS, *(f"{column}_{rank}" for rank in ranks for column in ("candidate", "distance"))]
    columns += [f"probability_{rank}" for rank in ranks]
    with ExitStack() as stack:
        write = stack.enter_context(csv_output(target, columns)) if target else None
        for match in stack.enter_context(closing(matches)):
            if write:  # first, so that whatever was printed is in the table too
                write(flattened(match_line(match)))
            output.match(match)
    if annotate and not output.as_json:
        say(f"Annotated videos are in {annotate}.")


def flattened(line: Line) -> Line:
    """A JSON line as a row, with three columns for each candidate."""
    for rank, candidate in enumerate(line["candidates"], 1):
        line |= {f"candidate_{rank}": candidate["person"], f"distance_{rank}": candidate["distance"]}
        line[f"probability_{rank}"] = candidate["probability"]
    return line
