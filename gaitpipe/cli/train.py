"""`gaitpipe train`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitpipe.cli.options import JOBS, READING, shared_flags
from gaitpipe.cli.output import Output, counted, progress
from gaitpipe.config import Method, Settings

METHOD_HELP = "default adapts the built-in model to your people; dlda is the paper's method."
NOTHING_LEARNT = (
    "It recognised no more than the built-in model, so it keeps that model's weights. "
    "Training helps with four or more people, each filmed from several views or on several days."
)


@shared_flags(*READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="A folder of inputs for each person.")],
    target: Annotated[Path, typer.Option("--output", metavar="MODEL.npz", help="The model file to write.")],
    method: Annotated[Method, typer.Option(metavar="NAME", help=METHOD_HELP)] = "default",
) -> None:
    """Fit a model to people filmed by your own cameras. It needs no view labels."""
    from gaitpipe.api.train import train
    from gaitpipe.models.training import differs_from_builtin

    people: list[str] = []
    model = train(
        folder,
        target,
        method=method,
        settings=settings,
        on_notice=output.notice,
        on_read=people.extend,
        progress=progress,
    )
    count, learnt = len(set(people)), differs_from_builtin(model)
    output.line(
        {
            "status": "trained",
            "model": str(target),
            "method": method,
            "people": count,
            "walks": len(people),
            "learnt": learnt,
        },
        f"Trained {target} on {counted(len(people), 'walk')} of {count:,} people.",
        f"Move a gallery to it with `gaitpipe gallery use-model {target}`." if learnt else NOTHING_LEARNT,
    )
