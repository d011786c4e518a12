"""The review page's addresses."""

from pathlib import Path

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from gaitpipe.errors import GaitpipeError
from gaitpipe.rendering.encoding import png
from gaitpipe.web.review import commands, pictures
from gaitpipe.web.review.messages import group_message, state_message
from gaitpipe.web.review.places import FoundWalk
from gaitpipe.web.review.session import ReviewSession
from gaitpipe.web.server import Message, Page, image_route, to_json


def review_page(session: ReviewSession) -> Page:
    def state(request: Request) -> Response:
        """Nothing, if the page has this version already."""
        with session.lock:
            session.refresh()
            if request.path_params["version"] == session.version:
                return Response(status_code=204)
            return _json(state_message(session))

    def group(request: Request) -> Response:
        with session.lock:
            return _json(group_message(session, request.query_params.get("key", ""), request.path_params["count"]))

    def execute(body: bytes) -> Response:
        try:
            command = msgspec.json.decode(body, type=commands.Command)
        except (msgspec.MsgspecError, UnicodeDecodeError) as error:
            raise GaitpipeError(f"that is no command: {error}") from error
        with session.lock:
            said, key = session.execute(command)
            return _json({"text": said, "group": key, "state": state_message(session)})

    async def command(request: Request) -> Response:
        return await run_in_threadpool(execute, await request.body())

    def walk(request: Request) -> FoundWalk:
        if (row := request.path_params["row"]) >= len(session.walks):
            raise GaitpipeError("there is no such walk")
        return session.walks[row]

    images = [
        ("/walks/{row:int}.png", "png", lambda request: png(walk(request).walk.gei)),
        ("/walks/{row:int}.jpg", "jpeg", lambda request: pictures.still(walk(request), session.walks)),
        ("/walks/{row:int}.webp", "webp", lambda request: pictures.replay(walk(request))),
        ("/enrolled/{walk:int}.png", "png", lambda request: png(session.gallery.gei(request.path_params["walk"]))),
    ]
    routes = [
        Route("/state/{version:int}", state),
        Route("/group/{count:int}", group),
        Route("/command", command, methods=["POST"]),
        *(image_route(*image) for image in images),
    ]
    return Page(Path(__file__).with_name("page"), routes)


def _json(message: Message) -> Response:
    return Response(to_json(message), media_type="application/json")
