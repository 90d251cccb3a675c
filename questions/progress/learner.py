"""One learner's log, with the histories derived from it kept up to date."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, Final, TypeVar

import msgspec
from msgspec import Struct

from questions.progress.events import Event, new_id, utc_now
from questions.progress.history import History, advance, replay, standing
from questions.progress.location import database_url
from questions.progress.notes import is_usable
from questions.progress.store import Store, StoreError

LOCAL: Final = "local"
_RULES: Final = 5
"""Raise this when `History` or the scheduling changes, and cached histories are rebuilt."""
_CACHE_EVERY: Final = 200

T = TypeVar("T")


class _Derived(Struct):
    rules: int
    seq: int
    histories: dict[str, History]
    last: Event | None


class Learner:
    """Safe to share between threads. Other processes may write to the same log meanwhile."""

    def __init__(self, store: Store, name: str) -> None:
        self.store, self.name = store, name
        self._lock = threading.Lock()
        self._derived: _Derived | None = None
        self._uncached = 0

    def record(self, *events: Event) -> int:
        """Once this returns, they are on disk. Recording an id twice changes nothing."""
        return self.store.append(self.name, events)

    def histories(self) -> Mapping[str, History]:
        """By item, whether or not the item still exists."""
        return self._current().histories

    def behind(self) -> int:
        """How many events the cached histories leave out."""
        return self.store.count_after(self.name, self._from_cache().seq)

    def last_answer(self) -> Event | None:
        """The answer stored last, unless it has been undone."""
        return self._current().last

    def answers_between(self, start: datetime, end: datetime) -> list[Event]:
        return standing(self.store.events(self.name, between=(start, end)))

    def with_ids(self, ids: Sequence[str]) -> list[Event]:
        return self.store.events(self.name, ids=ids) if ids else []

    def save_note(self, name: str, value: Any) -> None:
        """Settings, a round in progress, a measurement: anything that msgspec can encode."""
        # Later than the note before it, even if the clock has been put back.
        earlier = self._usable_notes(name, 1)
        at = max([utc_now(), *(event.at + timedelta(microseconds=1) for event in earlier)])
        data = {"value": msgspec.to_builtins(value)}
        self.record(Event(new_id(), at, f"note:{name}", "note", data=data))

    def notes(self, name: str, kind: type[T], count: int = 1) -> list[T]:
        """The latest notes by this name, newest first. `notes.NOTES` has each name's `kind`."""
        found = []
        for event in self._usable_notes(name, count):
            with suppress(msgspec.ValidationError):
                found.append(msgspec.convert(event.data.get("value"), kind))
        return found

    def _usable_notes(self, name: str, count: int) -> list[Event]:
        """Newest first. One that fails its checks is passed over, and hides no earlier one."""
        latest = self.store.events(self.name, item=f"note:{name}", last=count)
        if not all(map(is_usable, latest)):
            latest = list(filter(is_usable, self.store.events(self.name, item=f"note:{name}")))
        return latest[::-1][:count]

    def note(self, name: str, kind: type[T]) -> T | None:
        return next(iter(self.notes(name, kind)), None)

    def each_note(self, names: Sequence[str], kind: type[T]) -> dict[str, T]:
        """As `note` for each name that has one, in a single query."""
        found: dict[str, T] = {}
        for event in reversed(self.store.events(self.name, items=[f"note:{n}" for n in names])):
            if (name := event.item.removeprefix("note:")) not in found and is_usable(event):
                found[name] = msgspec.convert(event.data.get("value"), kind)
        return found

    def _current(self) -> _Derived:
        with self._lock:
            derived = self._derived or self._from_cache()
            events, seq = self.store.after(self.name, derived.seq)
            if events:
                derived = self._advanced(derived, events, seq)
                self._uncached += len(events)
            self._derived = derived
            if self._uncached >= _CACHE_EVERY:
                self._uncached = 0
                with suppress(StoreError):
                    self.store.cache(self.name, msgspec.msgpack.encode(derived))
            return derived

    def _from_cache(self) -> _Derived:
        with suppress(msgspec.DecodeError):
            derived = msgspec.msgpack.decode(self.store.cached(self.name), type=_Derived)
            if derived.rules == _RULES:
                return derived
        return _Derived(_RULES, 0, {}, None)

    def _advanced(self, derived: _Derived, events: list[Event], seq: int) -> _Derived:
        histories, last = dict(derived.histories), derived.last
        by_item: dict[str, list[Event]] = defaultdict(list)
        for event in events:
            if event.kind != "note":
                by_item[event.item].append(event)
                last = event if event.kind == "answer" else None
        for item, new in by_item.items():
            if _carry_on(before := histories.get(item), new):
                histories[item] = advance(before, *new)
            elif history := replay(self.store.events(self.name, item=item, through=seq)):
                histories[item] = history
            else:
                histories.pop(item, None)
        return _Derived(_RULES, seq, histories, last)


def _carry_on(before: History | None, events: Sequence[Event]) -> bool:
    """Whether they only add to the history: none is an undo, or is from before an earlier one."""
    times = [before.seen] if before else []
    times += [event.at for event in events]
    return times == sorted(times) and all(event.kind == "answer" for event in events)


def local_learner() -> Learner:
    """The one learner of an app that is not hosted, for commands."""
    return Learner(Store(database_url()), LOCAL)
