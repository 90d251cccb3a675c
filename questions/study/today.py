"""Ties a learner's log to the plan: their goal, today's answers, and the next turn."""

import random
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Final

from msgspec.structs import replace

from questions.progress.learner import Learner
from questions.progress.notes import CHOICES, GOAL, PUT_OFF, Choices, Goal, PutOff
from questions.progress.turn import Turn
from questions.rounds.placement import placed
from questions.study import practice
from questions.study.plan import Plan, Task, open_ended

MOST_DAYS: Final = 3650


def goal_of(learner: Learner, now: datetime) -> Goal:
    """The goal to plan by. It is `dated` if it has a real date that is still to come."""
    goal = learner.note(GOAL, Goal)
    if goal and goal.dated and 0 <= (goal.interview - now.date()).days <= MOST_DAYS:
        return goal
    return open_ended(now.date(), goal)


def choices_of(learner: Learner) -> Choices:
    return learner.note(CHOICES, Choices) or Choices()


def pinning(choices: Choices, topics: Sequence[str]) -> Choices:
    """With these topics pinned, and none of them skipped."""
    skipped = tuple(topic for topic in choices.skipped if topic not in topics)
    return replace(choices, pinned=tuple(topics), skipped=skipped)


def skipping(choices: Choices, topics: Sequence[str]) -> Choices:
    pinned = tuple(topic for topic in choices.pinned if topic not in topics)
    return replace(choices, pinned=pinned, skipped=tuple(topics))


def put_off(learner: Learner, now: datetime, *more: str) -> PutOff:
    """What has been put off today, with these items added."""
    note = learner.note(PUT_OFF, PutOff)
    return PutOff(now.date(), (*(note.items if note and note.day == now.date() else ()), *more))


def plan_for(learner: Learner, now: datetime) -> Plan:
    answers = learner.answers_between(*practice.day_bounds(now))
    goal, choices, not_today = goal_of(learner, now), choices_of(learner), put_off(learner, now)
    return Plan(goal, learner.histories(), answers, now, placed(learner), choices, not_today.items)


def days_studied(learner: Learner, now: datetime) -> dict[date, bool]:
    """Whether anything was answered on each day of the week that ends today, oldest first."""
    first = now - timedelta(days=6)
    answers = learner.answers_between(practice.day_bounds(first)[0], now)
    studied = {event.at.astimezone(now.tzinfo).date() for event in answers}
    return {day: day in studied for day in (first.date() + timedelta(days=n) for n in range(7))}


def turn_for(task: Task, learner: Learner, rng: random.Random) -> Turn:
    if task.miss:
        return practice.return_turn(task.item, task.source, task.miss, rng)
    history = learner.histories().get(task.item.id)
    level = practice.level_for(history, task.item.topic in placed(learner).strong)
    return practice.fresh_turn(task.item, task.source, history, level, rng, task.slip)
