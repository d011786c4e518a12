"""The WebSocket of each open page."""

import asyncio
import threading
from contextlib import suppress

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect

from gaitpipe.errors import GaitpipeError
from gaitpipe.web.live import commands
from gaitpipe.web.live.messages import moment_message, state_message
from gaitpipe.web.live.moments import Moment
from gaitpipe.web.live.session import Session
from gaitpipe.web.live.sources import BROWSER
from gaitpipe.web.server import Message, to_json

REFRESH_SECONDS = 0.5
PICTURES_IN_FLIGHT = 2


class Viewer:
    """One page. It is sent a picture only when it has drawn the earlier ones, so a slow page skips frames."""

    def __init__(self, socket: WebSocket) -> None:
        self.socket = socket
        self.woken = asyncio.Event()
        self.credit = PICTURES_IN_FLIGHT
        self.version: int | None = None  # of the state that it was last sent
        self.search = ""
        self.updating = asyncio.Lock()

    async def send(self, message: Message) -> None:
        await self.socket.send_text(to_json(message))


class Viewers:
    """All open pages. Of these, one at most supplies the source "browser"."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._open: list[Viewer] = []
        self._encoded: tuple[Moment, Message, bytes] | None = None
        self._encoding = threading.Lock()

    async def attend(self, socket: WebSocket) -> None:
        await socket.accept()
        viewer, loop = Viewer(socket), asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # the server has just stopped
                loop.call_soon_threadsafe(viewer.woken.set)

        self._open.append(viewer)
        self.session.listeners.add(wake)
        tasks = [asyncio.create_task(job) for job in (self._listen(viewer), self._show(viewer), self._refresh())]
        try:
            for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                with suppress(WebSocketDisconnect):
                    task.result()
        finally:
            for task in tasks:
                task.cancel()
            self.session.listeners.discard(wake)
            supplied = self._supplies(viewer)
            self._open.remove(viewer)
            if supplied:
                self.session.choose(BROWSER)  # the next page's pictures are on another clock

    def _supplies(self, viewer: Viewer) -> bool:
        """Not before the feed has changed over: until then it may hold the very camera that the browser wants."""
        return self.session.chosen == self.session.feed.source.kind == BROWSER and viewer is self._open[0]

    async def _refresh(self) -> None:
        while True:
            await asyncio.to_thread(self.session.refresh)
            await asyncio.sleep(REFRESH_SECONDS)

    async def _listen(self, viewer: Viewer) -> None:
        while (received := await viewer.socket.receive())["type"] == "websocket.receive":
            if (upload := received.get("bytes")) is not None:
                if self._supplies(viewer):
                    self.session.uploads.put(upload)
                await viewer.send({"type": "received"})
                continue
            try:
                await self._execute(viewer, msgspec.json.decode(received["text"], type=commands.Command))
            except (GaitpipeError, msgspec.MsgspecError) as error:
                await viewer.send({"type": "reply", "text": str(error), "failed": True})

    async def _execute(self, viewer: Viewer, command: commands.Command) -> None:
        """Every command but `Next` and `Search` gets one reply, in order."""
        if isinstance(command, commands.Next):
            viewer.credit = min(viewer.credit + 1, PICTURES_IN_FLIGHT)
            viewer.woken.set()
            return
        if isinstance(command, commands.Search):
            viewer.search, viewer.version = command.text, None
            viewer.woken.set()
            return
        if command == commands.Choose(BROWSER):
            self._open.sort(key=lambda other: other is not viewer)
        said = await asyncio.to_thread(self.session.execute, command)
        await self._send_state(viewer)  # first, so that the page can put the focus on what has changed
        await viewer.send({"type": "reply", "text": said, "failed": False})

    async def _send_state(self, viewer: Viewer) -> None:
        async with viewer.updating:
            if viewer.version != self.session.version:
                viewer.version = self.session.version
                state = await asyncio.to_thread(state_message, self.session, viewer.search)
                await viewer.send(state | {"supply": self._supplies(viewer)})

    async def _show(self, viewer: Viewer) -> None:
        shown = None
        while True:
            viewer.woken.clear()
            await self._send_state(viewer)
            if viewer.credit and (moment := self.session.moment) is not None and moment is not shown:
                viewer.credit, shown = viewer.credit - 1, moment
                message, picture = await asyncio.to_thread(self._encode, moment)
                await viewer.send(message)
                await viewer.socket.send_bytes(picture)
            await viewer.woken.wait()

    def _encode(self, moment: Moment) -> tuple[Message, bytes]:
        with self._encoding:
            if self._encoded is None or self._encoded[0] is not moment:
                self._encoded = moment, *moment_message(moment, self.session.settings)
            return self._encoded[1:]
