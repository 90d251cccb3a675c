"""One question in front of a learner, from being shown to being saved."""

import time
from dataclasses import dataclass, field
from typing import Any, Final

from msgspec.structs import replace

from questions.marking.grading import grade
from questions.progress.events import Event, derived_id, machine_marked, new_id, storable, utc_now
from questions.question import Marking, Question

GAVE_UP: Final = Marking("wrong", "no answer")
_DOUBLE_PRESS_SECONDS: Final = 0.3


@dataclass
class Turn:
    """An item of any kind. Its id becomes the answer's, so that is stored once."""

    item: str
    source: str
    question: Question | None = None
    """None if the item is the same each time, as a card is."""
    id: str = field(default_factory=new_id)
    shown: float = field(default_factory=time.monotonic)
    """When its clock started. In a timed round that is the answer before."""
    made: float = field(default_factory=time.monotonic)
    stands_for: str | None = None
    """The part of the item that the answer counts for, if the question's id does not say."""
    revealed: bool = False
    """A card that starts with its answer showing."""
    hinted: bool = False
    typed: str = ""
    spoken: float = 0
    """For how many seconds the learner spoke, if `typed` is a transcript."""
    noted: dict[str, Any] = field(default_factory=dict)
    """To be stored with the answer."""
    marking: Marking | None = None
    saved: float | None = None
    over: bool = False
    following: "Turn | None" = None
    """What has taken its place: a variant that the learner asked for, or the next card."""

    @property
    def latest(self) -> "Turn":
        turn = self
        while turn.following:
            turn = turn.following
        return turn

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.shown

    @property
    def just_shown(self) -> bool:
        """A key or a button pressed now was meant for the question before."""
        return time.monotonic() - self.made < _DOUBLE_PRESS_SECONDS

    @property
    def _data(self) -> dict[str, Any]:
        return self.noted | ({} if self.stands_for is None else {"part": self.stands_for})

    def rated(self, rating: int, said: str = "", **data: Any) -> Event | None:
        """`said` is the answer that the learner spoke or typed before they saw the card's."""
        if self.saved:
            return None
        said = storable(said)
        given = Event(self.id, utc_now(), self.item, typed=said, rating=rating, marked_by="self")
        seconds = round(self.seconds, 2)
        return replace(given, seconds=seconds, source=self.source, data=data | self._data)

    def answered(self, typed: str | None) -> tuple[Marking, Event] | None:
        """None gives up. A blank, from a second Enter, is ignored. Unreadable is not saved."""
        if self.question is None or self.saved or not (typed is None or typed.strip()):
            return None
        self.typed = (typed or "").strip()
        marking = GAVE_UP if typed is None else grade(self.question, typed)
        self.marking = marking if marking.verdict == "unreadable" else None
        if self.marking:
            return None
        return marking, self.marked(marking)

    def marked(self, marking: Marking) -> Event:
        return machine_marked(
            self.id,
            self.item,
            marking,
            source=self.source,
            question=self.question.id if self.question else "",
            typed=self.typed,
            seconds=self.seconds,
            hinted=self.hinted,
            **self._data,
        )

    def acknowledge(self, marking: Marking | None = None) -> None:
        """It is on disk. A card's turn ends here; a problem's goes on to show its working."""
        self.saved, self.marking, self.over = time.monotonic(), marking, marking is None

    def move_on(self) -> None:
        """Not on the second Enter of a double press, which would skip the working."""
        self.over = bool(self.saved and time.monotonic() - self.saved > _DOUBLE_PRESS_SECONDS)


def to_rate_again(undone: Event) -> Turn:
    """Its id comes from the rating that was undone, so two tabs that both undo store one answer."""
    turn = Turn(undone.item, undone.source, id=derived_id("again", undone.id), revealed=True)
    turn.typed, turn.stands_for = undone.typed, undone.part or None
    return turn
