"""Rebuilding a long log's histories in a child process, while the app itself is still starting.

That is needed once, after an upgrade that changes the scheduling. The child only fills the cache,
so if it fails, the first page does the same work itself.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from typing import Final

from core.child import Child, Limits
from core.errors import Refusal
from questions.progress.learner import local_learner

WORTH_A_CHILD: Final = 10_000
"""Events. Fewer are replayed in less time than a process takes to start."""
_LIMITS: Final = Limits(answer=300)


@cache
def start() -> threading.Thread | None:
    """Opens the log, or refuses. Join any thread before reading it. It runs only once."""
    learner = local_learner()
    with closing(learner.store):
        if learner.behind() < WORTH_A_CHILD:
            return None
    thread = threading.Thread(
        target=_wait_for, args=[Child(__name__, "The rebuild", _LIMITS)], daemon=True
    )
    thread.start()
    return thread


def _wait_for(child: Child) -> None:
    with suppress(Refusal), child:
        child.ask(None)


def prepare() -> None:
    gc.disable()  # It makes no cycles, and soon ends.


def answer(_: None) -> Iterator[None]:
    local_learner().histories()
    yield None
