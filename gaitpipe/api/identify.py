"""Naming the walkers in recordings."""

from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gaitpipe.api.reading import Found, found_in, lone_recording, played, walks_by_input
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import GalleryError
from gaitpipe.gallery.store import Gallery, Location
from gaitpipe.matching.matcher import Matcher
from gaitpipe.matching.naming import match, name_walks
from gaitpipe.progress import Notice, Notify, Progress, no_progress, noticed
from gaitpipe.records import Match

if TYPE_CHECKING:
    from gaitpipe.api.annotation import Annotator


def identify(
    inputs: Location | Iterable[Location],
    gallery: Gallery | Location,
    *,
    settings: Settings = DEFAULTS,
    annotate: Location | None = None,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> Generator[Match, None, None]:
    """Yield a `Match` for each walk: of one recording as its walks end, and of several in their order.

    `annotate` is a folder for a copy of each recording with outlines and names. Without `on_notice`, an input with
    no walk gives a warning, and those that cannot be read raise `InputError` after the others are done.
    """
    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    gallery.must_exist()
    if not (enrolled := gallery.count_walks()):
        raise GalleryError(f"nobody is enrolled in {gallery.path}; enrol someone with `gaitpipe enroll`")
    items = found_in(inputs, settings)
    annotator = None
    if annotate is not None:
        from gaitpipe.api.annotation import Annotator

        annotator = Annotator(items, Path(annotate), settings)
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

    with noticed(on_notice, "error") as notify:
        with closing(_matches_by_input(items, matcher, settings, watch, progress)) as results:
            for matches, item in zip(results, items, strict=True):
                for answer in matches:
                    if annotator:
                        annotator.add(item.source, answer)
                    yield replace(answer, source=item.source)
        if annotator:
            annotator.write(notify, progress)


def _matches_by_input(
    items: Found, matcher: Matcher, settings: Settings, notify: Notify, progress: Progress
) -> Generator[Iterable[Match], None, None]:
    if item := lone_recording(items):
        with closing(played(item, settings, notify, progress)) as frames:
            yield (answer for frame in match(frames, matcher, settings.matching) for answer in frame.matches)
        return
    with closing(walks_by_input(items, settings, notify, progress)) as readings:
        for walks in readings:
            yield name_walks(walks, matcher, settings.matching)
