"""Reading a whole topic, each record by the schema that wrote it."""

import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from headwater.gate.decoding.any_schema import KEY, AnySchema
from headwater.gate.relay.letters import headers_of
from headwater.kafka.clients import REQUEST_SECONDS, Connection
from headwater.model.errors import Unavailable

READING: dict[str, Any] = {"enable.partition.eof": True, "fetch.wait.max.ms": 10}
_BATCH = 10_000


def messages_of(connection: Connection, topic: str, partitions: int) -> Iterator[Message]:
    """Up to where the partitions end now. Aborted records are among them: they are stored all the same."""
    consumer = connection.consumer("headwater-erasure", READING | {"isolation.level": "read_uncommitted"})
    try:
        places = [TopicPartition(topic, number) for number in range(partitions)]
        marks = {one.partition: consumer.get_watermark_offsets(one, REQUEST_SECONDS) for one in places}
        yield from messages_within(consumer, topic, marks)
    finally:
        consumer.close()


def messages_within(
    consumer: Consumer, topic: str, marks: Mapping[int, tuple[int, int]]
) -> Iterator[Message]:
    """`marks` has each partition's first offset and the one after its last. The consumer needs READING."""
    ends: dict[Any, int] = {number: end for number, (start, end) in marks.items() if end > start}
    consumer.assign([TopicPartition(topic, number, marks[number][0]) for number in ends])
    heard = time.monotonic()
    while ends:
        for message in consumer.consume(_BATCH, 0.05):
            heard, number, error = time.monotonic(), message.partition(), message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            if not error and (message.offset() or 0) < ends.get(number, 0):
                yield message
            if error or (message.offset() or 0) + 1 >= ends.get(number, 0):
                ends.pop(number, None)
        if time.monotonic() - heard > REQUEST_SECONDS:
            raise Unavailable(f"Kafka stopped answering while {topic} was being read. Try again.")


class Record(NamedTuple):
    message: Message
    fields: dict[str, Any]
    """The value's, with the key under KEY."""
    is_decoded: bool

    @property
    def is_tombstone(self) -> bool:
        return self.message.value() is None

    @property
    def text(self) -> str:
        """Every byte of it. Avro and Protobuf keep text as it is."""
        headers: Any = self.message.headers() or ()
        parts = (self.message.key(), self.message.value(), *(value for _, value in headers))
        return b"\n".join(part for part in parts if isinstance(part, bytes)).decode(errors="replace")


class Decoding(AnySchema):
    def record(self, message: Message) -> Record:
        (headers,), raw_key, raw_value = headers_of([message]), message.key(), message.value()
        value = {} if raw_value is None else self.value(raw_value, headers)
        key = None if raw_key is None else self.key(raw_key, headers)
        is_decoded = isinstance(value, dict)
        return Record(message, {**(value if is_decoded else {}), KEY: key}, is_decoded)
