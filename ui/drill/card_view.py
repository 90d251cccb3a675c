"""A card, drawn."""

from collections.abc import Iterable
from urllib.parse import quote

import streamlit as st

from questions.cards.card import OWN, Card, Source
from questions.cards.deck import deck
from questions.cards.text import MATHS, escape_but_maths, escape_markdown
from questions.items import title
from ui.common.notation import notated

_MOST_PROBLEMS = 20


def text_of(card: Card, text: str) -> str:
    """Markdown. A learner's own cards keep their maths, and are otherwise plain text."""
    if card.topic == OWN:
        return escape_but_maths(text)
    return with_notation(text)


def with_notation(text: str) -> str:
    """Our own Markdown, with symbols and shapes set, outside its maths."""
    return "".join(p if i % 2 else notated(p) for i, p in enumerate(MATHS.split(text)))


def line_of(card: Card, text: str) -> str:
    """As `text_of`, on one line."""
    return text_of(card, " ".join(text.split()))


def write(card: Card, markdown: str) -> None:
    st.markdown(markdown, unsafe_allow_html=card.topic != OWN)


def bullets(card: Card, points: Iterable[str]) -> str:
    return "\n".join(f"- {line_of(card, point)}" for point in points)


def answer_text(card: Card, *, points: bool = True) -> str:
    parts = [text_of(card, card.answer)]
    if card.myth:
        sides = card.myth.said, card.myth.computed
        if card.topic == OWN:  # A bar in a formula would end a table's cell.
            parts.append(bullets(card, [f"Often said: {sides[0]}", f"Computed: {sides[1]}"]))
        else:
            cells = " | ".join(line_of(card, side) for side in sides)
            parts.append(f"| Often said | Computed |\n|---|---|\n| {cells} |")
        parts.append(text_of(card, card.myth.why))
    if points and card.points:
        parts.append(points_text(card))
    return "\n\n".join(parts)


def points_text(card: Card) -> str:
    return f"**It must hit**\n\n{bullets(card, card.points)}" if card.points else ""


def answer(card: Card) -> None:
    write(card, answer_text(card))


def depth(card: Card) -> None:
    """Everything behind the answer."""
    sections = card.sections()[3 if card.myth else 0 :]
    if card.follow_up and card.topic != OWN:
        asked = card.follow_up.question
        sections = [(name, text.replace(asked, f"**{asked.strip()}**")) for name, text in sections]
    parts = [f"**{heading}**\n\n{text_of(card, text)}" for heading, text in sections]
    if card.source:
        parts.append(f"**Source**\n\n{cited(card.source)}")
    if parts:
        write(card, "\n\n".join(parts))
    if related := [other for other in card.related if other in deck()]:
        st.markdown("**Related cards**")
        with st.container(gap="xsmall"):
            for other in related:
                link_to(other)


def cited(source: Source) -> str:
    name, link = escape_markdown(source.title), quote(source.url, safe=":/?#@!&=+,;%")
    return f"[{name}]({link})" if link else name


def has_depth(card: Card) -> bool:
    return bool(card.sections() or card.source or card.related)


def link_to(card_id: str, prefix: str = "") -> None:
    st.page_link(
        "pages/cards.py",
        label=prefix + title(card_id),
        icon=":material/style:",
        query_params={"view": "browse", "card": card_id},
    )


def deck_problems() -> None:
    """Say what could not be read in the learner's own decks, if anything. For any page."""
    if not (problems := deck().problems):
        return
    count = "1 problem" if len(problems) == 1 else f"{len(problems):,} problems"
    label = f"Some of your own cards did not load ({count})"
    with st.expander(label, icon=":material/warning:"):
        for problem in problems[:_MOST_PROBLEMS]:
            st.text(problem)
        if len(problems) > _MOST_PROBLEMS:
            st.caption("`shapewise items` lists the rest.")
