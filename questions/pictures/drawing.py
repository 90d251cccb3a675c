"""The kinds of drawing that pictures share. They say what to draw, and `ui/pictures/` says how."""

import math
from collections.abc import Iterable, Sequence
from typing import Final, Literal, NamedTuple

from core.units import show

Hue = Literal["blue", "orange", "green", "red", "purple", "sky", "grey"]

# A thing has one colour in every picture and chart.
WEIGHTS: Final = "blue"
CACHE: Final = "green"
ACTIVATIONS: Final = "purple"
OVERHEAD: Final = "orange"
UNUSED: Final = "grey"
LOST: Final = "red"
GRADIENTS: Final = "orange"
OPTIMISER: Final = "sky"
ATTENTION: Final = "sky"
FFN: Final = "orange"
HUES: Final[dict[str, Hue]] = {
    "Weights": WEIGHTS, "Cache": CACHE, "Activations": ACTIVATIONS, "Overhead": OVERHEAD,
    "Gradients": GRADIENTS, "Optimiser": OPTIMISER, "The logits": UNUSED, "Unused": UNUSED,
    # Decode waits on reading the weights, and prefill on arithmetic, so they share those colours.
    "Bandwidth": WEIGHTS, "Decode": WEIGHTS, "Arithmetic": ACTIVATIONS, "Prefill": ACTIVATIONS,
    "Queued": OVERHEAD, "Preempted": LOST,
}  # fmt: skip
"""By the name that a key shows."""
SERIES: Final[tuple[Hue, ...]] = ("blue", "orange", "green", "purple", "sky", "red")
"""For things that differ only in number, such as devices or heads."""


class Cell(NamedTuple):
    hue: Hue = UNUSED
    strength: float = 1
    """From 0, which leaves only the cell's outline, to 1."""
    text: str = ""
    marked: bool = False
    struck: bool = False


EMPTY: Final = Cell(strength=0)


def signed(value: float, largest: float, text: str = "", *, marked: bool = False) -> Cell:
    """A number as a colour: one for positive, another for negative, and none for zero."""
    return Cell("purple" if value >= 0 else "orange", min(abs(value) / largest, 1), text, marked)


SIGNS: Final[dict[str, Hue]] = {"Positive": "purple", "Negative": "orange"}


class Grid(NamedTuple):
    title: str
    cells: Sequence[Sequence[Cell | None]]
    """Row by row. None leaves a gap."""
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    marked_row: int | None = None


class Equation(NamedTuple):
    """Matrices side by side at one scale, with signs between them. Each title goes underneath."""

    title: str
    terms: Sequence[Grid | str]


Parts = Sequence[tuple[Hue, float]]


class Bar(NamedTuple):
    label: str
    parts: Parts
    note: str = ""


class Bars(NamedTuple):
    title: str
    bars: Sequence[Bar]
    full: float
    """The value that fills the width. Keep it the same in every frame, so that growth is seen."""
    limit: float | None = None
    """Where to draw a dashed line."""


class Axis(NamedTuple):
    label: str
    ticks: Sequence[tuple[float, str]]
    """The first and the last are the axis's ends."""
    log: bool = False


def axis(label: str, values: Iterable[float], unit: str = "", *, log: bool = False) -> Axis:
    return Axis(label, [(value, show(value, unit) if value else "0") for value in values], log)


def scale_for(values: Sequence[float], unit: str = "", may_be_log: bool = False) -> Axis:
    """An axis with round ends that holds all of these."""
    low, high = min(values), max(values) or 1
    if may_be_log and high > 20 * low:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        return axis("", [10.0**power for power in powers], unit, log=True)
    size = 10.0 ** math.floor(math.log10(high))
    top = 1 if unit == "share" else size * next(n for n in (1, 2, 4, 6, 10) if size * n >= high)
    return axis("", [0, top / 2, top], unit)


class Line(NamedTuple):
    hue: Hue
    points: Sequence[tuple[float, float]]
    style: Literal["solid", "dashed", "fine"] = "solid"


class Point(NamedTuple):
    hue: Hue
    x: float
    y: float
    hollow: bool = False


class Plot(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: Sequence[Line]
    points: Sequence[Point] = ()


class Span(NamedTuple):
    hue: Hue
    start: float
    end: float
    text: str = ""


class Lanes(NamedTuple):
    title: str
    x: Axis
    lanes: Sequence[tuple[str, Sequence[Span]]]


class Stage(NamedTuple):
    name: str
    shape: str
    hue: Hue = UNUSED
    branch: bool = False
    """It lies off the main line, and its result is added back."""
    marked: bool = False


class Flow(NamedTuple):
    title: str
    stages: Sequence[Stage]


class Dial(NamedTuple):
    label: str
    hands: Sequence[tuple[Hue, float]]
    """Each one's angle, in radians anticlockwise from the right."""


class Dials(NamedTuple):
    title: str
    dials: Sequence[Dial]


class Words(NamedTuple):
    """Cells as wide as their text, which wrap like a sentence."""

    title: str
    words: Sequence[Cell]


Drawing = Grid | Equation | Bars | Plot | Lanes | Flow | Dials | Words
