"""The store: snapshots to read from, and writes that take turns across all processes."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, select, update
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from headwater.model import time
from headwater.model.errors import Unavailable
from headwater.store import failures, migrations
from headwater.store.direct import run
from headwater.store.engines import LOCK_WAIT_SECONDS, open_engine
from headwater.store.tables import store_state

_BUSY = "The store is busy. Try again shortly."
_STATE = select(store_state.c.version, store_state.c.written_at)
_LOCK_STATE = _STATE.with_for_update()
_SET_STATE = update(store_state)
# Writers look rows up by key. A plan that was prepared while a table was small would go on scanning it.
_POSTGRES_WRITER = (
    "SELECT set_config('lock_timeout', %s, true), set_config('enable_seqscan', 'off', true),"
    " set_config('jit', 'off', true)"
)


@dataclass(frozen=True)
class Write:
    db: Connection
    version: int
    now: int
    """Processing time. It never repeats or goes back, whatever the servers' clocks say."""


class Store:
    def __init__(self, address: str, clock: Callable[[], int] = time.now) -> None:
        self.engine = open_engine(address)
        self.clock = clock
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        # Threads queue here rather than in SQLite's sleep-and-retry.
        self._turn = threading.Lock()
        with self._failures_named():
            migrations.bring_up_to_date(self.engine)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self._failures_named(), self.engine.connect() as db:
            snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
            db.exec_driver_sql("BEGIN" if self.is_sqlite else snapshot)
            yield db

    @contextmanager
    def write(self) -> Iterator[Write]:
        """One durable transaction. No other writer runs meanwhile, so versions are in commit order."""
        with self._own_turn(), self._failures_named(), self.engine.begin() as db:
            if self.is_sqlite:
                run(db, "BEGIN IMMEDIATE")
            else:
                run(db, _POSTGRES_WRITER, (f"{LOCK_WAIT_SECONDS}s",))
            version, written_at = db.execute(_LOCK_STATE).one()
            write = Write(db, version + 1, max(self.clock(), written_at + 1))
            db.execute(_SET_STATE, {"version": write.version, "written_at": write.now})
            yield write

    @contextmanager
    def housekeeping(self) -> Iterator[Connection]:
        """Single statements that change nothing users can ask about, and so leave the version alone."""
        with self._failures_named(), self.engine.begin() as db:
            yield db

    @contextmanager
    def _own_turn(self) -> Iterator[None]:
        if not self._turn.acquire(timeout=LOCK_WAIT_SECONDS):
            raise Unavailable(_BUSY)
        try:
            yield
        finally:
            self._turn.release()

    @contextmanager
    def _failures_named(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeout:
            raise Unavailable(_BUSY) from None
        except DBAPIError as error:
            if failures.code_of(error) == failures.NOT_THE_PRIMARY:
                # After a failover the pool still leads to the old primary. New connections find the new one.
                self.engine.dispose()
            if named := failures.unavailable(self.engine.url, error):
                raise named from error
            raise


def version_of(db: Connection) -> int:
    """Rises with every write, so a cache that remembers it knows when it is stale."""
    return int(db.execute(_STATE).one().version)
