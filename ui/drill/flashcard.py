"""A card being asked.

It is one component rather than a widget for each button, so the answer turns over with no trip to
the server. Streamlit draws only what needs its Markdown: maths, and "Go deeper".
"""

from collections.abc import Mapping
from typing import Final, TypeVar

import msgspec
import streamlit as st

from questions.cards.deck import deck
from questions.progress.events import AGAIN, EASY, GOOD, HARD, storable
from questions.progress.turn import Turn
from ui.common import files, session
from ui.common.component import component
from ui.drill import card_view
from ui.drill.asking import Answer, Asking, Endless, Move
from ui.listening import review, second_opinion, voice

RATINGS: Final = {AGAIN: "Again", HARD: "Hard", GOOD: "Good", EASY: "Easy"}
HIT_OR_MISS: Final = {AGAIN: "Missed it", GOOD: "Got it"}
TICK_POINTS: Final[dict[int, str]] = {}
"""In place of ratings: the learner ticks the points they hit, and those set the rating."""
_KEY: Final = "flashcard"
_SCRIPTS: Final = (
    "drill/flashcard.js", "listening/answer_box.js", "pictures/picture.js", "common/storage.js"
)  # fmt: skip


class _Aside(Answer):
    opinion: bool = False


_Sent = TypeVar("_Sent", bound=Answer)


def _sent(name: str, kind: type[_Sent]) -> _Sent | None:
    try:
        return msgspec.convert(st.session_state[_KEY].get(name), kind)
    except msgspec.ValidationError:
        return None


def _on_move(asking: Asking) -> None:
    turn, move = asking.turn, _sent("move", Move)
    if move and (event := asking.rated(move)) and session.record(event):
        turn.acknowledge()
        st.session_state["deeper"] = False


def _on_aside(asking: Asking) -> None:
    """An answer that was given first, and the wish for a second opinion on it."""
    turn, aside = asking.turn, _sent("aside", _Aside)
    if aside and aside.turn == turn.id:
        turn.typed, turn.spoken = storable(aside.said), aside.spoken
        if aside.opinion:
            second_opinion.ask(turn, asking.face.card)


def ask_card(
    turn: Turn,
    ratings: Mapping[int, str] = RATINGS,
    *,
    depth: bool = True,
    endless: Endless | None = None,
) -> None:
    if not (ratings or deck().face(turn.item, turn.stands_for).points):
        ratings = HIT_OR_MISS
    asking = Asking(turn, ratings, depth, voice.for_a_card(), endless)
    card, face, maths, deeper = asking.face
    for side, text in maths.items():  # Loading Streamlit's Markdown makes a drill stall once.
        with st.container(key=side):
            card_view.write(card, text)
    component(
        "askCard",
        files.read(*_SCRIPTS),
        key=_KEY,
        data={
            "face": face,
            "line": session.line(_KEY, asking.on_the_line),
            "endless": bool(endless),
            "review": review.for_the_card(turn, card) if turn.typed else None,
        },
        on={"move": lambda: _on_move(asking), "aside": lambda: _on_aside(asking)},
    )
    if deeper and (box := st.expander("Go deeper", key="deeper", on_change="rerun")).open:
        with box:
            card_view.depth(deck().card(card.id))
