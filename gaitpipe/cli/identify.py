"""`gaitpipe identify`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gaitpipe.cli.options import DECIDING, DEFAULT_GALLERY, JOBS, READING, GalleryFile, Inputs, shared_flags
from gaitpipe.cli.output import Output, progress, say
from gaitpipe.config import Settings
from gaitpipe.errors import OutputError
from gaitpipe.files import is_there
from gaitpipe.lines import KEYS, Line, blank_line, match_line

if TYPE_CHECKING:
    from gaitpipe.progress import Notice

MOST_CANDIDATE_COLUMNS = 100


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
    from gaitpipe.spreadsheet import csv_writer

    # `--csv *.mp4` would otherwise overwrite the first video.
    if table and is_there(table) and not (table.is_file() and table.suffix.lower() == ".csv"):
        raise OutputError(f"--csv {table} is there already and is no .csv file; name another")

    def on_notice(notice: "Notice") -> None:
        output.notice(notice)
        if write and notice.status != "warning":
            write(blank_line(notice.source, notice.status, notice.reason))

    matches = identify(inputs, gallery, settings=settings, annotate=annotate, on_notice=on_notice, progress=progress)
    ranks = range(1, min(settings.matching.top, MOST_CANDIDATE_COLUMNS) + 1)
    columns = [*KEYS, *(f"{column}_{rank}" for rank in ranks for column in ("candidate", "distance"))]
    with ExitStack() as stack:
        write = stack.enter_context(csv_writer(table, columns)) if table else None
        for match in stack.enter_context(closing(matches)):
            output.match(match)
            if write:
                write(flattened(match_line(match)))
    if annotate and not output.as_json:
        say(f"Annotated videos are in {annotate}.")


def flattened(line: Line) -> Line:
    """A JSON line as a row, with two columns for each candidate."""
    for rank, candidate in enumerate(line["candidates"], 1):
        line |= {f"candidate_{rank}": candidate["person"], f"distance_{rank}": candidate["distance"]}
    return line
