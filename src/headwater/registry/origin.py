"""From a partition and an offset to the application that wrote the record, its code and its schema."""

from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import select

from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.impact.answers import Certainty
from headwater.lineage.facts import Observation, Offsets
from headwater.lineage.finding import find_physical
from headwater.lineage.fold.offsets import MAX_OFFSET, MAX_PARTITION, writers_of
from headwater.lineage.graph import Graph, open_graph
from headwater.lineage.pruning.horizon import horizon_of
from headwater.model.errors import InvalidInput
from headwater.model.names import Name
from headwater.model.time import format_instant
from headwater.registry import topics
from headwater.registry.subjects import MAX_NUMBER
from headwater.registry.tables import versions


class WrittenSchema(Struct):
    id: int
    subject: str | None = None
    version: int | None = None
    """None if no subject of the topic holds this id in Headwater's registry."""


class Producer(Struct):
    application: str
    version: str | None
    commit: str | None
    host: str | None
    run_id: str | None
    reported_at: str
    certainty: Certainty
    """Only possible where the range that it reported also holds offsets that it did not write."""
    schemas: list[WrittenSchema]
    """The record has one of these."""


class Origin(Struct):
    topic: Name
    partition: int
    offset: int
    producers: list[Producer]
    """The latest first. There are several if ranges overlap, or if the topic was made again."""
    horizon: str | None = None
    """Most reports from before this time were pruned."""


@operation("GET", "/kafka/origin", "reader")
def origin(
    call: Call, topic: str, partition: Annotated[int, Meta(ge=0)], offset: Annotated[int, Meta(ge=0)]
) -> Origin:
    """Who wrote the record at an offset: application, version, commit, host and schema."""
    if not (0 <= partition <= MAX_PARTITION and 0 <= offset <= MAX_OFFSET):
        raise InvalidInput("Kafka has no such partition or offset. Give the numbers that a consumer shows.")
    with open_graph(call) as graph:
        name = find_physical(graph, topic)
        # A merged dataset's other topics have offsets of their own.
        spellings = graph.identities.spellings(graph.identities.canonical(name))
        found = writers_of(graph.db, {spelling.id for spelling in spellings}, partition, offset)
        found.sort(key=lambda pair: (-pair[0].at, pair[0].digest))
        subjects = _subjects(graph, spellings)
        producers = [_producer(graph, event, stated, subjects) for event, stated in found]
        pruned = format_instant(horizon) if (horizon := horizon_of(graph.db)) else None
        return Origin(graph.identities.canonical(name), partition, offset, producers, pruned)


def _subjects(graph: Graph, spellings: list[Name]) -> list[str]:
    placed = (placement for name in spellings for placement in topics.of_dataset(graph.db, name))
    return [placement.subject for placement in placed if placement.part == "value"]


def _producer(graph: Graph, event: Observation, stated: Offsets, subjects: list[str]) -> Producer:
    details = event.details
    wrote_all = stated.records in (None, (stated.end or 0) - (stated.start or 0))
    return Producer(
        application=event.subject.name,
        version=details.version,
        commit=details.commit,
        host=(details.environment or {}).get("host"),
        run_id=event.run_id,
        reported_at=format_instant(event.at),
        certainty="certain" if wrote_all else "possible",
        schemas=[_schema(graph, id, subjects) for id in stated.schemas if 0 < id <= MAX_NUMBER],
    )


def _schema(graph: Graph, id: int, subjects: list[str]) -> WrittenSchema:
    v = versions.c
    query = select(v.subject, v.version).where(v.subject.in_(subjects), v.id == id)
    row = graph.db.execute(query.order_by(v.deleted, v.version.desc(), v.subject)).first()
    return WrittenSchema(id, *row) if row else WrittenSchema(id)
