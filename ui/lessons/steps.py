"""Each kind of step, drawn. `way_on` draws the button that leaves it, once it may be left."""

from collections.abc import Callable

import streamlit as st

from questions.cards.card import filled
from questions.cards.deck import deck
from questions.lessons import problems
from questions.lessons.lesson import Answer, Example, Play, Predict, Problem
from questions.lessons.prediction import Outcome, outcome
from ui.cards import after_a_miss
from ui.common import widgets
from ui.drill import card_view, drill, flashcard
from ui.lessons.place import Place
from ui.pictures.view import show_picture

WayOn = Callable[[], None]


def write(text: str) -> None:
    if text:
        st.markdown(card_view.with_notation(filled(text)), unsafe_allow_html=True)


def draw(place: Place, way_on: WayOn) -> None:
    match step := place.step:
        case Play(picture=shown):
            write(step.text)
            show_picture(shown.name, shown.settings, key="picture", controls=shown.controls)
        case Predict():
            return _predict(place, step, way_on)
        case Example():
            _example(step)
        case Problem():
            return _problem(place, step, way_on)
        case Answer():
            return _answer(place, step, way_on)
        case _:
            write(step.text)
    return way_on()


def _predict(place: Place, step: Predict, way_on: WayOn) -> None:
    shown, chosen = step.picture, place.prediction
    locked = chosen not in step.options
    write(step.text)
    with st.container(key="prediction"):
        if locked:
            with st.container(horizontal=True):
                for n, option in enumerate(step.options, 1):
                    st.button(
                        option,
                        f"predict-{n}",
                        shortcut=str(n),
                        on_click=place.predict,
                        args=(option,),
                    )
        else:
            _verdict(str(chosen), outcome(step))
    settings = shown.settings if locked else step.changed
    show_picture(shown.name, settings, key="picture", controls=shown.controls, locked=locked)
    if not locked:
        way_on()


def _verdict(chosen: str, found: Outcome) -> None:
    right = chosen == found.right
    said = f"**✓ {chosen}**" if right else f"You said “{chosen}”. The answer: **{found.right}**"
    with st.container(key=f"predicted-{'right' if right else 'wrong'}"):
        write(f"{said}\n\n{found.why}")


def _example(step: Example) -> None:
    question = problems.question_of(step)
    if question:
        widgets.say(question.prompt, "sw-asked")
        drill.explain(question)
    write(step.text)


def _problem(place: Place, step: Problem, way_on: WayOn) -> None:
    turn = place.turn
    if not turn.saved:
        write(step.text)
    if turn.question is None:
        if not turn.saved:
            return flashcard.ask_card(turn, depth=False)
        card = deck().face(step.item)
        write(f"**{' '.join(card.question.split())}**")
        card_view.answer(card)
        return way_on()
    drill.ask_problem(turn, hints=problems.help_on(place.lesson, place.at.step) != "none")
    if turn.saved and turn.marking:
        widgets.verdict(turn.marking, turn.typed, turn.question.answer_in_full)
        way_on()
        drill.explain(turn.question)
        if turn.marking.verdict == "wrong":
            widgets.say("This will come back on Today, with other numbers.", "sw-quiet")
            after_a_miss.offer_problem(turn.question, turn.marking)
    return None


def _answer(place: Place, step: Answer, way_on: WayOn) -> None:
    widgets.say(f"“{step.question}”", "sw-prompt")
    if not place.revealed:
        widgets.say("Answer aloud first, as you would in the room.")
        widgets.main_button("Show a model answer", "show-answer", place.reveal)
        return
    with st.container(key="spoken"):
        write(step.text)
    way_on()
    st.caption(f"Sources: {'; '.join(map(card_view.cited, place.lesson.sources))}")
