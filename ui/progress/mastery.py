"""Mastery and speed by topic, with each topic a link to drill it."""

from collections.abc import Iterable, Sequence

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
    mastered = (widgets.bars_html([*map(_bar, rows)], name, 1) for name, rows in groups.items())
    said = (
        "Weakest first: the share right in your latest answers, and how many of the topic's items "
        "you have met. Click a topic to drill it."
    )
    widgets.panel("Mastery by topic", widgets.prose(said, "sw-quiet"), _side_by_side(mastered))
    if (box := st.expander("Speed by topic", key="speed", on_change="rerun")).open:
        timed = (widgets.bars_html(_times(rows), name) for name, rows in groups.items())
        said = widgets.prose("Median time to answer, slowest first.", "sw-quiet")
        box.html(said + _side_by_side(timed))


def _times(rows: Sequence[Mastery]) -> list[tuple[str, float, str]]:
    timed = sorted((row for row in rows if row.seconds), key=lambda row: -row.seconds)
    return [(TOPICS[row.topic], row.seconds, drill.seconds(row.seconds)) for row in timed]


def _side_by_side(charts: Iterable[str]) -> str:
    return f'<div class="sw-columns">{"".join(charts)}</div>'
