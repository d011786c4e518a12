"""`gaitpipe review`."""

from functools import partial

from gaitpipe.cli.options import (
    DECIDING,
    DEFAULT_GALLERY,
    JOBS,
    READING,
    GalleryFile,
    Inputs,
    shared_flags,
)
from gaitpipe.cli.output import Output, progress
from gaitpipe.cli.pages import OpenPage, Port, announce
from gaitpipe.config import Settings


@shared_flags(*DECIDING, *READING, JOBS)
def command(
    settings: Settings,
    output: Output,
    inputs: Inputs,
    gallery: GalleryFile = DEFAULT_GALLERY,
    port: Port = 0,
    open_page: OpenPage = True,
) -> None:
    """Name, merge and correct the people in recordings, on a local web page."""
    from gaitpipe.api.review import review

    ready = partial(announce, open_page=open_page)
    review(inputs, gallery, settings=settings, port=port, on_ready=ready, on_notice=output.notice, progress=progress)
