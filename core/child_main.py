"""What runs inside a `core.child.Child`: requests in and messages out, both pickled."""

import gc
import importlib
import os
import pickle
import signal
import sys
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import IO

from core.errors import Refusal


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """From here on, what is printed goes with the errors, and `input` finds nothing."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _listen(pipe: IO[bytes], requests: SimpleQueue[object]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(pipe))
    _follow_the_parent()


def _follow_the_parent() -> None:
    """The pipes close when the parent dies, and then so does all that this process started."""
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def main(module: str) -> None:
    from_parent, to_parent = _take_pipes()
    requests: SimpleQueue[object] = SimpleQueue()
    threading.Thread(target=_listen, args=(from_parent, requests), daemon=True).start()

    def send(kind: str, value: object = None) -> None:
        try:
            pickle.dump((kind, value), to_parent)
            to_parent.flush()
        except BrokenPipeError:
            _follow_the_parent()

    gc.disable()  # Imports make no garbage, and what they make lasts.
    work = importlib.import_module(module)
    gc.freeze()
    gc.enable()
    work.prepare()
    send("ready")
    while True:
        try:
            for message in work.answer(requests.get()):
                send("yield", message)
            send("done")
        except Refusal as refusal:
            send("error", Refusal(str(refusal)))


if __name__ == "__main__":
    main(sys.argv[1])
