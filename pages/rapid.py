"""Rapid fire: a timed round."""

import random

import streamlit as st

from core.tracing import shapes
from questions.items import problem_ids
from questions.rounds import rapid
from questions.rounds.playing import RoundState
from questions.syllabus import TOPICS
from ui.common import url, widgets
from ui.rounds import rounds


def set_up(*, first: bool) -> None:
    topics = {"": "The six staples", "all": "Every topic"}
    topics |= {topic: name for topic, name in TOPICS.items() if problem_ids(topic)}
    lengths = {str(minutes): f"{minutes} minutes" for minutes in (2, 5, 10, 15)}
    with st.container(horizontal=True):
        mix = url.select("Questions", "mix", rapid.MIXES, "both")
        topic = url.select("Typed ones from", "topic", topics, "") if mix != "aloud" else ""
        minutes = int(url.select("Time", "minutes", lengths, "10"))
    # Not Enter after a round: a second press on its last answer would start another.
    button = widgets.main_button if first else st.button
    button(
        "Start",
        "start",
        on_click=lambda: rounds.start(rapid.new_round(mix, minutes, topic, random.Random())),
    )
    if mix != "aloud":
        shapes.warm_up()


def summary(state: RoundState) -> None:
    late = "Time's up: " if state.out_of_time else "Score: "
    st.header(f"{late}{state.score} of {len(state.round.items)}")
    widgets.say(rounds.score_line(state))
    if again := rapid.missed(state):
        st.button(
            f"Retry the other {len(again)}",
            key="retry",
            type="primary",
            on_click=lambda: rounds.start(rapid.retry(state)),
        )
    rounds.results(state)


widgets.title("Rapid fire")
state = rounds.load(rapid.KIND, rapid.script)
if state and state.current:
    rounds.countdown(state.round)
    rounds.play(rapid.KIND, rapid.script)
elif state:
    summary(state)
    st.header("Another round")
    set_up(first=False)
else:
    st.write("The classic questions, one after another, against the clock.")
    widgets.stages(
        ("Say it", "Give the classic answers aloud, and mark yourself."),
        ("Type it", "Numbers and shapes are marked at once."),
        ("Retry", "Go again on the ones that you missed."),
    )
    set_up(first=True)
