"""A bounded range of a topic's committed records. No offset is committed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import pyarrow as pa
from confluent_kafka import Consumer, KafkaException, TopicPartition

from headwater.catalog.query.source import Source
from headwater.gate.decoding.any_schema import KEY
from headwater.gate.relay.topics import partitions_of
from headwater.gate.values import jsonable
from headwater.kafka.clients import REQUEST_SECONDS, Connection
from headwater.model.errors import NotFound
from headwater.model.text import counted
from headwater.privacy.erasers.kafka.records import READING, Decoding, messages_within

Spans = dict[int, tuple[int, int]]
"""By partition, the first offset and the one after the last."""
PLACE = {"__partition": pa.int32(), "__offset": pa.int64(), "__timestamp": pa.timestamp("ms", "UTC")}


@dataclass(frozen=True)
class Range:
    records: int = 10_000
    since: int | None = None
    until: int | None = None


def topic_source(
    connection: Connection, topic: str, decoding: Decoding, bounds: Range, known: list[str]
) -> Source:
    consumer = connection.consumer("headwater-query", READING | {"isolation.level": "read_committed"})
    try:
        if not (partitions := partitions_of(connection.admin(), topic)):
            raise NotFound(f"Kafka at {connection.bootstrap} has no topic {topic}. Scan the cluster again.")
        asked = {number: _span(consumer, topic, number, bounds) for number in range(partitions)}
        spans = _newest(asked, bounds.records)
        records = [decoding.record(message) for message in messages_within(consumer, topic, spans)]
    except KafkaException as problem:
        raise connection.failure(f"read {topic}", problem) from None
    finally:
        consumer.close()
    notes = []
    if spans != asked:
        notes.append(
            f"only the newest {bounds.records:,} offsets were read. Raise --records, or narrow --since."
        )
    if undecoded := sum(not record.is_decoded for record in records):
        notes.append(f"{counted(undecoded, 'record')} could not be decoded, and left out.")
    rows = []
    for message, fields, is_decoded in records:
        at = message.timestamp()[1]
        if is_decoded and message.value() is not None and _is_within(at * 1000, bounds):
            rows.append(fields | dict(zip(PLACE, (message.partition(), message.offset(), at), strict=True)))
    own = dict.fromkeys(name for row in rows for name in row if name != KEY and name not in PLACE)
    spelt = {name.lower() for name in own}
    names = [
        *own,
        *(path for path in known if "." not in path and path not in spelt and path != KEY),
        KEY,
        *PLACE,
    ]
    table = pa.table({name: _column([row.get(name) for row in rows], PLACE.get(name)) for name in names})
    paths = {path for row in rows for path in _paths(row)}
    return Source(
        table.schema, lambda columns, _: table.select(columns).to_batches(), None, tuple(paths), tuple(notes)
    )


def _is_within(at: int, bounds: Range) -> bool:
    return (bounds.since is None or at >= bounds.since) and (bounds.until is None or at < bounds.until)


def _span(consumer: Consumer, topic: str, number: int, bounds: Range) -> tuple[int, int]:
    start, end = consumer.get_watermark_offsets(TopicPartition(topic, number), REQUEST_SECONDS)

    def offset_at(time: int | None, otherwise: int) -> int:
        if time is None:
            return otherwise
        (found,) = consumer.offsets_for_times(
            [TopicPartition(topic, number, max(time // 1000, 0))], REQUEST_SECONDS
        )
        return end if found.offset < 0 else found.offset

    return offset_at(bounds.since, start), offset_at(bounds.until, end)


def _newest(spans: Spans, records: int) -> Spans:
    """Shared evenly; what a short partition leaves goes to the others."""
    kept, shortest_first = {}, sorted(spans.items(), key=lambda one: one[1][1] - one[1][0])
    for done, (number, (start, end)) in enumerate(shortest_first):
        share = min(end - start, records // (len(spans) - done))
        kept[number], records = (end - share, end), records - max(share, 0)
    return kept


def _column(cells: list[Any], kind: Any) -> Any:
    """Records that disagree on a field's type give JSON text."""
    try:
        array = pa.array(cells, kind)
        if "struct<>" not in str(array.type):
            return array.cast(pa.string()) if pa.types.is_null(array.type) else array
    except (pa.ArrowException, OverflowError, TypeError):
        pass
    texts = (
        c if c is None or isinstance(c, str) else msgspec.json.encode(jsonable(c)).decode() for c in cells
    )
    return pa.array(texts, pa.string())


def _paths(value: Any, parent: str = "") -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, member in value.items():
            yield f"{parent}{name}"
            yield from _paths(member, f"{parent}{name}.")
    elif isinstance(value, list):
        for item in value:
            yield from _paths(item, parent)
