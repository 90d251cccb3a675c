"""In a hosted app, says whose progress this is and offers to sign in."""

from contextlib import suppress

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from questions.progress.sharing import NO_ROOM, SharedStore
from questions.progress.store import StoreError
from ui.common import session, widgets


def _sign_in_is_configured() -> bool:
    try:
        return "client_id" in st.secrets.get("auth", {})
    except StreamlitSecretNotFoundError:
        return False


def warn_if_nothing_lasts() -> None:
    """So that a newcomer hears of it before their first answer."""
    if not session.hosted():
        return
    if not (session.signed_in() or session.has_cookie()):
        st.warning("Cookies are blocked, so progress lasts only until you reload. Export it.")
    with suppress(StoreError):  # The pages that need the log say why it cannot be read.
        learner = session.learner()
        if isinstance(learner.store, SharedStore) and learner.store.turns_away(learner.name):
            st.warning(f"{NO_ROOM} You can look around, but nothing can be saved.")


def account() -> None:
    if not session.hosted():
        return
    with st.container(horizontal=True, vertical_alignment="center", key="account"):
        if session.signed_in():
            name = st.user.get("name") or st.user.get("email") or "you"
            widgets.say(f"Signed in as {name}. Progress belongs to the account.", "sw-quiet")
            st.button("Sign out", on_click=st.logout)
            return
        if session.has_cookie():
            widgets.say("You are a guest. Progress belongs to this browser.", "sw-quiet")
        if _sign_in_is_configured():
            st.button("Sign in", on_click=st.login)
