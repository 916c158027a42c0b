"""Sending what is due, at least once. Each destination has its own queue, so none waits for another."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Row, func, select, update

from headwater.access.audit import record_change
from headwater.access.background import periodic, run_if_due
from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.model.errors import HeadwaterError, NotFound, Unavailable
from headwater.model.time import HOUR, SECOND, format_instant
from headwater.notifications.channels import send
from headwater.notifications.mail import PartlyDelivered
from headwater.notifications.notices import notice_of
from headwater.notifications.posting import Refused, pause_after
from headwater.notifications.routing import Directory, route_new_events
from headwater.notifications.tables import deliveries, unreached
from headwater.store.outbox import GovernanceEvent
from headwater.store.tables import outbox

LONGEST_PAUSE = HOUR
_SENT_PER_RUN = 200
_REACHED = " It has reached: "
"""A notice's error ends with the email addresses that have it, so that they are not sent it again."""
_DESTINATIONS_AT_ONCE = 8

_d = deliveries.c
_WAITING = _d.state == "waiting"


class Queue(Struct):
    destination: str
    delivered: int = 0
    waiting: int = 0
    error: str | None = None
    """Why the oldest waiting notice has not gone."""
    next_attempt: str | None = None


class Queues(Struct):
    queues: list[Queue]
    unreached: list[str]
    """Teams that notices were addressed to, and that have no destination."""


@periodic("notifications", every=2 * SECOND, when=lambda call: call.settings.notifications.in_use)
def deliver(call: Call) -> None:
    if not call.settings.notifications.in_use:
        return
    route_new_events(call)
    held = select(_d.destination).where(_WAITING, _d.holds_back, _d.due_at > call.now())
    due = select(_d.destination).where(_WAITING, _d.due_at <= call.now(), _d.destination.not_in(held))
    with call.store.read() as db:
        names = list(db.scalars(due.distinct()))
    with ThreadPoolExecutor(_DESTINATIONS_AT_ONCE) as pool:
        list(pool.map(partial(_drain, call), names))


def deliver_now(call: Call) -> Queues:
    """For a command, since there may be no server to do it."""
    run_if_due(call, replace(deliver, every=0))
    return notification_queues.function(call)


@operation("GET", "/notifications", "reader")
def notification_queues(call: Call) -> Queues:
    """What each destination has been sent and is still owed."""
    settings = call.settings.notifications
    queues = {name: Queue(name) for name in settings.destinations}
    counts = select(_d.destination, _d.state, func.count(), func.min(_d.event_id))
    with call.store.read() as db:
        for name, state, count, oldest in db.execute(counts.group_by(_d.destination, _d.state)).all():
            queue = queues.setdefault(name, Queue(name))
            if state == "delivered":
                queue.delivered = count
            elif state == "waiting":
                error, due_at = db.execute(select(_d.error, _d.due_at).where(_one(name, oldest))).one()
                queue.waiting, queue.error = count, error
                queue.next_attempt = format_instant(max(due_at, call.now()))
        directory = Directory(db, settings)
        teams = [team for team in db.scalars(select(unreached.c.team)) if not directory.destinations_of(team)]
    return Queues([queues[name] for name in sorted(queues)], sorted(teams))


@operation("POST", "/notifications/retry", "writer")
def retry_notifications(call: Call) -> Queues:
    """Try every waiting notice now, without waiting out its pause."""
    with call.store.housekeeping() as db:
        db.execute(update(deliveries).where(_WAITING).values(due_at=0))
    return deliver_now(call)


@operation("POST", "/notifications/discard", "admin")
def discard_notifications(call: Call, destination: str) -> int:
    """Give up on what a destination is owed. Returns how many notices that was."""
    waiting = update(deliveries).where(_WAITING, _d.destination == destination)
    with call.store.write() as write:
        count = write.db.execute(waiting.values(state="discarded")).rowcount
        if not count:
            raise NotFound(f"Nothing waits for {destination}. See `headwater notifications status`.")
        record_change(write, call.principal, "notifications.discarded", destination, {"count": count})
    return count


def _drain(call: Call, name: str) -> None:
    query = select(outbox, _d.attempts, _d.error).join(deliveries, _d.event_id == outbox.c.id)
    query = query.where(_WAITING, _d.destination == name, _d.due_at <= call.now())
    with call.store.read() as db:
        rows = db.execute(query.order_by(_d.event_id).limit(_SENT_PER_RUN)).all()
    for row in rows:
        outcome = _attempt(call, name, row)
        with call.store.housekeeping() as db:
            db.execute(
                update(deliveries).where(_one(name, row.id)), {"attempts": row.attempts + 1, **outcome}
            )
        if outcome.get("holds_back"):
            return


def _attempt(call: Call, name: str, row: Row[*tuple[Any, ...]]) -> dict[str, object]:
    settings = call.settings.notifications
    event = GovernanceEvent(row.id, row.at, row.kind, row.subject, msgspec.json.decode(row.detail))
    reached = (row.error or "").partition(_REACHED)[2].split()
    try:
        if not (destination := settings.allowed(name)):
            raise Unavailable("It is no longer in the configuration. Put it back, or discard its notices.")
        send(settings, destination, notice_of(event), call.now(), reached)
    except HeadwaterError as error:
        reached += error.reached if isinstance(error, PartlyDelivered) else []
        return {
            "due_at": call.now() + pause_after(error, row.attempts, LONGEST_PAUSE),
            "holds_back": not isinstance(error, Refused),
            "error": f"{error}{_REACHED}{' '.join(reached)}" if reached else str(error),
        }
    return {"state": "delivered", "error": None}


def _one(destination: str, event_id: int) -> ColumnElement[bool]:
    return (_d.destination == destination) & (_d.event_id == event_id)
