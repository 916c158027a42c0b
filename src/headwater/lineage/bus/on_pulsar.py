"""The bus on Pulsar."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pulsar

from headwater.config.bus import PulsarSettings
from headwater.config.files import MEGABYTE, read_text
from headwater.lineage.bus.brokers import BATCH, SEND_SECONDS, Message
from headwater.model.errors import Forbidden, HeadwaterError, Unavailable

_DENIALS = ("AuthenticationError", "AuthorizationError")
_REMEDIES = {
    "TopicNotFound": "Check that its namespace exists. Create the topic, or let the namespace do so.",
    "InvalidTopicName": "Write bus.topic like persistent://tenant/namespace/name.",
    "TopicTerminated": "Name another topic under bus.topic.",
    "ProducerBlockedQuota": "Its backlog quota is full: start a server to read it, or raise the quota.",
}
_REMEDY = "Check that it runs, the address and certificate, and that the topic's namespace exists."


class PulsarBroker:
    def __init__(self, settings: PulsarSettings) -> None:
        self.name = f"Pulsar at {settings.url}"
        if settings.ca_file:
            read_text(Path(settings.ca_file))
        self._producers: dict[str, Any] = {}
        with self._explained("connect"):
            self._client = pulsar.Client(
                settings.url,
                authentication=pulsar.AuthenticationToken(settings.token.reveal())
                if settings.token
                else None,
                operation_timeout_seconds=SEND_SECONDS,
                tls_trust_certs_file_path=settings.ca_file,
                tls_validate_hostname=True,
                # Its log would go to standard output.
                logger=pulsar.FileLogger(pulsar.LoggerLevel.Error, os.devnull),
            )

    def check(self, topic: str) -> None:
        with self._explained(f"look up {topic}"):
            self._client.get_topic_partitions(topic)

    def prepare(self, topic: str, group: str) -> None:
        """Pulsar confirms, and then deletes, a message that no subscription is waiting for."""
        # Flink holds its subscription alone, so a busy one exists.
        with self._explained(f"subscribe to {topic} as {group}"), suppress(pulsar.ConsumerBusy):
            self._consumer(topic, group, receiver_queue_size=1).close()

    def send(self, topic: str, bodies: Sequence[bytes]) -> list[int]:
        doing = f"write to {topic}"
        answers: list[Future[Any]] = [Future() for _ in bodies]
        with self._explained(doing):
            producer = self._producer(topic)
            for body, answer in zip(bodies, answers, strict=True):
                producer.send_async(body, partial(_settle, answer))
        if wait(answers, SEND_SECONDS + 2).not_done:
            raise self._failure(doing, "Timeout")
        results = [answer.result() for answer in answers]
        for result in results:
            if result not in (pulsar.Result.Ok, pulsar.Result.MessageTooBig):
                raise self._failure(doing, result.name)
        return [index for index, result in enumerate(results) if result != pulsar.Result.Ok]

    def subscribe(self, topic: str, group: str) -> "_Subscription":
        policy = pulsar.ConsumerBatchReceivePolicy(BATCH, 8 * MEGABYTE, 100)
        with self._explained(f"subscribe to {topic} as {group}"):
            return _Subscription(self, self._consumer(topic, group, batch_receive_policy=policy))

    def close(self) -> None:
        with suppress(pulsar.PulsarException):
            self._client.close()

    def _producer(self, topic: str) -> Any:
        if topic not in self._producers:
            self._producers[topic] = self._client.create_producer(
                topic,
                # Flink's connector, on restoring a checkpoint, skips the rest of the batch that it was in.
                batching_enabled=False,
                send_timeout_millis=SEND_SECONDS * 1000,
                max_pending_messages=0,
            )
        return self._producers[topic]

    def _consumer(self, topic: str, group: str, **options: Any) -> Any:
        shared, earliest = pulsar.ConsumerType.Shared, pulsar.InitialPosition.Earliest
        return self._client.subscribe(topic, group, shared, initial_position=earliest, **options)

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except pulsar.PulsarException as problem:
            raise self._failure(doing, type(problem).__name__) from None

    def _failure(self, doing: str, cause: str) -> HeadwaterError:
        if cause in _DENIALS:
            return Forbidden(
                f"{self.name} does not allow Headwater to {doing} ({cause}). "
                "Check bus.pulsar.token, and grant its role produce and consume."
            )
        remedy = next((text for start, text in _REMEDIES.items() if cause.startswith(start)), _REMEDY)
        return Unavailable(f"{self.name} failed to {doing} ({cause}). {remedy}")


class _Subscription:
    def __init__(self, broker: PulsarBroker, consumer: Any) -> None:
        self._broker, self._consumer = broker, consumer
        self._taken: list[Any] = []

    def take(self) -> list[Message]:
        with self._broker._explained("deliver messages"):
            received = self._consumer.batch_receive()
        if not received and not self._consumer.is_connected():
            raise self._broker._failure("deliver messages", "NotConnected")
        self._taken += received
        return list(map(_message, received))

    def acknowledge(self) -> None:
        taken, self._taken = self._taken, []
        with self._broker._explained("take an acknowledgement"):
            for message in taken:
                self._consumer.acknowledge(message)

    def close(self) -> None:
        with suppress(pulsar.PulsarException):
            self._consumer.close()


def _message(received: Any) -> Message:
    at = received.message_id()
    place = f"{received.topic_name()}, ledger {at.ledger_id()}, entry {at.entry_id()}"
    return Message(received.data(), place, batched=at.batch_index() >= 0)


def _settle(answer: Future[Any], result: Any, _: object) -> None:
    answer.set_result(result)
