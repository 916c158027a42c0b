"""CPU that the interceptors add to each record.

Java is called as Kafka calls it, with no broker, beside an interceptor that does nothing. Python produces
to librdkafka's built-in mock broker, with and without `headwater run`. Both report to a real HTTP receiver,
and the CPU is the whole process's, so reporting and garbage collection count.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import HEADWATER, require, scaled, whole_process
from benchmarks.figures import Figure, Target
from benchmarks.runner import alone
from tests.support.agent import compiled, java
from tests.support.receivers import WebReceiver, web_receiver

JAVA_RECORDS, JAVA_ROUNDS = 2_000_000, 3
PYTHON_RECORDS = 100_000
_PYTHON_PRODUCER = """
import sys, time
from confluent_kafka import Producer

producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
value, count, started = bytes([0, 0, 0, 0, 7]) + bytes(195), int(sys.argv[1]), time.process_time()
for number in range(count):
    producer.produce("payments", value, partition=0)
    if number % 10_000 == 0:
        producer.flush()
producer.flush()
print((time.process_time() - started) / count * 1e9)
"""


def records_reported(receiver: WebReceiver) -> int:
    facets = (post.json["run"]["facets"]["headwater"] for post in receiver.posts)
    return sum(one["records"] for facet in facets for one in facet["offsets"])


def in_java(count: int) -> Iterator[Figure]:
    command = java(compiled(Path(__file__).with_name("InterceptorCost.java")), options=["-Xmx256m"])
    with web_receiver() as receiver:
        lines = whole_process(
            *command, "InterceptorCost", receiver.url, count, JAVA_ROUNDS
        ).printed.splitlines()
        require(
            records_reported(receiver) == len(lines) * JAVA_ROUNDS * count, "not every record was reported"
        )
    for what, idle, real in (line.split("\t") for line in lines):
        added, baseline = float(real) - float(idle), ("an idle one costs", float(idle))
        yield Figure(
            f"added, Java {what}", f"{count:,} records", added, "ns", baseline, (Target("under", 200),)
        )


def in_python(count: int) -> Figure:
    plain = [sys.executable, "-c", _PYTHON_PRODUCER, count]
    with web_receiver() as receiver:
        bare, observed = (
            float(whole_process(*command, env={"HEADWATER_URL": receiver.url}).printed)
            for command in (plain, [*HEADWATER, "run", "--", *plain])
        )
        require(records_reported(receiver) == count, "not every record was reported")
    return Figure(
        "added, Python producer", f"{count:,} records", observed - bare, "ns", ("the program costs", bare)
    )


def run(scale: float) -> Iterator[Figure]:
    os.environ["HEADWATER_EXIT_WAIT_MS"] = "60000"
    yield from in_java(scaled(JAVA_RECORDS // 1000, scale) * 1000)
    yield in_python(scaled(PYTHON_RECORDS, scale))


if __name__ == "__main__":
    alone(__file__)
