"""Taking progress and cards out, and bringing them back in."""

import streamlit as st

from core.units import show
from questions.backup.transfer import export_progress, import_progress, what_is_left_out
from questions.cards.anki import anki_file
from questions.cards.deck import deck
from questions.progress.learner import Learner
from questions.progress.location import deck_folder
from questions.progress.sharing import SharedStore
from ui.common import session, widgets


def your_data() -> None:
    learner = session.learner()
    # The import is done first, since it changes what is drawn above it.
    above = st.container()
    with widgets.refusals():
        _import(learner)
    with above:
        _export(learner)
    _own_cards()


def _export(learner: Learner) -> None:
    # A download runs later, on another thread, which does not know who is asking.
    cards = deck(learner)
    st.header("Export")
    with st.container(horizontal=True):
        exported = st.download_button(
            "All my progress",
            lambda: export_progress(learner),
            f"shapewise-{session.now():%Y-%m-%d}.json",
            "application/json",
        )
        st.download_button(
            "Cards for Anki",
            lambda: anki_file(map(cards.card, cards.ids())),
            "shapewise-anki.txt",
            "text/plain",
            on_click="ignore",
        )
    st.caption(
        "Your own cards are in both. In Anki, choose File, then Import. Importing a later file "
        "updates the same notes."
    )
    if isinstance(store := learner.store, SharedStore):
        used = show(store.used_by(learner.name), "bytes")
        st.caption(
            f"You keep {used} on this server, of the {store.limits.learner_mb:,} MB allowed."
        )
    # Only now, since it reads the whole log.
    for problem in what_is_left_out(learner) if exported else ():
        st.warning(widgets.plain(problem))


def _import(learner: Learner) -> None:
    st.header("Import")
    with st.form("import", border=False):
        file = st.file_uploader("A progress file exported from shapewise", type="json")
        submitted = st.form_submit_button("Import")
    if submitted and file:
        with st.spinner("Importing"):
            added = import_progress(learner, file.getvalue())
        st.success(added.in_words())
    elif submitted:
        st.info("Choose a file first.")


def _own_cards() -> None:
    st.header("Your own cards")
    for view, label in (("add", "Add or edit a card"), ("import", "Import a CSV, or from Anki")):
        st.page_link("pages/cards.py", label=label, query_params={"view": view})
    if not session.hosted():
        widgets.say(f"Or save a .toml file like this in {deck_folder()}, and it joins the deck.")
        st.code('[[card]]\nid = "my-first"\nquestion = "…"\nanswer = "…"\npoints = ["…"]', None)
