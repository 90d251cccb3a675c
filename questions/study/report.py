"""Figures for the Progress page and the printed sheet."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Final, NamedTuple

from questions.items import Item, all_items, items
from questions.kinds import LESSONS
from questions.progress.history import History, Result
from questions.slips import SLIPS, Slip
from questions.study.practice import Histories, open_miss

_LATEST: Final = 3
"""Mastery looks at this many of an item's latest answers, so that old misses wash out."""
_FORECAST_POINTS: Final = 15


class Mastery(NamedTuple):
    """One topic, as marked one way."""

    topic: str
    machine: bool
    met: int
    total: int
    right: float
    """The mean, over the items met, of the share of their latest answers that were right."""
    seconds: float
    """The median time to answer."""
    weakest: Item


def _share_right(results: Sequence[Result]) -> float:
    return statistics.fmean(result.right for result in results[-_LATEST:])


def _strength(history: History) -> tuple[bool, int, float, float]:
    """Least for an item with a miss that has not been put right."""
    return not open_miss(history), history.streak, _share_right(history.recent), history.stability


def mastery(histories: Histories) -> list[Mastery]:
    """Weakest first. Self-marked and machine-marked results are never mixed."""
    groups: dict[tuple[str, bool], list[Item]] = {}
    for item in all_items().values():
        if item.kind is not LESSONS:  # Finishing one says nothing of how well it is known.
            groups.setdefault((item.topic, not item.kind.self_marked), []).append(item)
    rows = []
    for (topic, machine), members in groups.items():
        if met := [item for item in members if item.id in histories]:
            recent = [histories[item.id].recent for item in met]
            times = [result.seconds for results in recent for result in results if result.seconds]
            right = statistics.fmean(map(_share_right, recent))
            seconds = statistics.median(times or [0])
            weakest = min(met, key=lambda item: _strength(histories[item.id]))
            rows.append(Mastery(topic, machine, len(met), len(members), right, seconds, weakest))
    return sorted(rows, key=lambda row: (row.right, row.met / row.total))


class Frequent(NamedTuple):
    slip: Slip
    times: int
    item: Item
    """Where it was made most."""


def frequent_slips(histories: Histories, most: int = 6) -> list[Frequent]:
    made: dict[str, dict[str, int]] = defaultdict(dict)
    known = items()
    for item, history in histories.items():
        if item in known:
            for slug, times in history.slips.items():
                made[slug][item] = times
    totals = Counter({slug: sum(where.values()) for slug, where in made.items() if slug in SLIPS})
    return [
        Frequent(SLIPS[slug], times, known[max(made[slug], key=made[slug].__getitem__)])
        for slug, times in totals.most_common(most)
    ]


def weak_spots(histories: Histories, most: int = 6) -> list[Item]:
    """Items with a miss that is not settled, or is among their latest answers. Worst first."""
    met = [(item, histories[item.id]) for item in all_items().values() if item.id in histories]
    weak = [item for item, history in met if history.misses or _share_right(history.recent) < 1]
    return sorted(weak, key=lambda item: _strength(histories[item.id]))[:most]


def recalled(wanted: Sequence[Item], histories: Histories, at: datetime) -> float:
    """The share of these items that FSRS expects to be recalled then, with no more practice.

    An item that has never been met counts as not recalled.
    """
    met = (histories[item.id] for item in wanted if item.id in histories)
    return sum(history.recall(at) for history in met) / len(wanted)


def forecast(
    wanted: Sequence[Item], histories: Histories, now: datetime, days: int
) -> list[tuple[datetime, float]]:
    offsets = sorted({round(days * i / (_FORECAST_POINTS - 1)) for i in range(_FORECAST_POINTS)})
    times = [now + timedelta(days=offset) for offset in offsets]
    return [(at, recalled(wanted, histories, at)) for at in times]
