"""Write it: the task, with an editor for whoever may run code, and the terminal for everyone."""

from datetime import timedelta

import streamlit as st

from questions.coding.catalogue import EXERCISES, Exercise
from questions.progress.turn import Turn
from ui.coding import permission
from ui.coding.editor import editor, forget_check, last_check
from ui.coding.task import show_task
from ui.common import files, session
from ui.common.widgets import say
from ui.drill import drill


def write_it(exercise: Exercise) -> None:
    if permission.ask_for_the_key():
        _workbench(exercise)


def _workbench(exercise: Exercise) -> None:
    st.html(f"<style>{files.read('coding/coding.css')}</style>")
    with st.container(key="workbench"):
        task, work = st.columns([2, 3], gap="medium")
    with task:
        show_task(exercise)
    with work:
        if permission.holds_key():
            editor(exercise)
            if (
                box := st.expander("Or work in your terminal", key="terminal", on_change="rerun")
            ).open:
                with box:
                    _terminal_route(exercise)
        else:
            if not session.hosted():
                st.info(
                    "To write and check code on this page, open the link that was printed in the "
                    "terminal where the app was started. Its key shows that the app is yours."
                )
            st.header("In your terminal")
            _terminal_route(exercise)
        # A key for each exercise, so that moving on does not open the next answer.
        if (
            box := st.expander("Model answer", key=f"answer-{exercise.id}", on_change="rerun")
        ).open:
            box.code(exercise.answer, language="python")


def _terminal_route(exercise: Exercise) -> None:
    say(f"Write the starter, {exercise.file_name}, and fill it in:")
    st.code(f"shapewise code start {exercise.short_id}", language=None)
    say("Then check it, as often as you like:")
    st.code(f"shapewise code check {exercise.short_id}", language=None)
    say(
        "This needs shapewise on your own machine, and results stay in the progress kept there."
        if session.hosted()
        else "Results are saved to your progress. In a checkout, run .venv/bin/shapewise.",
        "sw-quiet",
    )


def ask_exercise(turn: Turn) -> None:
    """In the day's queue. The editor or the terminal saves the answer, and this looks for it."""
    if not permission.ask_for_the_key():
        return
    exercise, learner, now = EXERCISES[turn.item], session.learner(), session.now()
    shown = now - timedelta(seconds=turn.seconds)

    def checked() -> None:
        history = learner.histories().get(turn.item)
        turn.over = history is not None and history.seen > shown
        if not turn.over:
            st.toast("No new check of this exercise is saved yet.")

    if permission.holds_key() and st.session_state.get("exercise-turn") != turn.id:
        st.session_state["exercise-turn"] = turn.id
        forget_check(exercise)
        # Code that has passed would leave nothing to do. Code that has not is still to be mended.
        if (drafts := permission.drafts(exercise)).own().passed:
            drafts.save(exercise.blank)
    again = turn.source.endswith(":miss")
    say(f"Write it{' again' * again}: {exercise.title}", "sw-prompt")
    say("This is on top of today's minutes.", "sw-quiet")
    if again and not permission.holds_key():
        say("Move your last file away, or work in an empty folder, so that you start from nothing.")
    with st.container(horizontal=True, vertical_alignment="center"):
        report = last_check(exercise).report
        passed = bool(report and report.passed)
        done = "I have checked it" + " in a terminal" * permission.holds_key()
        st.button(
            "Next" if passed else done,
            type="primary" if passed or not permission.holds_key() else "secondary",
            on_click=checked,
        )
        drill.put_off_button(turn, "put-off-exercise")
    _workbench(exercise)
