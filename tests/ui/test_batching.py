"""A rerun's messages reach the browser together, whole and in order."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from ui.server import batching


def frame(**fields):
    return {"type": "websocket.send", "bytes": ForwardMsg(**fields).SerializeToString()}


START = [frame(new_session={}), frame(session_status_changed={"script_is_running": True})]
END = [frame(script_finished=0), frame(session_status_changed={})]
DRAWN = [frame(delta={"new_element": {"html": {"body": text}}}) for text in "ab"]
CLOSE = {"type": "websocket.close"}


def through(*stages):
    """What has reached the browser after each stage: a list of messages, or seconds to wait."""
    sent, seen = [], []

    async def app(scope, receive, send):
        for stage in stages:
            if isinstance(stage, list):
                for message in stage:
                    await send(message)
            else:
                await asyncio.sleep(stage)
            seen.append(list(sent))

    async def browser(message):
        sent.append(message)

    # In a thread, since the browser tests leave an event loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        served = batching.WholeReruns(app)({"type": "websocket"}, None, browser)
        pool.submit(asyncio.run, served).result()
    return seen


def test_a_rerun_is_held_until_it_ends_and_other_messages_are_not(monkeypatch):
    monkeypatch.setattr(batching, "LONGEST_WAIT", 60)
    rerun = START + DRAWN + END
    assert through(START + DRAWN, END, DRAWN[:1]) == [[], rerun, rerun + DRAWN[:1]]
    for last in CLOSE, frame(script_finished=ForwardMsg.FINISHED_EARLY_FOR_RERUN):
        assert through([*START, last]) == [[*START, last]]


def test_a_slow_rerun_shows_what_it_has_each_time_the_wait_is_up(monkeypatch):
    monkeypatch.setattr(batching, "LONGEST_WAIT", 0.001)
    assert through(START, 0.2, DRAWN, 0.2) == [[], START, START, START + DRAWN]
