"""The head and foot of Today: where the day stands, and how near the learner is to being ready."""

from collections.abc import Mapping
from datetime import date

import streamlit as st

from questions.study import today
from questions.study.plan import Plan
from questions.study.ready import Readiness
from ui.common import session
from ui.common.widgets import prose


def _week(studied: Mapping[date, bool]) -> str:
    days = "".join(
        f'<i class="{"sw-studied" * done}">{f"{day:%a}"[0]}</i>' for day, done in studied.items()
    )
    said = f"You have studied on {sum(studied.values())} of the last {len(studied)} days"
    return f'<div class="sw-week" role="img" aria-label="{said}" title="{said}">{days}</div>'


def heading(plan: Plan) -> None:
    day = plan.now.date()
    days = (plan.goal.interview - day).days
    when = {0: "today", 1: "tomorrow"}.get(days, f"in {days} days")
    title = f"Your interview is {when}" if plan.goal.dated else "Today"
    # Only today's mark can change, so the log is read for the others once.
    if (key := f"week-before-{day}") not in st.session_state:
        st.session_state[key] = today.days_studied(session.learner(), plan.now)
    week = _week(st.session_state[key] | {day: bool(plan.answers)})
    st.html(f'<div class="sw-day"><h1>{title}</h1>{week}</div>')


def minutes(plan: Plan, *, done: bool) -> None:
    status = f"{round(plan.spent / 60)} of {plan.goal.minutes} minutes today"
    if owed := len(plan.owed()):
        status += f" · {owed} {'miss' if owed == 1 else 'misses'} to come back"
    share = 1 if done else min(1, plan.spent / plan.budget)
    st.html(f'<p class="sw-minutes"><i><i style="width: {share:.1%}"></i></i>{status}</p>')


def essentials(found: Readiness) -> str:
    """HTML: a mark for each, which fills as it is answered right on one day and then another."""
    ready, halfway, total = len(found.of("ready")), len(found.halfway), len(found.standings)
    if not total:
        return ""
    marks = ["sw-ready"] * ready + ["sw-halfway"] * halfway + [""] * (total - ready - halfway)
    pips = "".join(f'<i class="{mark}"></i>' for mark in marks)
    half = f", and {halfway} halfway there" if halfway else ""
    return (
        f'<p class="sw-essentials"><b>Essentials: {ready} of {total} ready{half}.</b>'
        f'<span aria-hidden="true">{pips}</span></p>'
    )


def outlook(ready: Readiness | None, *sentences: str) -> None:
    """The sentences are our own Markdown."""
    said = "".join(prose(sentence, "sw-quiet") for sentence in sentences)
    st.html(f'<div class="sw-outlook">{essentials(ready) if ready else ""}{said}</div>')
