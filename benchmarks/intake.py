"""Lineage events over HTTP, beside a bare route that only parses them."""

import uuid
from collections.abc import Iterator
from contextlib import closing
from itertools import count, islice
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import func, select

from benchmarks.bare import running_bare
from benchmarks.common import STORES, open_store, sampled, scaled, scratch_store
from benchmarks.figures import Figure, Target
from benchmarks.http_load import http_request, send_all
from benchmarks.runner import alone
from headwater.lineage.tables import edges, observations
from headwater.model.time import SECOND, format_instant, parse_instant
from headwater.store.database import Store
from tests.support.server import running_server

JOBS = 1000
EVENTS = 5000
CLIENTS = 32
BATCH_CLIENTS = 4
BATCH = 100
COLUMNS = 10
_NAMESPACE = "postgres://warehouse.example.com:5432"
_PRODUCER = "https://example.com/benchmark"
_START = parse_instant("2026-01-01")


def _facet(name: str, **content: Any) -> dict[str, Any]:
    return {
        "_producer": _PRODUCER,
        "_schemaURL": f"https://openlineage.io/spec/facets/{name}.json",
        **content,
    }


def _dataset(number: int, **facets: Any) -> dict[str, Any]:
    fields = [{"name": f"column_{column}", "type": "varchar"} for column in range(COLUMNS)]
    facets["schema"] = _facet("SchemaDatasetFacet", fields=fields)
    return {"namespace": _NAMESPACE, "name": f"bank.public.table_{number}", "facets": facets}


def run_event(number: int, job: int) -> dict[str, Any]:
    """Each has its own run and time. The jobs form a tree: each makes one table from another."""
    source = _dataset(job // 2)
    copied = {"type": "DIRECT", "subtype": "IDENTITY", "description": "", "masking": False}
    read = {"namespace": _NAMESPACE, "name": source["name"], "transformations": [copied]}
    fields = {f"column_{c}": {"inputFields": [{**read, "field": f"column_{c}"}]} for c in range(COLUMNS)}
    return {
        "eventType": "COMPLETE",
        "eventTime": format_instant(_START + number * SECOND),
        "producer": _PRODUCER,
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))},
        "job": {"namespace": "benchmark", "name": f"job_{job}"},
        "inputs": [source],
        "outputs": [_dataset(job + 1, columnLineage=_facet("ColumnLineageDatasetFacet", fields=fields))],
    }


class Phase(NamedTuple):
    name: str
    events: int
    requests: list[bytes]
    clients: int
    targets: tuple[Target, ...] = ()


def _phases(jobs: int, events: int) -> Iterator[Phase]:
    stream = (run_event(number, number % jobs) for number in count())

    def singly(total: int) -> list[bytes]:
        return [
            http_request("POST", "/api/v1/lineage", msgspec.json.encode(e)) for e in islice(stream, total)
        ]

    yield Phase("first-time jobs", jobs, singly(jobs), CLIENTS)
    yield Phase("known jobs", events, singly(events), CLIENTS, (Target("at least", 1000),))
    bodies = [msgspec.json.encode(list(islice(stream, BATCH))) for _ in range(2 * events // BATCH)]
    batches = [http_request("POST", "/api/v1/lineage/batch", body) for body in bodies]
    yield Phase("batches", len(batches) * BATCH, batches, BATCH_CLIENTS, (Target("at least", 3000),))


def _check_stored(store: Store, jobs: int, events: int) -> None:
    """After kill -9, so a rate counts only what was durable and in the graph."""
    with store.read() as db:
        found = (
            db.scalar(select(func.count()).select_from(observations)),
            db.scalar(select(func.count()).where(edges.c.target_field.is_not(None))),
        )
    if found != (events, jobs * COLUMNS):
        raise RuntimeError(f"{found} events and column edges were stored, not {(events, jobs * COLUMNS)}")


def _rate(port: int, phase: Phase) -> float:
    return phase.events / send_all(port, phase.requests, phase.clients).seconds


def run(scale: float) -> Iterator[Figure]:
    jobs = scaled(JOBS, scale)
    phases = list(_phases(jobs, sampled(EVENTS, scale, BATCH)))
    with running_bare() as server:
        baselines = [("bare route", _rate(server.port, phase)) for phase in phases]
    for kind, store_name in STORES.items():
        with scratch_store(kind) as env, closing(open_store(env)) as store:
            with running_server("--workers", 1, env=env) as server:
                rates = [_rate(server.port, phase) for phase in phases]
            _check_stored(store, jobs, sum(phase.events for phase in phases))
        for phase, rate, bare in zip(phases, rates, baselines, strict=True):
            yield Figure(f"{phase.name}, {store_name}", f"{jobs:,} jobs", rate, "/s", bare, phase.targets)


if __name__ == "__main__":
    alone(__file__)
