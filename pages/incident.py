"""Incidents: find the cause from the charts, and fix it."""

from functools import partial

import streamlit as st

from questions.rounds import incident
from questions.scenarios.incidents.causes import CAUSES
from questions.scenarios.incidents.incident import incident as staged
from ui.common import session, url, widgets
from ui.drill import drill
from ui.scenarios import parts
from ui.scenarios.incident import handle

NEXT = "next-incident"


def start_button(label: str) -> None:
    """The incident is drawn now, so that it has been simulated by the time of the press."""
    link, note = st.session_state.get(NEXT, (None, None))
    if link != linked:
        st.session_state[NEXT] = linked, (note := parts.draw_one([linked] if linked else CAUSES))
    parts.meanwhile(note, lambda: staged(note.item, note.seed).charts)

    def start() -> None:
        if session.save_note(incident.KIND, note):
            st.session_state.pop(NEXT, None)
            st.query_params.pop("case", None)

    widgets.main_button(label, "start", start)


widgets.title("Incidents")
linked = url.pointed_at("case", CAUSES)
state = incident.resume(session.learner())
if state is None:
    st.write(
        "You are on call for a simulated service, and at noon something goes wrong. One incident "
        f"takes about {incident.MINUTES} minutes."
    )
    widgets.stages(
        ("Look", "Open the charts that you want."),
        ("Diagnose", "Name the cause."),
        ("Fix", "Pick a fix, which is then run. Any that restores the service counts."),
    )
    start_button("Take the call")
else:
    turn = drill.current_turn("incident-turn", state.turn, (state.note.id, bool(state.answer)))
    with widgets.refusals():
        keep = partial(session.save_note, incident.KIND)
        handle(turn, state.note, keep, partial(start_button, "Next incident"))
    parts.leave_button(incident.KIND, state.note, "Stop here" if state.answer else "Leave this one")
