"""What to do today.

No plan is stored. The next task follows from the goal, the histories and today's answers, so a
missed day leaves no backlog: the next day is simply planned from where things stand.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import chain, zip_longest
from typing import Final, Literal, NamedTuple

from questions.items import Item, all_items, items
from questions.kinds import LESSONS
from questions.progress.events import Event
from questions.progress.history import History
from questions.progress.misses import REST, Miss
from questions.progress.notes import Choices, Goal
from questions.rounds.placement import Placed
from questions.study import practice
from questions.study.exercises import exercise_for_today
from questions.study.needs import known_lessons, needs
from questions.study.route import first_seconds, route_for

SOURCE: Final = "today"
FINAL_DAYS: Final = 3

Lane = Literal["miss", "new", "review", "mistake", "extra"]
"""Stored with each answer, so the lane for recurring slips keeps the name "mistake"."""

SHARES: Final[dict[Lane, float]] = {"miss": 10, "new": 6, "review": 3, "mistake": 1}
"""How the time is divided among the lanes that have something to serve."""
WALKED_AWAY_SECONDS: Final = 180
"""The most that a question counts for. A lesson has limited each of its steps already."""
NEGLECT: Final = timedelta(days=6)
"""An essential that is due, and has not been seen for this long, is as pressing as a miss."""
_STUCK: Final = 3
_RECURRING: Final = 2
_SLIP_REST: Final = timedelta(minutes=3)


def open_ended(today: date, like: Goal | None = None) -> Goal:
    """What is used until a date is set, and after it has passed."""
    role, minutes = (like.role, like.minutes) if like else ("research", 20)
    return Goal(today + timedelta(days=14), role, minutes, dated=False)


class Task(NamedTuple):
    item: Item
    lane: Lane
    miss: Miss | None = None
    """What to ask again."""
    slip: str = ""
    """A slip that the question must allow."""

    @property
    def source(self) -> str:
        return f"{SOURCE}:{self.lane}"

    @property
    def seconds(self) -> int:
        return first_seconds(self.item) if self.lane == "new" else self.item.kind.again_seconds


class Plan:
    """`now` is in the learner's time zone. `today` is every answer since their midnight."""

    def __init__(
        self,
        goal: Goal,
        histories: Mapping[str, History],
        today: Sequence[Event],
        now: datetime,
        placed: Placed,
        choices: Choices,
        put_off: Collection[str] = (),
        *,
        own_cards: bool = True,
    ) -> None:
        self.goal, self.histories, self.now = goal, histories, now
        self.placed, self.choices, self._put_off = placed, choices, put_off
        self.days_left = max(1, (goal.interview - now.date()).days)
        self.budget = goal.minutes * 60
        self.answers = [event for event in today if event.source.startswith(f"{SOURCE}:")]
        self._spent: Counter[str] = Counter()
        for event in self.answers:
            most = self.budget if event.item in LESSONS.objectives else WALKED_AWAY_SECONDS
            self._spent[event.source.partition(":")[2]] += round(min(event.seconds, most))
        self.spent = self._spent.total()
        self.midnight = practice.day_bounds(now)[0]
        self._interview = datetime.combine(goal.interview, now.timetz())
        self.final_start = practice.day_bounds(self._interview)[0] - timedelta(days=FINAL_DAYS)

        self.route = route_for(goal.role, choices.pinned, choices.skipped, placed.weak)
        self.essentials = self.route.essentials
        self._first = {item.id for item in self.route.first}
        self._items = [
            item
            for item in (all_items() if own_cards else items()).values()
            if item.id not in put_off and item.kind is not LESSONS
        ]
        self.unmet, self._blocked = self._still_to_meet(put_off)
        self.untaught = {name for name in self._blocked if self._missed_only_in_placement(name)}
        """Missed in the placement, while something that it uses is still to come."""
        self.held = self.untaught if choices.teach_first else set()
        self.met = [i for i in self._items if i.id in histories and i.id not in self.held]
        self._misses = self._unsettled()

    def _still_to_meet(self, put_off: Collection[str]) -> tuple[list[Item], set[str]]:
        """The route's new items in order, and the ids of all that wait for one of them."""
        known = known_lessons(self.histories, self.placed)
        built_in, earlier, skipped = items(), needs(), self.choices.skipped
        own = [i for i in self._items if i.id not in built_in and i.topic not in skipped]
        unmet, blocked, not_done = [], set(), set[str]()
        in_turns = filter(None, chain.from_iterable(zip_longest(own, self.route.later)))
        for item in (*self.route.first, *in_turns):
            if item.kind is LESSONS:
                new = self.goal.lessons and item.id not in self.histories and item.id not in known
            else:
                new = not self._has_had_its_turn(item)
            if not not_done.isdisjoint(earlier.get(item.id, ())):
                blocked.add(item.id)
            if new or item.id in blocked:
                not_done.add(item.id)
            if new and item.id not in put_off:
                unmet.append(item)
        return unmet, blocked

    def _has_had_its_turn(self, item: Item) -> bool:
        """A lesson's card is asked as any other is, but its problems follow a worked example."""
        history = self.histories.get(item.id)
        return history is not None and (item.kind.self_marked or not history.only_in_lessons)

    def _missed_only_in_placement(self, name: str) -> bool:
        history = self.histories.get(name) if name in self.placed.missed else None
        return bool(history and history.answers == 1 and history.seen == self.placed.missed[name])

    def is_first(self, item: Item) -> bool:
        """Whether it is an essential, or on the way to one."""
        return item.id in self._first

    def _unsettled(self) -> list[tuple[Item, Miss]]:
        """Essentials first; then what has not been put right at all; then the oldest."""
        found = [
            (item, miss)
            for item in self.met
            for miss in self.histories[item.id].misses
            # No answer could follow one that is dated ahead. `History.is_due` looks after those.
            if miss.at <= self.now
        ]
        return sorted(
            found, key=lambda f: (f[0].id not in self.essentials, f[1].rights > 0, f[1].at)
        )

    @property
    def is_interview_day(self) -> bool:
        return self.goal.dated and self.goal.interview == self.now.date()

    def owed(self) -> list[Task]:
        """The misses that must come back before the day ends, whatever the minutes say.

        Those are today's, until each is right; and on the last day all, until each is right twice.
        """
        if self.days_left == 1:
            owed = [(item, miss) for item, miss in self._misses if miss.rights < 2]
            # What was waiting to be taught can wait no longer than the end of this day.
            held = (item for item in self._items if item.id in self.held)
            owed += [(item, miss) for item in held for miss in self.histories[item.id].misses]
        else:
            owed = [(i, m) for i, m in self._misses if not m.rights and m.at >= self.midnight]
        return [Task(item, "miss", miss) for item, miss in owed]

    def is_stuck_on(self, item_id: str) -> bool:
        """Whether it has been missed so often today that the learner may want to leave it."""
        return sum(event.item == item_id and not event.right for event in self.answers) >= _STUCK

    def next_task(self, later: Collection[str] = ()) -> Task | None:
        """None when nothing more fits in today's minutes, no miss is owed and no exercise is set.

        The items in `later` give way to any others.
        """
        left, owed = self.budget - self.spent, self.owed()
        spare = left - sum(task.seconds for task in owed)
        for task in self._candidates(later):
            # However short the days are, a lesson can be started in the first half of one.
            seconds = min(task.seconds, self.budget // 2)
            if task in owed or seconds <= (left if self._cannot_wait(task) else spare):
                return task
        return self.next_task() if later else next(iter(owed), None) or self._exercise()

    def _exercise(self) -> Task | None:
        """Not on the last day, when a miss could no longer come back."""
        role, skipped = self.goal.role, self.choices.skipped
        item = exercise_for_today(role, self.histories, self.midnight, skipped, self._put_off)
        return Task(item, "new") if item and self.days_left > 1 else None

    def _cannot_wait(self, task: Task) -> bool:
        """In the last days, an essential that is missed or not yet seen in them takes any time."""
        history = self.histories.get(task.item.id)
        unseen = history is None or history.seen < self.final_start
        pressing = task.item.id in self.essentials and (unseen or task.lane == "miss")
        return pressing and self.days_left <= FINAL_DAYS

    def toward_ready(self, later: Collection[str] = ()) -> Task | None:
        """What brings an essential nearer to its second day, whatever the minutes say."""
        due = [task for task in self._due_misses(later) if task.item.id in self.essentials]
        new = [task for task in self._new(later) if self.is_first(task.item)]
        owed = [task for task in self.owed() if task.item.id in self.essentials]
        met = self._askable(later)
        found = [*due, *self._second_day(met), *new, *owed, *self._only_rated(met)]
        return found[0] if found else self.toward_ready() if later else None

    def extra_task(self) -> Task:
        """More to practise, past the day's plan."""
        if task := next(self._candidates(), None):
            return task
        planned = {item.id: item for item in self._items if item.kind.planned}
        kept = [item for item in planned.values() if item.topic not in self.choices.skipped]
        new = {item.id for item in kept if item.id not in self.histories}
        if others := [
            item for item in kept if item.id in new and new.isdisjoint(needs().get(item.id, ()))
        ]:
            return Task(others[0], "new")
        seen = [item.id for item in kept if item.id in self.histories]
        if not seen:  # Every topic is skipped.
            return Task(next(iter(planned.values())), "extra")
        return Task(planned[practice.weakest(seen, self.histories, self.now)], "extra")

    def _candidates(self, without: Collection[str] = ()) -> Iterator[Task]:
        """What could be served now, best first."""
        misses, met, new = self._due_misses(without), self._askable(without), self._new(without)
        if self.days_left <= FINAL_DAYS:
            yield from self._last_days(misses, met, new)
        planned = [item for item in met if item.kind.planned]
        reviews = self._reviews(planned)
        # Until every essential has been met, other reviews only fill the ends of days.
        hurry = bool(self.unmet) and self.is_first(self.unmet[0])
        neglected = [task for task in reviews if self._is_neglected(task.item)]
        review = neglected or self._second_day(planned) or ([] if hurry else reviews)
        heads = [*misses[:1], *new[:1], *review[:1], *self._slip(planned)]
        # Only an essential can go before a miss. Otherwise misses could pile up without end.
        sooner = [task for task in heads if task.lane == "miss" or self.is_first(task.item)]
        yield from sorted(sooner if misses else heads, key=self._served)
        if not misses:
            yield from reviews[:1]
            yield from new[1:]

    def _due_misses(self, without: Collection[str]) -> list[Task]:
        return [
            Task(item, "miss", miss)
            for item, miss in self._misses
            if item.id not in without and miss.is_due(self.now)
        ]

    def _askable(self, without: Collection[str]) -> list[Item]:
        """What can be reviewed. An open miss is asked as that miss, and as nothing else."""
        return [
            item
            for item in self.met
            if item.id not in without
            and item.topic not in self.choices.skipped
            and self._has_had_its_turn(item)
            and not self._is_open(item)
        ]

    def _new(self, without: Collection[str]) -> list[Task]:
        """The next thing to meet and, if that is a lesson, a question for when it does not fit."""
        found: list[Task] = []
        for item in self.unmet:
            waits = item.id in self._blocked or item.id in without or self._is_open(item)
            if not waits and not (found and item.kind is LESSONS):
                found.append(Task(item, "new"))
                if item.kind is not LESSONS:
                    break
        return found

    def _second_day(self, met: Iterable[Item]) -> list[Task]:
        """The essentials that have been right on one day only, which was not today."""
        zone, today = self.now.tzinfo, self.now.date()
        return [
            Task(item, "review")
            for item in met
            if item.id in self.essentials
            and today not in (days := (history := self.histories[item.id]).days_right(zone))
            and len(days if history.only_rated else history.days_backed(zone)) == 1
        ]

    def _only_rated(self, met: Iterable[Item]) -> list[Task]:
        """The essentials that an answer today would bring on, where a rating alone has not."""
        return [
            Task(item, "review")
            for item in met
            if item.id in self.essentials
            and (history := self.histories[item.id]).only_rated
            and len(days := history.days_backed(self.now.tzinfo)) < 2
            and self.now.date() not in days
            and abs(self.now - history.seen) > REST
        ]

    def _served(self, task: Task) -> float:
        """The time that its lane has had, against the lane's share."""
        share = SHARES["miss" if self._is_neglected(task.item) else task.lane]
        return self._spent[task.lane] / share

    def _is_neglected(self, item: Item) -> bool:
        history = self.histories.get(item.id)
        stale = history is not None and self.now - history.seen > NEGLECT
        return stale and item.id in self.essentials

    def _is_open(self, item: Item) -> bool:
        misses = self.histories[item.id].misses if item.id in self.histories else ()
        return any(not miss.rights and miss.at <= self.now for miss in misses)

    def _last_days(self, misses: list[Task], met: list[Item], new: list[Task]) -> Iterator[Task]:
        """Missed essentials first, then the other essentials, and only then anything else."""
        essentials = [item for item in met if item.id in self.essentials]
        missed = [item for item in essentials if self.histories[item.id].last_miss]
        first = [task for task in new if self.is_first(task.item)]
        yield from (task for task in misses if task.item.id in self.essentials)
        yield from self._look_again(missed, self.final_start)
        if self.days_left > 1:  # What is met today can still have its second day.
            yield from first
        yield from self._second_day(essentials)[:1]
        yield from self._look_again(essentials, self.final_start)
        yield from first
        if self.days_left == 1:
            yield from self._look_again(missed, self.midnight)
        yield from misses
        yield from self._look_again((item for item in met if item.kind.planned), self.final_start)

    def _look_again(self, among: Iterable[Item], since: datetime) -> list[Task]:
        """Of those not seen since then, the one least likely to be recalled in the interview."""
        unseen = [item for item in among if self.histories[item.id].seen < since]
        unseen.sort(key=lambda item: self.histories[item.id].recall(self._interview))
        return [Task(item, "review", self.histories[item.id].last_miss) for item in unseen[:1]]

    def _reviews(self, met: list[Item]) -> list[Task]:
        by_id = {item.id: item for item in met}
        waiting = [by_id[i] for i in practice.due(list(by_id), self.histories, self.now)]
        missed = {item.id for item, miss in self._misses if miss.is_due(self.now)}
        waiting = [item for item in waiting if item.id not in missed]
        waiting.sort(
            key=lambda item: (not self._is_neglected(item), item.id not in self.essentials)
        )
        return [Task(item, "review") for item in waiting]

    def _slip(self, met: list[Item]) -> list[Task]:
        """A problem with a recurring slip, until it is answered right twice running."""
        counts = Counter(
            slug
            for item in self.met
            for result in self.histories[item.id].recent
            for slug in result.slips
        )
        live = [
            Task(item, "mistake", slip=slug)
            for item in met
            if (history := self.histories[item.id]).streak < _RECURRING
            and abs(self.now - history.seen) > _SLIP_REST
            for result in history.recent
            for slug in result.slips
            if counts[slug] >= _RECURRING
        ]
        return sorted(live, key=lambda t: (-counts[t.slip], self.histories[t.item.id].seen))[:1]
