"""Sentences and tables that may hold a user's own names, which show exactly as typed."""

from html import escape

from core.sizing.report import Table
from ui.common.widgets import put


def heading_html(title: str, level: int = 2) -> str:
    return f'<h{level} class="sw-small-heading">{title}</h{level}>'


def heading(title: str, level: int = 2) -> None:
    put(heading_html(title, level))


def verbatim(text: str, style: str) -> None:
    put(f'<p class="sw-text {style}">{escape(text)}</p>')


def table(rows: Table) -> None:
    """It is HTML, so it draws at once. On a phone, past five columns it scrolls sideways."""
    heading, *body = rows
    head = "".join(f'<th scope="col">{escape(c)}</th>' if c else "<td></td>" for c in heading)
    lines = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in body)
    put(
        '<div style="overflow-x: auto; font-size: 0.9rem" tabindex="0">'
        f'<table class="sw-table" style="min-width: {4.2 * len(heading):.1f}rem"><tr>{head}</tr>'
        f"{''.join(f'<tr>{line}</tr>' for line in lines)}</table></div>"
    )
