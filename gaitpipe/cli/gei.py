"""`gaitpipe gei`"""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from gaitpipe.cli.options import JOBS, READING, Inputs, shared_flags
from gaitpipe.cli.output import Output, counted, progress, say
from gaitpipe.config import Settings
from gaitpipe.errors import SettingsError

if TYPE_CHECKING:
    from gaitpipe.batch.convert import Converted

LAYOUT_HELP = 'Read person, sequence and view from names: "{person}-{sequence}-{view}" fits 001-nm-01-090.avi.'


@shared_flags(*READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    inputs: Inputs,
    folder: Annotated[Path, typer.Option("--output", metavar="FOLDER", help="Where the GEIs and the manifest go.")],
    per_cycle: Annotated[bool, typer.Option("--per-cycle", help="Write a GEI for each gait cycle.")] = False,
    size: Annotated[str, typer.Option(metavar="HxW", help="The height and width of the images.")] = "128x88",
    silhouettes: Annotated[
        Literal["png", "opengait"] | None, typer.Option(metavar="png|opengait", help="Write aligned silhouettes too.")
    ] = None,
    layout: Annotated[str | None, typer.Option(metavar="PATTERN", help=LAYOUT_HELP)] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Remove the files of inputs that no longer exist.")] = False,
) -> None:
    """Convert videos and silhouette folders to GEIs. Run again, it does only what is new or changed."""
    from gaitpipe.batch.convert import conversion
    from gaitpipe.batch.export import Options
    from gaitpipe.datasets.converted import CONTACT_SHEET, MANIFEST
    from gaitpipe.datasets.layouts import PEOPLE

    tally: Counter[str] = Counter()
    with conversion(inputs, folder, settings, Options(per_cycle, parse_size(size), silhouettes), layout) as run:
        for remark in run.remarks:
            say(f"warning: {remark}")
        if not run.layout:
            say("warning: the first folders look like views, so the manifest names nobody; give --layout")
        elif run.layout is not PEOPLE and not layout:
            say(f"The inputs are laid out as {run.layout.name}.")
        elif not layout and (names := run.doubtful_people()):
            advice = "if the people are the folders in those, add --layout '{person}/*'"
            say(f"warning: the folders that you gave, such as {names[0]}, are taken for people; {advice}")
        if scheduler and run.stale:
            say(f"Sending {counted(len(run.stale), 'input')} to the cluster; they wait there until it has a worker.")
        try:
            with closing(run.results(progress, scheduler, prune)) as results:
                for converted in results:
                    report(converted, folder, output, tally)
        except KeyboardInterrupt:
            say("Interrupted. The same command resumes where this run stopped.")
            raise
    say(summary(tally))
    say(f"See {folder / MANIFEST}" + (f" and {folder / CONTACT_SHEET}" if tally["walks"] else ""))
    if run.gone:
        fate = "were removed" if prune else "are kept; --prune removes them"
        say(f"The files of {counted(len(run.gone), 'input')}, since deleted or replaced, {fate}.")


def parse_size(text: str) -> tuple[int, int]:
    try:
        height, width = map(int, text.lower().replace("×", "x").split("x"))
    except ValueError:
        raise SettingsError(f"--size {text}: expected HxW, such as 64x44") from None
    return height, width


def report(converted: "Converted", folder: Path, output: Output, tally: Counter[str]) -> None:
    for saved in converted.walks:
        files = [str(folder / image.file) for image in saved.images]
        note = f"-> {files[0]}" + (f" and {len(files) - 1} more" if files[1:] else "")
        silhouettes = saved.silhouettes and str(folder / saved.silhouettes)
        output.walk(
            converted.source,
            saved,
            note,
            files=files,
            silhouettes=silhouettes,
            unchanged=converted.unchanged,
        )
        tally.update(walks=1, images=len(files))
    for notice in converted.notices():
        output.notice(notice)
    empty = not converted.walks and not converted.failed
    tally.update(inputs=1, unchanged=converted.unchanged, failed=converted.failed, empty=empty)


def summary(tally: Counter[str]) -> str:
    notes = {"unchanged": "unchanged", "empty": "with no walk", "failed": "failed"}
    remarks = ", ".join(f"{tally[key]:,} {note}" for key, note in notes.items() if tally[key])
    made = f"{counted(tally['images'], 'GEI')} of {counted(tally['walks'], 'walk')}"
    return f"{made} from {counted(tally['inputs'], 'input')}" + (f" ({remarks})." if remarks else ".")
