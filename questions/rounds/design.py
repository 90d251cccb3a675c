"""A design round: ask, do the napkin, design, adapt to a change, and look back.

A napkin step is stored as an answer to its own generator, so a miss there comes back on Today as
that short problem. The asking and the designs are two parts of the brief's item.
"""

import json
from contextlib import suppress
from typing import Final, NamedTuple

import msgspec
from msgspec.structs import replace

from core.errors import Refusal
from questions.progress.events import Event
from questions.progress.learner import Learner
from questions.progress.notes import MAX_STEPS, Rehearsal
from questions.progress.turn import Turn
from questions.rounds import rehearsal
from questions.scenarios.design.briefs import BRIEFS
from questions.scenarios.design.needs import Design
from questions.scenarios.design.variant import Task, Variant, variant

KIND: Final = "design"
MINUTES: Final = 40
ASKING: Final = "ask"
"""The part of the item that the learner's questions count for."""
STAGES = ASK, NAPKIN, DESIGN, CHANGE, DEBRIEF = "Ask", "Napkin", "Design", "Adapt", "Debrief"


class DesignRound(NamedTuple):
    note: Rehearsal
    answers: dict[int, Event]
    """By step."""

    @property
    def variant(self) -> Variant:
        return variant(self.note.item, self.note.seed)

    @property
    def stages(self) -> list[str]:
        """Of each step."""
        return [ASK, *[NAPKIN] * self.variant.napkin_steps, DESIGN, CHANGE, DEBRIEF]

    @property
    def step(self) -> int:
        """The asking has no verdict to stop at. No step is passed without its answer."""
        unanswered = next(n for n in range(MAX_STEPS + 1) if n not in self.answers)
        return min(max(self.note.step, 1), unanswered, len(self.stages) - 1)

    @property
    def stage(self) -> str:
        return self.stages[self.step]

    def answers_in(self, stage: str) -> list[Event]:
        stages = self.stages
        return [
            self.answers[n] for n, own in enumerate(stages) if own == stage and n in self.answers
        ]

    def task(self, stage: str) -> Task:
        return self.variant.change[1] if stage == CHANGE else self.variant.first

    def design(self, stage: str) -> Design:
        return read_design(self.task(stage), self.answers_in(stage)[0].typed)

    def turn(self) -> Turn:
        step = self.step
        question = self.variant.napkin[step - 1] if self.stage == NAPKIN else None
        turn = rehearsal.turn_at(self.note, step, KIND, self.answers.get(step), question)
        turn.stands_for = ASKING if self.stage == ASK else None
        return turn

    def moved_on(self) -> Rehearsal:
        return replace(self.note, step=self.step + 1, sketch="")

    def sketching(self, design: Design) -> Rehearsal:
        return replace(self.note, sketch=json.dumps(design))

    @property
    def sketch(self) -> Design | None:
        """What was in the form before a reload."""
        with suppress(Refusal):
            return read_design(self.task(self.stage), self.note.sketch)
        return None


def resume(learner: Learner) -> DesignRound | None:
    if not (note := rehearsal.latest(learner, KIND, BRIEFS)):
        return None
    steps = {rehearsal.answer_id(note, step): step for step in range(MAX_STEPS)}
    return DesignRound(note, {steps[event.id]: event for event in learner.with_ids(list(steps))})


def asked(turn: Turn, note: Rehearsal) -> Event:
    """Right if nothing essential was left unasked. An idle question only uses up one."""
    turn.typed = " ".join(note.opened)
    return turn.marked(rehearsal.marking(not variant(note.item, note.seed).unasked(note.opened)))


def committed(turn: Turn, task: Task, given: Design) -> Event:
    design = task.needs.checked(given)
    turn.typed = json.dumps(design)
    return turn.marked(rehearsal.marking(task.needs.judge(design).right))


def read_design(task: Task, typed: str) -> Design:
    try:
        return task.needs.checked(msgspec.json.decode(typed))
    except msgspec.DecodeError:
        raise Refusal("The stored design cannot be read.") from None
