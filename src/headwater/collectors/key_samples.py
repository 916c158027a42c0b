"""Candidate keys from a file or a stretch of a topic. This runs beside the data, and keeps no value."""

import io
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Any

import fastavro
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from google.protobuf.json_format import MessageToDict

from headwater.gate.files.reading import open_records
from headwater.governance.keys.trial import key_bytes
from headwater.kafka.clients import REQUEST_SECONDS, Connection
from headwater.model.errors import HeadwaterError, InvalidInput, NotFound, Unavailable
from headwater.model.fields import Field
from headwater.schemas.base import Schema
from headwater.schemas.protobuf import ProtobufSchema

Keys = list[bytes | None]
Decoder = Callable[[bytes], Any]
_HARMLESS = (KafkaError._PARTITION_EOF, KafkaError.GROUP_AUTHORIZATION_FAILED)
"""The sampler joins no group, so it needs no right to one."""


def keys_in_file(path: Path, key: Sequence[str], limit: int) -> Keys:
    """Of the first `limit` records of any file that `validate` reads."""
    keys: Keys = []
    with closing(open_records(path, [Field(name, "string") for name in key])) as file:
        for row in islice(file, limit):
            if not isinstance(row.record, Mapping):
                place = f"{path}:{row.line}" if row.line else f"{path}, record {row.number}"
                raise InvalidInput(f"{place}: this record cannot be read. Correct it or leave it out.")
            keys.append(key_bytes(row.record, key))
    return keys


def keys_in_topic(
    connection: Connection,
    topic: str,
    key: Sequence[str],
    limit: int,
    schema_with_id: Callable[[int], Schema],
    between: tuple[int | None, int | None] = (None, None),
) -> tuple[Keys, int]:
    """Of about the last `limit` records between two times, in time order; and the topic's partitions."""
    decoder_for = cache(lambda id: _decoder(schema_with_id(id)))
    with closing(connection.consumer("headwater-key-trial", {"enable.partition.eof": True})) as consumer:
        try:
            stretches = _stretches(consumer, topic, between, limit)
            timed = [
                (message.timestamp()[1], key_bytes(_record(message, value, decoder_for), key))
                for message in _messages(consumer, topic, stretches)
                if (value := message.value()) is not None
            ]
        except KafkaException as problem:
            raise connection.failure(f"read the topic {topic}", problem) from None
    return [one for _, one in sorted(timed, key=lambda pair: pair[0])], len(stretches)


def _stretches(
    consumer: Consumer, topic: str, between: tuple[int | None, int | None], limit: int
) -> list[range]:
    """Each partition gives the same share of its records, so that the present key causes no bias."""
    described = consumer.list_topics(topic, timeout=REQUEST_SECONDS).topics[topic]
    if described.error and described.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
        raise NotFound(f"Kafka has no topic {topic}. See `headwater kafka topics`.")
    if described.error:
        raise KafkaException(described.error)

    def offset_at(number: int, moment: int | None, otherwise: int, end: int) -> int:
        if moment is None:
            return otherwise
        (found,) = consumer.offsets_for_times(
            [TopicPartition(topic, number, max(moment // 1000, 0))], REQUEST_SECONDS
        )
        return found.offset if found.offset >= 0 else end

    whole = []
    for number in range(len(described.partitions)):
        start, end = consumer.get_watermark_offsets(TopicPartition(topic, number), REQUEST_SECONDS)
        whole.append(
            range(offset_at(number, between[0], start, end), offset_at(number, between[1], end, end))
        )
    share = min(limit / max(sum(map(len, whole)), 1), 1)
    return [stretch[len(stretch) - ceil(len(stretch) * share) :] for stretch in whole]


def _messages(consumer: Consumer, topic: str, stretches: Sequence[range]) -> Iterator[Message]:
    left = {number: stretch for number, stretch in enumerate(stretches) if stretch}
    consumer.assign([TopicPartition(topic, number, stretch.start) for number, stretch in left.items()])
    heard_at = time.monotonic()
    while left:
        if time.monotonic() - heard_at > REQUEST_SECONDS:
            raise Unavailable(f"Kafka stopped sending the records of {topic}. Try again.")
        for message in consumer.consume(1000, 0.2):
            error, number, offset = message.error(), message.partition() or 0, message.offset() or 0
            if error and error.code() not in _HARMLESS:
                raise KafkaException(error)
            if number not in left or (error and error.code() != KafkaError._PARTITION_EOF):
                continue
            heard_at = time.monotonic()
            if not error and offset in left[number]:
                yield message
            if error or offset >= left[number].stop - 1:
                del left[number]
                consumer.pause([TopicPartition(topic, number)])


def _record(message: Message, value: bytes, decoder_for: Callable[[int], Decoder]) -> Mapping[str, Any]:
    try:
        is_framed = value[:1] == b"\0" and len(value) >= 5
        record = decoder_for(int.from_bytes(value[1:5]))(value[5:]) if is_framed else json.loads(value)
    except HeadwaterError:
        raise
    except Exception:  # Each decoder fails in its own ways, and its words may quote the record.
        record = None
    if not isinstance(record, dict):
        raise InvalidInput(
            f"Offset {message.offset()} of partition {message.partition()} is neither a JSON object nor a "
            "record with a schema id. Choose another range, or give a sample file."
        )
    return record


def _decoder(schema: Schema) -> Decoder:
    if isinstance(schema, ProtobufSchema):
        return lambda payload: _protobuf(schema, io.BytesIO(payload))
    if schema.format == "AVRO":
        parsed = fastavro.parse_schema(json.loads(schema.formatted("resolved")))
        return lambda payload: fastavro.schemaless_reader(io.BytesIO(payload), parsed, None)
    return json.loads


def _protobuf(schema: ProtobufSchema, payload: io.BytesIO) -> dict[str, Any]:
    """The message's place in its file comes first, in Avro's encoding of numbers."""
    count: Any = fastavro.schemaless_reader(payload, "int", None)
    place: list[Any] = [fastavro.schemaless_reader(payload, "int", None) for _ in range(count)]
    message = schema.message_class(schema.message_at(place)).FromString(payload.read())
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
