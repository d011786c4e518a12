"""`gaitpipe enroll`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from gaitpipe.cli.options import DEFAULT_GALLERY, INPUT_HELP, JOBS, READING, GalleryFile, ModelFile, shared_flags
from gaitpipe.cli.output import Output, counted, progress
from gaitpipe.config import Settings
from gaitpipe.errors import GaitpipeError

if TYPE_CHECKING:
    from gaitpipe.gallery.walks import EnrolledWalk
    from gaitpipe.progress import Notice


@shared_flags(*READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="The person who walks in the inputs.")] = None,
    inputs: Annotated[list[str] | None, typer.Argument(metavar="INPUT", help=INPUT_HELP)] = None,
    folder: Annotated[
        str | None, typer.Option("--from", metavar="FOLDER", help="Enrol everyone in FOLDER/<person>/.")
    ] = None,
    gallery: GalleryFile = DEFAULT_GALLERY,
    model: ModelFile = None,
    track: Annotated[
        list[int] | None, typer.Option("--track", metavar="N", min=1, help="Only this track's walks. May be repeated.")
    ] = None,
) -> None:
    """Add people to the gallery, with their consent."""
    if folder is not None and (name is not None or track):
        raise GaitpipeError("--from takes its names from the folders; for a NAME or a --track, enrol that clip alone")
    if folder is None and not inputs:
        raise GaitpipeError("say who and where: `gaitpipe enroll NAME INPUT...` or `gaitpipe enroll --from FOLDER`")

    from gaitpipe.api.enroll import enroll, enroll_from
    from gaitpipe.gallery.store import Gallery

    added: list[str] = []

    def on_walk(source: str, walk: "EnrolledWalk", new: bool) -> None:
        note = f"{'enrolled' if new else 'was already enrolled'} as {walk.person} (walk {walk.id})"
        output.walk(source, walk, note, person=walk.person, walk_id=walk.id, new=new)
        if new:
            added.append(walk.person)

    def on_notice(notice: "Notice") -> None:
        output.notice(notice)
        output.failed |= notice.status == "no_walk"

    options: dict[str, Any] = {"settings": settings, "on_notice": on_notice, "on_walk": on_walk, "progress": progress}
    if folder is None:
        enroll(name or "", inputs or [], Gallery(gallery, model), track=track or (), **options)
    else:
        enroll_from(folder, Gallery(gallery, model), **options)
    summary = f"{counted(len(added), 'walk')} of {counted(len(set(added)), 'person', 'people')}"
    output.text(f"Added {summary if added else 'nothing'} to {gallery}.")
