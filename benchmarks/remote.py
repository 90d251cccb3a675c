"""Learners with no browser on this machine: each replays what a real tab sent to rate a card."""

import random
import re
import secrets
import time
from typing import Final, NamedTuple

from playwright.sync_api import Browser
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

from benchmarks.harness import Server, settle
from benchmarks.timing import timed_press
from ui.server.guests import COOKIE

_TURN: Final = re.compile(rb'data-turn="([0-9a-f-]{36})"')


class Recording(NamedTuple):
    opening: bytes
    rating: bytes
    turn: bytes
    """The id of the turn that was rated."""


def record(browser: Browser, server: Server) -> Recording:
    page, sent = browser.new_page(), []
    page.on("websocket", lambda socket: socket.on("framesent", lambda data: sent.append(data)))
    page.goto(f"{server.url}/cards")
    page.locator(".sw-reveal").wait_for()
    settle(page)
    turn = str(page.locator(".sw-card").get_attribute("data-turn")).encode()
    page.keyboard.press("Space")
    timed_press(page, "3", ".sw-card")
    page.close()
    frames = [frame for frame in sent if isinstance(frame, bytes)]
    return Recording(frames[0], next(f for f in frames if turn in f and b"rating" in f), turn)


def _next_turn(socket: ClientConnection, request: bytes) -> bytes:
    socket.send(request)
    reply = b""
    while not ForwardMsg.FromString(data := socket.recv(60, False)).HasField("script_finished"):
        reply += data
    turn: bytes = _TURN.findall(reply)[-1]
    return turn


def drill(server: Server, recording: Recording, seconds: float, pause_ms: int) -> list[float]:
    """As a new guest. The milliseconds from sending each rating to having the next card."""
    address = f"ws://127.0.0.1:{server.port}/_stcore/stream"
    cookie = {"cookie": f"{COOKIE}={secrets.token_hex(32)}"}
    times, end = [], time.monotonic() + seconds
    with connect(address, additional_headers=cookie, proxy=None, max_size=None) as socket:
        turn = _next_turn(socket, recording.opening)
        while time.monotonic() < end:
            time.sleep(pause_ms / 1000 * (0.5 + random.random()))
            start, rated = time.perf_counter(), turn
            turn = _next_turn(socket, recording.rating.replace(recording.turn, rated))
            times.append((time.perf_counter() - start) * 1000)
            assert turn != rated, "The rating was not taken."
    return times
