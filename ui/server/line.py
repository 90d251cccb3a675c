"""A line on which a page's script asks the server something, with no rerun.

A rerun has Streamlit go over the whole page, which costs several times what a card does. The
address of a line is a secret that only its own page is told, so no other site can call it.
"""

import secrets
from collections.abc import Callable
from typing import Final
from weakref import WeakValueDictionary

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from core.errors import Refusal

MOST_BYTES: Final = 64_000


class Line:
    """Open for as long as something holds it. `answer` takes JSON, and runs in another thread."""

    def __init__(self, answer: Callable[[bytes], object]) -> None:
        self.answer = answer
        token = secrets.token_hex(16)
        self.address = f"./_line/{token}"
        _OPEN[token] = self


_OPEN: Final[WeakValueDictionary[str, Line]] = WeakValueDictionary()


async def _call(request: Request) -> Response:
    """On any failure a script falls back on a rerun, which says what is wrong."""
    if not (line := _OPEN.get(request.path_params["token"])):
        return Response(status_code=404)
    try:
        reply = await run_in_threadpool(line.answer, await request.body())
    except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect):
        return Response(status_code=400)
    except Refusal:
        return Response(status_code=503)
    return Response(msgspec.json.encode(reply), media_type="application/json")


# Whatever `server.baseUrlPath` puts in front.
LINES: Final = Route("/{base:path}_line/{token}", _call, methods=["POST"], max_body_size=MOST_BYTES)
