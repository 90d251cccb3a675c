"""Fill in the shapes down a diagram of the model, or say which ones a change would alter."""

from contextlib import suppress

import streamlit as st

from core.arithmetic.counts import params_total
from core.catalogue.models import model_ref
from core.spec import ModelSpec
from core.tracing.shapes import warm_up
from core.units import number
from questions.diagram.blanks import GIVE_UP, LEVELS, Blanks
from questions.diagram.diagram import Diagram
from questions.diagram.what_if import WhatIf, changes
from questions.progress.events import derived_id, new_id
from questions.progress.store import StoreError
from ui.common import session, url, widgets
from ui.common.model_picker import pick_model
from ui.common.widgets import say
from ui.shapes.diagram import show_diagram
from ui.shapes.settings import fold_on_a_phone, new_round, pick_layer, pick_pass, round_token

WHAT_IF = "what-if"


def note_limits(spec: ModelSpec, seq: int) -> None:
    spec.check_runnable()
    if seq > spec.max_context:
        learned = ", where its position table ends" if spec.positions == "learned" else ""
        trained = f"{number(spec.max_context)}{learned}"
        st.info(f"S is past this model's trained length, {trained}. The shapes ignore that.")


def play(diagram: Diagram, kind: type[Blanks | WhatIf], choice: str) -> None:
    """Draw the round under way. A new one takes up any answers stored for it."""
    token = round_token()
    settings = diagram, choice, token
    if st.session_state.get("shapes-settings") != settings:
        with st.spinner("Running the model. The first pass waits a few seconds for torch."):
            drill = kind(diagram, choice, token)
        with suppress(StoreError):  # The first answer will say what is wrong.
            drill.restore(session.learner().with_ids(drill.event_ids))
        st.session_state["shapes-drill"] = drill, f"shapes-{new_id()}"
        st.session_state["shapes-settings"] = settings
    spec, *lengths_and_phase = diagram.run
    round_id = derived_id(token, choice, model_ref(spec), lengths_and_phase, diagram.layer.kind)
    drill, key = st.session_state["shapes-drill"]
    show_diagram(drill, key, round_id)


warm_up()
url.take_up_last_link()
widgets.title("Shapes")
with st.container(key="shapes-setup"):
    fold_on_a_phone()
    spec = pick_model()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = pick_pass(spec)
        level = url.select("Drill", "drill", {**LEVELS, WHAT_IF: "What if"}, "few", segments=True)
    note_limits(spec, run.seq)
    diagram = Diagram(run, pick_layer(spec))
parameters = number(params_total(spec).value)
about = f"A real {run.phase} pass through {spec.name} ({parameters} parameters)."

if level == WHAT_IF:
    options = changes(run, diagram.layer)
    titles = {name: change.title for name, change in options.items()}
    name = url.select("What if you", "change", titles, next(iter(titles)))
    say(about, "sw-quiet")
    say(f"{options[name].said} Which shapes change?")
    play(diagram, WhatIf, name)
    st.button("Try again", on_click=new_round, key="shapes-again", shortcut="N")
else:
    decode = " S counts the new token too; keep axes of length 1." if run.phase == "decode" else ""
    say(
        f"{about} Type each shape in symbols or numbers and press Enter; {GIVE_UP} gives up."
        f"{decode} Open any other box for its code and size.",
        "sw-quiet",
    )
    play(diagram, Blanks, level)
    st.button("New blanks", on_click=new_round, key="shapes-again", shortcut="N")
