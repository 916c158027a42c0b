"""Thins the log before a horizon. What stays is the checkpoint: folding it gives the whole history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection, delete, func, select

from headwater.access.audit import record_change
from headwater.access.background import periodic
from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.lineage import log
from headwater.lineage.fold.apply import withdraw_claims
from headwater.lineage.fold.claims import event_order, run_key
from headwater.lineage.fold.offsets import forget_offsets
from headwater.lineage.pruning.heartbeats import Logged, thinned
from headwater.lineage.pruning.horizon import PRUNED, horizon_of
from headwater.lineage.pruning.repeats import Changes, Run, repeated_runs
from headwater.lineage.tables import edges, observations, schema_statements, schema_versions, slots
from headwater.model.errors import InvalidInput
from headwater.model.time import DAY, format_instant, parse_moment
from headwater.store.bulk import chunks, rows_where_in
from headwater.store.database import Write

_SUBJECTS_PER_CALL = 200
_EVENTS_PER_CALL = 200_000
_EVENTS_PER_WRITE = 2000
_o = observations.c
_ROWS = select(observations)
_CLOCKS = ("valid_from", "valid_to", "recorded_from", "recorded_to")
_SCHEMA_TIMES = select(schema_versions.c.valid_from)


class Pruned(Struct):
    horizon: str
    runs: int = 0
    """Whole runs, and design-time events."""
    events: int = 0
    """Theirs, and the heartbeats of runs that stay."""
    next: str | None = None
    """If there is more to look at, the `after` of the next call."""


@dataclass
class _Plan:
    subject: int
    last_seq: int
    runs: list[Run]
    heartbeats: list[int]


@operation("POST", "/lineage/prune", "admin")
def prune(
    call: Call,
    before: str,
    apply: bool = False,
    after: Annotated[str, Meta(pattern=r"^(-?[0-9]{1,19})?$")] = "",
) -> Pruned:
    """Count, or with `apply` remove, the runs before a time that changed nothing. Call again with `next`."""
    horizon = parse_moment(before, call.now())
    if horizon > call.now():
        raise InvalidInput(f"{before} is in the future. Give a past time, or a duration such as 90d.")
    query = select(_o.subject_id, func.count()).where(_o.at < horizon)
    if after:
        query = query.where(_o.subject_id > min(max(int(after), -(2**63)), 2**63 - 1))
    query = query.group_by(_o.subject_id).having(func.count() > 1).order_by(_o.subject_id)
    with call.store.read() as db:
        subjects = db.execute(query.limit(_SUBJECTS_PER_CALL)).all()
    pruned, read = Pruned(format_instant(horizon)), 0
    for position, (subject, count) in enumerate(subjects, 1):
        with call.store.read() as db:
            plan = _plan(db, subject, horizon)
        for runs, seqs in _steps(plan):
            if not apply or _remove(call, plan, runs, seqs, horizon):
                pruned.runs += len(runs)
                pruned.events += len(seqs)
        if (read := read + count) >= _EVENTS_PER_CALL or position == _SUBJECTS_PER_CALL:
            pruned.next = str(subject)
            break
    return pruned


def _plan(db: Connection, subject: int, horizon: int) -> _Plan:
    last_seq = db.scalar(select(func.max(_o.seq))) or 0
    events = thinned(_logged(db, subject), horizon)
    names = {
        dataset.name.id
        for lineage in {entry.event.lineage for run in events for entry in run.entries}
        for dataset in lineage.value.inputs + lineage.value.outputs
    }
    runs = repeated_runs(events, _changes(db, subject, names), horizon, last_seq)
    heartbeats = [seq for run in events for seq in run.heartbeats if seq != last_seq]
    return _Plan(subject, last_seq, runs, heartbeats)


def _logged(db: Connection, subject: int) -> Iterator[Logged]:
    """In event order, and a page at a time, since a streaming job has millions."""
    query = _ROWS.where(_o.subject_id == subject).order_by(_o.at).execution_options(yield_per=2000)
    entries = (
        Logged(row.seq, row.recorded_at, event)
        for rows in db.execute(query).partitions()
        for row, event in zip(rows, log.read(db, rows), strict=True)
    )
    for _, instant in groupby(entries, key=lambda entry: entry.event.at):
        yield from sorted(instant, key=lambda entry: event_order(entry.event))


def _changes(db: Connection, subject: int, name_ids: set[int]) -> Changes:
    own = select(slots.c.id).where(slots.c.job_id == subject)
    clocks = select(*(edges.c[name] for name in _CLOCKS)).where(edges.c.slot_id.in_(own)).distinct()
    rows = db.execute(clocks).all()
    said = schema_statements.c
    stated = db.execute(select(said.name_id, said.at).where(said.slot_id.in_(own))).all()
    named = name_ids | {row.name_id for row in stated}
    valid = {at for row in rows for at in row[:2]} | {row.at for row in stated}
    valid |= {row.valid_from for row in rows_where_in(db, _SCHEMA_TIMES, schema_versions.c.name_id, named)}
    return Changes(valid, {at for row in rows for at in row[2:]})


def _steps(plan: _Plan) -> Iterator[tuple[list[Run], list[int]]]:
    """Each is one short transaction. Heartbeats go first, so that no run is left as heartbeats alone."""
    for seqs in chunks(plan.heartbeats, _EVENTS_PER_WRITE):
        yield [], seqs
    for runs in chunks(plan.runs, _EVENTS_PER_WRITE // 2):
        yield runs, [entry.seq for run in runs for entry in run.events.entries]


def _remove(call: Call, plan: _Plan, runs: list[Run], seqs: list[int], horizon: int) -> bool:
    """False if a late event has overtaken the plan. The next pruning takes those."""
    keys = {run_key(run.events.entries[0].event) for run in runs} - {None}
    with call.store.write() as write:
        db = write.db
        # The addition keeps the planner on the few new rows, and off the subject's whole history.
        since = select(_o.at, _o.run_key).where(_o.subject_id + 0 == plan.subject, _o.seq > plan.last_seq)
        if any(row.at < horizon or row.run_key in keys for row in db.execute(since)):
            return False
        _advance(write, call, horizon)
        forget_offsets(db, log.read(db, list(rows_where_in(db, _ROWS, _o.seq, seqs))))
        withdraw_claims(db, [claim for run in runs for claim in run.claims])
        for some in chunks(seqs):
            db.execute(delete(observations).where(_o.seq.in_(some)))
    return True


def _advance(write: Write, call: Call, horizon: int) -> None:
    stated = horizon_of(write.db)
    if stated is None or stated < horizon:
        record_change(write, call.principal, PRUNED, "runs", {"horizon": format_instant(horizon)})


def prune_all(ask: Callable[..., Pruned], before: str, *, apply: bool) -> Iterator[Pruned]:
    """The totals after each call. `ask` runs an operation."""
    total = ask(prune, before, apply)
    yield total
    while total.next:
        more = ask(prune, total.horizon, apply, total.next)
        total = Pruned(total.horizon, total.runs + more.runs, total.events + more.events, more.next)
        yield total


@periodic("pruning", DAY, when=lambda call: call.settings.lineage.keep_runs)
def prune_old_runs(call: Call) -> None:
    if kept := call.settings.lineage.keep_runs:
        list(prune_all(lambda asked, *arguments: asked(call, *arguments), kept, apply=True))
