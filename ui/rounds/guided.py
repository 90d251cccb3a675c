"""The guided sizing: its six steps in turn, then a recap."""

import html

import streamlit as st

from questions.generators.guided import STEP_TITLES, step_of
from questions.progress.events import utc_now
from questions.rounds import sizing
from questions.rounds.playing import RoundState
from ui.common import widgets
from ui.drill import drill
from ui.rounds import rounds


def _start() -> None:
    rounds.start(sizing.new_round())


@widgets.fragment
def six_steps() -> None:
    state = rounds.load(sizing.KIND, sizing.script)
    if state is None:
        _start()
        state = rounds.load(sizing.KIND, sizing.script)
    if state is None:  # It could not be saved, which has been reported.
        return
    turn = drill.current_turn(
        "guided-turn",
        lambda: state.turn(utc_now()) if state.current else None,
        state.round.id,
    )
    if turn is None:
        _recap(state)
        return
    assert turn.question is not None
    step, steps = step_of(turn.question), len(STEP_TITLES)
    place = f"Step {step} of {steps}: {STEP_TITLES[step - 1]}"
    st.progress((step - 1 + bool(turn.saved)) / steps, place)
    with widgets.surface():
        drill.problem_with_working(turn, variant=False)
    widgets.say("A slip is carried into the later steps, so it costs one mark.", "sw-quiet")
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        drill.choice_toggle()
        st.button("Start another", key="restart", type="tertiary", on_click=_start)


def _recap(state: RoundState) -> None:
    st.header(f"Recap: {state.score} of {len(state.done)} steps right")
    asked = [(done, done.step.question) for done in state.done if done.step.question]
    if asked:
        widgets.say(asked[0][1].prompt.partition(" tokens. ")[0] + " tokens.", "sw-quiet")
    rows = "".join(
        f"<tr><td>{'✓' if done.event.right else '✗'} {done.step.stage}</td>"
        f"<td>{html.escape(done.event.typed[:80]) or 'No answer'}</td>"
        f"<td>{html.escape(question.answer_text)}</td></tr>"
        for done, question in asked
    )
    heads = "<tr><th>Step</th><th>Your answer</th><th>Right answer</th></tr>"
    st.html(f'<table class="sw-table">{heads}{rows}</table>')
    missed = [done for done in state.done if not done.event.right]
    if missed:
        widgets.say(
            "A step after a slip is marked on your own figure. A missed step comes back on Today.",
            "sw-quiet",
        )
    # Not on Enter: a second press on the last step's Next would skip this.
    st.button("Size another deployment", key="another", type="primary", on_click=_start)
    for done in missed:
        with st.expander(f"The working: {done.step.stage}"):
            rounds.look_back(done)
            rounds.offer_a_card(done)
