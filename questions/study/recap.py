"""What a day's queue achieved, for the moment when it ends."""

from typing import NamedTuple

from questions.items import Item
from questions.kinds import LESSONS
from questions.study.plan import Plan
from questions.study.ready import Readiness, readiness


class Recap(NamedTuple):
    answers: int
    right: int
    put_right: int
    """Items that were missed in the queue, and whose last answer there was right."""
    lessons: list[str]
    """The ids of those finished."""
    essentials: Readiness
    next_lesson: Item | None


def recap(plan: Plan) -> Recap:
    given = [event for event in plan.answers if event.item not in LESSONS.objectives]
    read = (e for e in plan.answers if e.item in LESSONS.objectives and not e.data.get("skipped"))
    last = {event.item: event.right for event in given}
    to_come = (item for item in plan.unmet if item.kind is LESSONS)
    return Recap(
        answers=len(given),
        right=sum(event.right for event in given),
        put_right=sum(last[item] for item in {event.item for event in given if not event.right}),
        lessons=list(dict.fromkeys(event.item for event in read)),
        essentials=readiness(plan),
        next_lesson=None if plan.is_interview_day else next(to_come, None),
    )
