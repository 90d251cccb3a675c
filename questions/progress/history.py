"""What a learner's answers to one item add up to: its FSRS schedule, misses and tallies."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Final, Self

import fsrs
from msgspec import Struct, field
from msgspec.structs import replace

from questions.parts import FOLLOW_UP
from questions.progress.events import IN_A_LESSON, Event
from questions.progress.misses import REST, SITTING, Miss, miss_in, unsettled

RECENT: Final = 10

# At FSRS's default 90%, a card rated Good is not seen from day 2 to day 13: too long a gap when
# the interview is in two weeks. Without fuzzing, the log alone rebuilds every schedule.
_SCHEDULER: Final = fsrs.Scheduler(
    desired_retention=0.95,
    learning_steps=(REST,),
    relearning_steps=(REST,),
    enable_fuzzing=False,
)
_DAY: Final = timedelta(days=1)
_RATINGS: Final = {int(rating): rating for rating in fsrs.Rating}
_STATES: Final = {int(state): state for state in fsrs.State}


class _Card(fsrs.Card):
    def __copy__(self) -> Self:
        """Each is made for one review. The scheduler's copy of it is a quarter of that review."""
        return self


class Result(Struct, frozen=True, array_like=True):
    at: datetime
    right: bool
    seconds: float
    slips: tuple[str, ...]


class History(Struct, frozen=True):
    seen: datetime
    """The last answer of any kind."""
    reviewed: datetime
    """The last answer that moved the schedule."""
    due: datetime
    state: int
    step: int | None
    stability: float
    difficulty: float
    answers: int = 0
    recent: tuple[Result, ...] = ()
    slips: dict[str, int] = field(default_factory=dict)
    slipped_on: dict[str, str] = field(default_factory=dict)
    """For each slip, the question on which it was last made."""
    misses: tuple[Miss, ...] = ()
    """Those that are not yet settled."""
    last_miss: Miss | None = None
    first_right: datetime | None = None
    last_right: datetime | None = None
    first_backed: datetime | None = None
    last_backed: datetime | None = None
    """As the two above, but leaving out ratings that had no answer behind them."""
    only_in_lessons: bool = True
    """It has been answered only inside a lesson."""
    only_skipped: bool = True
    """It is a lesson that has never been read to its end."""

    @property
    def learning(self) -> bool:
        return self.state != fsrs.State.Review

    @property
    def streak(self) -> int:
        results = [result.right for result in reversed(self.recent)]
        return results.index(False) if False in results else len(results)

    def days_right(self, zone: tzinfo | None) -> set[date]:
        """The first and the last day on which it was answered right, in that time zone."""
        return {at.astimezone(zone).date() for at in (self.first_right, self.last_right) if at}

    def days_backed(self, zone: tzinfo | None) -> set[date]:
        """Those that count towards being ready."""
        return {at.astimezone(zone).date() for at in (self.first_backed, self.last_backed) if at}

    @property
    def only_rated(self) -> bool:
        """Its last right answer was a rating alone."""
        return self.last_right != self.last_backed

    def _card(self, at: datetime) -> fsrs.Card:
        # fsrs floors the gap to whole days, so 23 hours would count as none. Round it instead.
        days = max(0, round((at - self.reviewed) / _DAY))
        state = _STATES[self.state]
        return _Card(0, state, self.step, self.stability, self.difficulty, at, at - days * _DAY)

    def recall(self, at: datetime) -> float:
        """FSRS's chance of remembering it at that time. Just after a miss, tomorrow's chance."""
        at = max(at, self.reviewed + _DAY) if self.learning else at
        return _SCHEDULER.get_card_retrievability(self._card(at), at)

    def is_due(self, now: datetime, day_end: datetime) -> bool:
        if self.seen > now + SITTING:
            # A clock ran ahead, so the schedule means nothing: ask it once a sitting.
            asked = any(abs(now - result.at) < SITTING for result in self.recent)
            return not asked and (self.answers <= RECENT or self.recent[0].at < now)
        if any(miss.is_due(now) for miss in self.misses):
            return True
        if self.learning:
            return self.due <= now
        return self.due <= day_end and now - self.reviewed >= SITTING


def _scheduled(before: History | None, event: Event, at: datetime) -> History:
    # Being right again soon after a success says nothing of next week. Being wrong always does.
    if before and event.right and not before.learning and at - before.reviewed < SITTING:
        return before
    card = before._card(at) if before else fsrs.Card(0, due=at)
    card, _ = _SCHEDULER.review_card(card, _RATINGS[event.rating], at)
    return replace(
        before or History(at, at, at, 0, 0, 0, 0),
        reviewed=at,
        due=card.due,
        state=int(card.state),
        step=card.step,
        stability=card.stability or 0,
        difficulty=card.difficulty or 0,
    )


def advance(before: History | None, event: Event) -> History:
    """The history after one more answer. After an upgrade, this runs for the whole log."""
    at, right, slips = event.at.astimezone(UTC), event.right, event.slips
    past = _scheduled(before, event, at)
    counts = right and event.part != FOLLOW_UP
    backed = counts and event.backed
    return replace(
        past,
        seen=at,
        answers=past.answers + 1,
        recent=(*past.recent[1 - RECENT :], Result(at, right, event.seconds, slips)),
        slips=dict(Counter(slips) + Counter(past.slips)) if slips else past.slips,
        slipped_on=past.slipped_on | dict.fromkeys(slips, event.question)
        if slips
        else past.slipped_on,
        misses=unsettled(past.misses, event),
        last_miss=past.last_miss if right else miss_in(event),
        first_right=past.first_right or (at if counts else None),
        last_right=at if counts else past.last_right,
        first_backed=past.first_backed or (at if backed else None),
        last_backed=at if backed else past.last_backed,
        only_in_lessons=past.only_in_lessons and event.source == IN_A_LESSON,
        only_skipped=past.only_skipped and bool(event.data.get("skipped")),
    )


def standing(events: Iterable[Event]) -> list[Event]:
    """The answers that have not been undone."""
    events = list(events)
    undone = {event.question for event in events if event.kind == "undo"}
    return [event for event in events if event.kind == "answer" and event.id not in undone]


def replay(events: Iterable[Event]) -> History | None:
    """One item's history from all its events, oldest first."""
    history = None
    for event in standing(events):
        history = advance(history, event)
    return history
