"""Symbols as HTML: H_kv gets its subscript, and each axis of a shape gets its colour."""

import re
from typing import Final

# The names of colours in look.css.
_AXES: Final = {
    "batch": "B",
    "tokens": "S S_src S_kv S_max T tokens past",
    "width": "d",
    "heads": "H H_kv",
    "head-size": "d_h d_v d_n d_r",
    "inner": "d_ff d_e d_shared",
    "vocabulary": "V",
    "experts": "E",
}
_COLOURS: Final = {axis: colour for colour, axes in _AXES.items() for axis in axes.split()}
# Neither an index, as in cache[d], nor the label of a Markdown link.
_SHAPE: Final = re.compile(r"(?<![\w\])])\[[\w·*+/(),. ]+\](?!\()")
_NAME: Final = re.compile(r"[A-Za-z]\w*")
# A symbol is capitals, or one of the small letters that formulas use: d_h, t_step, x_max.
# Anything else, such as k_cache, is a name from code.
_SYMBOL: Final = re.compile(r"(?<![\w.])([A-Z]{1,2}|[cdft]|[a-z](?=_max))_([a-z0-9]+)\b")
_CODE: Final = re.compile(r"(`[^`]*`)")


def in_colour(axis: str, shown: object = "") -> str:
    """The axis, or HTML that stands for it, such as its length."""
    shown, colour = shown or axis, _COLOURS.get(axis)
    return f'<var style="color:var(--sw-{colour})">{shown}</var>' if colour else str(shown)


def coloured(text: str) -> str:
    """The shapes alone, for a text whose names are those of the code."""
    return _SHAPE.sub(lambda shape: _NAME.sub(lambda name: in_colour(name[0]), shape[0]), text)


def _code(span: str) -> str:
    """Code stays as it is written, unless it is nothing but a shape."""
    inside = span[1:-1]
    if _SHAPE.fullmatch(inside) and (shape := coloured(inside)) != inside:
        return f"<code>{shape.replace('*', '&#42;')}</code>"
    return span


def notated(text: str) -> str:
    """The text is escaped HTML, or our own Markdown."""
    return "".join(
        _code(piece) if place % 2 else _SYMBOL.sub(r"\1<sub>\2</sub>", coloured(piece))
        for place, piece in enumerate(_CODE.split(text))
    )
