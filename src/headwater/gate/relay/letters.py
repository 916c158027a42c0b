"""A record as it was first sent, and the headers that it carries as a dead letter."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from confluent_kafka import Message, Producer

from headwater.gate.relay.topics import Topic
from headwater.gate.verdicts import Violation
from headwater.model import time

PREFIX = "headwater."
RECORD_OVERHEAD = 200
"""Kafka's own bytes around one record in a batch, with a margin."""

Headers = list[tuple[str, Any]]
LOST_HEADERS: Headers = [(f"{PREFIX}lost-headers", b"a name was not UTF-8")]


def headers_of(messages: Sequence[Any]) -> list[Any]:
    """The client cannot read a name that is not UTF-8, and after failing it holds a broken list."""
    found: list[Any] = []
    remaining = iter(messages)
    while len(found) < len(messages):
        try:
            found.extend(map(Message.headers, remaining))
        except (SystemError, UnicodeDecodeError):
            messages[len(found)].set_headers(LOST_HEADERS)
            found.append(LOST_HEADERS)
    return found


class Original(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Headers
    timestamp: int
    topic: str
    partition: int
    offset: int

    @classmethod
    def of(cls, message: Any) -> "Original":
        (headers,) = headers_of([message])
        content = (message.key(), message.value(), headers or [], max(message.timestamp()[1], 0))
        return cls(*content, message.topic(), message.partition(), message.offset())

    @property
    def size(self) -> int:
        headers = sum(len(name.encode()) + len(value or b"") + 10 for name, value in self.headers)
        return len(self.key or b"") + len(self.value or b"") + headers + RECORD_OVERHEAD

    def send(self, producer: Producer, topic: Topic) -> None:
        number = self.partition % topic.partitions
        producer.produce(
            topic.name, self.value, self.key, number, timestamp=self.timestamp, headers=self.headers
        )


class Letter(NamedTuple):
    original: Original
    notes: dict[str, str]
    """Our headers, without the prefix."""

    @classmethod
    def about(
        cls, original: Original, violations: Sequence[Violation], contract: str, version: str
    ) -> "Letter":
        first = violations[0]
        notes = {
            "rule": first.rule,
            "level": first.level,
            "field": first.field or "",
            "cause": first.cause[:500],
            "other-rules": ",".join(dict.fromkeys(each.rule for each in violations[1:20])),
            "contract": contract,
            "contract-version": version,
            "source-topic": original.topic,
            "source-partition": str(original.partition),
            "source-offset": str(original.offset),
            "source-timestamp": str(original.timestamp),
            "time": time.format_instant(time.now()),
        }
        return cls(original, notes)

    @classmethod
    def read(cls, message: Message) -> "Letter":
        """Ours are the headers from the last `rule` on, so a producer's look-alikes stay its own."""
        sent = Original.of(message)
        starts = [at for at, (name, _) in enumerate(sent.headers) if name == f"{PREFIX}rule"]
        start = starts[-1] if starts else len(sent.headers)
        notes = {n.removeprefix(PREFIX): (v or b"").decode(errors="replace") for n, v in sent.headers[start:]}
        place = {
            key: int(text)
            for key in ("partition", "offset", "timestamp")
            if (text := notes.get(f"source-{key}", "")).isdecimal() and len(text) < 19
        }
        topic = notes.get("source-topic", sent.topic)
        return cls(sent._replace(headers=sent.headers[:start], topic=topic, **place), notes)  # type: ignore[arg-type]

    @property
    def is_whole(self) -> bool:
        return "omitted" not in self.notes

    def emptied(self, why: str) -> "Letter":
        """The source topic still has the record, at the offset in the notes."""
        return Letter(self.original._replace(key=None, value=None, headers=[]), self.notes | {"omitted": why})

    def send(self, producer: Producer, topic: Topic) -> None:
        record = self._as_record()
        fitting = record if record.size <= topic.max_bytes else self.emptied("too large")._as_record()
        fitting.send(producer, topic)

    def _as_record(self) -> Original:
        """It is stamped now: under its own old time, retention might delete it at once."""
        ours = [(PREFIX + name, text.encode()) for name, text in self.notes.items()]
        return self.original._replace(headers=self.original.headers + ours, timestamp=0)


def send_all(parcels: Sequence[tuple[Original | Letter, Topic]], producer: Producer) -> None:
    for parcel, topic in parcels:
        parcel.send(producer, topic)


def unfit_for(topic: Topic, original: Original) -> list[Violation]:
    """Why it cannot be written there as it is."""
    if original.headers == LOST_HEADERS:
        return [Violation("bad-header", "schema", None, "The name of a header is not UTF-8.")]
    if original.size > topic.max_bytes:
        return [Violation("too-large", "schema", None, f"The record is larger than {topic.name} allows.")]
    if topic.is_compacted and original.key is None:
        return [Violation("no-key", "schema", None, f"The record has no key, and {topic.name} is compacted.")]
    return []
