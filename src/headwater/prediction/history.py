"""Examples from the installation's past: a field went, and what ran next failed or did not."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from sqlalchemy import Connection, select, true

from headwater.config.settings import Settings
from headwater.impact.changes import changes_between
from headwater.incidents.ledger import incidents_where
from headwater.lineage.documents import load_documents, load_names
from headwater.lineage.fold.schema_history import Fields
from headwater.lineage.graph import Graph
from headwater.lineage.pruning.horizon import horizon_of
from headwater.lineage.tables import observations, schema_versions
from headwater.model.errors import TooLarge
from headwater.model.names import Name
from headwater.model.time import FOREVER, parse_instant
from headwater.prediction.cases import Case, case_of
from headwater.prediction.examples import Example
from headwater.prediction.surroundings import Surroundings

MAX_CHANGES = 5000
"""The latest are used."""


class Change(NamedTuple):
    at: int
    dataset: Name
    field: str


def past_examples(db: Connection, settings: Settings, window: int) -> list[Example]:
    """Oldest first, each on the graph as it was just before its change."""
    outcomes, examples = _Outcomes(db, window), []
    horizon = horizon_of(db) or -FOREVER
    # Before the horizon, the run after a change may be gone.
    for change in (one for one in _single_changes(db) if one.at >= horizon):
        graph = Graph(db, settings, as_of=change.at - 1)
        try:
            case = case_of(Surroundings(graph), graph.identities.shown(change.dataset), change.field)
        except TooLarge:
            continue
        if case and (broke := outcomes.after(change.at, case)):
            examples.append(Example(case, broke))
    return examples


def _single_changes(db: Connection) -> list[Change]:
    """Where several fields went at once, a failure cannot be laid on one of them."""
    versions = schema_versions.c
    query = select(versions.name_id, versions.valid_from, versions.fields)
    query = query.where(versions.recorded_to == FOREVER, versions.fields.is_not(None))
    rows = db.execute(query.order_by(versions.name_id, versions.valid_from)).all()
    pairs = [pair for _, own in groupby(rows, key=lambda row: row.name_id) for pair in pairwise(own)]
    fields = load_documents(db, (row.fields for pair in pairs for row in pair), Fields)
    names, changes = load_names(db, (old.name_id for old, _ in pairs)), []
    for old, new in pairs:
        found = changes_between(fields[old.fields].value, fields[new.fields].value)
        if len(gone := [one for one in found if one.kind in ("removed", "renamed")]) == 1:
            changes.append(Change(new.valid_from, names[new.name_id], gone[0].field))
    return sorted(changes)[-MAX_CHANGES:]


class _Outcomes:
    def __init__(self, db: Connection, window: int) -> None:
        self.db, self.window = db, window
        self.incidents: dict[str, list[int]] = defaultdict(list)
        for incident in incidents_where(db, true()):
            self.incidents[incident.subject].append(parse_instant(incident.opened_at))

    def after(self, at: int, case: Case) -> dict[int, bool]:
        makers: dict[Name, set[Name]] = defaultdict(set)
        for flow in (flow for flows in case.readers.values() for flow in flows):
            makers[flow.target].add(flow.job)
        broke = {}
        for position in case.asked:
            name = case.names[position]
            runs = [failed for job in makers[name] for failed in self._next_run_failed(job, at)]
            opened = (when for one in (name, *makers[name]) for when in self.incidents.get(str(one), ()))
            if any(at <= when <= at + self.window for when in opened):
                broke[position] = True
            elif runs:
                broke[position] = any(runs)
        return broke

    def _next_run_failed(self, job: Name, at: int) -> Iterator[bool]:
        """Nothing if it did not run, or was failing already."""
        run = observations.c
        ended = (
            select(run.state).where(run.subject_id == job.id, run.state.in_(("COMPLETE", "FAIL"))).limit(1)
        )
        before = self.db.scalar(ended.where(run.at < at).order_by(run.at.desc()))
        after = self.db.scalar(ended.where(run.at.between(at, at + self.window)).order_by(run.at))
        if after and before != "FAIL":
            yield after == "FAIL"
