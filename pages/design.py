"""A design round, and its debrief."""

import streamlit as st

from questions.rounds import design
from questions.scenarios.design.briefs import BRIEFS
from ui.common import session, url, widgets
from ui.drill import drill
from ui.rounds.design import debrief, play
from ui.scenarios import parts

ANY = "any"


def set_up(*, first: bool) -> None:
    titles = {ANY: "Surprise me"} | {name: brief.title for name, brief in BRIEFS.items()}
    chosen = url.select("Brief", "brief", titles, ANY)
    among = BRIEFS if chosen == ANY else [chosen]

    def start() -> None:
        session.save_note(design.KIND, parts.draw_one(among))

    button = widgets.main_button if first else st.button
    button("Start the round", "start", on_click=start)


widgets.title("Design round")
state = design.resume(session.learner())
if state is None:
    st.write(
        f"About {design.MINUTES} minutes on one vague brief. Any design that meets the targets is "
        "right. Have paper to hand."
    )
    widgets.stages(
        (design.ASK, "Find out the requirements. Not every question matters."),
        (design.NAPKIN, "Do the arithmetic, a step at a time."),
        (design.DESIGN, "Commit to one, and the simulator runs it."),
        (design.CHANGE, "Then something changes."),
    )
    set_up(first=True)
elif state.stage == design.DEBRIEF:
    with widgets.refusals():
        debrief(state)
    st.header("Another round")
    set_up(first=False)
else:
    with widgets.refusals():
        play(state)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if state.stage == design.NAPKIN:
            drill.choice_toggle()
        parts.leave_button(design.KIND, state.note, "Leave this round")
