"""What a design round and an incident are both drawn with."""

import html
import random
import threading
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

import streamlit as st
from msgspec.structs import replace

from core.errors import Refusal
from questions.progress.events import Event
from questions.progress.notes import Rehearsal
from questions.progress.turn import Turn
from questions.rounds import rehearsal
from questions.scenarios.trial import Check
from ui.common import session


def draw_one(among: Collection[str]) -> Rehearsal:
    histories = session.learner().histories()
    return Rehearsal(rehearsal.least_practised(among, histories, random.Random()))


def meanwhile(note: Rehearsal, simulate: Callable[[], object]) -> None:
    """Runs a rehearsal's simulations, once, while the learner reads. Their results are cached."""

    def quietly() -> None:
        with suppress(Refusal):  # The step that needs them will say so.
            simulate()

    if st.session_state.get("rehearsal-prepared") != note.id:
        st.session_state["rehearsal-prepared"] = note.id
        threading.Thread(target=quietly, daemon=True).start()


def leave_button(kind: str, note: Rehearsal, label: str) -> None:
    def leave() -> None:
        session.save_note(kind, replace(note, stopped=True))

    st.button(label, "leave", type="tertiary", on_click=leave)


def save(turn: Turn, event: Event) -> None:
    if session.record(event):
        turn.acknowledge(rehearsal.marking(event.right))


def held(turn: Turn) -> Rehearsal:
    """On Today, what has been opened lasts as long as the turn."""
    note = st.session_state.get("rehearsal")
    return note if isinstance(note, Rehearsal) and note.id == turn.id else rehearsal.of_turn(turn)


def hold(note: Rehearsal) -> None:
    st.session_state["rehearsal"] = note


def table(head: Iterable[str], rows: Iterable[Iterable[str]], label: str) -> str:
    """The first cell of each row is its heading."""
    top = "".join(f'<th scope="col">{html.escape(c)}</th>' if c else "<td></td>" for c in head)
    body = "".join(
        f'<tr><th scope="row">{name}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for name, *cells in (map(html.escape, row) for row in rows)
    )
    return f'<table class="sw-table sw-facts" aria-label="{label}"><tr>{top}</tr>{body}</table>'


def checks_table(checks: Iterable[Check], got: str) -> str:
    rows = ((c.label, c.wanted, c.outcome) for c in checks)
    return table(("", "Required", got), rows, "Targets")


def verdict(right: bool, heading: str, *sentences: str, below: str = "") -> None:
    """`below` is HTML."""
    said = "".join(f"<p>{html.escape(sentence)}</p>" for sentence in sentences if sentence)
    st.html(
        f'<div class="sw-verdict sw-{"right" if right else "wrong"}" role="status">'
        f"<strong>{'✓' if right else '✗'} {html.escape(heading)}</strong>{said}{below}</div>"
    )
