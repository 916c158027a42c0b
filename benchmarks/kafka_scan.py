"""A scan, stored, beside the bare admin calls that fetch the same; and how soon a new consumer shows."""

import json
import os
import resource
import statistics
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import httpx
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import AclBindingFilter, AdminClient, ConfigResource, NewTopic, OffsetSpec

from benchmarks.common import scaled, scratch_store, timed
from benchmarks.figures import Figure, Target
from benchmarks.runner import alone
from headwater.access.call import Call
from headwater.access.client import LocalClient
from headwater.collectors.kafka.watching import Scanner
from headwater.config.kafka import KafkaCluster
from headwater.store.bulk import chunks
from tests.support.kafka import running_kafka
from tests.support.needs import wait_until
from tests.support.server import running_server

TOPICS, GROUPS = 2000, 200
ROUNDS = 3
_SPARE_FILES = 1000


def fill(kafka: Any, topic_count: int, group_count: int) -> list[str]:
    """Each group reads three topics, which hold a record each."""
    topics = [f"domain{number % 20}.topic{number}" for number in range(topic_count)]
    for chunk in chunks(topics, 2000):
        for answer in kafka.admin.create_topics([NewTopic(name, 1, 1) for name in chunk]).values():
            answer.result()
        kafka.new_topic()  # Waits until the broker has caught up.
    producer = kafka.connection().producer()
    for number in range(group_count):
        read = [topics[(3 * number + step) % topic_count] for step in range(3)]
        for topic in read:
            producer.produce(topic, b"x")
            kafka.commit(f"group{number}", topic)
    producer.flush(120)
    return topics


def bare_calls(bootstrap: str) -> None:
    admin = AdminClient({"bootstrap.servers": bootstrap, "log_level": 0})
    topics = admin.list_topics(timeout=60).topics
    places = [TopicPartition(name, number) for name, one in topics.items() for number in one.partitions]
    starts, ends = (
        admin.list_offsets(dict.fromkeys(places, s)) for s in (OffsetSpec.earliest(), OffsetSpec.latest())
    )
    asked: list[Any] = [admin.describe_configs([ConfigResource("topic", name) for name in topics])]
    asked.append(admin.describe_configs([ConfigResource("broker", "1")]))
    any_acl: Any = ("ANY", None, "ANY", None, None, "ANY", "ANY")
    asked.append(
        {"cluster": admin.describe_cluster(), "acls": admin.describe_acls(AclBindingFilter(*any_acl))}
    )
    groups = [group.group_id for group in admin.list_consumer_groups().result().valid]
    asked.append(admin.describe_consumer_groups(groups))
    asked += [admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(name)]) for name in groups]
    filled = [place for place in starts if ends[place].result().offset > starts[place].result().offset]
    for spec in (OffsetSpec.for_timestamp(0), OffsetSpec.max_timestamp()):
        asked.append(admin.list_offsets({TopicPartition(p.topic, p.partition): spec for p in filled}))
    for futures in asked:
        for future in futures.values():
            future.result()


@contextmanager
def empty_store() -> Iterator[Path]:
    with scratch_store() as env:
        os.environ.update(env)
        yield Path(env["HEADWATER_HOME"])


def one_round(bootstrap: str) -> tuple[float, float, float]:
    """Each of the three connects anew."""
    with empty_store(), closing(LocalClient(Call.local())) as client:
        bare = timed(bare_calls, bootstrap)
        first, again = (timed(Scanner(KafkaCluster(bootstrap)).scan, client) for _ in range(2))
    return bare, first, again


def delays_to_show(kafka: Any, topic: str, count: int) -> Iterator[float]:
    """From `subscribe` until impact names the group. Each starts just after a scan has ended."""
    with empty_store() as home:
        (home / "headwater.yaml").write_text(
            json.dumps({"kafka": {"clusters": {"main": {"bootstrap": kafka.bootstrap}}}})
        )
        with running_server() as server, httpx.Client(base_url=server.url, timeout=60) as http:

            def shown(name: str) -> Callable[[], bool]:
                return lambda: name in http.get("/api/v1/impact", params={"dataset": topic}).text

            wait_until(shown("group0"), "the first scan")
            for _ in range(count):
                with closing(kafka.connection().consumer(group := kafka.unique("newcomer"))) as consumer:
                    consumer.subscribe([topic])
                    yield timed(wait_until, shown(group), group)


def run(scale: float) -> Iterator[Figure]:
    """The broker keeps a file open for each topic, so the limit on open files may cap their number."""
    count = min(scaled(TOPICS, scale), resource.getrlimit(resource.RLIMIT_NOFILE)[1] - _SPARE_FILES)
    groups = scaled(GROUPS, scale)
    size = f"{count:,} topics, {groups:,} groups"
    with running_kafka(quick=False) as kafka:
        topics = fill(kafka, count, groups)
        bare_calls(kafka.bootstrap)  # Warms the broker up.
        rounds = [one_round(kafka.bootstrap) for _ in range(ROUNDS if scale == 1 else 1)]
        bare, first, again = map(statistics.median, zip(*rounds, strict=True))
        for what, seconds in (("first scan", first), ("unchanged scan", again)):
            yield Figure(what, size, seconds, "s", ("bare calls", bare), (Target("under", 3, of_ratio=True),))
        if scale <= 1:
            slowest = max(delays_to_show(kafka, topics[0], len(rounds)))
            yield Figure("a new consumer shows", size, slowest, "s", targets=(Target("under", 10),))


if __name__ == "__main__":
    alone(__file__)
