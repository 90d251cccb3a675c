"""The append-only log, in SQLite or PostgreSQL. Every query is for one learner."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Final

import msgspec
import sqlalchemy as sa

from core.errors import Refusal
from questions.progress.causes import DAMAGED, cause_of
from questions.progress.events import FORMAT_VERSION, Event

LOCK_WAIT_SECONDS: Final = 3
BATCH: Final = 500
"""Events that are written in a few milliseconds. SQLite before 3.32 binds 999 values at most."""
_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND: Final = timedelta(microseconds=1)

_TABLES: Final = sa.MetaData()
_FORMAT: Final = sa.Table(
    "shapewise_format", _TABLES, sa.Column("version", sa.Integer, primary_key=True)
)
EVENTS: Final = sa.Table(
    "shapewise_events",
    _TABLES,
    sa.Column("seq", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("learner", sa.Text, nullable=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("at_us", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("item", sa.Text, nullable=False),
    # The whole event, as JSON. The columns before it are there to be searched.
    sa.Column("body", sa.Text, nullable=False),
    sa.UniqueConstraint("learner", "id"),
    sa.Index("shapewise_by_seq", "learner", "seq"),
    sa.Index("shapewise_by_time", "learner", "at_us"),
    sa.Index("shapewise_by_item", "learner", "item", "at_us"),
)
CACHE: Final = sa.Table(
    "shapewise_cache",
    _TABLES,
    sa.Column("learner", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)
# Built once, since they run on every key press.
_AFTER: Final = (
    sa.select(EVENTS.c.seq, EVENTS.c.body)
    .where(EVENTS.c.learner == sa.bindparam("learner"), EVENTS.c.seq > sa.bindparam("seq"))
    .order_by(EVENTS.c.seq)
)
_COUNT: Final = sa.select(sa.func.count()).where(
    EVENTS.c.learner == sa.bindparam("learner"), EVENTS.c.item == sa.bindparam("item")
)
_STORED_IDS: Final = sa.select(EVENTS.c.id).where(
    EVENTS.c.learner == sa.bindparam("learner"),
    EVENTS.c.id.in_(sa.bindparam("ids", expanding=True)),
)
_DECODER: Final = msgspec.json.Decoder(Event)


class StoreError(Refusal):
    """The log cannot be read or written just now. Nothing stored earlier has been lost."""


def _microseconds(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sa.exc.SQLAlchemyError, OSError) as error:
        raise StoreError(cause_of(getattr(error, "orig", error))) from error


def _encoded(event: Event) -> bytes:
    """Nothing goes in that could not be read back."""
    try:
        _DECODER.decode(body := msgspec.json.encode(event))
    except (msgspec.ValidationError, UnicodeError) as error:
        raise StoreError("It is too long, or has a character that cannot be stored.") from error
    return body


def _decoded(bodies: Iterable[str]) -> list[Event]:
    events = []
    for body in bodies:
        try:
            events.append(_DECODER.decode(body))
        except (msgspec.ValidationError, RecursionError):
            continue  # An export sets it aside, and says so.
        except msgspec.DecodeError as error:
            raise StoreError(DAMAGED) from error
    return events


def _unstored(db: sa.Connection, learner: str, events: Sequence[Event]) -> list[Event]:
    new: dict[str, Event] = {}
    for start in range(0, len(events), BATCH):
        batch = events[start : start + BATCH]
        stored = set(db.scalars(_STORED_IDS, {"learner": learner, "ids": [e.id for e in batch]}))
        for event in batch:
            if event.id not in stored:
                new.setdefault(event.id, event)
    return list(new.values())


def _engine(url: str) -> sa.Engine:
    try:
        parsed = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise StoreError("SHAPEWISE_DATABASE_URL is not a database URL.") from None
    if parsed.get_backend_name() == "sqlite" and parsed.database:
        Path(parsed.database).parent.mkdir(parents=True, exist_ok=True)
        return sa.create_engine(parsed, connect_args={"timeout": LOCK_WAIT_SECONDS})
    if parsed.get_backend_name() not in ("postgres", "postgresql"):
        raise StoreError("SHAPEWISE_DATABASE_URL must start with postgresql:// or sqlite:///.")
    try:
        return sa.create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            connect_args={"connect_timeout": LOCK_WAIT_SECONDS},
        )
    except ImportError:
        raise StoreError("PostgreSQL needs a driver: pip install 'psycopg[binary]'.") from None


class Store:
    def __init__(self, url: str) -> None:
        with _explained():
            self._engine = _engine(url)
            self._sqlite = self._engine.dialect.name == "sqlite"
            try:
                if not self._is_set_up():
                    self._set_up()
            except Exception:
                self.close()
                raise

    def close(self) -> None:
        self._engine.dispose()

    def _is_set_up(self) -> bool:
        """Reads only, so a database that is refused is left as it was."""
        with self._engine.connect() as db:
            if self._sqlite and db.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise StoreError(DAMAGED)
            tables = set(sa.inspect(db).get_table_names())
            if self._sqlite and tables and not tables & _TABLES.tables.keys():
                raise StoreError("That database is not shapewise's, and has been left untouched.")
            if _FORMAT.name not in tables:
                return False
            version = db.scalar(sa.select(sa.func.max(_FORMAT.c.version)))
        if version and version > FORMAT_VERSION:
            raise StoreError(
                f"The progress database is from a newer shapewise (format {version}; this one "
                f"reads {FORMAT_VERSION}), and has been left untouched. Upgrade to open it."
            )
        if version and not tables >= _TABLES.tables.keys():
            raise StoreError(DAMAGED)
        return bool(version)

    def _set_up(self) -> None:
        if self._sqlite:
            self._use_a_write_ahead_log()
        with self._writing("") as db:
            # Not `create_all`'s own check, which on an older SQLite misses a table just made.
            if _FORMAT.name not in sa.inspect(db).get_table_names():
                _TABLES.create_all(db)
            if not db.scalar(sa.select(_FORMAT.c.version)):
                db.execute(_FORMAT.insert().values(version=FORMAT_VERSION))

    def _use_a_write_ahead_log(self) -> None:
        """Readers then never wait for a writer. Each commit is still synced to disk.

        Where two connections switch at once, SQLite refuses one without waiting for the other.
        """
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                with self._engine.connect() as db:
                    db.exec_driver_sql("PRAGMA journal_mode=WAL")
                return
            except sa.exc.OperationalError as error:
                if "is locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def _writing(self, learner: str) -> Iterator[sa.Connection]:
        """One writer at a time for a learner, so their events become visible in `seq` order."""
        with _explained(), self._engine.begin() as db:
            self._lock(db, learner)
            yield db

    def _lock(self, db: sa.Connection, learner: str) -> None:
        if self._sqlite:
            db.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            db.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
            db.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(learner))))

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        with _explained(), self._engine.connect() as db:
            yield db

    def _rows(self, query: sa.Executable, **values: object) -> Sequence[Any]:
        with self._reading() as db:
            return db.execute(query, values).all()

    def append(self, learner: str, events: Sequence[Event]) -> int:
        """Store them all or none, skipping ids that are there already. Returns how many are new."""
        if not events:
            return 0
        with self._writing(learner) as db:
            new = [(event, _encoded(event)) for event in _unstored(db, learner, events)]
            rows = [
                {
                    "learner": learner,
                    "id": event.id,
                    "at_us": _microseconds(event.at),
                    "kind": event.kind,
                    "item": event.item,
                    "body": body.decode(),
                }
                for event, body in new
            ]
            if rows:
                self._charge(db, learner, sum(len(body) for _, body in new))
                db.execute(EVENTS.insert(), rows)
        return len(new)

    def _charge(self, db: sa.Connection, learner: str, size: int) -> None:
        """Called before each write, which it may refuse. A learner's own machine has no limit."""

    def unstored(self, learner: str, events: Sequence[Event]) -> list[Event]:
        with self._reading() as db:
            return _unstored(db, learner, events)

    def after(self, learner: str, seq: int) -> tuple[list[Event], int]:
        """The events stored since `seq`, in that order, and the `seq` to ask from next."""
        rows = self._rows(_AFTER, learner=learner, seq=seq)
        return _decoded(body for _, body in rows), rows[-1][0] if rows else seq

    def bodies(self, learner: str, *, but: str) -> list[str]:
        """Each event's JSON, unchecked and in the order stored, except for one item's."""
        query = _AFTER.where(EVENTS.c.item != but)
        return [body for _, body in self._rows(query, learner=learner, seq=0)]

    def count_after(self, learner: str, seq: int) -> int:
        query = _AFTER.with_only_columns(sa.func.count()).order_by(None)
        found: int = self._rows(query, learner=learner, seq=seq)[0][0]
        return found

    def count(self, learner: str, item: str) -> int:
        found: int = self._rows(_COUNT, learner=learner, item=item)[0][0]
        return found

    def events(
        self,
        learner: str,
        *,
        item: str | None = None,
        items: Sequence[str] | None = None,
        ids: Sequence[str] | None = None,
        between: tuple[datetime, datetime] | None = None,
        through: int | None = None,
        last: int | None = None,
    ) -> list[Event]:
        """Oldest first. `through` is a `seq`; `last` keeps only that many of the newest."""
        e = EVENTS.c
        query = sa.select(e.at_us, e.seq, e.body).where(e.learner == learner)
        if item is not None:
            query = query.where(e.item == item)
        if items is not None:
            query = query.where(e.item.in_(items))
        if ids is not None:
            query = query.where(e.id.in_(ids))
        if between:
            start, end = map(_microseconds, between)
            query = query.where(e.at_us.between(start, end))
        if through:
            query = query.where(e.seq <= through)
        if last:
            query = query.order_by(e.at_us.desc(), e.seq.desc()).limit(last)
        return _decoded(body for _, _, body in sorted(map(tuple, self._rows(query))))

    def cached(self, learner: str) -> bytes:
        rows = self._rows(sa.select(CACHE.c.body).where(CACHE.c.learner == learner))
        return bytes(rows[0][0]) if rows else b""

    def cache(self, learner: str, body: bytes) -> None:
        """Keep something derived from the log. Losing it costs only time."""
        with self._writing(learner) as db:
            db.execute(CACHE.delete().where(CACHE.c.learner == learner))
            db.execute(CACHE.insert().values(learner=learner, body=body))
