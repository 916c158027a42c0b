"""Counts what was logged, and keeps each application's edges to the statements that it still runs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select

from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.collectors.querylogs.model import Batch, Cursor, Query, Session, Usage
from headwater.collectors.querylogs.tables import log_cursors, logged_queries
from headwater.lineage import intake
from headwater.lineage.events.interpret import observation
from headwater.lineage.events.naming import dataset_name
from headwater.lineage.facts import Description, ExplicitLineage, Lineage, Observation, StatedEdge
from headwater.lineage.tables import observations
from headwater.model.errors import Conflict
from headwater.model.names import Name, stable_id
from headwater.model.time import format_instant, parse_duration
from headwater.sql.results import Script
from headwater.store.bulk import insert_rows, rows_where_in, upsert

ORIGIN = "query-log"
CONFIDENCE = 0.9
"""A log does not say all that a name depends on, such as synonyms or a role's own search path."""
_QUERIES = select(logged_queries)
_decode_query = msgspec.json.Decoder(Query).decode

Groups = dict[str, list[tuple[int, Query]]]
"""The queries that are stated together, each with when it was first seen."""


class Recorded(Struct):
    new: int
    aged_out: int


class LoggedQuery(Struct):
    application: str
    namespace: str
    database: str
    log: str
    fingerprint: str
    executions: int
    first_seen: str
    last_seen: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]
    sql: str | None


def job_of(session: Session) -> Name:
    return Name(f"app://{session.namespace.rpartition('://')[2]}", session.application, "job")


@operation("GET", "/query-logs/cursors", "writer")
def cursors_for(call: Call, head: str) -> list[Cursor]:
    """How far the logs that begin alike have been read, furthest first."""
    with call.store.read() as db:
        documents = db.scalars(select(log_cursors.c.document).where(log_cursors.c.head == head))
        return sorted((msgspec.json.decode(one, type=Cursor) for one in documents), key=lambda c: -c.offset)


@operation("POST", "/query-logs/record", "writer")
def record_queries(call: Call, batch: Batch) -> Recorded:
    """Count logged statements and move their log's cursor, in one transaction."""
    with call.store.write() as write:
        db = write.db
        if batch.after:
            _move_cursor(db, batch.before, batch.after)
        ledger = _Ledger(db, batch, write.now)
        ledger.count()
        for namespace in {usage.session.namespace for usage in batch.usages}:
            ledger.age(namespace, parse_duration(call.settings.query_logs.stale_after))
        intake.record(write, call.principal, list(ledger.restatements()))
        return Recorded(ledger.new, ledger.aged_out)


@operation("GET", "/query-logs/queries", "reader")
def list_queries(call: Call, application: str | None = None, limit: int = 50) -> list[LoggedQuery]:
    """Logged statements, without their values, the most often run first."""
    c = logged_queries.c
    query = _QUERIES.order_by(c.executions.desc(), c.session_id, c.fingerprint)
    if application:
        query = query.where(c.application == application)
    with call.store.read() as db:
        return [_listed(row) for row in db.execute(query.limit(min(max(limit, 0), 1_000_000)))]


def _listed(row: Row[*tuple[Any, ...]]) -> LoggedQuery:
    query, session = _decode_query(row.query), msgspec.json.decode(row.session, type=Session)
    return LoggedQuery(
        row.application,
        row.namespace,
        session.database,
        row.feed.partition(":")[0],
        row.fingerprint,
        row.executions,
        format_instant(row.first_seen),
        format_instant(row.last_seen),
        query.reads,
        query.writes,
        query.statement.text if query.statement else None,
    )


def _move_cursor(db: Connection, before: Cursor | None, after: Cursor) -> None:
    def at(cursor: Cursor) -> ColumnElement[bool]:
        return (log_cursors.c.head == cursor.head) & (log_cursors.c.tail == cursor.tail)

    was_moved = before is not None and not db.execute(delete(log_cursors).where(at(before))).rowcount
    if was_moved or db.execute(select(log_cursors.c.head).where(at(after))).first():
        raise Conflict("Another process has read this part of the log meanwhile. Let only one follow it.")
    insert_rows(db, log_cursors, [(after.head, after.tail, msgspec.json.encode(after).decode())])


class _Ledger:
    def __init__(self, db: Connection, batch: Batch, now: int) -> None:
        self.db, self.batch, self.now = db, batch, now
        self.new = self.aged_out = 0
        self._before: dict[int, tuple[Session, Groups]] = {}
        """Of the sessions whose statements this batch adds to or takes from."""
        self._newest = 0

    def count(self) -> None:
        by_session: dict[Session, list[Usage]] = defaultdict(list)
        for usage in self.batch.usages:
            by_session[usage.session].append(usage)
        for session, usages in by_session.items():
            self._count(stable_id(self.batch.feed, session), session, usages)

    def _count(self, key: int, session: Session, usages: list[Usage]) -> None:
        c = logged_queries.c
        fingerprints = [usage.query.fingerprint for usage in usages]
        found = rows_where_in(self.db, _QUERIES.where(c.session_id == key), c.fingerprint, fingerprints)
        known, rows, failed = {row.fingerprint: row for row in found}, [], []
        place = (self.batch.feed, session.namespace, session.application, _json(session))
        for usage in usages:
            old, added = known.get(usage.query.fingerprint), usage.count
            # One record with a wrong clock must not age out all the others.
            first, last = min(usage.first_seen, self.now), min(usage.last_seen, self.now)
            # A total that fell was reset meanwhile.
            if old and self.batch.is_cumulative and usage.count >= old.last_total:
                added -= old.last_total
            total = added + (old.executions if old else 0)
            if not added or (total <= 0 and not old):
                continue
            if not old or total <= 0:
                self._remember(key, session)
            self._newest, self.new = max(self._newest, last), self.new + (not old)
            if total <= 0:
                failed.append(usage.query.fingerprint)
            seen = (old.first_seen, max(last, old.last_seen)) if old else (first, last)
            query = old.query if old else _json(usage.query)
            rows.append((key, usage.query.fingerprint, *place, query, total, usage.count, *seen))
        upsert(self.db, logged_queries, rows)
        if failed:
            self.db.execute(delete(logged_queries).where(c.session_id == key, c.fingerprint.in_(failed)))

    def age(self, namespace: str, stale_after: int) -> None:
        """Against the feed's own newest record, so a log that is no longer read ends nothing."""
        c = logged_queries.c
        of_feed = (c.feed == self.batch.feed) & (c.namespace == namespace)
        newest = self.db.scalar(select(func.max(c.last_seen)).where(of_feed)) or 0
        stale = of_feed & (c.last_seen < newest - stale_after)
        for key, session in self.db.execute(select(c.session_id, c.session).where(stale).distinct()).all():
            self._remember(key, msgspec.json.decode(session, type=Session))
        self.aged_out += self.db.execute(delete(logged_queries).where(stale)).rowcount

    def _remember(self, key: int, session: Session) -> None:
        if key not in self._before:
            self._before[key] = session, self._groups(key)

    def _groups(self, key: int) -> Groups:
        c = logged_queries.c
        query = select(c.first_seen, c.query).where(c.session_id == key).order_by(c.first_seen, c.fingerprint)
        return _grouped([(first_seen, _decode_query(text)) for first_seen, text in self.db.execute(query)])

    def restatements(self) -> Iterator[Observation]:
        for key, (session, before) in self._before.items():
            after, job = self._groups(key), job_of(session)
            latest = select(observations.c.producer, func.max(observations.c.at))
            latest = latest.where(observations.c.subject_id == job.id).group_by(observations.c.producer)
            stated_at = {row[0]: row[1] for row in self.db.execute(latest)}
            for name in sorted(before.keys() | after.keys()):
                old, new = before.get(name, []), after.get(name, [])
                if old != new:
                    producer = f"urn:headwater:{ORIGIN}:{stable_id(key, name)}"
                    began = min((first_seen for first_seen, _ in {*new} - {*old}), default=self._newest)
                    at = max(began, stated_at.get(producer, 0) + 1)
                    lineage = _lineage(session, job, [query for _, query in new])
                    about = (Description(job, "jobType", "APPLICATION"),)
                    yield observation("job", job, producer, at, lineage, descriptions=about)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _grouped(queries: Sequence[tuple[int, Query]]) -> Groups:
    """By their tables, so that a new statement restates few others. Temporary tables tie theirs together."""
    temporary = {query.temporary for _, query in queries if query.temporary}
    groups: Groups = defaultdict(list)
    for first_seen, query in queries:
        is_tied = query.temporary or temporary.intersection((*query.reads, *query.writes))
        groups["" if is_tied else _json((query.reads, query.writes))].append((first_seen, query))
    return groups


def _in_working_order(queries: Sequence[Query]) -> list[Query]:
    """Each temporary table is made and filled before it is read. Logged times are too coarse to tell."""
    ordered = sorted(queries, key=lambda query: query.temporary is None)
    temporary = {query.temporary for query in ordered if query.temporary}
    needs: dict[object, list[object]] = defaultdict(list)
    for query in ordered if temporary else ():
        needs[query] += [("made", table) for table in query.writes if table != query.temporary]
        needs[query] += [("filled", table) for table in query.reads if table not in query.writes]
        needs["made", query.temporary].append(query)
        for table in sorted(temporary.intersection((query.temporary, *query.writes))):
            needs["filled", table].append(query)
    return [step for step in _after_their_needs(ordered, needs) if isinstance(step, Query)]


def _after_their_needs(steps: Sequence[object], needs: dict[object, list[object]]) -> Iterator[object]:
    """Depth first. A cycle is cut where it closes."""
    seen: set[object] = set()
    path: list[tuple[object, Iterator[object]]] = [(None, iter(steps))]
    while path:
        if (step := next((one for one in path[-1][1] if one not in seen), None)) is None:
            yield path.pop()[0]
        else:
            seen.add(step)
            path.append((step, iter(needs.get(step, ()))))


def _lineage(session: Session, job: Name, queries: Sequence[Query]) -> Lineage:
    statements = (query.statement for query in _in_working_order(queries) if query.statement)
    if numbered := tuple(replace(one, line=line) for line, one in enumerate(statements, start=1)):
        script = Script(
            numbered, session.dialect, session.search_path, database=session.database, confidence=CONFIDENCE
        )
        return Lineage(script=script, sql_namespace=session.namespace, origin=ORIGIN)
    return Lineage(explicit=tuple(_explicit(session.namespace, job, queries)), origin=ORIGIN)


def _explicit(namespace: str, job: Name, queries: Iterable[Query]) -> Iterator[ExplicitLineage]:
    into: dict[Name, dict[StatedEdge, None]] = defaultdict(dict)
    for edge in (edge for query in queries for edge in query.edges):
        source = dataset_name(namespace, edge.source)
        target = dataset_name(namespace, edge.target) if edge.target else job
        stated = StatedEdge(source, edge.source_field, target, edge.target_field, edge.kind)
        into[target][replace(stated, confidence=CONFIDENCE)] = None
    return (ExplicitLineage(target, tuple(edges)) for target, edges in into.items())
