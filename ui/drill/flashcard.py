"""A card being asked.

It is one piece of HTML rather than a widget for each button. The answer then turns over without a
trip to the server, and the next card replaces one element. That card is sent only once the rating
is saved, so seeing it means that nothing can be lost.

A component hears the keys, but does not draw: what a component draws appears a frame later.

The lesson's picture is sent only once the learner lingers on the answer, so no card waits for one.
Notes on an answer that was given first go to the script, since new markup would lose the ticks.
"""

from collections.abc import Mapping
from html import escape
from typing import Annotated, Final, TypeVar

import msgspec
import streamlit as st

from questions.cards.card import OWN, Card
from questions.cards.deck import deck
from questions.cards.text import MATHS
from questions.progress.events import AGAIN, EASY, GOOD, HARD, MAX_TEXT, storable
from questions.progress.turn import Turn
from questions.rounds.mock import rating_for
from ui.common import files, session
from ui.common.widgets import MARKDOWN
from ui.drill import card_view, teaching
from ui.listening import review, second_opinion, voice

RATINGS: Final = {AGAIN: "Again", HARD: "Hard", GOOD: "Good", EASY: "Easy"}
HIT_OR_MISS: Final = {AGAIN: "Missed it", GOOD: "Got it"}
TICK_POINTS: Final[dict[int, str]] = {}
"""In place of ratings: the learner ticks the points they hit, and those set the rating."""
_KEY: Final = "flashcard"
_LINGERED: Final = "flashcard-lingered"
_BARE: Final = (
    '<p class="sw-bare">You gave no answer first, so this sets when the card comes back, but does '
    "not count towards being ready.</p>"
)


class _Answer(msgspec.Struct):
    turn: str
    said: str
    spoken: Annotated[float, msgspec.Meta(ge=0, le=3600)]


class _Aside(_Answer):
    opinion: bool = False


class _Move(_Answer):
    rating: int
    ticked: set[int]


_Sent = TypeVar("_Sent", bound=_Answer)


def _button(label: str, key: str, style: str, value: int = 0) -> str:
    return (
        f'<button class="sw-button {style}" value="{value}" aria-keyshortcuts="{key}">'
        f'{label} <kbd aria-hidden="true">{key}</kbd></button>'
    )


def _front(turn: Turn, say_it: str) -> str:
    """The script adds the answer box when it is wanted, so that no other card pays for it."""
    said = f' data-said="{escape(turn.typed)}"' if turn.revealed else ""
    return (
        f'<div class="sw-front sw-actions" data-most="{MAX_TEXT}"{said}>'
        f"{_button('Show the answer', 'Space', 'sw-primary sw-reveal')}"
        f"{_button('Type yours first', 'T', 'sw-type')}{say_it}</div>"
    )


def _ticks(card: Card) -> str:
    boxes = (
        f'<label><input type="checkbox" value="{place}" aria-keyshortcuts="{place + 1}">'
        f"<span>{MARKDOWN.renderInline(card_view.text_of(card, point))} "
        f'<kbd aria-hidden="true">{place + 1}</kbd></span></label>'
        for place, point in enumerate(card.points)
    )
    return f"<fieldset><legend>Tick what you said</legend>{''.join(boxes)}</fieldset>"


def _controls(ratings: Mapping[int, str]) -> str:
    if not ratings:
        return _button("Continue", "Enter", "sw-move sw-primary") + _BARE
    buttons = (_button(name, str(n), f"sw-move sw-rate-{n}", n) for n, name in ratings.items())
    return f'<div class="sw-ratings">{"".join(buttons)}</div>{_BARE}'


def _sent(name: str, kind: type[_Sent], turn: Turn) -> _Sent | None:
    """What the script sent, if it is about this turn."""
    try:
        sent = msgspec.convert(st.session_state[_KEY].get(name), kind)
    except msgspec.ValidationError:
        return None
    return sent if sent.turn == turn.id else None


def _on_move(turn: Turn, card: Card, ratings: Mapping[int, str]) -> None:
    move = _sent("move", _Move, turn)
    if not move or (ratings and move.rating not in ratings):
        return
    hit = [place for place in range(len(card.points)) if place in move.ticked]
    data: dict[str, object] = {"spoken": round(move.spoken, 1)} if move.spoken else {}
    if ratings:
        event = turn.rated(move.rating, move.said, **data)
    else:
        event = turn.rated(rating_for(len(hit), len(card.points)), move.said, points=hit, **data)
    if event and session.record(event):
        turn.acknowledge()
        st.session_state["deeper"] = False


def _on_aside(turn: Turn, card: Card) -> None:
    """All that comes between turning the card over and rating it."""
    if not (aside := _sent("aside", _Aside, turn)):
        return
    turn.typed, turn.spoken = storable(aside.said), aside.spoken
    st.session_state[_LINGERED] = turn.id
    if aside.opinion:
        second_opinion.ask(turn, card)


def ask_card(turn: Turn, ratings: Mapping[int, str] = RATINGS, *, depth: bool = True) -> None:
    card = deck().face(turn.item, turn.stands_for)
    ratings = ratings if ratings or card.points else HIT_OR_MISS
    script = files.read("drill/flashcard.js", "listening/answer_box.js", "common/storage.js")
    st.components.v2.component(_KEY, js=script, isolate_styles=False)(
        key=_KEY,
        data=review.for_the_card(turn, card) if turn.typed else None,
        on_move_change=lambda: _on_move(turn, card, ratings),
        on_aside_change=lambda: _on_aside(turn, card),
    )
    say_it = voice.for_a_card()
    taught = depth and teaching.taught_at(card.id) is not None
    front = card_view.text_of(card, card.question)
    back = card_view.answer_text(card, points=False)
    points = card_view.points_text(card) if ratings else ""
    if MATHS.search(points):
        back, points = f"{back}\n\n{points}", ""
    if MATHS.search(front + back):
        # Only Streamlit's own Markdown can typeset maths. Loading that makes a drill stall once.
        for key, text in (("front", front), ("back", back)):
            with st.container(key=key):
                card_view.write(card, text)
        front = back = ""
    st.html(
        f'<div class="sw-card{" sw-revealed" * turn.revealed}" data-turn="{turn.id}" '
        f'data-asks="{escape(card.id + (turn.stands_for or ""))}"{" data-taught" * taught}>'
        f'<div class="sw-question">{MARKDOWN.render(front)}</div>{_front(turn, say_it)}'
        f'<div class="sw-back">{MARKDOWN.render(back)}<div class="sw-beside">'
        f"<div>{MARKDOWN.render(points) if ratings else _ticks(card)}</div></div>"
        f"{_controls(ratings)}</div></div>"
    )
    if depth and (card.topic != OWN or card_view.has_depth(deck().card(card.id))):
        deeper = st.expander("Go deeper", key="deeper", on_change="rerun")
        if deeper.open:
            with deeper:
                card_view.depth(deck().card(card.id))
    if taught and st.session_state.get(_LINGERED) == turn.id:
        with st.container(key="taught"):
            teaching.picture_and_step(card.id)
