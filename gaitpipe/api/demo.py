"""The whole job on the simulated sample videos."""

import tempfile
from pathlib import Path

from msgspec import Struct

from gaitpipe.api.enroll import enroll_from
from gaitpipe.api.identify import identify
from gaitpipe.api.reading import SettingsLike, as_path, as_settings, public_call
from gaitpipe.config import DEFAULTS
from gaitpipe.errors import InputError
from gaitpipe.files import OutputFile
from gaitpipe.gallery.store import Gallery, Location
from gaitpipe.pipeline import process_input
from gaitpipe.progress import Notify, Progress, no_progress
from gaitpipe.records import Match
from gaitpipe.simulation.samples import sample_clips, sample_folder
from gaitpipe.sources.inputs import Input


class Demo(Struct, frozen=True, eq=False):
    """Who was enrolled, each match with the person who really walks in it (None for the stranger), and the picture."""

    people: tuple[str, ...]
    answers: tuple[tuple[Match, str | None], ...]
    picture: Path


@public_call
def demo(
    output: Location = "gaitpipe-demo",
    *,
    settings: SettingsLike = DEFAULTS,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> Demo:
    """Enrol the sample people in a passing gallery, identify their other clips, and draw `output`/stages.png."""
    from gaitpipe.rendering.stages_picture import draw_stages

    settings = as_settings(settings)
    truth = {str(clip.path): clip.person for clip in sample_clips() if not clip.enrolled}
    picture = OutputFile(Path(as_path(output, "output"), "stages.png"), "picture", ())
    with tempfile.TemporaryDirectory() as scratch:
        gallery = Gallery(Path(scratch, "gallery.db"))
        enroll_from(sample_folder() / "enroll", gallery, settings=settings, on_notice=on_notice, progress=progress)
        matches = list(identify(list(truth), gallery, settings=settings, on_notice=on_notice, progress=progress))
        if not matches:
            raise InputError("with these settings no walk is found in the sample videos")
        shown = matches[0]
        frames = process_input(Input(str(shown.source), Path(str(shown.source)), "footage"), settings)
        draw_stages(list(frames), shown, [gallery.gei(nearest.walk_id) for nearest in shown.candidates], picture)
        return Demo(
            tuple(gallery.people()), tuple((match, truth[str(match.source)]) for match in matches), picture.path
        )
