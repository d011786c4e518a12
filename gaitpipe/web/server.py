"""The web server of a local page, on loopback and behind the guard."""

import json
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jinja2
import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp

from gaitpipe.errors import GaitpipeError
from gaitpipe.web.guard import Guard

SHARED_FILES = Path(__file__).with_name("page")
MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MAX_UPLOAD_BYTES = 4 * 2**20

Message = dict[str, Any]
"""What a page is sent, as JSON."""


class Page(NamedTuple):
    """`folder` holds index.html, a template, and the styles and scripts that are served beside the shared ones.

    `run` is work that lasts as long as the page, on a thread of its own, and `stop` makes it return. `poll` is
    called a few times a second on the thread that waits, for what a system allows on the main thread alone.
    """

    folder: Path
    routes: Sequence[BaseRoute]
    run: Callable[[], None] | None = None
    stop: Callable[[], None] = lambda: None
    poll: Callable[[], None] = lambda: None


def to_json(message: Message) -> str:
    """Bytes become base64. A path need not be valid Unicode, which only the standard library's JSON can bear."""
    return json.dumps(msgspec.to_builtins(message))


def image_route(path: str, kind: str, encoded: Callable[[Request], bytes]) -> Route:
    return Route(path, lambda request: Response(encoded(request), media_type=f"image/{kind}"))


def build_app(page: Page, token: str) -> ASGIApp:
    folders = [SHARED_FILES, page.folder]
    files = {path.name: path for folder in folders for path in folder.iterdir() if path.suffix in MEDIA_TYPES}
    index = jinja2.Environment(loader=jinja2.FileSystemLoader(folders), autoescape=True).get_template("index.html")

    def page_file(request: Request) -> Response:
        if (path := files.get(request.path_params["name"])) is None:
            return PlainTextResponse("There is no such file.", 404)
        return Response(path.read_bytes(), media_type=MEDIA_TYPES[path.suffix])

    def refusal(request: Request, error: Exception) -> Response:
        return PlainTextResponse(str(error).encode(errors="replace"), 404 if request.method == "GET" else 409)

    routes = [Route("/", lambda request: HTMLResponse(index.render())), *page.routes, Route("/{name}", page_file)]
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)], exception_handlers={GaitpipeError: refusal})
    return Guard(app, token)


def listen(port: int) -> socket.socket:
    """A socket on loopback. Port 0 is any free one."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise GaitpipeError(f"cannot listen on port {port}: {error}; choose another with --port") from error


def serve_page(page: Page, port: int, on_ready: Callable[[str], object]) -> None:
    """Serve until Ctrl-C. `on_ready` is given the page's URL."""
    with PageServer(page, port) as server:
        on_ready(server.url)
        server.wait()


class PageServer:
    """Within its `with` block, the page is served at `url`."""

    def __init__(self, page: Page, port: int = 0) -> None:
        self._page, self._socket, token = page, listen(port), secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{token}/"
        config = uvicorn.Config(
            build_app(page, token),
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            ws="websockets-sansio",
            ws_max_size=MAX_UPLOAD_BYTES,
            ws_per_message_deflate=False,  # the pictures are compressed already
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._ended = threading.Event()
        self._error: BaseException | None = None
        jobs = filter(None, (page.run, lambda: self._server.run([self._socket])))
        self._threads = [threading.Thread(target=self._run, args=(job,), daemon=True) for job in jobs]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._page.stop()  # first, so that a camera is freed at once
        self._server.should_exit = True
        for thread in self._threads:
            thread.join(2)
        self._socket.close()

    def wait(self) -> None:
        """Block until Ctrl-C, or raise what made a thread fail."""
        while not self._ended.wait(0.2):  # short waits, since Windows does not let Ctrl-C interrupt one
            self._page.poll()
        if self._error:
            raise self._error

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            self._error = error
        finally:
            self._ended.set()
