"""Typing a card, beside its preview.

The boxes are a component, since Streamlit's own send nothing until they lose the focus: a reload
would lose what was typed, and the preview would lag behind it.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

import msgspec
import streamlit as st

from core.errors import Refusal
from questions.cards.card import MAX_CHARACTERS
from questions.cards.editing import Draft
from questions.cards.text import escape_but_maths
from ui.common import files, widgets
from ui.common.component import component

_OUTCOME: Final = "card-editor-outcome"


class _Save(msgspec.Struct):
    sent: str
    """Names one press of the button, so that the script knows which the server has answered."""
    typed: Draft


class _Outcome(NamedTuple):
    saved: str = ""
    refused: str = ""
    said: str = ""


def editor(name: str, start: Draft, button: str, save: Callable[[Draft], str]) -> str:
    """`save` returns what to tell the learner, and so does this, in the run that saved the card.

    The browser keeps a draft under `name`.
    """
    key = f"card-editor-{name}"

    def on_save() -> None:
        try:
            move = msgspec.convert(st.session_state[key].get("save"), _Save)
        except msgspec.ValidationError:
            return
        try:
            said = st.session_state[f"{key}-saved"] = save(move.typed)
            st.session_state[_OUTCOME] = _Outcome(saved=move.sent, said=said)
        except Refusal as refusal:
            st.session_state[_OUTCOME] = _Outcome(refused=move.sent, said=f"Not saved. {refusal}")

    outcome = st.session_state.get(_OUTCOME, _Outcome())
    data = {"name": name, "start": list(start), "button": button} | outcome._asdict()
    boxes, beside = st.columns(2, gap="medium")
    with boxes:
        state = component(
            "editCard",
            files.read("cards/editor.js", "common/storage.js"),
            key=key,
            data=data,
            on={"save": on_save, "typed": None},
            html=files.read("cards/editor.html"),
            css=files.read("cards/editor.css"),
        )
    with beside:
        try:
            _preview(msgspec.convert(state.get("typed"), Draft))
        except msgspec.ValidationError:
            _preview(start)
    return str(st.session_state.pop(f"{key}-saved", ""))


def _preview(draft: Draft) -> None:
    draft = Draft(*(text[:MAX_CHARACTERS] for text in draft)).tidied()
    widgets.say("As it will be drilled", "sw-quiet")
    with st.container(border=True, key="preview"):
        if any(draft):
            _both_sides(draft)
        else:
            widgets.say("The card appears here as you type.", "sw-quiet")
    st.caption("Text shows as you type it. TeX between dollar signs is typeset: `$2 L H_{kv}$`.")


def _both_sides(draft: Draft) -> None:
    with st.container(key="preview-front"):
        st.markdown(escape_but_maths(draft.question))
    points = "\n".join(f"- {escape_but_maths(point)}" for point in draft.point_list)
    st.markdown(
        escape_but_maths(draft.answer) + (f"\n\n**It must hit**\n\n{points}" * bool(points))
    )
