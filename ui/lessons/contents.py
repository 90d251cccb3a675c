"""The list of lessons, and of one lesson's steps."""

from collections.abc import Sequence
from itertools import groupby

import streamlit as st
from markupsafe import Markup

from questions.lessons import reading
from questions.lessons.catalogue import lessons
from questions.lessons.lesson import Lesson
from questions.syllabus import TOPICS
from ui.common import session
from ui.common.links import link
from ui.drill.teaching import link_to


def builds_on(lesson: Lesson) -> None:
    """Points to the lessons that this one needs, until they have been finished or skipped."""
    met = session.learner().histories()
    for needed in (lessons()[name] for name in lesson.needs if name not in met):
        link_to(needed, label=f":gray[This builds on:] {needed.title}")


def outline(lesson: Lesson, at: int) -> None:
    links = (
        _link(lesson, number, f"{number}. {step.title}", "sw-here" * (number == at))
        for number, step in enumerate(lesson.steps, 1)
    )
    # Its key changes with the step, so that it shuts once one is chosen.
    with st.popover("All steps", type="tertiary", key=f"outline-{at}"):
        st.html(f'<div class="sw-outline">{"".join(links)}</div>')


def _link(lesson: Lesson, step: int, label: str, style: str) -> str:
    return link(label, "learn", {"lesson": lesson.id, "step": step}, style)


def _row(lesson: Lesson, step: int, *, finished: bool) -> str:
    state, style = f"{round(lesson.seconds / 60)} min", ""
    if finished:
        state, style = "finished", "sw-finished"
    elif step > 1:
        state, style = f"step {step} of {len(lesson.steps)}", "sw-begun"
    label = Markup("<span>{}</span> <small>{}</small>").format(lesson.title, state)
    return f"<li>{_link(lesson, step, label, style)}</li>"


def _up_next(lesson: Lesson, step: int) -> str:
    label = Markup("<small>{} · {}</small> <b>{}</b>").format(
        "Continue" if step > 1 else "Next", TOPICS[lesson.topic], lesson.title
    )
    return _link(lesson, step, label, "sw-up-next")


def contents() -> None:
    """As one piece of HTML, since fifty of Streamlit's links take a third of a second."""
    learner, topics = session.learner(), list(TOPICS)
    marks, finished = reading.bookmarks(learner), reading.finished(learner)

    def panel(topic: str, group: Sequence[Lesson]) -> str:
        rows = (_row(each, marks.get(each.id, 1), finished=each.id in finished) for each in group)
        return (
            f'<section class="sw-panel"><h2>{TOPICS[topic]}</h2><ul>{"".join(rows)}</ul></section>'
        )

    first = reading.next_lesson(learner)
    by_topic = sorted(lessons().values(), key=lambda lesson: topics.index(lesson.topic))
    panels = (panel(t, [*group]) for t, group in groupby(by_topic, lambda lesson: lesson.topic))
    so_far = f" You have finished {len(finished)} of the {len(by_topic)}." * bool(finished)
    st.html(
        "<p>Each lesson takes about five minutes. They assume Python and matrices, and no more."
        f"{so_far}</p>{_up_next(first, marks.get(first.id, 1)) if first else ''}"
        f'<div class="sw-contents">{"".join(panels)}</div>'
    )
