"""The diagram on the Shapes page. The server draws it, and the browser sends back what is typed.

It is one component rather than a widget for each blank, so that only Enter submits (a text input
also does on losing focus), the cursor moves on at once, and a check repaints a single box.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Annotated

import jinja2
import msgspec
import streamlit as st
from markupsafe import Markup

from core.units import show
from questions.diagram.blanks import GIVE_UP, Blanks
from questions.diagram.diagram import describe_layer
from questions.diagram.what_if import WhatIf
from questions.generators.tensors.glossary import entry
from questions.generators.tensors.scene import size_in_memory
from questions.glossary.catalogue import brief
from questions.question import bracketed
from ui.cards import after_a_miss
from ui.common import files, session
from ui.common.component import component
from ui.common.notation import in_colour
from ui.common.widgets import fragment, marked_axes, remarks, symbols


class _Move(msgspec.Struct):
    text: Annotated[str, msgspec.Meta(max_length=2000)]
    seconds: Annotated[float, msgspec.Meta(ge=0, le=1e9)]


def _lengths(axes: Sequence[str], shape: Sequence[int]) -> Markup:
    return Markup(bracketed(map(in_colour, axes, map(str, shape))))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {
        "symbols": lambda text: Markup(symbols(text)),
        "bracketed": bracketed,
        "as_axis": lambda shown, axis: Markup(in_colour(axis, symbols(str(shown)))),
        "lengths": _lengths,
        "meaning": brief,
        "size_in_memory": size_in_memory,
        "show": show,
        "marked_axes": marked_axes,
        "remarks": remarks,
    }
    helpers = {"entry": entry, "describe_layer": describe_layer, "GIVE_UP": GIVE_UP}
    return environment.from_string(files.read("shapes/diagram.html"), helpers)


def diagram_html(drill: Blanks | WhatIf) -> str:
    return _template().render(drill=drill, diagram=drill.diagram, filling=isinstance(drill, Blanks))


def _moves(key: str) -> dict[str, _Move]:
    """Everything submitted in this round, so that none is lost when two reruns become one."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(st.session_state.get(key, {}).get("moves"), dict[str, _Move])
    return {}


@fragment
def show_diagram(drill: Blanks | WhatIf, key: str, round_id: str) -> None:
    """`round_id` is the same after a reload, and names what the browser keeps of the round."""
    for slot, move in _moves(key).items():
        if isinstance(drill, Blanks):
            drill.answer(slot, move.text, move.seconds, session.record)
        else:
            drill.answer(move.text.split(), move.seconds, session.record)
    # A failure to save is shown in the bar that stays in view; the page is long.
    problem = st.session_state.pop("reported", "")
    css, js = files.read("shapes/diagram.css"), files.read("shapes/diagram.js", "common/storage.js")
    data = {"html": diagram_html(drill), "problem": problem, "round": round_id}
    component("drawDiagram", js, key=key, data=data, on={"moves": None}, css=css, isolated=True)
    after_a_miss.offer_shapes(drill)
