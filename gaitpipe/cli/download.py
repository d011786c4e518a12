"""`gaitpipe download`."""

from pathlib import Path
from typing import Annotated

import typer

from gaitpipe.cli.options import Flag, shared_flags
from gaitpipe.cli.output import Output, progress, say
from gaitpipe.config import DEFAULTS, Settings

SOURCE_HELP = "A folder with the two files, or the wheel of mediapipe 0.10.21. No internet is used then."
FOLDER = Flag("--network-folder", "segmentation", "network_folder", str, "FOLDER", "Keep it here, not in your cache.")


@shared_flags(FOLDER)
def command(
    settings: Settings,
    output: Output,
    source: Annotated[Path | None, typer.Option("--from", metavar="PATH", help=SOURCE_HELP)] = None,
) -> None:
    """Fetch the person network (9 MB), for moving cameras and hard scenes."""
    from gaitpipe.api.download import download
    from gaitpipe.stages.segmentation.person.weights import FOLDER_VARIABLE, network_folder, runtime_problem

    folder = download(source, settings=settings, progress=progress)
    output.line(
        {"status": "ready", "folder": str(folder)},
        f"The person network (Google's MediaPipe pose models, Apache-2.0) is in {folder}.",
    )
    if folder != network_folder(DEFAULTS):
        output.text(f"Other commands find it by the setting segmentation.network_folder, or by {FOLDER_VARIABLE}.")
    if problem := runtime_problem():
        say(f"warning: {problem}")
