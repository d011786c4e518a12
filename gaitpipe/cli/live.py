"""`gaitpipe live`."""

import re
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from gaitpipe.cli.options import DECIDING, DEFAULT_GALLERY, READING, GalleryFile, shared_flags
from gaitpipe.cli.output import Output, say
from gaitpipe.cli.pages import OpenPage, Port, announce
from gaitpipe.config import Settings
from gaitpipe.errors import SettingsError
from gaitpipe.progress import Notice

if TYPE_CHECKING:
    from gaitpipe.records import Frame
    from gaitpipe.web.live.feed import Status

SOURCE_HELP = "A camera index, an RTSP or HTTP URL, a video file, or `browser` for the viewer's own camera."


@shared_flags(*(flag for flag in READING if flag.name in ("--start", "--end", "--region", "--segmenter")), *DECIDING)
def command(
    settings: Settings,
    output: Output,
    source: Annotated[
        str, typer.Option("--source", metavar="0|URL|FILE|browser", envvar="GAITPIPE_SOURCE", help=SOURCE_HELP)
    ] = "0",
    gallery: GalleryFile = DEFAULT_GALLERY,
    resolution: Annotated[str | None, typer.Option(metavar="WxH", help="The size to ask a camera for.")] = None,
    port: Port = 0,
    open_page: OpenPage = True,
    headless: Annotated[bool, typer.Option("--headless", help="Serve no page; only print each finished walk.")] = False,
) -> None:
    """Enrol and name people as they walk past a camera, on a local web page."""
    from gaitpipe.api.live import serve, watch_frames
    from gaitpipe.records import NoWalk
    from gaitpipe.stages.outcomes import walks_of

    size = parse_resolution(resolution) if resolution else None
    name = ""

    def report(status: "Status") -> None:
        nonlocal name
        name = status.source
        if status.state == "lost":
            say(f"{status.reason}; trying again" + ("" if headless else ". The page offers sample videos meanwhile."))
        elif status.state == "playing":
            say(f"watching {name}")

    def show(frame: "Frame") -> None:
        for warning in frame.warnings if not frame.closing else ():
            output.warning(name, warning)
        for match in frame.matches:
            output.match(match)

    if not headless:
        serve(
            source,
            gallery,
            settings=settings,
            resolution=size,
            port=port,
            on_ready=lambda url: announce(url, open_page),
            on_status=report,
            on_match=output.match,
            on_notice=output.notice,
        )
        return
    with closing(watch_frames(source, gallery, settings, size, report)) as frames:
        for found in walks_of(frames, show):
            if isinstance(found, NoWalk):
                output.notice(Notice(name, "no_walk", found.reason, found.track, found.start, found.end))


def parse_resolution(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"([0-9]{2,4})[xX×]([0-9]{2,4})", text)
    if not found or not all(16 <= int(side) <= 8192 for side in found.groups()):
        raise SettingsError(f"--resolution {text}: expected a width and height from 16 to 8192, such as 1280x720")
    return int(found[1]), int(found[2])
