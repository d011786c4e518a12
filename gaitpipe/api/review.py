"""The call behind `gaitpipe review`."""

from collections.abc import Callable

from msgspec.structs import replace

from gaitpipe.api.reading import Inputs, SettingsLike, as_settings, found_in, public_call, walks_by_input
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.datasets.inputs import origin_of
from gaitpipe.errors import InputError
from gaitpipe.gallery.file import check_writable
from gaitpipe.gallery.store import DEFAULT_PATH, Gallery, Location
from gaitpipe.matching.grouping import check_groupable
from gaitpipe.progress import Notice, Notify, Progress, no_progress, notice_handler
from gaitpipe.sources.inputs import Input
from gaitpipe.web.review.places import FoundWalk
from gaitpipe.web.review.routes import review_page
from gaitpipe.web.review.session import ReviewSession
from gaitpipe.web.server import listen, serve_page


@public_call
def review(
    inputs: Inputs,
    gallery: Gallery | Location = DEFAULT_PATH,
    *,
    settings: SettingsLike = DEFAULTS,
    port: int = 0,
    on_ready: Callable[[str], object] = print,
    on_notice: Notify | None = None,
    progress: Progress = no_progress,
) -> None:
    """Group the walks in `inputs`, and serve a page on loopback to name and correct the groups, until Ctrl-C.

    `on_ready` is given the page's URL, with the token. Port 0 is any free one. Without `on_notice`, an input that
    gives no walk is a warning. If none gives any, that is an `InputError`.
    """
    settings = as_settings(settings)
    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    check_writable(gallery.path)  # these two are refused now, and not after an hour of video
    listen(port).close()
    with notice_handler(on_notice) as notify:
        session = read_session(inputs, gallery, settings, notify, progress)
    serve_page(review_page(session), port, on_ready)


def read_session(
    inputs: Inputs, gallery: Gallery, settings: Settings, notify: Notify, progress: Progress
) -> ReviewSession:
    items, notices, found = found_in(inputs, settings), list[Notice](), list[FoundWalk]()
    check_groupable(len(items))

    def keep(notice: Notice) -> None:
        notices.append(notice)
        notify(notice)

    for walks, item in zip(walks_by_input(items, settings, keep, progress), items, strict=True):
        if walks and isinstance(item, Input):
            try:
                origin = origin_of(item, settings)
            except InputError as error:
                keep(Notice(item.source, "error", str(error)))
            else:
                check_groupable(len(found) + len(walks))
                found += [FoundWalk(walk, replace(origin, source=item.source)) for walk in walks]
    if not found:
        raise InputError("no walk was found in the inputs, so there is nothing to review")
    return ReviewSession(found, gallery, settings, notices)
