"""Sends a rerun's messages to the browser together.

Streamlit sends each as it is made, and the browser goes over the whole page for every few that
arrive. Most of those passes show nothing new, and they take longer than the rerun itself.
"""

import asyncio
from contextlib import suppress
from typing import Final

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

LONGEST_WAIT: Final = 0.12
"""Seconds. A slower rerun shows what it has so far."""


class WholeReruns:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, _Batch(send).add if scope["type"] == "websocket" else send)


class _Batch:
    def __init__(self, send: Send) -> None:
        self._send, self._in_order = send, asyncio.Lock()
        self._held: list[Message] = []
        self._running = False
        self._timer: asyncio.Task[None] | None = None

    async def add(self, message: Message) -> None:
        self._held.append(message)
        said = ForwardMsg.FromString(message.get("bytes") or b"")
        kind = said.WhichOneof("type")
        if kind == "session_status_changed":
            self._running = said.session_status_changed.script_is_running
        self._running |= kind == "new_session"
        # A run that gives way to another is sent first, since a widget's new value comes only once.
        gave_way = said.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN
        if gave_way or not (kind and self._running):
            await self._flush()
        elif not self._timer:
            self._timer = asyncio.create_task(self._flush_later())

    async def _flush_later(self) -> None:
        await asyncio.sleep(LONGEST_WAIT)
        self._timer = None
        # If the browser has gone, Streamlit hears of it as it listens.
        with suppress(OSError, RuntimeError):
            await self._flush()

    async def _flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        async with self._in_order:
            held, self._held = self._held, []
            for message in held:
                await self._send(message)
