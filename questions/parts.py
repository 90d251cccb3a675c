"""Which part of an item a question asks about.

One item can ask several things: K or V, step 2 or step 3, the cache or the heads that would fit
it. A right answer on one part says nothing about a miss on another.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Final

from questions.ids import read_id

ASKING: Final = frozenset({
    "level", "step", "what_if",
    "tensor", "phase", "layer", "view", "target",
    "ask", "collective", "count", "find", "lever", "load", "passes", "scheme",
})  # fmt: skip
"""The inputs that choose what is asked. Any other only changes the numbers."""
FOLLOW_UP: Final = "follow-up"
"""The part of a card that a mock interview asks after the card's own question."""
_WHAT_IF_STEP: Final = "6"


def asking(held: Mapping[str, str]) -> dict[str, str]:
    inputs = {name: value for name, value in held.items() if name in ASKING}
    if inputs.get("step") != _WHAT_IF_STEP:
        # Every step of a sizing holds the change to come, and only the last asks about it.
        inputs.pop("what_if", None)
    return inputs


@lru_cache(maxsize=64)  # Each answer is asked for its part several times in a row.
def part_of(question_id: str) -> str:
    """Empty for an item that asks one thing only, such as a card.

    >>> part_of("shape-gqa:level=2,model=qwen3-8b,B=4,S=200,phase=prefill,tensor=k")
    'level=2,phase=prefill,tensor=k'
    """
    asked = asking(read_id(question_id).inputs)
    return ",".join(f"{name}={value}" for name, value in sorted(asked.items()))
