from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from questions.study.recap import recap
from questions.study.today import days_studied
from tests.questions.study.students import Student, answer, evening, goal


def day_of(student, day, *answers):
    for minute, (item, right) in enumerate(answers):
        student.give(day, answer(item, evening(day) + timedelta(minutes=10 * minute), right))
    return recap(student.plan(day, evening(day) + timedelta(hours=2)))


def test_a_day_counts_its_answers_its_mended_misses_and_its_lessons():
    answers = [("map-pass", True), ("attn.equation", False), ("attn.equation", True)]
    day = day_of(Student(goal()), 0, *answers, ("attn.scale", False))
    assert (day.answers, day.right, day.put_right, day.lessons) == (3, 1, 1, ["map-pass"])
    assert day.next_lesson.id == "map-stream"


def test_an_essential_is_halfway_after_one_day_and_ready_after_two():
    student = Student(goal())
    days = [day_of(student, day, ("attn.equation", True)) for day in range(3)]
    assert [(len(d.essentials.halfway), len(d.essentials.of("ready"))) for d in days] == [
        (1, 0),
        (0, 1),
        (0, 1),
    ]


def test_the_week_marks_the_days_of_the_learners_own_time_zone(learner):
    tokyo = ZoneInfo("Asia/Tokyo")
    for day, hour in (3, 23), (4, 0), (8, 8), (10, 7):
        learner.record(answer("attn.scale", datetime(2026, 3, day, hour, tzinfo=tokyo)))
    week = days_studied(learner, datetime(2026, 3, 10, 9, tzinfo=tokyo))
    assert [day.day for day in week] == [4, 5, 6, 7, 8, 9, 10]
    assert [day.day for day, studied in week.items() if studied] == [4, 8, 10]


def test_on_the_day_of_the_interview_no_next_lesson_is_promised():
    student = Student(goal())
    last = (student.plan(0, evening(0)).goal.interview - evening(0).date()).days
    assert day_of(student, last - 1).next_lesson and not day_of(student, last).next_lesson
