"""The boxes that ask the question. All but a few are folded away."""

from typing import Final

import streamlit as st

from core.sizing.workload import WORKLOADS, Shape
from core.spec import ModelSpec
from ui.common import url
from ui.common.url import Setting
from ui.sizing import scenario
from ui.sizing.scenario import CONTEXT, LOAD, OUTPUT, PREFIX, SPREAD
from ui.sizing.text import heading

_OWN: Final = "own"
_LABELS: Final = {_OWN: "Your own"} | {name: shape.label for name, shape in WORKLOADS.items()}
_PAIRED: Final = 136
"""The width at which two boxes fit side by side, on a phone or beside the answer."""
_PICKED, _SHOWN = "size-workload", "size-workload-shown"


def draw(spec: ModelSpec) -> None:
    _take_up_workload()
    given = scenario.current()
    with st.container(horizontal=True):
        scenario.GPU.draw(165)
        scenario.WEIGHTS.draw(130)
        st.selectbox(
            "Workload", _LABELS, [*_LABELS].index(st.session_state[_SHOWN]), _LABELS.__getitem__,
            _PICKED, width=165,
            help="Fills in typical lengths and a shared prefix. More settings shows them.",
        )  # fmt: skip
        CONTEXT.draw(130)
    with st.container(horizontal=True, gap="xsmall"):
        (scenario.RATE if LOAD.text == "rate" else scenario.REQUESTS).draw(84)
        LOAD.draw(118)
        scenario.REPLICAS.draw(94)
    if scenario.GPU.text == scenario.CUSTOM:
        with st.container(horizontal=True, border=True):
            for figure in scenario.OWN_GPU:
                figure.draw(_PAIRED)
    more = st.expander("More settings", key="size-more", on_change="rerun")
    if more.open:
        with more:
            for title, group in scenario.MORE.items():
                heading(title)
                with st.container(horizontal=True, gap="xsmall"):
                    for field in group:
                        if scenario.in_use(field, spec, given):
                            field.draw(_PAIRED)


def _lengths(shape: Shape) -> dict[Setting, str]:
    values = shape.prompt + shape.output, shape.output, shape.shared_prefix, shape.spread
    return dict(zip((CONTEXT, OUTPUT, PREFIX, SPREAD), map(str, values), strict=True))


def _take_up_workload() -> None:
    """A workload only fills in other settings, and its box shows the one that they match."""
    state = st.session_state
    if (picked := state.get(_PICKED)) and picked != state.get(_SHOWN):
        changes: dict[Setting, str] = {field: field.default for field in (OUTPUT, PREFIX, SPREAD)}
        if shape := WORKLOADS.get(picked):
            steady = "once" if LOAD.text == "burst" else LOAD.text
            changes = _lengths(shape) | {LOAD: "burst" if shape.burst else steady}
        url.change(changes)
    matching = (
        name
        for name, shape in WORKLOADS.items()
        if all(field.text == text for field, text in _lengths(shape).items())
    )
    state[_SHOWN] = next(matching, _OWN)
    if picked != state[_SHOWN]:
        state[_PICKED] = state[_SHOWN]
