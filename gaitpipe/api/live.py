"""The two calls behind `gaitpipe live`."""

from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from gaitpipe.api.reading import SettingsLike, as_settings, public_call
from gaitpipe.config import DEFAULTS, Settings
from gaitpipe.errors import InputError
from gaitpipe.gallery.store import Gallery
from gaitpipe.progress import Notify, notice_handler
from gaitpipe.records import Frame, Match
from gaitpipe.web.live.chain import GalleryWatch, named_frames
from gaitpipe.web.live.feed import Feed, Status
from gaitpipe.web.live.sources import BROWSER, find_source


@public_call
def watch(
    source: int | str | Path = 0,
    gallery: Gallery | str | Path = "gallery.db",
    *,
    settings: SettingsLike = DEFAULTS,
    resolution: tuple[int, int] | None = None,
    on_status: Callable[[Status], object] = lambda status: None,
) -> Generator[Match]:
    """Yield the answer for each finished walk before a camera index, an RTSP or HTTP URL, or a file in real time.

    A file ends. A source that fails after it has worked is reconnected, and `on_status` hears of it; one that never
    worked raises InputError. Frames that arrive while the caller is busy are dropped. Closing frees the camera.
    """
    with closing(watch_frames(source, gallery, as_settings(settings), resolution, on_status)) as frames:
        for frame in frames:
            yield from frame.matches


def watch_frames(
    source: int | str | Path,
    gallery: Gallery | str | Path,
    settings: Settings,
    resolution: tuple[int, int] | None,
    on_status: Callable[[Status], object],
) -> Generator[Frame]:
    """Every record behind `watch`."""
    if source == BROWSER:
        raise InputError(f"the source {BROWSER} is the camera of whoever views the page, so it cannot be headless")
    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    feed = Feed(find_source(source, settings, resolution), settings, on_status, patient=False)
    gallery.must_exist()
    current = GalleryWatch(gallery)
    gallery.matcher()  # a damaged gallery is refused now, and a large one does not delay the first answer
    with closing(feed.runs()) as runs:
        for run in runs:
            yield from named_frames(run, feed.source.name, current, settings)


@public_call
def serve(
    source: int | str | Path = 0,
    gallery: Gallery | str | Path = "gallery.db",
    *,
    settings: SettingsLike = DEFAULTS,
    resolution: tuple[int, int] | None = None,
    port: int = 0,
    on_ready: Callable[[str], object] = print,
    on_status: Callable[[Status], object] = lambda status: None,
    on_match: Callable[[Match], object] = lambda match: None,
    on_notice: Notify | None = None,
) -> None:
    """Serve the page on loopback until Ctrl-C. `on_ready` is given its URL, with the token. Port 0 is any free one.

    `source` is as for `watch`, or "browser". `on_status`, `on_match` and `on_notice` are called on another thread.
    """
    from gaitpipe.web.live.routes import live_page
    from gaitpipe.web.live.session import Session
    from gaitpipe.web.server import serve_page

    gallery = gallery if isinstance(gallery, Gallery) else Gallery(gallery)
    with notice_handler(on_notice) as notify:
        session = Session(source, gallery, as_settings(settings), resolution, on_status, on_match, notify)
        serve_page(live_page(session), port, on_ready)
