"""Find the bug: symptoms, a listing, and a line to pick."""

import html
from collections.abc import Callable
from typing import Final

import msgspec
import streamlit as st

from questions.coding.catalogue import BUGS, DECODER, Bug
from questions.coding.planted import Puzzle, puzzle
from questions.coding.saving import mark_line
from questions.progress.turn import Turn
from questions.study import cards_from_misses
from ui.cards import after_a_miss
from ui.common import files, session
from ui.common.component import component
from ui.common.streamlit_dom.page import to_the_top
from ui.common.widgets import main_button, say, symbols
from ui.drill import teaching

_FORM: Final = """<form class="sw-listing">
<fieldset role="radiogroup" aria-label="The line with the bug"></fieldset>
<button class="sw-button sw-primary">Blame this line</button></form>"""


def find_the_bug(turn: Turn, next_bug: Callable[[str], None] | None = None) -> None:
    """With `next_bug`, the way on is to that. Otherwise the turn just ends."""
    bug = BUGS[turn.item]
    found = puzzle(bug)
    # A new puzzle starts at its symptoms, though the last one ended at the foot of the page.
    to_the_top(turn.id)
    say("One line of this decoder is wrong. These are its test results. Which line?", "sw-prompt")
    _symptoms(found)
    with st.expander("What the decoder should do"):
        say(DECODER.task.split("\n\n", 1)[1])
        say("Weights are [in, out]. The trusted model has the same weights.")

    if not turn.marking:
        _ask(bug, found, turn)
        return
    _verdict(bug, found, int(turn.marking.value or 0))
    if next_bug:
        order = list(BUGS)
        following = order[(order.index(bug.id) + 1) % len(order)]
        st.button("Next bug", type="primary", on_click=next_bug, args=(following,), shortcut="N")
    else:
        main_button("Next", "next", turn.move_on)
    if turn.marking.verdict == "wrong":
        teaching.offer_step(bug.id)
        after_a_miss.offer(lambda: cards_from_misses.of_bug(bug))
    if (box := st.expander("The listing again", key=f"again-{turn.id}", on_change="rerun")).open:
        box.code("\n".join(found.lines), language="python", line_numbers=True)


def _symptoms(found: Puzzle) -> None:
    rows = "".join(
        f'<tr class="{"" if symptom.passed else "sw-failed"}">'
        f"<td>{'✓ pass' if symptom.passed else '✗ fail'}</td>"
        f"<td>{html.escape(symptom.test)}</td><td>{html.escape(symptom.result)}</td></tr>"
        for symptom in sorted(found.symptoms, key=lambda symptom: symptom.passed)
    )
    st.html(f'<table class="sw-table sw-symptoms" aria-label="Test results">{rows}</table>')


class _Blame(msgspec.Struct):
    turn: str
    line: int


def _ask(bug: Bug, found: Puzzle, turn: Turn) -> None:
    """It is a component, since Streamlit's radio takes a tenth of a second over so many lines."""

    def mark() -> None:
        try:
            sent = msgspec.convert(st.session_state["listing"].get("blame"), _Blame)
        except msgspec.ValidationError:
            return
        if not 1 <= sent.line <= len(found.lines):
            st.toast("Pick a line first.")
        elif sent.turn == turn.id and not turn.saved:
            turn.typed, marking = f"line {sent.line}", mark_line(bug, sent.line)
            if session.record(turn.marked(marking)):
                turn.acknowledge(marking)

    lines = "".join(
        f'<label class="{"sw-def" * line.startswith("def ")}"><input type="radio" name="line" '
        f'value="{number}"><code>{number:02}  {html.escape(line)}</code></label>'
        for number, line in enumerate(found.lines, 1)
    )
    component(
        "drawListing",
        files.read("coding/listing.js"),
        key="listing",
        data={"turn": turn.id, "lines": lines},
        on={"blame": mark},
        html=_FORM,
        css=files.read("coding/listing.css"),
    )


def _verdict(bug: Bug, found: Puzzle, line: int) -> None:
    right = line in found.accepted
    where = f"The bug is on line {found.planted}."
    if line != found.planted:
        where += f" You picked line {line}{', which also counts' if right else ''}."
    change = f"- {found.lines[found.planted - 1].strip()}\n+ {found.fixed.strip()}"
    st.html(
        f'<div class="sw-verdict sw-{"right" if right else "wrong"}" role="status">'
        f"<strong>{'✓ Right' if right else '✗ Not quite'}</strong>"
        f"<p>{where} <b>{symbols(found.says)}</b></p><p>{symbols(bug.why)}</p></div>"
    )
    st.code(change, language=None, wrap_lines=True)
