"""A learner's place in a lesson, and its problems."""

import pytest

from questions.lessons import problems, reading
from questions.lessons.catalogue import lessons
from questions.lessons.lesson import Problem

LESSON = lessons()["kv-cache"]
PROBLEMS = [n for n, step in enumerate(LESSON.steps, 1) if isinstance(step, Problem)]


def visit(learner, *steps):
    at = reading.under_way(learner, LESSON) or reading.begun(learner, LESSON)
    for step in steps:
        at = reading.moved(at, step, 10)
    learner.save_note(reading.note_name(LESSON), at)
    return at


@pytest.mark.parametrize(
    ("steps", "resumed"), [((), 1), ((2, 3), 3), ((2, 3, 2), 2), ((5,), 1), ((2, 5, 6), 2)]
)
def test_a_lesson_resumes_with_no_step_left_out(learner, steps, resumed):
    visit(learner, *steps)
    assert reading.bookmarks(learner).get(LESSON.id, 1) == resumed


def test_finishing_is_stored_once_and_the_next_pass_starts_afresh(learner):
    at = reading.moved(visit(learner, 2, 3), 4, seconds=4000)
    learner.record(reading.ending(LESSON, at, "lesson"))
    learner.record(reading.ending(LESSON, at, "lesson"))
    assert [result.seconds for result in learner.histories()[LESSON.id].recent] == [10 + 10 + 180]
    assert reading.finished(learner) == {LESSON.id}
    assert reading.under_way(learner, LESSON) is None


def test_a_skipped_lesson_is_not_finished_and_is_not_suggested(learner):
    visit(learner, 2)
    assert reading.next_lesson(learner) == LESSON
    learner.record(reading.ending(LESSON, visit(learner), "today:new", skipped=True))
    assert not reading.finished(learner)
    assert reading.next_lesson(learner) != LESSON


@pytest.mark.parametrize("verdict", ["right", "wrong"])
def test_a_problem_is_the_same_after_a_reload_and_keeps_its_mark(learner, verdict):
    at = visit(learner, PROBLEMS[-1])
    turn = problems.turn_at(learner, LESSON, at)
    assert problems.turn_at(learner, LESSON, at).question.id == turn.question.id
    learner.record(turn.answered(turn.question.answer_text if verdict == "right" else None)[1])
    again = problems.turn_at(learner, LESSON, at)
    assert (again.marking.verdict, again.answered("1")) == (verdict, None)
    assert len(learner.histories()[turn.item].misses) == (verdict == "wrong")


def test_the_help_fades(learner):
    turns = [problems.turn_at(learner, LESSON, visit(learner, n)) for n in PROBLEMS]
    assert [turn.hinted for turn in turns] == [True] + [False] * (len(PROBLEMS) - 1)
    assert problems.help_on(LESSON, PROBLEMS[-1]) == "none"
