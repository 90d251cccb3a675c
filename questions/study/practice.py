"""Choosing the next card or problem outside any plan. There is always one."""

import random
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import Final

from questions.items import Item
from questions.kinds import KINDS
from questions.parts import part_of
from questions.progress.history import History
from questions.progress.misses import Miss
from questions.progress.turn import Turn
from questions.syllabus import MOST_ASKED, uses

SOURCE: Final = "practice"
_REST: Final = timedelta(minutes=10)

Histories = Mapping[str, History]


def day_bounds(now: datetime) -> tuple[datetime, datetime]:
    """Midnight to midnight in `now`'s time zone."""
    start = datetime.combine(now.date(), time(), now.tzinfo)
    return start, start + timedelta(days=1, microseconds=-1)


def due(ids: Sequence[str], histories: Histories, now: datetime) -> list[str]:
    """Fresh misses first, then what is most likely to have been forgotten."""
    end = day_bounds(now)[1]
    waiting = [i for i in ids if i in histories and histories[i].is_due(now, end)]
    return sorted(waiting, key=lambda i: (not histories[i].learning, histories[i].recall(now)))


def cards_left(ids: Sequence[str], histories: Histories, now: datetime) -> str:
    waiting, new = len(due(ids, histories, now)), sum(i not in histories for i in ids)
    return f"{waiting} due · {new} new" if waiting or new else "Nothing due: extra practice"


def weakest(ids: Sequence[str], histories: Histories, now: datetime) -> str:
    """For when nothing is due: the shakiest of those not just seen, else the longest unseen."""
    rested = [i for i in ids if abs(now - histories[i].seen) > _REST]
    today = day_bounds(now)[0]
    earlier = [i for i in rested if histories[i].seen < today]
    if earlier:
        return min(earlier, key=lambda i: histories[i].stability)
    return min(rested or ids, key=lambda i: histories[i].seen)


def next_card(ids: Sequence[str], histories: Histories, now: datetime) -> str:
    """Due, then new with the most asked first, then extra practice."""
    if waiting := due(ids, histories, now):
        return waiting[0]
    new = [i for i in ids if i not in histories]
    if not new:
        return weakest(ids, histories, now)
    card = next((i for i in MOST_ASKED if i in new), new[0])
    while earlier := [i for i in uses().get(card, ()) if i in new]:
        card = earlier[0]
    return card


def card_turn(card_id: str, histories: Histories, now: datetime, source: str) -> Turn:
    """Asks the follow-up, if that is what the card is due for."""
    history = histories.get(card_id)
    parts = [miss.part for miss in history.misses if miss.is_due(now)] if history else []
    return Turn(card_id, source, stands_for=next(iter(parts), "") or None)


def not_ready() -> set[str]:
    """The items that would keep a learner waiting just now, as for the tracer to start."""
    return {item_id for kind in KINDS if not kind.ready() for item_id in kind.objectives}


def next_problem(ids: Sequence[str], histories: Histories, last: str, rng: random.Random) -> str:
    """At random, but more often one that was missed, and never the same twice running."""

    def weight(history: History | None) -> float:
        return 2 if history is None else 3 if open_miss(history) else 3 / (1 + history.streak)

    options = [i for i in ids if i != last] or list(ids)
    return rng.choices(options, [weight(histories.get(i)) for i in options])[0]


def open_miss(history: History | None) -> Miss | None:
    """The oldest that has not been put right."""
    return next((miss for miss in history.misses if not miss.rights), None) if history else None


def level_for(history: History | None, placed: bool = False) -> int:
    """One step until it is answered right, then several, and inverted once it is easy."""
    if history is None:
        return 2 if placed else 1
    return 3 if history.streak >= 3 else 2 if history.streak or placed else 1


def fresh_turn(
    item: Item, source: str, history: History | None, level: int, rng: random.Random, slip: str = ""
) -> Turn:
    """With `slip`, its question is one on which that slip can be made."""
    made_on = history.slipped_on.get(slip, "") if history else ""
    return Turn(item.id, source, item.kind.fresh(item.id, level, rng, slip, made_on))


def return_turn(item: Item, source: str, miss: Miss, rng: random.Random) -> Turn:
    """Asks the thing that was missed."""
    question = item.kind.again(item.id, miss.question, rng, miss.slip)
    asked = part_of(question.id if question else "")
    return Turn(item.id, source, question, stands_for=None if asked == miss.part else miss.part)


def endless_turn(
    item: Item, history: History | None, now: datetime, rng: random.Random, level: int, slip: str
) -> Turn:
    """A miss that is due comes first, unless the learner has asked for a level or a slip."""
    waiting = [miss for miss in history.misses if miss.is_due(now)] if history else []
    if waiting and not (level or slip):
        return return_turn(item, SOURCE, waiting[0], rng)
    return fresh_turn(item, SOURCE, history, level or level_for(history), rng, slip)
