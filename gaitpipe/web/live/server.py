"""The page's web server, on loopback, and the threads of a running session."""

import secrets
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.types import ASGIApp

from gaitpipe.errors import GaitpipeError
from gaitpipe.web.guard import Guard
from gaitpipe.web.live.messages import png
from gaitpipe.web.live.session import Session
from gaitpipe.web.live.viewers import Viewers

PAGE = Path(__file__).with_name("page")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MOST_UPLOAD_BYTES = 4 * 2**20


def build_app(session: Session, token: str) -> ASGIApp:
    """No route reads a request's body: pictures and commands come by the WebSocket."""
    files = {path.name: path for path in PAGE.iterdir() if path.suffix in MEDIA_TYPES}

    def page_file(request: Request) -> Response:
        if (path := files.get(request.path_params.get("name", "index.html"))) is None:
            return PlainTextResponse("There is no such file.", 404)
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])

    def enrolled_gei(request: Request) -> Response:
        try:
            return Response(png(session.current.gallery.gei(request.path_params["walk"])), media_type="image/png")
        except GaitpipeError:
            return PlainTextResponse("There is no such walk.", 404)

    routes = [
        Route("/", page_file),
        WebSocketRoute("/socket", Viewers(session).attend),
        Route("/walks/{walk:int}.png", enrolled_gei),
        Route("/{name}", page_file),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)


class PageServer:
    """Within its `with` block, the session runs and its page is served at `url`."""

    def __init__(self, session: Session, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise GaitpipeError(f"cannot listen on port {port}: {error}; choose another with --port") from error
        token = secrets.token_hex(16)
        self.session, self.url = session, f"http://127.0.0.1:{self._socket.getsockname()[1]}/{token}/"
        config = uvicorn.Config(
            build_app(session, token),
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="websockets-sansio",
            ws_max_size=MOST_UPLOAD_BYTES,
            ws_per_message_deflate=False,  # the pictures are compressed already
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._ended = threading.Event()
        self._error: BaseException | None = None
        jobs = {"gaitpipe chain": session.run, "gaitpipe page": lambda: self._server.run([self._socket])}
        self._threads = [threading.Thread(target=self._run, args=(jobs[n],), name=n, daemon=True) for n in jobs]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.session.feed.stop()  # first, so that the camera is freed at once
        self._server.should_exit = True
        for thread in self._threads:
            thread.join(2)
        self._socket.close()

    def wait(self) -> None:
        """Block until Ctrl-C, or raise what made a thread fail."""
        while not self._ended.wait(0.2):  # short waits, since Windows does not let Ctrl-C interrupt one
            pass
        if self._error:
            raise self._error

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            self._error = error
        finally:
            self._ended.set()
