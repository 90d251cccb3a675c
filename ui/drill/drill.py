"""Holding a turn, and asking a problem. Every page that drills does it through here."""

import random
from collections.abc import Callable
from typing import TypeVar

import streamlit as st

from core.units import show
from questions.cards.deck import deck
from questions.items import find
from questions.marking.choices import choices
from questions.marking.grading import box_unit
from questions.progress.events import Event
from questions.progress.notes import PUT_OFF
from questions.progress.turn import Turn, to_rate_again
from questions.question import NumberQuestion, Question
from questions.study import reread, today
from ui.cards import after_a_miss
from ui.common import session, widgets
from ui.common.streamlit_dom.page import focus
from ui.drill import card_view, teaching
from ui.listening import voice

Made = TypeVar("Made", bound=Turn | None)


def current_turn(key: str, make: Callable[[], Made], context: object = None) -> Turn | Made:
    """The turn in progress, or a new one if that is over or `context` has changed."""
    held, first = st.session_state.get(key, (None, None))
    before = first and first.latest
    stale = before is None or before.over or held != context or not find(before.item)
    turn: Turn | Made = make() if stale else before
    st.session_state[key] = context, turn
    return turn


def held_turn(key: str) -> Turn | None:
    _, turn = st.session_state.get(key, (None, None))
    return turn if isinstance(turn, Turn) else None


def _submit(turn: Turn, typed: str | None) -> None:
    result = turn.answered(typed)
    if result and session.record(result[1]):
        turn.acknowledge(result[0])


def _choose(turn: Turn, option: str | None) -> None:
    """None gives up."""
    if not turn.just_shown:
        _submit(turn, option)


def _hint(turn: Turn) -> None:
    turn.hinted = not turn.just_shown


def _on_a_phone() -> bool:
    return "Mobi" in st.context.headers.get("User-Agent", "")


def choice_toggle() -> None:
    st.toggle("Multiple choice", _on_a_phone(), key="choose", persist_state="session")


def ask_problem(turn: Turn, *, hints: bool = True) -> None:
    """The prompt and a way to answer it, until it has been answered."""
    assert turn.question is not None
    widgets.say(turn.question.prompt, "sw-prompt")
    take_answer(turn, hints=hints)


def take_answer(turn: Turn, *, hints: bool) -> None:
    question = turn.question
    assert question is not None
    if turn.saved:
        return
    if st.session_state.get("choose", _on_a_phone()):
        with st.container(horizontal=True, key="options"):
            for place, option in enumerate(choices(question), 1):
                st.button(
                    widgets.plain(option),
                    key=f"option-{place}",
                    shortcut=str(place),
                    on_click=_choose,
                    args=(turn, option),
                )
    else:
        _answer_box(turn, question)
    if turn.marking:
        widgets.verdict(turn.marking, turn.typed, "")
    with st.container(horizontal=True, gap="medium"):
        if hints and question.hint and not turn.hinted:
            st.button("Hint", key="hint", type="tertiary", on_click=_hint, args=(turn,))
        st.button("I don't know", key="pass", type="tertiary", on_click=_choose, args=(turn, None))
    if turn.hinted:
        widgets.working(question.hint)


def _answer_box(turn: Turn, question: Question) -> None:
    number = isinstance(question, NumberQuestion)
    unit = box_unit(question)
    # A box for each turn: text that could not be read or saved stays, and none reaches the next.
    key = f"typed-{turn.id}"
    with (
        st.form(f"answer-{turn.id}", border=False),
        st.container(horizontal=True, vertical_alignment="center", wrap=False, key="typed"),
    ):
        st.text_input(
            f"Your answer, in {unit} unless you give a unit" if unit else "Your answer",
            key=key,
            label_visibility="collapsed",
            placeholder="A number, or the arithmetic" if number else "[ … ] in symbols or numbers",
            autocomplete="off",
        )
        if unit:
            st.text(unit)
        st.form_submit_button(
            "Check", type="primary", on_click=lambda: _submit(turn, st.session_state[key])
        )
    if number:
        voice.for_a_problem()
    focus(key, (turn.id, turn.hinted, turn.typed))


def explain(question: Question) -> None:
    widgets.working(question.working)
    if question.shortcut:
        widgets.say(f"In your head: {question.shortcut}")


def _variant(turn: Turn) -> None:
    """The same thing is asked next, with other numbers."""
    if turn.question and turn.marking and (item := find(turn.item)):
        slip = next(iter(turn.marking.slugs), "")
        question = item.kind.again(item.id, turn.question.id, random.Random(), slip)
        turn.following = Turn(item.id, turn.source, question, stands_for=turn.stands_for)


def problem_with_working(turn: Turn, *, variant: bool = True) -> None:
    """A problem and, once it is answered, the marking, the way on, and the working."""
    ask_problem(turn)
    if not (turn.saved and turn.question and turn.marking):
        return
    widgets.verdict(turn.marking, turn.typed, turn.question.answer_in_full)
    missed = turn.marking.verdict == "wrong"
    with st.container(horizontal=True):
        widgets.main_button("Next", "next", turn.move_on)
        if variant and missed:
            st.button(
                "Try a fresh variant", key="variant", shortcut="V", on_click=_variant, args=(turn,)
            )
        if missed:
            after_a_miss.offer_problem(turn.question, turn.marking)
    explain(turn.question)
    if missed:
        card = reread.card_for(turn.item, turn.question, turn.marking.slugs)
        with st.container(gap="xsmall"):
            teaching.offer_step(card, turn.item)
            card_view.link_to(card, "Reread: ")


def put_off_button(turn: Turn, key: str = "put-off") -> None:
    """Takes the item out of today's queue. Its misses are there again tomorrow."""

    def put_off() -> None:
        if not turn.just_shown:
            note = today.put_off(session.learner(), session.now(), turn.item)
            turn.over = session.save_note(PUT_OFF, note)

    st.button("Not today", key=key, type="tertiary", on_click=put_off)


def _last_rating() -> Event | None:
    last = session.learner().last_answer()
    return last if last and last.marked_by == "self" and last.item in deck() else None


def undo_buttons_show() -> str | None:
    """This changes only when `undo_button` would draw something else."""
    if not (last := _last_rating()):
        return None
    return "" if last.right else last.id


def undo_button(key: str) -> None:
    """Takes back the last rating, and puts that card in the turn held under `key`."""
    if not (last := _last_rating()):
        return

    def undo() -> None:
        # More cards may have been rated since the button was drawn.
        if (rating := _last_rating()) and session.record(rating.undone()):
            context, _ = st.session_state.get(key, (None, None))
            st.session_state[key] = context, to_rate_again(rating)

    st.button("Undo the last rating", key="undo", type="tertiary", shortcut="U", on_click=undo)
    if not last.right:
        after_a_miss.offer_card(last.item, last.part, "last", "the one you missed")


def seconds(value: float) -> str:
    whole = round(value)
    return f"{whole // 60} min {whole % 60} s" if whole >= 60 else show(max(whole, 1), "s")
