"""Periodic work. A lease in the store lets one process at a time run each task."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from sqlalchemy import ColumnElement, delete, select, update

from headwater.access.call import Call
from headwater.access.faults import log_fault
from headwater.access.principals import Principal
from headwater.model.errors import Unavailable
from headwater.model.time import SECOND
from headwater.store.bulk import insert_missing
from headwater.store.database import Store
from headwater.store.tables import leases

LEASE = 30 * SECOND
"""How long the task of a process that died stays blocked."""
_POLL_SECONDS = 0.5
_log = logging.getLogger("headwater")

Outcome = Literal["ran", "failed", "not due", "running elsewhere"]


@dataclass(frozen=True)
class Task:
    """It must be safe to repeat: a process that stalls past its lease is not stopped."""

    name: str
    every: int
    """The pause between one run's end and the next one's start."""
    function: Callable[[Call], object]
    when: Callable[[Call], object] = bool
    """Whether there can be any work. Taking a lease is two synced commits, which writers would wait for."""


def periodic(
    name: str, every: int, when: Callable[[Call], object] = bool
) -> Callable[[Callable[[Call], object]], Task]:
    return lambda function: Task(name, every, function, when)


def run_if_due(call: Call, task: Task) -> Outcome:
    if not task.when(call):
        return "not due"
    store, holder = call.store, uuid.uuid4().hex
    if refusal := _take_lease(store, task.name, holder):
        return refusal
    mine = (leases.c.task == task.name) & (leases.c.holder == holder)
    outcome: Outcome = "ran"
    began = time.monotonic()
    with _renewing(store, mine):
        try:
            task.function(call.by(Principal(f"task:{task.name}", "admin")))
        except Exception as error:
            log_fault(f"The task {task.name}", error)
            outcome = "failed"
    fields = {"task": task.name, "outcome": outcome, "seconds": round(time.monotonic() - began, 3)}
    _log.debug("The task %s %s", task.name, outcome, extra={"fields": fields})
    _set_lease(store, mine, holder="", free_at=call.now() + task.every)
    return outcome


@contextmanager
def working(call: Call, tasks: Sequence[Task]) -> Iterator[None]:
    """Runs each task as it falls due, in a thread of its own. Leaving waits for runs in progress."""

    failing: set[str] = set()

    def attempt(task: Task) -> None:
        try:
            if run_if_due(call, task) == "ran":
                failing.discard(task.name)
        except Exception as error:
            # Said once for each outage: twice a second for each task would help to fill a disk.
            if task.name not in failing:
                log_fault(f"Scheduling {task.name}", error)
            failing.add(task.name)

    with _repeating([partial(attempt, task) for task in tasks], _POLL_SECONDS):
        yield


@contextmanager
def leased(store: Store, name: str) -> Iterator[bool]:
    """Whether this caller alone holds the name until the block ends."""
    holder = uuid.uuid4().hex
    if _take_lease(store, name, holder):
        yield False
        return
    mine = (leases.c.task == name) & (leases.c.holder == holder)
    try:
        with _renewing(store, mine):
            yield True
    finally:
        with store.housekeeping() as db:
            db.execute(delete(leases).where(mine))


def _take_lease(store: Store, name: str, holder: str) -> Outcome | None:
    now, named = store.clock(), leases.c.task == name
    with store.read() as db:
        lease = db.execute(select(leases).where(named)).first()
    if lease is None:
        with store.housekeeping() as db:
            insert_missing(db, leases, [(name, "", 0)])
    elif lease.free_at > now:
        return "running elsewhere" if lease.holder else "not due"
    taken = _set_lease(store, named & (leases.c.free_at <= now), holder=holder, free_at=now + LEASE)
    return None if taken else "running elsewhere"


def _set_lease(store: Store, which: ColumnElement[bool], **values: object) -> bool:
    with store.housekeeping() as db:
        return db.execute(update(leases).where(which), values).rowcount == 1


@contextmanager
def _renewing(store: Store, mine: ColumnElement[bool]) -> Iterator[None]:
    def renew() -> None:
        with suppress(Unavailable):
            _set_lease(store, mine, free_at=store.clock() + LEASE)

    with _repeating([renew], LEASE / SECOND / 3):
        yield


@contextmanager
def _repeating(steps: Sequence[Callable[[], None]], pause: float) -> Iterator[None]:
    stop = threading.Event()

    def repeat(step: Callable[[], None]) -> None:
        while not stop.wait(pause):
            step()

    threads = [threading.Thread(target=repeat, args=(step,), daemon=True) for step in steps]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
