"""Saying an answer in place of typing it. The transcript goes into the box, to be corrected."""

import base64
from typing import Final

import msgspec
import streamlit as st

from core.errors import Refusal
from core.speech import model, transcribe
from questions.progress.location import speech_folder
from ui.common import files, session
from ui.common.component import component

_KEY: Final = "voice"
_HEARD: Final = "voice-heard"


class _Recording(msgspec.Struct):
    id: str
    pcm: str


def is_on() -> bool:
    """Never when hosted: a visitor's voice would leave their machine."""
    return not session.hosted() and model.is_ready(speech_folder())


def _on_start() -> None:
    if is_on():
        transcribe.warm_up(speech_folder())


def _on_recording() -> None:
    try:
        sent = msgspec.convert(st.session_state[_KEY].get("recording"), _Recording)
        pcm = base64.b64decode(sent.pcm)
    except ValueError:
        return
    try:
        heard = {"words": transcribe.transcribe(speech_folder(), pcm)}
    except Refusal as refusal:
        heard = {"failure": str(refusal)}
    st.session_state[_HEARD] = {"id": sent.id, **heard}


def listen() -> None:
    """Draws nothing. It makes the page's `button` work."""
    component(
        "listenForSpeech",
        files.read("listening/voice.js"),
        key=_KEY,
        data={
            "rate": transcribe.RATE,
            "most": transcribe.MAX_SECONDS,
            "heard": st.session_state.get(_HEARD),
        },
        on={"start": _on_start, "recording": _on_recording},
    )


def button(label: str, box: str, key: str) -> str:
    """HTML. `box` is a selector for where the transcript goes."""
    return (
        f'<button class="sw-button sw-record" data-box="{box}" aria-keyshortcuts="{key}">'
        f'<span>{label}</span> <kbd aria-hidden="true">{key}</kbd></button>'
        '<span class="sw-hearing" role="status"></span>'
    )


def for_a_card() -> str:
    """HTML: the button or, where it could be set up, the way there."""
    if is_on():
        listen()
        return button("Say it first", ".sw-card textarea", "S")
    return "" if session.hosted() else '<a class="sw-set-up" href="listening">Set up speech</a>'


def for_a_problem() -> None:
    if is_on():
        listen()
        st.html(f'<div class="sw-actions">{button("Say it", ".st-key-typed input", "Alt+S")}</div>')
