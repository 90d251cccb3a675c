"""An exercise's task, set as text: its docstrings are laid out for a terminal's width."""

import re
from collections.abc import Iterator
from html import escape

import streamlit as st

from questions.coding.catalogue import Exercise
from ui.common.notation import coloured


def show_task(exercise: Exercise) -> None:
    lead, _, rest = exercise.task.partition("\n\n")
    parts = "".join(
        f"<section><pre>{escape(heading)}</pre>{_docstring(text)}</section>"
        for heading, text in exercise.parts
    )
    st.html(
        f'<div class="sw-task"><p class="sw-lead">{coloured(escape(lead))}</p>{_docstring(rest)}'
        f'{parts}<p class="sw-quiet">{escape(exercise.conventions)}</p></div>'
    )


def _docstring(text: str) -> str:
    return "".join(block for paragraph in text.split("\n\n") for block in _blocks(paragraph))


def _blocks(paragraph: str) -> Iterator[str]:
    """A line that has a gap in it is a name and its meaning, which indented lines continue."""
    prose, rows = [], []
    for line in re.sub(r"\n +", " ", paragraph).splitlines():
        name, *meaning = re.split(" {2,}", coloured(escape(line)))
        if meaning:
            rows.append(f"<dt><pre>{name}</pre></dt><dd>{': '.join(meaning)}</dd>")
        else:
            prose.append(name)
    if prose:
        yield f"<p>{' '.join(prose)}</p>"
    if rows:
        yield f"<dl>{''.join(rows)}</dl>"
