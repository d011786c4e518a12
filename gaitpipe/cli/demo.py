"""`gaitpipe demo`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitpipe.cli.options import DECIDING, JOBS, shared_flags
from gaitpipe.cli.output import Output, progress, verdict
from gaitpipe.config import Settings
from gaitpipe.lines import match_line

FOLDER = Path("gaitpipe-demo")


@shared_flags(*DECIDING, JOBS)
def command(
    settings: Settings,
    output: Output,
    folder: Annotated[Path, typer.Option("--output", metavar="FOLDER", help="Where stages.png goes.")] = FOLDER,
) -> None:
    """Enrol and identify simulated people, and draw the stages."""
    from gaitpipe.api.demo import demo
    from gaitpipe.simulation.samples import sample_folder

    output.text(f"Reading the simulated videos in {sample_folder()}")
    result = demo(folder, settings=settings, on_notice=output.notice, progress=progress)
    output.text(f"Enrolled {', '.join(result.people)}. Who walks in the other clips?", "")
    for match, truth in result.answers:
        mark = "right" if match.person == truth else "WRONG" if match.person else "missed"
        output.line(
            match_line(match) | {"truth": truth}, f"  {Path(str(match.source)).name:18} {mark:6} {verdict(match)}"
        )
    right = sum(match.person == truth for match, truth in result.answers)
    output.text(
        "",
        f"{right} of {len(result.answers)} answers are right. The stages are drawn in {result.picture}.",
        "Next, with your own videos: `gaitpipe enroll NAME VIDEO`, then `gaitpipe identify VIDEO`.",
    )
