"""Each kind of drawing as HTML. Places are percentages, so text keeps its size at any width."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import singledispatch
from html import escape

from questions.pictures.drawing import (
    Axis,
    Bars,
    Cell,
    Dials,
    Drawing,
    Equation,
    Flow,
    Grid,
    Lanes,
    Plot,
    Words,
)
from questions.pictures.picture import Frame
from ui.common.notation import notated


def text(plain: str) -> str:
    """A number stays on the same line as its unit."""
    return notated(escape(re.sub(r"(?<=\d) (?=[A-Zkmµ]?[Bs]\b)", "\xa0", plain)))


def _tag(name: str, classes: str = "", inside: str | Iterable[str] = "", style: str = "") -> str:
    attributes = (f' class="{classes}"' if classes else "") + (f' style="{style}"' if style else "")
    return f"<{name}{attributes}>{''.join(inside)}</{name}>"


def _percent(share: float) -> str:
    return f"{round(100 * share, 2):g}%"


def _share(axis: Axis, value: float) -> float:
    low, high = axis.ticks[0][0], axis.ticks[-1][0]
    return math.log(value / low, high / low) if axis.log else (value - low) / (high - low)


def _ticks(axis: Axis, side: str) -> str:
    marks = (
        _tag("span", "", text(label), f"{side}:{_percent(_share(axis, value))}")
        for value, label in axis.ticks
    )
    return _tag("div", f"ticks from-{side}", marks)


def _cell(cell: Cell | None) -> str:
    if cell is None:
        return "<b></b>"
    if not (cell.strength or cell.text or cell.marked):
        return "<i></i>"
    classes = cell.hue + " marked" * cell.marked + " struck" * cell.struck
    classes += " lettered" * bool(cell.text)
    return _tag("i", classes, text(cell.text), f"--s:{cell.strength:.2f}")


@singledispatch
def _body(drawing: object) -> str:
    raise TypeError(f"Nothing draws a {type(drawing).__name__}.")


@_body.register
def _grid(grid: Grid) -> str:
    width, parts = len(grid.cells[0]), []
    if grid.columns:
        upright = "upright" if width > 5 and max(map(len, grid.columns)) > 3 else ""
        parts += ["<b></b>"] * bool(grid.rows)
        parts += [_tag("span", f"column {upright}", text(label)) for label in grid.columns]
    for place, row in enumerate(grid.cells):
        if grid.rows:
            marked = " marked" * (place == grid.marked_row)
            parts.append(_tag("span", f"row{marked}", text(grid.rows[place])))
        parts += map(_cell, row)
    classes = "grid" + " labelled" * bool(grid.rows) + " fine" * (width > 16)
    return _tag("div", classes, parts, f"--columns:{width}")


@_body.register
def _equation(equation: Equation) -> str:
    widths = [1.5 if isinstance(term, str) else len(term.cells[0]) for term in equation.terms]
    terms = [
        _tag("span", "sign", text(term)) if isinstance(term, str) else _grid(term)
        for term in equation.terms
    ]
    names = [
        _tag("span", "name", "" if isinstance(term, str) else text(term.title))
        for term in equation.terms
    ]
    columns = " ".join(f"minmax(0,{width}fr)" for width in widths)
    return _tag(
        "div", "equation", terms + names, f"grid-template-columns:{columns};--columns:{sum(widths)}"
    )


@_body.register
def _bars(chart: Bars) -> str:
    limit = _tag("b", style=f"left:{_percent(chart.limit / chart.full)}") if chart.limit else ""
    rows = []
    for bar in chart.bars:
        parts = [
            _tag("i", hue, style=f"width:{_percent(size / chart.full)}") for hue, size in bar.parts
        ]
        rows += [
            _tag("span", "row", text(bar.label)),
            _tag("div", "track", [*parts, limit]),
            _tag("span", "note", text(bar.note)),
        ]
    widest = max(len(bar.note) for bar in chart.bars)
    return _tag("div", "bars" + " noted" * bool(widest), rows)


@_body.register
def _plot(plot: Plot) -> str:
    def path(points: Sequence[tuple[float, float]], classes: str) -> str:
        places = (
            f"{100 * _share(plot.x, x):.1f},{100 - 100 * _share(plot.y, y):.1f}" for x, y in points
        )
        return f'<polyline class="{classes}" points="{" ".join(places)}"/>'

    across, up = ([value for value, _ in axis.ticks] for axis in (plot.x, plot.y))
    paths = [path([(x, up[0]), (x, up[-1])], "rule") for x in across]
    paths += [path([(across[0], y), (across[-1], y)], "rule") for y in up]
    paths += [path(line.points, f"{line.hue} {line.style}") for line in plot.lines]
    dots = [
        _tag(
            "i",
            p.hue + " hollow" * p.hollow,
            style=f"left:{_percent(_share(plot.x, p.x))};bottom:{_percent(_share(plot.y, p.y))}",
        )
        for p in plot.points
    ]
    lines = f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{"".join(paths)}</svg>'
    parts = [
        _tag("span", "y-label", text(plot.y.label)),
        _ticks(plot.y, "bottom"),
        _tag("div", "area", [lines, *dots]),
        _ticks(plot.x, "left"),
        _tag("span", "x-label", text(plot.x.label)),
    ]
    return _tag("div", "plot", parts)


@_body.register
def _lanes(chart: Lanes) -> str:
    rows = []
    for label, spans in chart.lanes:
        placed = []
        for span in spans:
            start, end = _share(chart.x, span.start), _share(chart.x, span.end)
            style = f"left:{_percent(start)};width:{_percent(end - start)}"
            placed.append(
                _tag("i", span.hue + " lettered" * bool(span.text), text(span.text), style)
            )
        rows += [_tag("span", "row", text(label)), _tag("div", "track", placed)]
    rows += [_ticks(chart.x, "left"), _tag("span", "x-label", text(chart.x.label))]
    return _tag("div", "lanes", rows)


@_body.register
def _flow(flow: Flow) -> str:
    stages = (
        _tag(
            "div",
            f"stage {stage.hue}" + " branch" * stage.branch + " marked" * stage.marked,
            [_tag("span", "", text(stage.name)), _tag("span", "note", text(stage.shape))],
        )
        for stage in flow.stages
    )
    return _tag("div", "flow", stages)


@_body.register
def _dials(row: Dials) -> str:
    def face(hands: Iterable[tuple[str, float]]) -> str:
        arms = (_tag("i", hue, style=f"rotate:{-angle:.3f}rad") for hue, angle in hands)
        return _tag("div", "face", arms)

    dials = (
        _tag("div", "", [face(d.hands), _tag("span", "name", text(d.label))]) for d in row.dials
    )
    return _tag("div", "dials", dials)


@_body.register
def _words(words: Words) -> str:
    return _tag("div", "words", map(_cell, words.words))


def panel(drawing: Drawing) -> str:
    title = _tag("p", "", text(drawing.title)) if drawing.title else ""
    whole = isinstance(drawing, Lanes | Words)
    return _tag("div", "panel" + " whole" * whole, [title, _body(drawing)])


def key(frame: Frame) -> str:
    return "".join(
        _tag("span", "", [_tag("i", hue), text(name)]) for name, hue in frame.key.items()
    )


def figures(frame: Frame) -> str:
    return "".join(
        _tag("div", "", [_tag("dt", "", text(figure.label)), _tag("dd", "", text(figure.shown))])
        for figure in frame.figures.values()
    )
