"""A card that is being asked, as HTML. `flashcard.js` puts it on the page, and makes it work."""

from collections.abc import Mapping
from html import escape
from typing import Final

from markdown_it import MarkdownIt

from questions.cards.card import OWN, Card
from questions.cards.text import MATHS
from questions.progress.events import MAX_TEXT
from questions.progress.turn import Turn
from ui.common.widgets import MARKDOWN
from ui.drill import card_view

_NO_HTML: Final = MarkdownIt("commonmark", {"html": False})
_BARE: Final = (
    '<p class="sw-bare">You gave no answer first, so this sets when the card comes back, but does '
    "not count towards being ready.</p>"
)


def _markdown(card: Card) -> MarkdownIt:
    """Nothing sanitises this markup, so a learner's own card is read by a parser with no HTML."""
    return _NO_HTML if card.topic == OWN else MARKDOWN


def _button(label: str, key: str, style: str, value: int = 0) -> str:
    return (
        f'<button class="sw-button {style}" value="{value}" aria-keyshortcuts="{key}">'
        f'{label} <kbd aria-hidden="true">{key}</kbd></button>'
    )


def _front(turn: Turn, say_it: str) -> str:
    """The script adds the answer box when it is wanted, so that no other card pays for it."""
    said = f' data-said="{escape(turn.typed)}"' if turn.revealed else ""
    return (
        f'<div class="sw-front sw-actions" data-most="{MAX_TEXT}"{said}>'
        f"{_button('Show the answer', 'Space', 'sw-primary sw-reveal')}"
        f"{_button('Type yours first', 'T', 'sw-type')}{say_it}</div>"
    )


def _ticks(card: Card) -> str:
    boxes = (
        f'<label><input type="checkbox" value="{place}" aria-keyshortcuts="{place + 1}">'
        f"<span>{_markdown(card).renderInline(card_view.text_of(card, point))} "
        f'<kbd aria-hidden="true">{place + 1}</kbd></span></label>'
        for place, point in enumerate(card.points)
    )
    return f"<fieldset><legend>Tick what you said</legend>{''.join(boxes)}</fieldset>"


def _controls(ratings: Mapping[int, str]) -> str:
    if not ratings:
        return _button("Continue", "Enter", "sw-move sw-primary") + _BARE
    buttons = (_button(name, str(n), f"sw-move sw-rate-{n}", n) for n, name in ratings.items())
    return f'<div class="sw-ratings">{"".join(buttons)}</div>{_BARE}'


def markup(
    turn: Turn, card: Card, ratings: Mapping[int, str], say_it: str
) -> tuple[str, dict[str, str]]:
    """The HTML and, by side, the Markdown left out of it: only Streamlit can typeset maths."""
    front = card_view.text_of(card, card.question)
    back = card_view.answer_text(card, points=False)
    points = card_view.points_text(card) if ratings else ""
    left_out = {}
    if MATHS.search(points):
        back, points = f"{back}\n\n{points}", ""
    if MATHS.search(front + back):
        left_out, front, back = {"front": front, "back": back}, "", ""
    render = _markdown(card).render
    html = (
        f'<div class="sw-card{" sw-revealed" * turn.revealed}" data-turn="{turn.id}" '
        f'data-asks="{escape(card.id + (turn.stands_for or ""))}">'
        f'<div class="sw-question">{render(front)}</div>{_front(turn, say_it)}'
        f'<div class="sw-back">{render(back)}<div class="sw-beside">'
        f"<div>{render(points) if ratings else _ticks(card)}</div></div>"
        f"{_controls(ratings)}</div></div>"
    )
    return html, left_out
