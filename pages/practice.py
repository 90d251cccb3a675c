"""Endless problems, by topic and level, and the guided sizing."""

import random

import streamlit as st

from core.tracing import shapes
from questions.generators.registry import LEVELS
from questions.items import items, problem_ids, title
from questions.progress.turn import Turn
from questions.slips import SLIPS
from questions.study import practice
from questions.syllabus import TOPICS
from ui.common import session, url, widgets
from ui.drill import drill
from ui.rounds.guided import six_steps

TURN = "practice-turn"


@widgets.fragment
def endless(ids: list[str], level: str, slip: str) -> None:
    before = drill.held_turn(TURN)

    def make() -> Turn:
        rng, histories = random.Random(), session.learner().histories()
        ready = sorted(set(ids) - practice.not_ready()) or ids
        item = practice.next_problem(ready, histories, before.item if before else "", rng)
        return practice.endless_turn(
            items()[item], histories.get(item), session.now(), rng, int(level or 0), slip
        )

    turn = drill.current_turn(TURN, make, (ids, level, slip))
    assert turn.question is not None
    with widgets.surface():
        widgets.say(f"{title(turn.item)} · {LEVELS[turn.question.level]}", "sw-quiet sw-place")
        drill.problem_with_working(turn)
    drill.choice_toggle()


widgets.title("Practice")
views = {"endless": "Endless", "guided": "Guided sizing"}
if url.select("View", "view", views, "endless", segments=True) == "guided":
    six_steps()
else:
    only = url.pointed_at("only", problem_ids())
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if only:
            ids = [only]
            st.button("Back to all topics", on_click=st.query_params.clear)
        else:
            found = {items()[item].topic for item in problem_ids()}
            topics = {"": "All topics"} | {k: name for k, name in TOPICS.items() if k in found}
            ids = problem_ids(url.select("Topic", "topic", topics, ""))
        levels = {"": "Rising as you improve"} | {str(k): name for k, name in LEVELS.items()}
        level = url.select("Level", "level", levels, "")
    endless(ids, level, url.pointed_at("mistake", SLIPS))
    if not practice.not_ready().isdisjoint(ids):
        shapes.warm_up()
