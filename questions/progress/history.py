"""What a learner's answers to one item add up to: its FSRS schedule, misses and tallies."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import reduce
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
_REVIEW: Final = fsrs.State.Review


class _Card(fsrs.Card):
    def __copy__(self) -> Self:
        """None is kept as it was. The scheduler's copy of it is a quarter of a review."""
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
        state, last = _STATES[self.state], at - _gap(self.reviewed, at)
        return _Card(0, state, self.step, self.stability, self.difficulty, self.due, last)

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


def _gap(reviewed: datetime, at: datetime) -> timedelta:
    """fsrs floors a gap to whole days, so 23 hours would count as none. This rounds it."""
    return _DAY * max(0, round((at - reviewed) / _DAY))


def _scheduled(before: History | None, answers: Sequence[Event]) -> History:
    start = answers[0].at.astimezone(UTC)
    past = before or History(start, start, start, 0, 0, 0, 0)
    card = before._card(start) if before else _Card(0, due=start)
    reviewed, review = past.reviewed, _SCHEDULER.review_card
    for event in answers:
        at = event.at.astimezone(UTC)
        # Being right again soon after a success says nothing of next week. Being wrong always does.
        if event.right and card.state == _REVIEW and at - reviewed < SITTING:
            continue
        card.last_review = card.last_review and at - _gap(reviewed, at)
        card, reviewed = review(card, _RATINGS[event.rating], at)[0], at
    return replace(
        past,
        reviewed=reviewed,
        due=card.due,
        state=int(card.state),
        step=card.step,
        stability=card.stability or 0,
        difficulty=card.difficulty or 0,
    )


def _when(answers: Iterable[Event], *, backed: bool = False) -> datetime | None:
    """The time of the first that counts as right."""
    right = (e for e in answers if e.right and (not backed or e.backed) and e.part != FOLLOW_UP)
    return next((event.at.astimezone(UTC) for event in right), None)


def advance(before: History | None, *answers: Event) -> History:
    """The history after more answers, oldest first. After an upgrade, that is the whole log."""
    past = _scheduled(before, answers)
    latest = (Result(e.at.astimezone(UTC), e.right, e.seconds, e.slips) for e in answers[-RECENT:])
    slipped = [(slip, event.question) for event in answers for slip in event.slips]
    # The latest first, which is how a tie between slips is broken.
    made = Counter(slip for event in reversed(answers) for slip in event.slips)
    missed = next((event for event in reversed(answers) if not event.right), None)
    return replace(
        past,
        seen=answers[-1].at.astimezone(UTC),
        answers=past.answers + len(answers),
        recent=(*past.recent, *latest)[-RECENT:],
        slips=dict(made + Counter(past.slips)) if made else past.slips,
        slipped_on=past.slipped_on | dict(slipped),
        misses=reduce(unsettled, answers, past.misses),
        last_miss=miss_in(missed) if missed else past.last_miss,
        first_right=past.first_right or _when(answers),
        last_right=_when(reversed(answers)) or past.last_right,
        first_backed=past.first_backed or _when(answers, backed=True),
        last_backed=_when(reversed(answers), backed=True) or past.last_backed,
        only_in_lessons=past.only_in_lessons and all(e.source == IN_A_LESSON for e in answers),
        only_skipped=past.only_skipped and all(e.data.get("skipped") for e in answers),
    )


def standing(events: Iterable[Event]) -> list[Event]:
    """The answers that have not been undone."""
    events = list(events)
    undone = {event.question for event in events if event.kind == "undo"}
    return [event for event in events if event.kind == "answer" and event.id not in undone]


def replay(events: Iterable[Event]) -> History | None:
    """One item's history from all its events, oldest first."""
    answers = standing(events)
    return advance(None, *answers) if answers else None
