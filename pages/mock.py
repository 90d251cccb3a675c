"""A mock interview, and its debrief."""

import random

import streamlit as st

from core.catalogue.models import preset_names
from core.tracing import shapes
from questions.cards.deck import deck
from questions.rounds import mock
from questions.rounds.playing import Done, RoundState
from questions.study import today
from questions.syllabus import ROLES
from ui.common import session, url, widgets
from ui.drill import card_view, drill, flashcard
from ui.listening import review
from ui.rounds import rounds


def set_up(*, first: bool) -> None:
    def start() -> None:
        rounds.start(mock.new_round(model, role, session.learner(), random.Random()))

    goal = today.goal_of(session.learner(), session.now())
    with st.container(horizontal=True):
        role = url.select("Role", "role", {name: name.capitalize() for name in ROLES}, goal.role)
        names = {slug: preset_names()[slug] for slug in mock.MODELS}
        model = url.select("Model for the problems", "model", names, mock.MODELS[0])
    button = widgets.main_button if first else st.button
    button("Start the interview", "start", on_click=start)
    shapes.warm_up()


def spoken(done: Done, missed: list[str]) -> None:
    card = deck().face(done.step.item, done.step.part)
    if missed:
        added = card_view.bullets(card, missed)
        card_view.write(card, f"**A stronger answer would have added**\n\n{added}")
    else:
        card_view.write(card, card_view.answer_text(card, points=False))
    review.look_back(card, done.event)


def feedback(done: Done, score: mock.Score) -> None:
    step, event = done
    missed = [] if step.question else mock.points_missed(done)
    doubted = done in score.only_ticked or done in score.unproven
    mark = "✗" if not event.right else "○" if doubted else "◐" if missed else "✓"
    with st.expander(rounds.heading(done, mark), expanded=mark != "✓"):
        if done in score.only_ticked:
            st.caption("No mark: you gave no answer before you saw the card's.")
        if done in score.unproven:
            st.caption("No mark: you claimed this, and then missed the problem that tested it.")
        never_asked, not_needed = mock.asking(done)
        if never_asked and not event.right:
            st.caption(f"You never asked for: {' · '.join(never_asked)}.")
        if not_needed:
            st.caption(f"You had no need to ask for: {' · '.join(not_needed)}.")
        if step.question:
            rounds.look_back(done)
        else:
            spoken(done, missed)
        if mark != "✓":
            rounds.reread_link(done)


def debrief(state: RoundState) -> None:
    score, stages = mock.score(state), mock.by_stage(state.done)
    st.header(f"Debrief: {score.marks} of {score.out_of}" if state.done else "Debrief")
    widgets.say(rounds.score_line(state))
    if state.out_of_time:
        st.warning("The twenty minutes ran out before the last question.")
    if not state.round.items:
        st.info("An earlier version set this interview, so it ends here. Your answers are kept.")
    if not all(done.event.right for done in state.done):
        st.page_link("pages/today.py", label="What you missed comes back on Today")
    times = {stage: sum(done.event.seconds for done in steps) for stage, steps in stages.items()}
    if times:
        widgets.bars([(stage, took, drill.seconds(took)) for stage, took in times.items()])
    for stage, steps in stages.items():
        st.subheader(stage)
        for done in steps:
            feedback(done, score)


widgets.title("Mock interview")
state = rounds.load(mock.KIND, mock.script)
if state and state.current:
    rounds.countdown(state.round)
    rounds.play(mock.KIND, mock.script, flashcard.TICK_POINTS)
elif state:
    debrief(state)
    st.header("Another interview")
    set_up(first=False)
else:
    st.write(
        f"{mock.MINUTES} minutes on four subjects from your role, leaning to your weak ones. "
        "Have paper to hand."
    )
    widgets.stages(
        ("Explain", "Type or say it before you see the answer, or it earns no mark."),
        ("Follow up", "Take the next question, and perhaps prove it on a problem."),
        ("Ask", "Two problems hold back their inputs until you ask for them."),
        ("Debrief", "See what a stronger answer would have added."),
    )
    set_up(first=True)
