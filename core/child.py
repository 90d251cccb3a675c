"""The one way to run work in a child process, within limits of time and memory.

The work is a module with two functions. `prepare()` does what is slow once, and `answer(request)`
yields any progress and then the reply. A `Refusal` that it raises is raised again in the parent.

    with Child("core.measure.child", "The measurement", Limits(answer=180)) as child:
        child.ask(job, hear=print)

A `WarmChild` keeps its process between requests, and replaces one that fails.
"""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, Final, Literal, NamedTuple, Self

import psutil

from core.errors import Refusal
from core.units import show

ROOT: Final = Path(__file__).resolve().parents[1]
OUTPUT_BYTES: Final = 4_000
"""Of what a child prints, this much is kept."""
_SUSPENDED_SECONDS: Final = 1

Cause = Literal["start", "answer", "memory", "suspended", "exit", "cancelled", "other request"]


class Limits(NamedTuple):
    answer: float
    """Seconds for one request."""
    start: float = 60
    """Seconds to import the module and prepare."""
    turn: float = 20
    """Seconds that a request may wait for those ahead of it."""
    memory: float = math.inf


class Ended(Refusal):
    """The child has gone, and left no reply."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(message)
        self.cause = cause


class Child:
    """A running child. Threads may share it. `name` starts its messages, as in "The checker"."""

    def __init__(
        self,
        module: str,
        name: str,
        limits: Limits,
        environment: Mapping[str, str] = {},
        polite: bool = False,
    ) -> None:
        self.name, self.limits = name, limits
        try:
            self.process = _start(module, environment, polite)
        except OSError as error:
            raise Refusal(f"{name} could not start: {error.strerror}.") from None
        self.ready = False
        self.ended: Ended | None = None
        self.printed = b""
        """The start of its output and errors. It is complete once the child has ended."""
        self._last_printed = b""
        self._deadline = time.monotonic() + limits.start
        self._inbox: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self._turn, self._ending = threading.Lock(), threading.Lock()
        self._started, self._asked = threading.Event(), threading.Event()
        self._draining = _in_background(self._drain, self.process.stderr)
        _in_background(self._listen, self.process.stdout)
        _in_background(self._watch)

    def ask(self, request: object, hear: Callable[[Any], object] = lambda message: None) -> Any:
        """The last thing that the child yields for this request. `hear` is given every one."""
        self._started.wait()
        if self.ended and not self.ready:
            raise self.ended
        if not self._turn.acquire(timeout=self.limits.turn):
            raise Refusal(f"{self.name} is busy. Try again shortly.")
        try:
            if self.ended:
                raise Ended("other request", str(self.ended))
            return self._exchange(pickle.dumps(request), hear)
        finally:
            self._turn.release()

    def end(self, cause: Cause = "cancelled") -> None:
        """Returns once the child, and whatever it started, has gone."""
        with self._ending:
            if not self.ended:
                _kill(self.process)
                self._draining.join(timeout=1)
                self.ended = Ended(cause, self._explain(cause))
                self._inbox.put(("error", self.ended))
                self._started.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def _exchange(self, request: bytes, hear: Callable[[Any], object]) -> Any:
        self._deadline = time.monotonic() + self.limits.answer
        self._asked.set()
        # A child that is not reading would block whoever writes it more than a pipe holds.
        _in_background(_write, self.process.stdin, request)
        reply = None
        try:
            while (message := self._inbox.get())[0] == "yield":
                hear(reply := message[1])
        except BaseException:
            self.end()  # Or the rest of this answer would go to the next request.
            raise
        self._deadline = math.inf
        self._asked.clear()
        if message[0] == "error":
            raise message[1]
        return reply

    def _listen(self, pipe: IO[bytes]) -> None:
        # A child that is killed may stop in the middle of a message.
        with pipe, suppress(OSError, EOFError, pickle.UnpicklingError):
            pickle.load(pipe)
            self._deadline, self.ready = math.inf, True
            self._started.set()
            while True:
                self._inbox.put(pickle.load(pipe))

    def _drain(self, pipe: IO[bytes]) -> None:
        """Reads to the end, so that a child that prints a lot is never blocked."""
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                self.printed = (self.printed + chunk)[: OUTPUT_BYTES + 1]
                self._last_printed = (self._last_printed + chunk)[-OUTPUT_BYTES:]

    def _watch(self) -> None:
        """Holds the limits whether or not anyone is waiting for the child."""
        awake = time.monotonic()
        while not self.ended:
            suspended, memory = _state(self.process.pid)
            now = time.monotonic()
            awake = awake if suspended else now
            if self.process.poll() is not None:
                self.end("exit")
            elif now - awake > _SUSPENDED_SECONDS:
                self.end("suspended")
            elif now > self._deadline:
                self.end("answer" if self.ready else "start")
            elif memory > self.limits.memory:
                self.end("memory")
            elif self.ready and not self._asked.is_set():
                self._asked.wait(1)
            else:
                time.sleep(0.05)
        with suppress(OSError):
            self.process.stdin.close()  # type: ignore[union-attr]  # It is a pipe.

    def _explain(self, cause: Cause) -> str:
        match cause:
            case "start":
                return f"{self.name} did not start within {self.limits.start:g} s."
            case "answer":
                return f"{self.name} was stopped at its limit of {self.limits.answer:g} s."
            case "memory":
                most = show(self.limits.memory, "bytes")
                return f"{self.name} was stopped for using more than {most} of memory."
            case "suspended":
                return f"{self.name} was suspended, and so was ended."
            case "exit" if self.process.returncode == -9:
                return f"{self.name} was killed, most likely for lack of memory."
            case "exit":
                said = self._last_printed.decode(errors="replace").strip().rpartition("\n")[2]
                status = f"with status {self.process.returncode}"
                return f"{self.name} stopped unexpectedly, {status}. {said[:300]}".strip()
        return "Cancelled."


class WarmChild:
    """A child that starts when it is first wanted. Its requests must be safe to repeat."""

    def __init__(self, module: str, name: str, limits: Limits, polite: bool = False) -> None:
        self._new = partial(Child, module, name, limits, polite=polite)
        self._replacing = threading.Lock()
        self._child: Child | None = None

    @property
    def is_warm(self) -> bool:
        return bool(self._child and self._child.ready and not self._child.ended)

    def start(self) -> Child:
        """The child, or a new one in place of one that has ended. Does not wait for it."""
        with self._replacing:
            if not self._child or self._child.ended:
                self._child = self._new()
            return self._child

    def ask(self, request: object, hear: Callable[[Any], object] = lambda message: None) -> Any:
        """A request that ran into a limit would do so again. Any other gets three tries."""
        for _ in range(2):
            try:
                return self.start().ask(request, hear)
            except Ended as ended:
                if ended.cause in ("start", "answer", "memory", "cancelled"):
                    self.start()
                    raise
        return self.start().ask(request, hear)


def _in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _start(module: str, environment: Mapping[str, str], polite: bool) -> "subprocess.Popen[bytes]":
    # A group of its own, not a session: Linux shares the CPU between sessions whatever their nice.
    process = subprocess.Popen(
        [sys.executable, "-u", "-m", "core.child_main", module],
        cwd=ROOT, env={**os.environ, "PYTHONUTF8": "1", **environment},
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        process_group=None if sys.platform == "win32" else 0,
    )  # fmt: skip
    if polite and sys.platform != "win32":
        os.setpriority(os.PRIO_PGRP, process.pid, 19)
    return process


def _write(pipe: IO[bytes], data: bytes) -> None:
    with suppress(OSError, ValueError):  # It has ended, which the watcher reports.
        pipe.write(data)
        pipe.flush()


def _state(pid: int) -> tuple[bool, int]:
    """Whether the process is suspended, and its resident bytes."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_STOPPED, process.memory_info().rss
    return False, 0


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        # Windows has no process groups, and elsewhere a process can leave its group.
        with suppress(psutil.Error):
            for started in psutil.Process(process.pid).children(recursive=True):
                started.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    with suppress(subprocess.TimeoutExpired):  # One that is stuck in a driver cannot die yet.
        process.wait(2)
