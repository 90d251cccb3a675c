"""Drawing a design round, a stage at a time."""

from functools import partial

import streamlit as st

from questions.generators.registry import rebuild
from questions.items import title
from questions.progress.events import Event
from questions.progress.turn import Turn
from questions.rounds.design import ASK, CHANGE, DESIGN, KIND, NAPKIN, STAGES, DesignRound
from questions.rounds.playing import marking_of
from questions.scenarios.design.needs import Design
from ui.cards import after_a_miss
from ui.common import session, widgets
from ui.common.streamlit_dom.page import to_the_top
from ui.drill import drill
from ui.scenarios import design, parts


def _marked(event: Event) -> None:
    question = rebuild(event.question)
    widgets.say(question.prompt)
    widgets.verdict(marking_of(event), event.typed, question.answer_in_full)
    drill.explain(question)
    if not event.right:
        after_a_miss.offer_problem(question, marking_of(event), event.id)


def _design(state: DesignRound, turn: Turn) -> None:
    brief, task = state.variant, state.task(state.stage)

    def keep(chosen: Design) -> None:
        session.save_note(KIND, state.sketching(chosen))

    if turn.saved:
        design.verdict(task, state.design(state.stage))
    elif state.stage == DESIGN:
        widgets.say(f"“{brief.pitch}”", "sw-prompt")
        design.requirements(task.needs, state.note.opened)
        design.form(turn, task, state.sketch, keep, priced="gpus" in state.note.opened)
    else:
        widgets.say(f"“{brief.change[0]} What do you change?”", "sw-prompt")
        design.requirements(task.needs, before=brief.first.needs)
        design.form(turn, task, state.sketch or state.design(DESIGN), keep)


def play(state: DesignRound) -> None:
    stage, step, brief = state.stage, state.step, state.variant
    context = state.note.id, step, step in state.answers
    turn = drill.current_turn("design-turn", state.turn, context)
    reached = STAGES.index(stage)
    marks = "".join(f'<i class="{"sw-reached" * (n <= reached)}"></i>' for n in range(len(STAGES)))
    st.html(f'<div class="sw-steps" aria-hidden="true">{marks}</div>')
    place = f"{stage} {step} of {brief.napkin_steps}" if stage == NAPKIN else stage
    widgets.say(f"{brief.brief.title} · {place}", "sw-quiet")
    to_the_top(context)
    with st.container(key=f"design-step-{step}"):
        if stage == ASK:
            widgets.say(f"“{brief.pitch}”", "sw-prompt")
            design.interview(turn, state.note, partial(session.save_note, KIND))
        elif stage != NAPKIN:
            _design(state, turn)
        elif step in state.answers:
            _marked(state.answers[step])
        else:
            drill.ask_problem(turn, hints=False)
    parts.meanwhile(state.note, lambda: (brief.first, brief.change))

    def move_on() -> None:
        if not turn.just_shown:
            session.save_note(KIND, state.moved_on())

    if step in state.answers:
        widgets.main_button("Continue", "onward", move_on)


def debrief(state: DesignRound) -> None:
    def score(*stages: str) -> str:
        answers = [event for stage in stages for event in state.answers_in(stage)]
        return f"{sum(event.right for event in answers)} of {len(answers)}"

    to_the_top(state.note.id)
    st.header(f"Debrief: {score(*STAGES)}")
    widgets.say(f"“{state.variant.pitch}”")
    if not all(event.right for event in state.answers.values()):
        widgets.say("Each miss will come back on Today, as a short problem.", "sw-quiet")
    st.subheader("Your questions")
    design.on_the_asking(state.note)
    st.subheader(f"Your arithmetic: {score(NAPKIN)}")
    for event in state.answers_in(NAPKIN):
        with st.expander(f"{'✓' if event.right else '✗'} {title(event.item)}"):
            _marked(event)
    for stage, heading in (DESIGN, "Your design"), (CHANGE, "After the change"):
        st.subheader(heading)
        task, chosen = state.task(stage), state.design(stage)
        if stage == CHANGE:
            widgets.say(f"“{state.variant.change[0]}”")
        with st.expander("The requirements", key=f"needs-{stage}"):
            design.requirements(task.needs)
        design.verdict(task, chosen)
        design.beside_the_cheapest(task, chosen, stage)
