"""Long calculations, moved out of the server's process.

Python runs one thread at a time, so a simulation there would hold up every other learner's key
press. Until `use_a_child` is called, as in a command, a marked function just runs.
"""

from collections.abc import Callable, Iterator
from functools import wraps
from importlib import import_module
from typing import Any, Final, ParamSpec, TypeVar, cast

from core.child import Limits, WarmChild

P = ParamSpec("P")
T = TypeVar("T")
LIMITS: Final = Limits(answer=120, turn=60)
_child: WarmChild | None = None


def use_a_child(*, polite: bool) -> None:
    """It starts when first needed. A polite one has only the processor time that is left over."""
    global _child
    _child = WarmChild(__name__, "The simulator", LIMITS, polite)


def aside(work: Callable[P, T]) -> Callable[P, T]:
    """For a pure function at the top of its module. Its arguments and result must pickle."""

    @wraps(work)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if _child is None:
            return work(*args, **kwargs)
        return cast(T, _child.ask((work.__module__, work.__name__, args, kwargs)))

    return call


def prepare() -> None:
    """Each request imports what it needs."""


def answer(request: tuple[str, str, tuple[Any, ...], dict[str, Any]]) -> Iterator[object]:
    module, name, args, kwargs = request
    yield getattr(import_module(module), name)(*args, **kwargs)
