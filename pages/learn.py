"""The lessons: a list of them, or one, a step at a time."""

import streamlit as st

from core.tracing import shapes
from questions.items import problem_ids
from questions.lessons import reading
from questions.lessons.catalogue import lessons
from questions.lessons.lesson import Lesson, Problem
from ui.common import session, url, widgets
from ui.drill import drill, teaching
from ui.lessons import contents, player
from ui.lessons.place import place_in

END = "end"


def all_lessons(icon: str | None = None) -> None:
    st.page_link("pages/learn.py", label="All lessons", icon=icon)


def afterwards(lesson: Lesson) -> None:
    learner = session.learner()
    if lesson.id in reading.finished(learner):
        st.success("Lesson finished. Any problem that you missed will come back on Today.")
    with st.container(gap="xsmall"):
        if following := reading.next_lesson(learner, after=lesson):
            teaching.link_to(following, label=f"Next: {following.title}")
        page = "practice" if problem_ids(lesson.topic) else "cards"
        st.page_link(
            f"pages/{page}.py",
            label="Practise this topic",
            icon=":material/exercise:",
            query_params={"topic": lesson.topic},
        )
        all_lessons(":material/list:")


@widgets.fragment
def one_lesson(lesson: Lesson) -> None:
    numbers = [*map(str, range(1, len(lesson.steps) + 1)), END]
    step = url.Choice("step", "Step", "", dict(zip(numbers, numbers, strict=True)), lasts=False)
    url.follow(step)
    if step.text == END:
        afterwards(lesson)
        return
    place = place_in(lesson)
    place.on_move = lambda number: url.change({step: str(number)})
    if step.text in numbers and int(step.text) != place.at.step:
        place.go(int(step.text))

    def finish() -> None:
        if place.end(reading.SOURCE):
            url.change({step: END})

    def beside_back() -> None:
        contents.outline(lesson, place.at.step)
        all_lessons()
        if isinstance(place.step, Problem) and place.turn.question:
            drill.choice_toggle()

    with widgets.surface():
        player.play(place, finish, beside_back)
    if place.at.step == 1:
        contents.builds_on(lesson)


if chosen := url.pointed_at("lesson", lessons()):
    widgets.title(lessons()[chosen].title)
    one_lesson(lessons()[chosen])
    shapes.warm_up()
else:
    widgets.title("Learn")
    contents.contents()
