"""Naming the walkers in recordings."""

from collections.abc import Generator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gaitpipe.api.reading import Found, Inputs, SettingsLike, as_path, as_settings, episodes, found_in, public_call
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import GalleryError
from gaitpipe.gallery.store import Gallery, Location
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.naming import name_walks
from gaitpipe.progress import Notice, Notify, Progress, no_progress, notice_handler
from gaitpipe.records import Match

if TYPE_CHECKING:
    from gaitpipe.api.annotation import Annotator


@public_call
def identify(
    inputs: Inputs,
    gallery: Gallery | Location,
    *,
    settings: SettingsLike = DEFAULTS,
    annotate: Location | None = None,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> Generator[Match, None, None]:
    """Yield a `Match` for each walk, in order, once its walker and those in view with them have left.

    `annotate` is a folder for a copy of each recording with outlines and names. Without `on_notice`, an input with
    no walk gives a warning, and those that cannot be read raise `InputError` after the others are done.
    """
    settings = as_settings(settings)
    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    gallery.must_exist()
    if not (enrolled := gallery.count_walks()):
        raise GalleryError(f"nobody is enrolled in {gallery.path}; enrol someone with `gaitpipe enroll`")
    items = found_in(inputs, settings)
    annotator = None
    if annotate is not None:
        from gaitpipe.api.annotation import Annotator

        annotator = Annotator(items, Path(as_path(annotate, "folder for annotated videos")), settings)
        items = annotator.without_own_videos(items)
    with progress(enrolled, "walks") as advance:
        matcher = gallery.matcher(advance)
    return _identify(items, matcher, settings, annotator, on_notice, progress)


def _identify(
    items: Found,
    matcher: Matcher,
    settings: Settings,
    annotator: "Annotator | None",
    on_notice: Notify | None,
    progress: Progress,
) -> Generator[Match, None, None]:
    def watch(notice: Notice) -> None:
        if annotator and notice.status == "error":
            annotator.leave_out(notice.source)
        notify(notice)

    with (
        notice_handler(on_notice, "error") as notify,
        annotator.recording() if annotator else nullcontext() as observer,
    ):
        with closing(episodes(items, settings, watch, progress, observer=observer)) as found:
            for place, walks in found:
                for answer in name_walks(walks, matcher, settings.matching):
                    if annotator:
                        annotator.add(items[place].source, answer)
                    yield replace(answer, source=items[place].source)
        if annotator:
            annotator.write(notify, progress)
