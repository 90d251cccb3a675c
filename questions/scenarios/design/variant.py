"""One variant of a brief. Its budgets are set from designs that pass, so it can be solved."""

import math
import random
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Final, NamedTuple

from core.aside import aside
from core.errors import Refusal
from core.units import show
from questions.generators.registry import generate
from questions.question import Question
from questions.scenarios.design.briefs import BRIEFS
from questions.scenarios.design.needs import Design, Needs, Topic
from questions.scenarios.trial import rounded_up

SLACK: Final = 1.5
"""A budget over the cheapest cost found. A napkin is rough, and a sound design must have room."""
_MOST_EASINGS: Final = 4
_WORTH_SAYING: Final = 0.9


class Task(NamedTuple):
    needs: Needs
    cheapest: Design
    least_cost: float

    def better_choices(self, design: Design) -> list[str]:
        """Each choice of the cheapest design that would, by itself, have improved this one."""
        needs, found = self.needs, []
        own = needs.rough_cost(design)
        for control in needs.controls:
            best = self.cheapest[control.name]
            if control.name == needs.size or best == design[control.name]:
                continue
            cost = needs.rough_cost({**design, control.name: best})
            if cost < own * _WORTH_SAYING:
                gain = "brings the targets within reach"
                if not math.isinf(own):
                    gain = f"meets the targets for about {show(1 - cost / own, 'share', 1)} less"
                was = control.label_of(design[control.name])
                found.append(f"{control.label}: {control.label_of(best)}, not {was}, {gain}.")
        return found


@aside
def solved(needs: Needs) -> Task:
    """Targets that no design meets are eased until one does."""
    for _ in range(_MOST_EASINGS):
        if design := needs.cheapest():
            cost = needs.judge(design).cost
            return Task(replace(needs, budget=rounded_up(SLACK * cost)), design, cost)
        needs = needs.eased()
    raise Refusal("No design was found for this brief. Start another.")


class Variant:
    """Nothing is simulated until a task is wanted."""

    def __init__(self, item: str, seed: int) -> None:
        self.brief, self.seed = BRIEFS[item], seed
        self._drawn = self.brief.draw(self._rng("needs"))
        self.pitch = self.brief.pitch.format(model=self._drawn.spec.name)
        topics = list(self._drawn.topics.items())
        self.topics: dict[str, Topic] = dict(self._rng("topics").sample(topics, len(topics)))
        self.most_questions = 1 + sum(topic.worth != "idle" for _, topic in topics)
        self.napkin_steps = len(self._drawn.napkin())

    def _rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.brief.id} {self.seed} {purpose}")

    @cached_property
    def first(self) -> Task:
        return solved(self._drawn)

    @cached_property
    def change(self) -> tuple[str, Task]:
        """The news, and the task after it. A change that had to be eased away is passed over."""
        first, changes = self.first, self.brief.changes
        for change in self._rng("change").sample(changes, len(changes)):
            if made := change(first.needs, first.cheapest):
                task = solved(made[1])
                if replace(task.needs, budget=first.needs.budget) == made[1]:
                    return made[0], task
        raise Refusal("No change could be made to this brief. Start another.")

    @cached_property
    def napkin(self) -> list[Question]:
        return [generate(name, self.seed, inputs) for name, inputs in self.first.needs.napkin()]

    def reply(self, topic: str) -> str:
        return self.topics[topic].reply or self.first.needs.facts()[topic]

    def unasked(self, asked: tuple[str, ...], worth: str = "essential") -> list[str]:
        return [n for n, topic in self.topics.items() if topic.worth == worth and n not in asked]


variant: Final = lru_cache(maxsize=256)(Variant)
