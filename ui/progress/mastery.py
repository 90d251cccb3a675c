"""Mastery and speed by topic, with each topic a link to drill it."""

from collections.abc import Sequence

import streamlit as st

from core.units import show
from questions.study.report import Mastery
from questions.syllabus import TOPICS
from ui import kinds
from ui.common import widgets
from ui.common.links import link
from ui.drill import drill


def _bar(row: Mastery) -> tuple[str, float, str]:
    label = link(TOPICS[row.topic], *kinds.link_to_topic(row.weakest))
    return label, row.right, f"{show(row.right, 'share', 2)} · {row.met} of {row.total}"


def by_topic(rows: Sequence[Mastery]) -> None:
    markers = {"Machine-marked": True, "Self-marked": False}
    groups = {name: [r for r in rows if r.machine == machine] for name, machine in markers.items()}
    st.header("Mastery by topic")
    st.caption(
        "Weakest first: the share right in your latest answers, and how many of the topic's items "
        "you have met. Click a topic to drill it."
    )
    for column, (name, group) in zip(st.columns(2, gap="large"), groups.items(), strict=True):
        with column:
            widgets.bars([*map(_bar, group)], name, full=1)
    st.header("Speed")
    st.caption("Median time to answer, slowest first.")
    for column, (name, group) in zip(st.columns(2, gap="large"), groups.items(), strict=True):
        timed = sorted((row for row in group if row.seconds), key=lambda row: -row.seconds)
        with column:
            widgets.bars(
                [(TOPICS[r.topic], r.seconds, drill.seconds(r.seconds)) for r in timed], name
            )
