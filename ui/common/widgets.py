"""Small pieces that pages share."""

import functools
import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Final, ParamSpec

import streamlit as st
from markdown_it import MarkdownIt
from markupsafe import Markup
from streamlit.delta_generator import DeltaGenerator

from core.errors import Refusal
from core.formula import Line
from questions.cards.text import escape_markdown
from questions.question import Marking, bracketed
from ui.common.notation import notated

P = ParamSpec("P")
MARKDOWN: Final = MarkdownIt().enable("table")
_GATHERED: Final[ContextVar[list[str] | None]] = ContextVar("gathered", default=None)


def put(markup: str) -> None:
    """Draws HTML: at once, or as part of `one_piece`."""
    if (gathered := _GATHERED.get()) is None:
        st.html(markup)
    else:
        gathered.append(markup)


@contextmanager
def one_piece() -> Iterator[None]:
    """All that is `put` within is one element, which draws faster. Draw nothing else there."""
    gathered: list[str] = []
    before = _GATHERED.set(gathered)
    try:
        yield
    finally:
        _GATHERED.reset(before)
    if gathered:
        put(f'<div class="sw-stack">{"".join(gathered)}</div>')


def title(text: str) -> None:
    put(f"<h1>{text}</h1>")


def plain(text: str) -> str:
    """For labels and alerts, which read Markdown: text that shows exactly as it is."""
    escaped = escape_markdown(text)
    # One dollar sign cannot start a formula, and its backslash would be read aloud.
    return escaped.replace("\\$", "$") if text.count("$") == 1 else escaped


def symbols(text: str) -> str:
    """Plain text as HTML, with its symbols and shapes set. `Markup` is HTML already."""
    return notated(text if isinstance(text, Markup) else html.escape(text))


def say(text: str, style: str = "") -> None:
    """A paragraph of plain text, safe for anything that a user typed."""
    unbroken = re.sub(r"(?<=\w) = (?=\d)", "\xa0=\xa0", text)
    put(f'<p class="sw-text {style}">{symbols(unbroken)}</p>')


def working(lines: Iterable[Line]) -> None:
    put(working_html(lines))


def working_html(lines: Iterable[Line]) -> str:
    """For each line, the label, then the arithmetic with its result in bold."""
    rows = (f"<li><span>{symbols(line.label)}</span>{_arithmetic(line)}</li>" for line in lines)
    return f'<ol class="sw-working">{"".join(rows)}</ol>'


def _arithmetic(line: Line) -> str:
    if line.is_code:
        return f"<code>{html.escape(line.name)}</code>"
    result = f"<b>{symbols(line.result)}</b>" if line.result else ""
    return " = ".join(filter(None, [*map(symbols, [line.name, *line.forms]), result]))


def bars(rows: Sequence[tuple[str, float, str]], heading: str = "", full: float = 0) -> None:
    put(bars_html(rows, heading, full))


def bars_html(rows: Sequence[tuple[str, float, str]], heading: str = "", full: float = 0) -> str:
    """A bar chart of (label, value, the value in words). It is HTML, so it draws at once."""
    full = full or max((value for _, value, _ in rows), default=0) or 1
    cells = "".join(
        f'<span>{symbols(label)}</span><i><i style="width: {value / full:.1%}"></i></i>'
        f"<span>{symbols(text)}</span>"
        for label, value, text in rows
    )
    top = f"<b>{symbols(heading)}</b>" if heading else ""
    return f'<div class="sw-bars">{top}{cells or "<span>None yet.</span>"}</div>'


def verdict(marking: Marking, typed: str, answer: str) -> None:
    """The learner's answer beside the right one, with the slip that explains a miss."""
    if marking.verdict == "unreadable":
        st.warning(plain(f"Could not read “{typed[:200]}”. {marking.read_as} It costs nothing."))
        return
    axes_right = all(axis.right for axis in marking.axes)
    yours = (html.escape(typed) or "No answer") if axes_right else marked_axes(marking)
    echo = f"<small>read as {symbols(marking.read_as)}</small>" if typed else ""
    put(
        f'<div class="sw-verdict sw-{marking.verdict}" role="status">'
        f"<strong>{'✓ Right' if marking.verdict == 'right' else '✗ Not quite'}</strong>"
        f"<dl><div><dt>Your answer</dt><dd>{yours}{echo}</dd></div>"
        f"<div><dt>Right answer</dt><dd>{symbols(answer)}</dd></div></dl>{remarks(marking)}</div>"
    )


def marked_axes(marking: Marking) -> Markup:
    axes = ((html.escape(axis.typed), axis.right) for axis in marking.axes)
    return Markup(bracketed(text if right else f"<mark>✗ {text}</mark>" for text, right in axes))


def remarks(marking: Marking) -> Markup:
    found = [f"<p>{symbols(note)}</p>" for note in marking.notes]
    if len(marking.named) > 1 and not marking.axes:
        found.append("<p>More than one slip gives that number:</p>")
    for slip, correction in marking.named:
        step = f"<small>{symbols(correction)}</small>" if correction else ""
        found.append(f"<p><b>{symbols(slip.title)}.</b> {symbols(slip.said)}{step}</p>")
    return Markup("".join(found))


def panel(heading: str, *parts: str) -> None:
    """A section of a page, as one element. The parts are HTML."""
    put(f'<section class="sw-panel sw-section"><h2>{heading}</h2>{"".join(parts)}</section>')


def prose(markdown: str, style: str = "") -> str:
    """A paragraph of our own Markdown, with no maths, as HTML. That draws faster than st.write."""
    return f'<p class="{style}">{MARKDOWN.renderInline(markdown)}</p>' if markdown else ""


def stages(*described: tuple[str, str]) -> None:
    """What is to come, in order: each stage's name, and a sentence."""
    tiles = "".join(f'<li class="sw-panel"><b>{name}</b> {said}</li>' for name, said in described)
    put(f'<ol class="sw-stages">{tiles}</ol>')


def surface() -> DeltaGenerator:
    """Holds the question in hand. A page has one at most."""
    return st.container(key="surface")


def main_button(label: str, key: str, on_click: Callable[[], None]) -> None:
    """The way on. Enter presses it, unless the keyboard is on another control."""
    st.button(label, key, type="primary", shortcut="Enter", on_click=on_click)


@contextmanager
def refusals() -> Iterator[None]:
    """Show a refusal, or a failure to save, as a plain message."""
    try:
        yield
    except Refusal as refusal:
        st.session_state["reported"] = st.session_state.get("reported") or str(refusal)
    if message := st.session_state.pop("reported", None):
        st.error(plain(message))


def fragment(draw: Callable[P, None]) -> Callable[P, None]:
    """`st.fragment` with `refusals`, since a fragment reruns without the rest of the app."""

    @st.fragment
    @functools.wraps(draw)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        with refusals():
            draw(*args, **kwargs)

    return guarded
