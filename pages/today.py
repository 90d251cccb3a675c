"""The home page: a way in for a newcomer, then each day's queue."""

import random
from datetime import date, timedelta

import streamlit as st
from msgspec.structs import replace

from core.tracing import shapes
from questions.items import find
from questions.lessons import reading
from questions.progress.notes import CHOICES, GOAL, Goal
from questions.progress.turn import Turn
from questions.rounds import placement, rapid
from questions.rounds.playing import RoundState
from questions.slips import SLIPS
from questions.study import practice, rehearsals, today
from questions.study.plan import Plan, Task
from questions.study.reach import Reach
from questions.study.recap import recap as recap_of
from questions.syllabus import TOPICS
from ui import kinds
from ui.common import session, widgets
from ui.common.streamlit_dom.page import to_the_top
from ui.drill import card_view, drill
from ui.progress import day, recap
from ui.progress.goal import (
    PLAN_BOX,
    ask_for_more_minutes,
    goal_form,
    pace,
    role_choice,
    topic_choices,
)
from ui.progress.ready import WORKING_ON
from ui.rounds import rounds

TURN, TASK = "today-turn", "today-task"
DRAWN_ON, OVERTIME_ON, ASLEEP = "today-drawn-on", "today-overtime-on", "today-asleep"
LANES = {
    "miss": "You missed this",
    "new": "New",
    "review": "Review",
    "mistake": "A slip that keeps coming back",
    "extra": "Extra",
}


def set_goal(goal: Goal) -> None:
    session.save_note(GOAL, goal)


def flag(name: str, value: object = True) -> None:
    st.session_state[name] = value


def begin(goal: Goal) -> None:
    set_goal(goal)
    flag("go")


def start_placement(goal: Goal) -> None:
    set_goal(goal)
    rounds.start(placement.taken_up(session.learner(), goal.role))
    flag("placing")


def placement_button(goal: Goal, *, quiet: bool = False) -> None:
    if left := placement.questions_left(session.learner()):
        label = "Take the ten-question placement"
        st.button(
            label if left == placement.LENGTH else f"Finish the placement: {left} to go",
            type="tertiary" if quiet else "secondary",
            on_click=start_placement,
            args=(goal,),
        )


def teach_first(wanted: bool = True) -> None:
    choices = today.choices_of(session.learner())
    session.save_note(CHOICES, replace(choices, teach_first=wanted))


def welcome(goal: Goal) -> None:
    widgets.title("Get ready for the transformer interview")
    widgets.say("From “walk me through a transformer” to “so how many GPUs?”.", "sw-prompt")
    widgets.stages(
        ("Learn", "Short lessons, with pictures that you can move."),
        ("Drill", "A daily queue that brings back what you miss. Every number shows its working."),
        ("Rehearse", "Mock interviews, design rounds and code, against the clock."),
    )
    goal = role_choice(goal)
    hour = Goal(session.now().date() + timedelta(days=1), goal.role, 60, lessons=False)
    with st.container(horizontal=True):
        st.button("Start learning", type="primary", shortcut="Space", on_click=begin, args=(goal,))
        placement_button(goal)
        st.button("Interview tomorrow: one hour, no lessons", on_click=set_goal, args=(hour,))
    st.header("Or plan for a date")
    goal_form(goal, ask_role=False)


def placement_result(state: RoundState) -> None:
    def leave(taught_first: bool) -> None:
        teach_first(taught_first)
        st.session_state.update(placing=False, go=True)

    plan, answered = today.plan_for(session.learner(), session.now()), len(state.done)
    so_far = " so far" if answered < len(state.round.items) else ""
    st.header(f"Placement: {state.score} of {answered}{so_far}" if answered else "Not placed yet")
    if known := ", ".join(name for topic, name in TOPICS.items() if topic in plan.placed.strong):
        skips = " You skip the lessons on what you got right." if plan.placed.convincing else ""
        widgets.say(f"Right: {known}.{skips}")
    if weak := ", ".join(name for topic, name in TOPICS.items() if topic in plan.placed.weak):
        widgets.say(f"To learn: {weak}.")
    choice = bool(plan.untaught)
    if choice:
        widgets.say("What you missed will come back. It can wait until you have been taught it.")
    with st.container(horizontal=True):
        label = "Teach me first" if choice else "Go to today's queue"
        st.button(label, type="primary", shortcut="Space", on_click=leave, args=(choice,))
        if choice:
            st.button("Retry my misses today", on_click=leave, args=(False,))
        placement_button(plan.goal)
    rounds.results(state)


def finished(plan: Plan) -> None:
    recap.draw(recap_of(plan))
    with st.container(horizontal=True, vertical_alignment="center"):
        overtime = OVERTIME_ON, plan.now.date()
        st.button("Keep going", key="more", shortcut="K", on_click=flag, args=overtime)
        if plan.is_interview_day:
            st.page_link(
                "pages/progress.py", label="Read your sheet", query_params={"view": "sheet"}
            )
        else:
            st.page_link("pages/mock.py", label="Try a mock interview")
        st.page_link("pages/progress.py", label="See your progress")


def ask(turn: Turn, task: Task | None, essential: bool) -> None:
    item = find(turn.item)
    assert item is not None
    why = LANES.get(turn.source.partition(":")[2], "Review")
    if task and task.item == item and task.slip in SLIPS:
        why += f": {SLIPS[task.slip].title}"
    why += " · Essential" * essential
    with widgets.surface():
        widgets.say(f"{TOPICS[item.topic]} · {why}", "sw-quiet sw-place")
        kinds.ask(item, turn)


def queue(plan: Plan) -> None:
    essentials_only, overtime = (
        st.session_state.get(name) == plan.now.date() for name in (WORKING_ON, OVERTIME_ON)
    )

    def make() -> Turn | None:
        slow = practice.not_ready()
        task = (plan.toward_ready(slow) if essentials_only else None) or plan.next_task(slow)
        task = task or (plan.extra_task() if overtime else None)
        st.session_state[TASK] = task
        return today.turn_for(task, session.learner(), random.Random()) if task else None

    before = drill.held_turn(TURN)
    aim = replace(plan.goal, interview=plan.goal.interview if plan.goal.dated else date.min)
    turn = drill.current_turn(TURN, make, (aim, plan.choices, essentials_only))
    day.minutes(plan, done=turn is None)
    if turn is None:
        finished(plan)
    else:
        ask(turn, st.session_state.get(TASK), turn.item in plan.essentials)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        drill.choice_toggle()
        drill.undo_button(TURN)
        if turn and plan.is_stuck_on(turn.item):
            drill.put_off_button(turn)
        if turn and turn.item in plan.untaught - plan.held:
            st.button("Teach me first", type="tertiary", on_click=teach_first)
    if before and before.over:  # It may have ended far down the page.
        to_the_top(before.id)


def rehearsal_link(slot: rehearsals.Slot) -> None:
    st.page_link(
        f"pages/{slot.kind}.py",
        label=f"Also today: {slot.label}",
        icon=":material/record_voice_over:",
        query_params={"brief": slot.brief} if slot.brief else None,
    )


@widgets.fragment
def the_day() -> None:
    """All that depends on the date or on an answer, so that it is drawn again with each."""
    plan = today.plan_for(session.learner(), session.now())
    flag(DRAWN_ON, plan.now.date())
    day.heading(plan)
    reach = Reach(plan)
    # Too few minutes is worth saying as the day starts. After that it goes under the queue.
    up_front = reach.is_short and not (plan.answers or plan.is_interview_day)
    slot = rehearsals.due_for(session.learner(), plan.goal, plan.now, plan.choices.skipped)
    with st.container(key="notices"):
        if up_front:
            ask_for_more_minutes(reach)
        if slot:
            rehearsal_link(slot)
    if st.session_state.pop(ASLEEP, False) and not drill.held_turn(TURN):
        # A question that appeared by itself at midnight would be timed from then.
        st.button("Start today's queue", type="primary")
    else:
        queue(plan)
    # The recap has the essentials already.
    ready = reach.ready if drill.held_turn(TURN) else None
    if plan.is_interview_day:
        day.outlook(ready, "Today is for a last look at what you know. Good luck.")
        return
    day.outlook(ready, "" if reach.is_short else pace(reach), reach.outlook())
    if reach.is_short and not up_front:
        ask_for_more_minutes(reach)


@st.fragment(run_every=60)
def watch_for_midnight() -> None:
    if st.session_state.get(DRAWN_ON, session.now().date()) != session.now().date():
        flag(DRAWN_ON, session.now().date())
        flag(ASLEEP)
        st.rerun()


def home(goal: Goal) -> None:
    the_day()
    card_view.deck_problems()
    label = "Change the plan" if goal.dated else "Set your interview date, to get a plan"
    # Drawn only when open: loading the date picker would hold up the first question.
    if (box := st.expander(label, key=PLAN_BOX, on_change="rerun")).open:
        with box:
            goal_form(goal)
    if (box := st.expander("Pin or skip a topic", key="topics", on_change="rerun")).open:
        with box:
            topic_choices()
    placement_button(goal, quiet=True)
    watch_for_midnight()
    shapes.warm_up_soon()


goal = today.goal_of(session.learner(), session.now())
placing = st.session_state.get("placing") or placement.under_way(session.learner())
state = rounds.load(placement.KIND, rapid.script) if placing else None
if state and state.current:
    flag("placing")
    widgets.title("Placement")
    st.caption("It finds where to start. If a question is new to you, press “I don't know”.")
    rounds.play(placement.KIND, rapid.script)
    shapes.warm_up()
elif state:
    placement_result(state)
elif goal.dated or st.session_state.get("go") or reading.has_begun(session.learner()):
    home(goal)
else:
    welcome(goal)
