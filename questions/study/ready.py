"""Am I ready? An essential counts once it has been answered right on two separate days.

A card must have been answered before it was turned over: a rating alone does not count.
"""

from typing import Final, Literal, NamedTuple

from questions.items import Item
from questions.study.plan import Plan
from questions.study.practice import open_miss

Standing = Literal["ready", "missed", "second day", "right today", "only rated", "new"]
HALFWAY: Final[tuple[Standing, ...]] = "right today", "second day"
"""Right on one day, of the two that count."""


class Readiness(NamedTuple):
    standings: dict[Item, Standing]
    """For each essential, in the order that they are taught."""

    def of(self, standing: Standing) -> list[Item]:
        return [item for item, found in self.standings.items() if found == standing]

    @property
    def left(self) -> list[Item]:
        return [item for item, found in self.standings.items() if found != "ready"]

    @property
    def halfway(self) -> list[Item]:
        return [item for standing in HALFWAY for item in self.of(standing)]

    def by_topic(self) -> dict[str, list[Standing]]:
        found: dict[str, list[Standing]] = {}
        for item, standing in self.standings.items():
            found.setdefault(item.topic, []).append(standing)
        return found


def readiness(plan: Plan) -> Readiness:
    essentials = (item for item in plan.route.first if item.id in plan.essentials)
    return Readiness({item: _standing(item, plan) for item in essentials})


def _standing(item: Item, plan: Plan) -> Standing:
    """A miss takes an essential off the list until it has been put right."""
    history = plan.histories.get(item.id)
    if history is None or item.id in plan.held:
        return "new"
    if open_miss(history):
        return "missed"
    days = history.days_backed(plan.now.tzinfo)
    if len(days) > 1:
        return "ready"
    return "right today" if plan.now.date() in days else "second day" if days else "only rated"
