"""The editor, with the results of its last check."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Final

import msgspec
import streamlit as st

from core.errors import Refusal
from questions.coding.catalogue import Exercise
from questions.coding.report import Report
from questions.coding.runner import warm_up
from questions.coding.saving import answer_from
from questions.progress.notes import LAST_EDIT, MAX_DRAFT
from questions.study import cards_from_misses
from ui.cards import after_a_miss
from ui.coding import permission
from ui.coding.results import show_results
from ui.common import files, session
from ui.common.component import component
from ui.common.widgets import fragment

_PASSED: Final = "exercise-passed"


class _Sent(msgspec.Struct):
    code: str
    edited: Annotated[int, msgspec.Meta(ge=0, le=LAST_EDIT)]
    run: str = ""
    """Names a request for a check, so that the script can tell when it has been answered."""


@dataclass
class LastCheck:
    run: str = ""
    report: Report | None = None
    counted: str | None = None
    """The code whose result was saved last. Checking it again is not another answer."""


def last_check(exercise: Exercise) -> LastCheck:
    last: LastCheck = st.session_state.setdefault(f"checked-{exercise.id}", LastCheck())
    return last


def forget_check(exercise: Exercise) -> None:
    st.session_state.pop(f"checked-{exercise.id}", None)


def receive(exercise: Exercise, message: object) -> None:
    """Saves what the script sent, and checks it if that was asked for."""
    try:
        sent = msgspec.convert(message, _Sent)
    except msgspec.ValidationError:
        return
    last = last_check(exercise)
    if sent.run:
        last.run, last.report = sent.run, None
    try:
        drafts = permission.drafts(exercise)
        code = drafts.save(sent.code, sent.edited).code
        if not sent.run:
            return
        last.report = report = permission.run(exercise, code)
        answer = answer_from(exercise, report)
        if answer and code != last.counted and session.record(answer):
            last.counted = code
        if report.passed:
            drafts.save(code, sent.edited, passed=True)
            st.session_state[_PASSED] = True
    except Refusal as refusal:
        session.report(str(refusal))


def editor(exercise: Exercise) -> None:
    warm_up()
    # By itself and never changing, so that the browser is sent the library once.
    library = files.read("coding/codemirror/bundle.js")
    st.components.v2.component("codemirror", js=library, isolate_styles=False)(key="codemirror")
    _editor_and_results(exercise)


def _receive_from(key: str, name: str, exercise: Exercise) -> None:
    receive(exercise, st.session_state[key].get(name))


@fragment
def _editor_and_results(exercise: Exercise) -> None:
    if st.session_state.pop(_PASSED, False):
        st.rerun()  # The page around it shows what is solved.
    drafts, last, key = permission.drafts(exercise), last_check(exercise), f"editor-{exercise.id}"
    draft = drafts.own()
    with st.container(gap=None):
        component(
            "editCode",
            files.read("coding/editor.js"),
            html=files.read("coding/editor.html"),
            key=key,
            data={
                # The browser's own copy goes by a name that nobody without the key could know.
                "name": drafts.seal(""),
                "code": draft.code,
                "edited": draft.edited,
                "blank": exercise.blank,
                "most": MAX_DRAFT,
                "answered": last.run,
            },
            on={name: partial(_receive_from, key, name, exercise) for name in ("save", "run")},
        )
    if last.report:
        show_results(report := last.report)
        if report.counts and not report.passed:
            after_a_miss.offer(lambda: cards_from_misses.of_exercise(exercise, report), "exercise")
    if (foreign := drafts.foreign()) is not None:
        _offer(exercise, foreign)


def _offer(exercise: Exercise, code: str) -> None:
    def adopt() -> None:
        try:
            permission.drafts(exercise).save(code)
        except Refusal as refusal:
            session.report(str(refusal))

    st.warning(
        "There is a draft here that was imported, or saved under another launch key. Code runs "
        "with your rights on this machine, so read all of it before you use it."
    )
    with st.expander("Read that draft"):
        st.code(code, language="python", wrap_lines=True)
        st.button("Put it in the editor", on_click=adopt)
