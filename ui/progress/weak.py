"""Weak spots and frequent slips, each a link to drill it."""

import streamlit as st
from markupsafe import Markup

from questions.cards.text import MATHS
from questions.items import Item, title
from questions.study import report
from questions.study.practice import Histories
from ui import kinds
from ui.common import widgets
from ui.common.links import link


def _drill(item: Item, label: str, slip: str = "") -> str:
    page, query = kinds.link_to(item)
    return link(label, page, query | ({"mistake": slip} if slip else {}))


def weak_spots(histories: Histories) -> None:
    titles = {item: title(item.id) for item in report.weak_spots(histories)}
    with_maths = [item for item, text in titles.items() if MATHS.search(text)]
    rows = (
        f"<li>{_drill(item, Markup(widgets.MARKDOWN.renderInline(text)))}</li>"
        for item, text in titles.items()
        if item not in with_maths
    )
    if titles:
        widgets.panel("Weak spots", "<ul>", *rows, "</ul>")
    for item in with_maths:  # Only Streamlit's own Markdown can typeset it.
        page, query = kinds.link_to(item)
        st.page_link(f"pages/{page}.py", label=titles[item], query_params=query)


def frequent_slips(histories: Histories) -> None:
    rows = [
        (_drill(item, slip.title, slip.slug), times, f"{times}×")
        for slip, times, item in report.frequent_slips(histories)
    ]
    if rows:
        widgets.panel("Most frequent slips", widgets.bars_html(rows))
