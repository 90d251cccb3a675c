"""The server's side of a card on a page: what its script is sent, and what that sends back.

The next card is sent only once the rating is saved, so seeing it means that nothing can be lost.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Final, NamedTuple

import msgspec

from questions.cards.card import OWN, Card
from questions.cards.deck import deck
from questions.progress.events import Event
from questions.progress.turn import Turn
from questions.rounds.mock import rating_for
from ui.common import session
from ui.drill import card_view, teaching
from ui.drill.card_markup import markup


class Answer(msgspec.Struct, tag=True):
    turn: str
    said: str
    spoken: Annotated[float, msgspec.Meta(ge=0, le=3600)]


class Move(Answer):
    rating: int
    ticked: set[int]


class Lingering(msgspec.Struct, tag=True):
    """The learner is still reading the answer, so the lesson's picture is worth sending."""


_DECODER: Final = msgspec.json.Decoder(Move | Lingering)


class Endless(NamedTuple):
    """A drill of nothing but cards, in which one can follow another with no rerun."""

    following: Callable[[], Turn | None]
    place: Callable[[Turn], str]
    """A line of text to go above the card."""
    around: Callable[[], object]
    """All that the rest of the page shows of the ratings. When that changes, the page is rerun."""


class Face(NamedTuple):
    card: Card
    sent: dict[str, str]
    """What the script needs to draw it."""
    maths: dict[str, str]
    deeper: bool


@dataclass
class Asking:
    first: Turn
    ratings: Mapping[int, str]
    depth: bool = True
    say_it: str = ""
    endless: Endless | None = None

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._face = self._face_of(self.first)

    @property
    def turn(self) -> Turn:
        return self.first.latest

    @property
    def face(self) -> Face:
        if self._face.sent["turn"] != self.turn.id:
            self._face = self._face_of(self.turn)
        return self._face

    def _face_of(self, turn: Turn) -> Face:
        cards = deck()
        card = cards.face(turn.item, turn.stands_for)
        html, maths = markup(turn, card, self.ratings, self.say_it)
        sent = {
            "turn": turn.id,
            "html": html,
            "place": self.endless.place(turn) if self.endless else "",
            "lesson": teaching.step_link(card.id) if self.depth else "",
        }
        deeper = self.depth and (card.topic != OWN or card_view.has_depth(cards.card(card.id)))
        return Face(card, sent, maths, deeper)

    def rated(self, move: Move) -> Event | None:
        """None if the move is about another turn, or is not one that the card offers."""
        turn, points = self.turn, len(self.face.card.points)
        if move.turn != turn.id or (self.ratings and move.rating not in self.ratings):
            return None
        data: dict[str, object] = {"spoken": round(move.spoken, 1)} if move.spoken else {}
        if self.ratings:
            return turn.rated(move.rating, move.said, **data)
        hit = [place for place in range(points) if place in move.ticked]
        return turn.rated(rating_for(len(hit), points), move.said, points=hit, **data)

    def on_the_line(self, message: bytes) -> object:
        sent = _DECODER.decode(message)
        if isinstance(sent, Lingering):
            return teaching.picture_to_send(self.face.card.id) if self.depth else None
        with self._lock:
            return self._move_on(sent)

    def _move_on(self, move: Move) -> dict[str, object] | None:
        """None leaves it to a rerun to draw what comes next."""
        if not (self.endless and (event := self.rated(move))):
            return None
        turn, before, around = self.turn, self.face, self.endless.around()
        session.learner().record(event)
        # In this order, so that a rerun in between cannot choose a next card of its own.
        turn.following = following = self.endless.following()
        turn.acknowledge()
        if not following or before.maths or self.face.maths:
            return None
        changed = before.deeper != self.face.deeper or around != self.endless.around()
        return {"face": self.face.sent, "rerun": changed}
