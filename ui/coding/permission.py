"""Who may run code: a browser with the launch key, on an app that is not hosted."""

from typing import Final

import streamlit as st

from core.errors import Refusal
from questions.coding.catalogue import Exercise
from questions.coding.drafts import Drafts
from questions.coding.report import Report
from questions.coding.runner import run_draft
from ui.common import files, session
from ui.common.component import component
from ui.server.launch_key import STORED_AS, holds_pass, is_key, launch_key

SHOWN: Final = "launch-key-shown"
"""In the session: what the browser gave when it was asked for the key."""


def ask_for_the_key() -> bool:
    """False until the browser has answered, which causes a rerun. It is asked once a session."""
    if session.hosted() or not holds_pass(st.context.cookies):
        return True
    if SHOWN not in st.session_state:
        script = files.read("coding/key.js")
        sent = component("sendKey", script, key="launch-key", data=STORED_AS, on={"key": None}).get(
            "key"
        )
        if isinstance(sent, str):
            st.session_state[SHOWN] = sent
    return SHOWN in st.session_state


def holds_key() -> bool:
    """Whether this browser has opened the link with the launch key. Hosted, none has."""
    return not session.hosted() and is_key(st.session_state.get(SHOWN, ""))


def _require_key() -> None:
    """Asked at each use. That the page drew an editor earlier proves nothing."""
    if not holds_key():
        raise Refusal("This browser may not write or run code here.")


def drafts(exercise: Exercise) -> Drafts:
    _require_key()
    return Drafts(session.learner(), exercise, launch_key())


def run(exercise: Exercise, code: str) -> Report:
    _require_key()
    return run_draft(exercise, code)
