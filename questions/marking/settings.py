"""A number typed into a setting, where no question is being answered."""

import re

from core.errors import Refusal
from questions.marking.numbers.figures import Figure, with_figures
from questions.marking.numbers.values import Reading, Wanted
from questions.marking.text.measures import Box
from questions.marking.text.tokens import Unreadable
from questions.marking.text.words import HEDGES, read_words
from questions.scope import THINGS


def read_quantity(text: str, unit: str, box: Box) -> list[Reading]:
    """The readings of one figure, perhaps hedged, the most literal first."""
    items = with_figures(read_words(text, unit), ())
    figures = [item for item in items if isinstance(item, Figure)]
    if len(figures) != 1:
        raise Unreadable("Give one number." if figures else "There is no number in it.")
    for item in items:
        if not isinstance(item, Figure) and item.role not in (*HEDGES, "stop"):
            raise Unreadable(f"{item.text[:30]!r} is not a number or a unit.")
    return Wanted(unit, box, counts=frozenset(THINGS)).readings(figures[0])


def read_plain_number(name: str, text: str) -> float:
    """A setting such as 8192, 8,192 or 2^13. As is usual for lengths, S=8k means 8,192."""
    if re.fullmatch(r"[1-9][0-9]{0,8}", text):  # As nearly all are, in a question's id.
        return float(text)
    try:
        readings = read_quantity(text, "", Box(""))
    except Unreadable as error:
        raise Refusal(f"{name} cannot be {text[:40]!r}. {error}") from None
    if len({r.value for r in readings if not (r.other_convention or r.doubt or r.loose)}) > 1:
        raise Refusal(f"{name} cannot be {text[:40]!r}. It can be read in more than one way.")
    binary = [reading for reading in readings if reading.other_convention and name == "S"]
    return (binary or readings)[0].value
