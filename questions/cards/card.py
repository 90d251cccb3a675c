"""Flash cards: the built-in decks, and a learner's own."""

import hashlib
import re
import tomllib
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any, Final

import msgspec
from msgspec import Meta

from core.record import Record
from questions.cards.deck_file import field_error, read_deck_file
from questions.syllabus import objectives, topic_of

OWN: Final = "own"
MAX_CHARACTERS: Final = 10_000

Text = Annotated[str, Meta(pattern=r"\S", max_length=MAX_CHARACTERS)]


class FollowUp(Record, frozen=True):
    question: Text
    answer: Text


class Source(Record, frozen=True):
    title: Text
    url: Annotated[str, Meta(pattern=r"^(https?://[^\s<>]+)?$")] = ""


class Myth(Record, frozen=True):
    """A popular figure beside the computed one."""

    said: Text
    computed: Text
    why: Text


class Card(Record, frozen=True):
    """Text is Markdown with maths between dollar signs."""

    id: Annotated[str, Meta(pattern=r"^[\w.-]{1,100}$")]
    objective: str
    question: Text
    answer: Text
    points: tuple[Text, ...] = ()
    myth: Myth | None = None
    reasoning: str = ""
    analogy: str = ""
    models: str = ""
    limits: str = ""
    follow_up: FollowUp | None = None
    red_flag: str = ""
    related: tuple[str, ...] = ()
    source: Source | None = None

    @property
    def topic(self) -> str:
        return topic_of(self.objective)

    def sections(self) -> list[tuple[str, str]]:
        """What lies behind the answer, under headings. A myth's figures come first."""
        myth, follow_up = self.myth, self.follow_up
        found = [
            *([("Often said", myth.said), ("Computed", myth.computed)] if myth else []),
            ("Why", myth.why if myth else ""),
            ("The reasoning", self.reasoning),
            ("An analogy", self.analogy),
            ("Where it is used", self.models),
            ("Where it stops working", self.limits),
            (
                "The likely follow-up",
                f"{follow_up.question}\n\n{follow_up.answer}" if follow_up else "",
            ),
            ("Red flag", self.red_flag),
        ]
        return [(heading, text) for heading, text in found if text]

    def with_text(self, change: Callable[[str], str]) -> "Card":
        """A copy with `change` applied to all its prose."""

        def changed(value: Any, key: str = "") -> Any:
            if key in ("id", "objective", "related", "url"):
                return value
            if isinstance(value, dict):
                return {name: changed(item, name) for name, item in value.items()}
            return change(value) if isinstance(value, str) else [changed(v) for v in value]

        return msgspec.convert(changed(msgspec.to_builtins(self)), Card)


@cache
def templates() -> dict[str, Card]:
    """The built-in cards in teaching order, with their figures still to be filled in."""
    found: dict[str, Card] = {}
    for path in sorted((Path(__file__).parent / "decks").glob("*.toml")):
        for row in tomllib.loads(path.read_text("utf-8"))["card"]:
            template = msgspec.convert({"objective": row["id"]} | row, Card)
            if found.setdefault(template.id, template) is not template:
                raise KeyError(f"Two cards are called {template.id}")
    order = {objective: place for place, objective in enumerate(objectives())}
    return dict(sorted(found.items(), key=lambda pair: order[pair[1].objective]))


@cache
def filled(template: str) -> str:
    """Most text has no figure in it, and need not wait for all of `core` to load."""
    if "<<" not in template and "<%" not in template:
        return template
    from questions.cards.figures import fill

    return fill(template)


@cache
def built_in(card_id: str) -> Card:
    return templates()[card_id].with_text(filled)


def read_own_decks(folder: Path) -> tuple[dict[str, Card], list[str]]:
    """A learner's cards, and a line for each file or card that could not be read.

    Their text is never treated as a template.
    """
    cards: dict[str, Card] = {}
    problems: list[str] = []
    for path in sorted(filter(_is_a_deck, folder.glob("*"))):
        file = read_deck_file(path)
        problems += [f"{path.name}: {problem}" for problem in file.problems]
        for place, row in enumerate(file.rows, 1):
            try:
                card = _own_card(row)
            except msgspec.ValidationError as error:
                problem: str | None = field_error(str(error), Card.__struct_fields__)
            else:
                problem = file.swallowed_command(row)
                if not problem and cards.setdefault(card.id, card) is not card:
                    problem = "another card has the same id or question."
            if problem:
                problems.append(f"{path.name}, card {place}{_known_as(row)}: {problem}")
    return cards, problems


def _is_a_deck(path: Path) -> bool:
    """Notepad saves mine.toml as mine.toml.txt. That is reported, where other files are not."""
    return path.name.lower().endswith((".toml", ".toml.txt"))


def _fields(row: Any) -> dict[str, Any]:
    return {key.lower(): value for key, value in msgspec.convert(row, dict[str, Any]).items()}


def _known_as(row: Any) -> str:
    fields = _fields(row) if isinstance(row, dict) else {}
    name = " ".join(str(fields.get("id") or fields.get("question") or "").split())
    return f" ({name[:40]})" if name else ""


def _own_card(row: Any) -> Card:
    fields = _fields(row)
    name = f"{OWN}.{fields['id']}" if fields.get("id") else own_id(str(fields.get("question")))
    return msgspec.convert(fields | {"id": name, "objective": OWN}, Card)


def own_id(question: str) -> str:
    """For a card that was given none."""
    return f"{OWN}.{hashlib.sha256(question.encode()).hexdigest()[:12]}"


def matches(card: Card, query: str) -> bool:
    """Whether every word of the query starts a word on the card."""
    text = _searchable(card)
    # Most cards lack the word altogether, which is much quicker to find out.
    return all(
        (not word.isascii() or word.lower() in text.lower()) and _word_pattern(word).search(text)
        for word in _for_search(query).split()
    )


@lru_cache(maxsize=100)
def _word_pattern(word: str) -> re.Pattern[str]:
    """A word also starts inside FlashAttention, RMSNorm and H_kv."""
    start = r"(?:(?<![0-9A-Za-zÀ-ž])|(?<=[a-z])(?=[A-Z])|(?=[A-Z][a-z]{2}))"
    return re.compile(f"{start if word[0].isalnum() else ''}(?i:{re.escape(word)})")


def _for_search(text: str) -> str:
    """So that H_kv finds $H_{kv}$, and accents and apostrophes match however they were typed."""
    text = unicodedata.normalize("NFC", text)
    return re.sub(r"\\(?:text|mathrm)(?=\{)|[{}]", "", text).replace("’", "'")


@cache
def _searchable(card: Card) -> str:
    parts = [card.id]

    def keep(text: str) -> str:
        parts.append(text)
        return text

    card.with_text(keep)
    return _for_search(" ".join(parts))
