"""Who is here, and their log."""

import hashlib
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from functools import cache, lru_cache
from typing import Any, Final
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import streamlit as st

from questions.progress.events import Event
from questions.progress.learner import LOCAL, Learner
from questions.progress.location import database_url
from questions.progress.sharing import GUEST, Limits, SharedStore
from questions.progress.store import Store, StoreError
from ui.server.guests import COOKIE, is_token
from ui.server.line import Line

_ON_THE_LINE: Final[ContextVar[tuple[Learner, tzinfo] | None]] = ContextVar("caller", default=None)
"""Who is calling, and their time zone. Streamlit knows those only during a rerun."""


def hosted() -> bool:
    """Whether visitors are kept apart. Otherwise everyone is the one local learner."""
    return os.environ.get("SHAPEWISE_HOSTED", "").lower() not in ("", "0", "false", "no", "off")


def signed_in() -> bool:
    return hosted() and bool(st.user.get("is_logged_in") and st.user.get("sub"))


def has_cookie() -> bool:
    return is_token(st.context.cookies.get(COOKIE))


def learner_name() -> str:
    """Hashed, so that a copy of the database does not let anyone pose as a guest."""
    if not hosted():
        return LOCAL
    if signed_in():
        kind, secret = "account", f"{st.user.get('iss')} {st.user.get('sub')}"
    elif has_cookie():
        kind, secret = GUEST, st.context.cookies[COOKIE]
    else:
        kind, secret = GUEST, st.session_state.setdefault("guest", secrets.token_hex(32))
    return f"{kind}:{hashlib.sha256(secret.encode()).hexdigest()}"


@cache
def _store(url: str, shared: bool) -> Store:
    return SharedStore(url, Limits.from_environment()) if shared else Store(url)


@lru_cache(maxsize=100)
def _learner(url: str, name: str) -> Learner:
    return Learner(_store(url, name != LOCAL), name)


def learner() -> Learner:
    caller = _ON_THE_LINE.get()
    return caller[0] if caller else _learner(database_url(), learner_name())


def _zone() -> tzinfo:
    if caller := _ON_THE_LINE.get():
        return caller[1]
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        return ZoneInfo(st.context.timezone or "UTC")
    return UTC


def now() -> datetime:
    """In the browser's time zone, which is where the learner's day begins and ends."""
    return datetime.now(_zone())


def line(name: str, answer: Callable[[bytes], object]) -> str:
    """The address at which this tab reaches `answer`, which may use `learner` and `now`."""
    caller = learner(), _zone()

    def for_the_caller(message: bytes) -> object:
        before = _ON_THE_LINE.set(caller)
        try:
            return answer(message)
        finally:
            _ON_THE_LINE.reset(before)

    held: Line = st.session_state.setdefault(f"line-{name}", Line(for_the_caller))
    held.answer = for_the_caller
    return held.address


def record(*events: Event) -> bool:
    """Save, or say why not. Show an answer as marked only when this returns True."""
    try:
        learner().record(*events)
    except StoreError as error:
        report(f"Not saved. {error}")
        return False
    return True


def save_note(name: str, value: Any) -> bool:
    try:
        learner().save_note(name, value)
    except StoreError as error:
        report(f"Not saved. {error}")
        return False
    return True


def report(message: str) -> None:
    """Hold a message for the page or fragment that is running; callbacks cannot draw."""
    st.session_state["reported"] = message
