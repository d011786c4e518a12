"""The live page's addresses. None reads a request's body: pictures and commands come by the WebSocket."""

from pathlib import Path

from starlette.requests import Request
from starlette.routing import WebSocketRoute

from gaitpipe.rendering.encoding import png
from gaitpipe.web.live.session import Session
from gaitpipe.web.live.viewers import Viewers
from gaitpipe.web.server import Page, image_route


def live_page(session: Session) -> Page:
    def enrolled_gei(request: Request) -> bytes:
        return png(session.current.gallery.gei(request.path_params["walk"]))

    routes = [
        WebSocketRoute("/socket", Viewers(session).attend),
        image_route("/walks/{walk:int}.png", "png", enrolled_gei),
    ]
    return Page(Path(__file__).with_name("page"), routes, session.run, session.feed.stop, session.feed.prepare)
