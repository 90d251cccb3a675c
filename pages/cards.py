"""Flash cards: drill them, look one up, or add your own."""

import math

import streamlit as st

from questions.cards.card import OWN
from questions.cards.deck import deck
from questions.items import title
from questions.progress.turn import Turn
from questions.study import practice
from questions.syllabus import TOPICS
from ui.cards import importing, own_cards
from ui.common import session, url, widgets
from ui.drill import card_view, drill, flashcard, teaching
from ui.drill.asking import Endless

TURN = "cards-turn"
CARDS_A_PAGE = 10
SEARCH = url.Setting("search", "Search", lasts=False)
VIEWS = {"drill": "Drill", "browse": "Browse", "add": "Add", "import": "Import"}
VIEW = url.Choice("view", "View", "drill", VIEWS, segments=True, lasts=False)
LATEST = 5


@widgets.fragment
def study(ids: list[str]) -> None:
    known = deck().ids()
    if not set(ids) <= set(known):
        st.rerun()  # One of the learner's own cards has just been removed.
    if first := url.pointed_at("first", known, once=True):
        st.session_state[TURN] = ids, Turn(first, "cards")

    def make() -> Turn:
        histories, now = session.learner().histories(), session.now()
        return practice.card_turn(practice.next_card(ids, histories, now), histories, now, "cards")

    def following() -> Turn | None:
        return make() if all(map(deck().__contains__, ids)) else None

    def place(turn: Turn) -> str:
        left = practice.cards_left(ids, session.learner().histories(), session.now())
        return f"{TOPICS[deck().topic(turn.item)]} · {left}"

    turn = drill.current_turn(TURN, make, ids)
    with widgets.surface():
        flashcard.ask_card(turn, endless=Endless(following, place, drill.undo_buttons_show))
    with st.container(horizontal=True):
        drill.undo_button(TURN)


def entry(card_id: str, *, expanded: bool = False) -> None:
    box = st.expander(
        title(card_id), expanded, key=f"entry-{card_id}-{expanded}", on_change="rerun"
    )
    if box.open:
        with box:
            card_view.answer(deck().card(card_id))
            teaching.picture_and_step(card_id)
            card_view.depth(deck().card(card_id))
            if card_id in deck().own:
                own_cards.actions(deck().card(card_id), f"{card_id}-{expanded}")


@widgets.fragment
def listing(ids: list[str], key: str) -> None:
    """A page at a time. A new `key` starts again from the first."""
    if not all(map(deck().__contains__, ids)):
        st.rerun()  # One of the learner's own cards has just been removed.
    first = 0
    if len(ids) > CARDS_A_PAGE:
        with st.container(horizontal=True, vertical_alignment="center"):
            number = st.pagination(math.ceil(len(ids) / CARDS_A_PAGE), key=f"page-{key}")
            first = (number - 1) * CARDS_A_PAGE
            last = min(first + CARDS_A_PAGE, len(ids))
            widgets.say(f"Cards {first + 1:,} to {last:,} of {len(ids):,}", "sw-quiet")
    for card_id in ids[first : first + CARDS_A_PAGE]:
        entry(card_id)


def browse(ids: list[str], topic: str, search: str) -> None:
    linked = url.pointed_at("card", deck().ids())
    if linked and not search:
        entry(linked, expanded=True)
    if linked and not (topic or search):
        topic = deck().card(linked).topic
        st.header(f"More on {TOPICS[topic]}")
        ids = [i for i in deck().ids(topic) if i != linked]
    if topic or search:
        listing(ids, f"{topic}-{search}-{len(ids)}")
        return
    for name in filter(deck().topics().__contains__, TOPICS):
        label = f"{TOPICS[name]} ({len(deck().ids(name))})"
        st.page_link("pages/cards.py", label=label, query_params={"view": "browse", "topic": name})


def add() -> None:
    own_cards.new_card()
    if latest := list(deck().own)[: -LATEST - 1 : -1]:
        st.header("Your latest cards")
        listing(latest, "latest")
        link = {"view": "browse", "topic": OWN}
        st.page_link("pages/cards.py", label="Browse all your cards", query_params=link)


def narrow() -> str:
    """Draws Topic and Search, and returns the topic."""
    present = deck().topics() | ({OWN} if deck().deleted else set())
    topics = {"": "All topics"} | {key: name for key, name in TOPICS.items() if key in present}
    url.pointed_at("topic", topics)  # Says so if the learner's own deck has just gone.
    topic = url.select("Topic", "topic", topics, "")
    url.follow(SEARCH)
    SEARCH.draw("stretch")
    return topic


@widgets.fragment
def page() -> None:
    url.follow(VIEW)
    view = VIEW.text
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        widgets.title("Flash cards")
        if view != "add" and st.button("Add a card", key="add-a-card", shortcut="A"):
            url.change({VIEW: "add"})
            st.rerun()
    card_view.deck_problems()

    with st.container(horizontal=True, vertical_alignment="bottom"):
        VIEW.draw()
        topic = narrow() if view in ("drill", "browse") else ""
    own_cards.undo_delete()

    if view == "add":
        add()
    elif view == "import":
        importing.import_a_file()
    elif not (ids := deck().ids(topic, SEARCH.text)):
        no_match = "No card has all of those words. Try fewer words, or all topics."
        st.info(no_match if SEARCH.text else "You have no cards of your own just now.")
    elif view == "drill":
        study(ids)
    else:
        browse(ids, topic, SEARCH.text)
    if view == "add" or (view, topic) == ("browse", OWN):
        own_cards.deleted_cards()


page()
