"""What changed upstream of a dataset in a window of time, nearest first."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, get_args

import msgspec
from msgspec import Struct
from sqlalchemy import func, select

from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.impact.changes import changes_between
from headwater.lineage.checkers import checkers_of
from headwater.lineage.datasets import schema_history
from headwater.lineage.documents import load_names
from headwater.lineage.edges import described_edges
from headwater.lineage.facts import TOLERATED_INVALID_SHARE, RunDetails
from headwater.lineage.finding import find
from headwater.lineage.graph import Graph, open_graph
from headwater.lineage.pruning.horizon import horizon_of
from headwater.lineage.runs import as_seen, gather
from headwater.lineage.tables import edges, observations
from headwater.model.errors import InvalidInput
from headwater.model.names import Name
from headwater.model.text import counted
from headwater.model.time import FOREVER, format_instant, parse_instant, parse_moment
from headwater.store.bulk import rows_where_in

CauseKind = Literal["quality-drop", "deployment", "schema-change", "swap", "failed-run", "edge-change"]
_KIND_ORDER: tuple[CauseKind, ...] = get_args(CauseKind)
_SHOWN_PER_CAUSE = 4
_decode_details = msgspec.json.Decoder(RunDetails).decode


class Cause(Struct):
    kind: CauseKind
    at: str
    distance: int
    """0 for the dataset itself and the jobs that write it."""
    subject: Name
    summary: str
    old_version: str | None = None
    version: str | None = None
    old_commit: str | None = None
    commit: str | None = None
    run_id: str | None = None


class Explanation(Struct):
    dataset: Name
    since: str
    until: str | None
    causes: list[Cause]
    unversioned_jobs: list[str]
    """Upstream jobs that report no version or commit, whose deployments cannot be seen."""
    complete: bool = True
    """False where the caller's view ends before the sources do, or the window starts before `horizon`."""
    horizon: str | None = None
    """Set if the window starts before it. Failed runs and quality reports from before then were pruned."""


@operation("GET", "/why", "browse")
def why(call: Call, dataset: str, since: str, until: str | None = None) -> Explanation:
    """Upstream deployments, schema changes, edge changes and failed runs in a window, nearest first."""
    start, end = parse_moment(since, call.now()), parse_moment(until, call.now()) if until else FOREVER - 1
    if end < start:
        raise InvalidInput("The window ends before it starts. Swap --since and --until.")
    with open_graph(call) as graph:
        window = _Window(graph, find(graph, dataset), start, end)
        causes, horizon = list(window.causes()), horizon_of(graph.db)
    causes.sort(
        key=lambda c: (c.distance, _KIND_ORDER.index(c.kind), -parse_instant(c.at), c.subject, c.summary)
    )
    pruned = format_instant(horizon) if horizon and start < horizon else None
    complete = not pruned and all(map(graph.visibility.sees_sources_of, window.datasets))
    ended = format_instant(end) if until else None
    return Explanation(
        window.dataset, format_instant(start), ended, causes, sorted(window.unversioned), complete, pruned
    )


class _Window:
    def __init__(self, graph: Graph, dataset: Name, start: int, end: int) -> None:
        self.graph, self.db, self.dataset, self.start, self.end = graph, graph.db, dataset, start, end
        self.datasets = {dataset: 0}
        self.jobs: dict[Name, int] = {}
        self.unversioned: list[str] = []
        self._gather_upstream()

    def _gather_upstream(self) -> None:
        """Over edges valid at any time in the window: one that ended in it may be the very cause."""
        query = (
            select(edges.c.source_id, edges.c.target_id, edges.c.job_id)
            .distinct()
            .where(self.graph.believed(edges))
        )
        query = query.where(edges.c.valid_from <= self.end, edges.c.valid_to >= self.start)
        frontier, distance = {self.dataset}, 0
        while frontier:
            rows = list(rows_where_in(self.db, query, edges.c.target_id, self.graph.ids_of(frontier)))
            rows = [row for row in rows if self.graph.visibility.sees_edge(*row)]
            names = load_names(self.db, (key for row in rows for key in row))
            self.jobs = {names[row.job_id]: distance for row in rows} | self.jobs
            frontier = {
                self.graph.identities.shown(names[row.source_id]) for row in rows
            } - self.datasets.keys()
            distance += 1
            self.datasets |= dict.fromkeys(frontier, distance)

    def causes(self) -> Iterator[Cause]:
        for job, distance in self.jobs.items():
            yield from self._deployments(job, distance)
            yield from self._failures(job, distance)
            yield from self._quality_drops(job, distance)
        for name, distance in self.datasets.items():
            yield from self._schema_changes(name, distance)
            yield from self._swaps(name, distance)
            for job in checkers_of(self.graph, name):
                yield from self._quality_drops(job, distance)
                yield from self._failed_checks(job, distance)
            yield from self._edge_changes(name, distance)

    def _within(self, at: int | None) -> bool:
        return at is not None and self.start <= at <= self.end

    def _deployments(self, job: Name, distance: int) -> Iterator[Cause]:
        column = observations.c
        versioned = select(column.at, column.run_id, column.details).where(
            column.subject_id == job.id,
            column.details.contains('"version":') | column.details.contains('"commit":'),
        )
        before = self.db.execute(
            versioned.where(column.at < self.start).order_by(column.at.desc()).limit(1)
        ).all()
        during = self.db.execute(
            versioned.where(column.at.between(self.start, self.end)).order_by(column.at, column.digest)
        )
        code: tuple[str | None, str | None] | None = None
        seen: set[tuple[str | None, ...]] = set()
        for row in (*before, *during):
            details = _decode_details(row.details)
            stated = (details.version, details.commit)
            # An old run that reports on beside a new one is no rollback.
            if stated == (None, None) or (row.run_id and (row.run_id, *stated) in seen):
                continue
            seen.add((row.run_id, *stated))
            if code and stated != code:
                summary = f"{job.name} went from {_code_words(code, stated)}"
                versions = (code[0], stated[0], code[1], stated[1])
                yield Cause(
                    "deployment", format_instant(row.at), distance, job, summary, *versions, row.run_id
                )
            code = stated
        if code is None:
            self.unversioned.append(job.name)

    def _failures(self, job: Name, distance: int) -> Iterator[Cause]:
        column = observations.c
        query = select(column.run_key, func.max(column.recorded_at)).group_by(column.run_key)
        query = query.where(column.subject_id == job.id, column.at.between(self.start, self.end))
        failed = self.db.execute(query.where(column.state.in_(("FAIL", "ABORT"))))
        for run in gather(self.db, {row[0]: row[1] for row in failed}):
            if run.ended_at and run.state != "COMPLETE":
                details = as_seen(run, self.graph).details
                summary = f"{job.name} {'failed' if run.state == 'FAIL' else 'was aborted'}"
                yield Cause(
                    kind="failed-run",
                    at=run.ended_at,
                    distance=distance,
                    subject=job,
                    summary=f"{summary}: {details.error}" if details.error else summary,
                    version=details.version,
                    commit=details.commit,
                    run_id=run.run_id,
                )

    def _quality_drops(self, job: Name, distance: int) -> Iterator[Cause]:
        """The first bad report of each run, and the first after each recovery."""
        column = observations.c
        query = select(column.at, column.run_id, column.details).order_by(column.at, column.digest)
        query = query.where(column.subject_id == job.id, column.at.between(self.start, self.end))
        shares: dict[str | None, float] = {}
        for row in self.db.execute(query.where(column.details.contains('"quality":'))):
            if quality := _decode_details(row.details).quality:
                before, share = shares.get(row.run_id), quality.invalid / quality.total
                shares[row.run_id] = share
                if share > TOLERATED_INVALID_SHARE >= (before or 0):
                    worst = max(sorted(quality.by_rule), key=quality.by_rule.__getitem__, default=None)
                    summary = f"at {job.name}, {share:.1%} of records were invalid"
                    summary += "" if before is None else f", up from {before:.1%}"
                    summary += f", mostly by {worst}" if worst else ""
                    yield Cause(
                        "quality-drop", format_instant(row.at), distance, job, summary, run_id=row.run_id
                    )

    def _failed_checks(self, job: Name, distance: int) -> Iterator[Cause]:
        """Those that count no rows, such as of freshness or of a schema."""
        column = observations.c
        query = select(column.at, column.run_id, column.details).where(column.subject_id == job.id)
        for row in self.db.execute(query.where(column.at.between(self.start, self.end))):
            details = _decode_details(row.details)
            counted = details.quality.by_rule if details.quality else {}
            if failed := [
                r for r, was in (details.checks or {}).items() if was == "fail" and r not in counted
            ]:
                summary = f"at {job.name}, checks failed: {', '.join(failed[:_SHOWN_PER_CAUSE])}"
                yield Cause("quality-drop", format_instant(row.at), distance, job, summary, run_id=row.run_id)

    def _schema_changes(self, name: Name, distance: int) -> Iterator[Cause]:
        histories = defaultdict(list)
        for version in schema_history(self.graph, name):
            histories[version.of].append(version)
        summaries: dict[tuple[str, str], Cause] = {}
        for old, new in (pair for history in histories.values() for pair in pairwise(history)):
            if not self._within(parse_instant(new.valid_from)):
                continue
            if new.dropped or old.dropped:
                summary = f"{name.name} was {'dropped' if new.dropped else 'created again'}"
            elif changes := changes_between(old.fields or (), new.fields or ()):
                summary = f"in {name.name}, {_few(list(map(str, changes)))}"
            else:
                continue
            cause = Cause("schema-change", new.valid_from, distance, name, summary, old.label, new.label)
            summaries[new.valid_from, summary] = cause
        yield from summaries.values()

    def _swaps(self, name: Name, distance: int) -> Iterator[Cause]:
        for member, incarnation in self.graph.identities.dataset(name).incarnations.items():
            if incarnation.since is not None and self._within(incarnation.since):
                summary = f"{member.name} became the active name of its dataset"
                yield Cause("swap", format_instant(incarnation.since), distance, name, summary)

    def _edge_changes(self, name: Name, distance: int) -> Iterator[Cause]:
        query = select(edges).where(
            self.graph.believed(edges), edges.c.target_id.in_(self.graph.ids_of([name]))
        )
        turning = edges.c.valid_from.between(self.start, self.end) | edges.c.valid_to.between(
            self.start, self.end
        )
        sees = self.graph.visibility.sees_edge
        rows = [r for r in self.db.execute(query.where(turning)) if sees(r.source_id, r.target_id, r.job_id)]
        turns: dict[tuple[int, Name], dict[str, set[str]]] = defaultdict(
            lambda: {"began": set(), "ended": set()}
        )
        for row, edge in zip(rows, described_edges(self.graph, rows), strict=True):
            how = f"{edge.source} → {edge.target.field or (edge.subtype or 'rows').lower()}"
            for at, turn in ((row.valid_from, "began"), (row.valid_to, "ended")):
                if self._within(at):
                    turns[at, Name(edge.job_namespace, edge.job, "job")][turn].add(how)
        for (at, job), turned in turns.items():
            began, ended = turned["began"], turned["ended"]
            groups = {"began": began - ended, "ended": ended - began, "changed": began & ended}
            parts = (
                f"{counted(len(hows), 'edge')} {turn} ({_few(sorted(hows))})"
                for turn, hows in groups.items()
                if hows
            )
            yield Cause(
                "edge-change",
                format_instant(at),
                distance,
                job,
                f"{job.name} into {name.name}: {', '.join(parts)}",
            )


def _code_words(old: tuple[str | None, str | None], new: tuple[str | None, str | None]) -> str:
    commits = f"{(old[1] or 'unknown')[:12]} to {(new[1] or 'unknown')[:12]}"
    if old[0] == new[0]:
        return f"commit {commits}"
    return f"{old[0] or 'unknown'} to {new[0] or 'unknown'}" + (
        f" (commit {commits})" if old[1] != new[1] else ""
    )


def _few(items: list[str]) -> str:
    rest = len(items) - _SHOWN_PER_CAUSE
    return "; ".join(items[:_SHOWN_PER_CAUSE]) + (f"; and {rest} more" if rest > 0 else "")
