"""The server decides who may run code, whatever a browser sends."""

from types import SimpleNamespace

import pytest
import streamlit as st

from core.errors import Refusal
from questions.coding.catalogue import find_exercise
from questions.coding.report import Report
from ui.coding import editor, permission
from ui.server.launch_key import cookie_name, cookie_pass, launch_key

ATTENTION = find_exercise("attention")
RUN = {"code": "x = 1", "edited": 1, "run": "first"}


@pytest.fixture
def cookies(monkeypatch, data_dir):
    data_dir.mkdir()
    monkeypatch.setattr(st, "context", SimpleNamespace(cookies={}))
    monkeypatch.setattr(st, "session_state", {})
    return st.context.cookies


@pytest.fixture
def ran(monkeypatch):
    codes = []
    monkeypatch.setattr(permission, "run_draft", lambda _, c: codes.append(c) or Report(error="x"))
    return codes


@pytest.mark.parametrize("case", ["no key", "another key", "only the cookie", "hosted"])
def test_nothing_is_run_or_saved_without_the_right(case, cookies, ran, learner, monkeypatch):
    shown = {"another key": "0" * 32, "only the cookie": cookie_pass(), "hosted": launch_key()}
    if case != "no key":
        cookies[cookie_name()], st.session_state[permission.SHOWN] = cookie_pass(), shown[case]
    monkeypatch.setenv("SHAPEWISE_HOSTED", str(int(case == "hosted")))
    editor.receive(ATTENTION, RUN)
    assert "may not" in st.session_state["reported"]
    with pytest.raises(Refusal, match="may not"):
        permission.run(ATTENTION, "x = 1")
    assert (ran, learner.store.events(learner.name)) == ([], [])


def test_the_key_is_asked_for_at_every_run(cookies, ran):
    st.session_state[permission.SHOWN] = launch_key()
    editor.receive(ATTENTION, RUN)
    del st.session_state[permission.SHOWN]
    editor.receive(ATTENTION, RUN | {"code": "x = 2"})
    assert ran == ["x = 1"]


@pytest.mark.parametrize(
    "message",
    [None, "x", RUN | {"edited": -1}, RUN | {"code": "x" * 20_001}, RUN | {"run": ""}],
    ids=["nothing", "text", "bad time", "too long", "only a save"],
)
def test_only_a_sound_request_for_a_check_runs_anything(message, cookies, ran):
    st.session_state[permission.SHOWN] = launch_key()
    editor.receive(ATTENTION, message)
    assert ran == []
