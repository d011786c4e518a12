"""The live page's addresses. None reads a request's body: pictures and commands come by the WebSocket."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute

from gaitpipe.web.live.session import Session
from gaitpipe.web.live.viewers import Viewers
from gaitpipe.web.server import Page, png


def live_page(session: Session) -> Page:
    def enrolled_gei(request: Request) -> Response:
        return Response(png(session.current.gallery.gei(request.path_params["walk"])), media_type="image/png")

    routes = [WebSocketRoute("/socket", Viewers(session).attend), Route("/walks/{walk:int}.png", enrolled_gei)]
    return Page(Path(__file__).with_name("page"), routes, session.run, session.feed.stop)
