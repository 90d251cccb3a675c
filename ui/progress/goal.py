"""Setting the goal, pinning and skipping topics, and what the goal needs."""

from datetime import timedelta
from typing import Final, get_args

import streamlit as st
from msgspec.structs import replace

from questions.progress.notes import CHOICES, GOAL, MAX_MINUTES, MIN_MINUTES, Goal, Role
from questions.study import today
from questions.study.reach import Reach
from questions.syllabus import TOPICS, main_topics
from ui.common import session

PLAN_BOX: Final = "plan"
"""The key of the expander that holds the form. It closes once the plan is saved."""
_ROLES: Final = get_args(Role)


def role_choice(goal: Goal) -> Goal:
    """The goal, for the role that is chosen. Nothing is saved yet."""
    topics = [", ".join(TOPICS[topic] for topic in main_topics(role)) for role in _ROLES]
    role = st.radio("Role", _ROLES, _ROLES.index(goal.role), str.capitalize, captions=topics)
    return replace(goal, role=role)


def goal_form(goal: Goal, *, ask_role: bool = True) -> None:
    def save() -> None:
        day, minutes, lessons = (
            st.session_state[f"goal-{k}"] for k in ("day", "minutes", "lessons")
        )
        role = st.session_state["goal-role"] if ask_role else goal.role
        if day and minutes:
            saved = session.save_note(GOAL, Goal(day, role, minutes, lessons))
            st.session_state[PLAN_BOX] = not saved
        else:
            session.report("A plan needs a date and a number of minutes.")

    now = session.now().date()
    latest = max(goal.interview, now + timedelta(days=365))
    with st.form("goal", border=False):
        with st.container(horizontal=True):
            st.date_input("Interview date", goal.interview, now, latest, key="goal-day")
            if ask_role:
                place = _ROLES.index(goal.role)
                st.selectbox("Role", _ROLES, place, str.capitalize, key="goal-role")
            st.number_input(
                "Minutes a day", MIN_MINUTES, MAX_MINUTES, goal.minutes, 5, key="goal-minutes"
            )
        st.checkbox("Give me a topic's lesson before its questions", goal.lessons, "goal-lessons")
        st.form_submit_button("Save the plan", on_click=save)


def topic_choices() -> None:
    choices = today.choices_of(session.learner())

    def save(how: str, key: str) -> None:
        latest, topics = today.choices_of(session.learner()), st.session_state[key]
        session.save_note(
            CHOICES, (today.pinning if how == "pin" else today.skipping)(latest, topics)
        )

    for how, label, chosen, meaning in (
        ("pin", "Pinned", choices.pinned, "It comes next, even if it is not one of your role's."),
        ("skip", "Skipped", choices.skipped, "Only what you have already missed in it comes back."),
    ):
        # The key holds what is stored, so that a change in the other box or another tab shows.
        key = f"{how}-{'-'.join(chosen)}"
        st.multiselect(
            f"**{label}.** {meaning}",
            list(TOPICS),
            [topic for topic in chosen if topic in TOPICS],
            TOPICS.__getitem__,
            key,
            on_change=save,
            args=(how, key),
            placeholder=f"Choose a topic to {how}",
            select_all=False,
        )


def pace(reach: Reach) -> str:
    """Markdown: the minutes that the goal needs."""
    bare = " A card counts towards that only if you answer it before you turn it over."
    return reach.pace() + bare * bool(reach.ready.of("only rated"))


def ask_for_more_minutes(reach: Reach) -> None:
    st.info(pace(reach))
    if (needed := reach.minutes_needed) and st.button(
        f"Plan {needed} minutes a day", "more-minutes"
    ):
        session.save_note(GOAL, replace(reach.plan.goal, minutes=needed))
        st.rerun()
