"""One page to print and take to the call."""

from functools import cache
from textwrap import shorten

import streamlit as st

from core.formula import Formula, Line
from questions.cards.deck import deck
from questions.cards.sheet import givens, key_formulas
from questions.items import card_for
from questions.study import report
from questions.study.practice import Histories
from ui.common import widgets
from ui.common.notation import notated
from ui.drill import card_view

_PRINT = """<button class="sw-button sw-print">Print this sheet</button>
<script>document.querySelector('.sw-print').onclick = () => window.print();</script>"""


def _in_brief(step: Formula) -> Line:
    forms = tuple(form for form in (step.name, step.expr.text()) if form != str(step))
    return Line(step.label, forms=forms, result=str(step))


@cache
def _formulas() -> str:
    figures = "".join(f'<p class="sw-text sw-quiet">{widgets.symbols(x)}</p>' for x in givens())
    columns = (
        f"<section><h2>{heading}</h2>{widgets.working_html(map(_in_brief, formulas))}</section>"
        for heading, formulas in key_formulas().items()
    )
    return f'{figures}<div class="sw-columns">{"".join(columns)}</div><h2>Your weak points</h2>'


def _weak_points(histories: Histories) -> str:
    """Markdown."""
    ids = dict.fromkeys(card_for(item.id) for item in report.weak_spots(histories, 12))
    lines = []
    for card in [deck().card(card_id) for card_id in ids if card_id in deck()][:4]:
        gist = f"{'. '.join(card.points)}." if card.points else shorten(card.answer, 300)
        question = card_view.line_of(card, card.question)
        lines.append(f"- <b>{question}</b> {card_view.line_of(card, gist)}")
    for slip, times, _ in report.frequent_slips(histories, 3):
        lines.append(notated(f"- **{slip.title}** ({times}×). {slip.said}"))
    return "\n".join(lines) or "None yet. What you miss in the drills will appear here."


def sheet(histories: Histories) -> None:
    st.html(_PRINT, unsafe_allow_javascript=True)
    with st.container(key="sheet", gap="small"):
        st.html(_formulas())
        st.markdown(_weak_points(histories), unsafe_allow_html=True)
