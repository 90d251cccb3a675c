"""The notes that are stored beside answers: what each holds, and whether a page can use it."""

import secrets
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, field

from core.measure.records import Machine, Result
from core.record import Record
from questions.progress.events import Event, Name, new_id, utc_now

GOAL: Final = "goal"
CHOICES: Final = "choices"
ASKED_FOR: Final = "asked-for"
PUT_OFF: Final = "put-off"
ROUNDS: Final = ("placement", "rapid", "mock", "guided")
REHEARSALS: Final = ("design", "incident")
MIN_MINUTES, MAX_MINUTES = 5, 240
MAX_STEPS: Final = 40
MAX_DRAFT: Final = 20_000
LAST_EDIT: Final = 2**52
_CENTURY: Final = timedelta(days=36525)

Role = Literal["research", "infrastructure", "applications"]


class Goal(Record, frozen=True):
    interview: date
    role: Role
    minutes: Annotated[int, Meta(ge=MIN_MINUTES, le=MAX_MINUTES)]
    lessons: bool = True
    """If not, the learner has skipped them all, and Today only asks questions."""
    dated: bool = True
    """If not, no date has been set, and `interview` only gives the plan a length."""


class Choices(Record, frozen=True):
    """How the learner has bent the plan. A topic that is not known here is ignored."""

    pinned: Annotated[tuple[Name, ...], Meta(max_length=100)] = ()
    skipped: Annotated[tuple[Name, ...], Meta(max_length=100)] = ()
    teach_first: bool = False
    """A miss from the placement waits until the plan has taught what it uses."""


class PutOff(Record, frozen=True):
    """What the learner cannot do on this day, such as an exercise when they have only a phone."""

    day: date
    items: tuple[str, ...]


class AskedFor(Record, frozen=True):
    """The inputs that the learner has asked for, on a question that withholds them."""

    turn: Name
    inputs: Annotated[tuple[Name, ...], Meta(max_length=20)]


class Reading(Record, frozen=True):
    """One pass through a lesson."""

    id: str
    after: int
    """How many times the lesson had been finished or skipped when this pass began."""
    step: Annotated[int, Meta(ge=1, le=MAX_STEPS)] = 1
    reached: Annotated[int, Meta(ge=1, le=MAX_STEPS)] = 1
    """The furthest step that has been come to with none left out."""
    seconds: Annotated[float, Meta(ge=0, le=1e9)] = 0
    predicted: dict[str, str] = field(default_factory=dict)
    """The option that was chosen, by the title of its step."""


class Draft(Record, frozen=True):
    """The code in an exercise's editor."""

    code: Annotated[str, Meta(max_length=MAX_DRAFT)]
    seal: Name = ""
    """Shows that the app's owner typed it. See `questions/coding/drafts.py`."""
    edited: Annotated[int, Meta(ge=0, le=LAST_EDIT)] = 0
    """Milliseconds since 1970, by the browser's clock."""
    passed: bool = False


class Round(Record, frozen=True):
    kind: str
    seconds: Annotated[int, Meta(ge=0, le=86400)] = 0
    """0 is untimed."""
    items: Annotated[tuple[str, ...], Meta(max_length=MAX_STEPS)] = ()
    model: str = ""
    stopped: bool = False
    id: str = field(default_factory=new_id)
    seed: int = field(default_factory=lambda: secrets.randbits(31))
    started: Annotated[datetime, Meta(tz=True)] = field(default_factory=utc_now)

    def seconds_left(self, now: datetime) -> float:
        left = self.started + timedelta(seconds=self.seconds) - now
        return min(self.seconds, max(0, left.total_seconds()))


class Rehearsal(Record, frozen=True):
    """A design round or an incident. What it asks follows from its item and its seed."""

    item: Name
    opened: Annotated[tuple[Name, ...], Meta(max_length=MAX_STEPS)] = ()
    """The questions that were put to the interviewer, or the charts that were looked at."""
    step: Annotated[int, Meta(ge=0, le=MAX_STEPS)] = 0
    stopped: bool = False
    id: str = field(default_factory=new_id)
    seed: Annotated[int, Meta(ge=0, le=2**62)] = field(default_factory=lambda: secrets.randbits(31))
    sketch: Annotated[str, Meta(max_length=1000)] = ""
    """The design in this step's form, as JSON, before it is committed."""


def is_usable(note: Event) -> bool:
    try:
        check_note(note)
    except ValueError:
        return False
    return True


def check_note(event: Event) -> None:
    """A name that is not known here passes: it is from a later release, and no page reads it."""
    name = event.item.removeprefix("note:")
    try:
        _require(event.kind == "note", "is not marked as a note")
        # Nothing saved later could replace it.
        _require(event.at < utc_now() + _CENTURY, f"is dated {event.at.year}")
        if known := NOTES.get(name) or NOTES.get(f"{name.partition('-')[0]}-*"):
            kind, check = known
            check(msgspec.convert(event.data.get("value"), kind), name)
    except msgspec.ValidationError as error:
        raise ValueError(f"the note {name[:40]!r} holds the wrong thing: {error}") from None
    except ValueError as error:
        raise ValueError(f"the note {name[:40]!r} {error}") from None


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _within(record: object, least: float, most: float, *fields: str) -> None:
    for name in fields:
        value = getattr(record, name)
        for number in value if isinstance(value, tuple) else [value]:
            _require(number is None or least <= number <= most, f"has {name} {str(number)[:20]}")


def _goal(goal: Goal, _: str) -> None:
    _require(goal.interview < (utc_now() + _CENTURY).date(), f"has the date {goal.interview}")


def _round(round_: Round, name: str) -> None:
    _require(round_.kind == name, f"holds a round of the kind {round_.kind[:40]!r}")
    _within(round_.started, 1970, 2999, "year")
    _within(round_, 0, 2**63, "seed")


def _machine(machine: Machine, _: str) -> None:
    _within(machine, 1, 1e18, "bandwidth", "flops")
    _within(machine, 1, 1e15, "memory", "threads")


def _result(result: Result, name: str) -> None:
    from core.measure.sweeps import SWEEPS

    _machine(result.machine, name)
    _within(result, 1e-18, 1e18, "prediction")
    _within(result.at, 1970, 2999, "year")
    sweep = SWEEPS.get(name.removeprefix("measure-"))
    # A sweep may have had to leave out every point, and then says why.
    _require(result.timings or (sweep and result.notes), "has no timings")
    if sweep:
        _require(all(which < len(result.series) for which, _ in sweep.compared), "lacks a series")
    for timing in result.timings:
        _require(not sweep or timing.series in result.series[:2], "has a timing of no series")
        _within(timing, 1e-9, 1e9, "seconds")
        _within(timing, -1e9, 1e9, "quartiles", "samples", "layers", "layers_run")
        _within(timing, 1, 1e9, "batch", "context")
        _within(timing, 1, 1e30, "bytes_read", "flops")


NOTES: Final[dict[str, tuple[type, Callable[[Any, str], None]]]] = {
    GOAL: (Goal, _goal),
    CHOICES: (Choices, lambda *_: None),
    ASKED_FOR: (AskedFor, lambda *_: None),
    PUT_OFF: (PutOff, lambda *_: None),
    **dict.fromkeys(ROUNDS, (Round, _round)),
    **dict.fromkeys(REHEARSALS, (Rehearsal, lambda *_: None)),
    "lesson-*": (Reading, lambda *_: None),
    "draft-*": (Draft, lambda *_: None),
    "machine": (Machine, _machine),
    "measure-*": (Result, _result),
}
"""By name: the type that pages read a note as, and what that type cannot say by itself."""
