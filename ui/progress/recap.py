"""The end of a day's queue: what it achieved, and what comes next."""

from html import escape

import streamlit as st

from core.units import show
from questions.items import title
from questions.study.recap import Recap
from ui.progress.day import essentials


def draw(day: Recap) -> None:
    figures = {
        f"right, of {show(day.answers, 'answers')}": day.right,
        "missed, then put right": day.put_right,
        "lesson" if len(day.lessons) == 1 else "lessons": len(day.lessons),
    }
    tiles = "".join(f"<li><b>{n}</b> {label}</li>" for label, n in figures.items() if n)
    st.html(
        '<section class="sw-panel sw-recap"><h2>That is today\'s plan done</h2>'
        f"<ul>{tiles}</ul>{essentials(day.essentials)}{_next(day)}</section>"
    )


def _next(day: Recap) -> str:
    return (
        f"<p>Your next lesson: {escape(title(day.next_lesson.id))}</p>" if day.next_lesson else ""
    )
