"""The gate from broker to broker, beside a bare transactional copy and confluent-kafka's CEL rules.

The payments of `gate_engine`, each with a key and a header, on one partition. A rate runs from a loop's first
commit to its last.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaException, TopicPartition

from benchmarks.common import HEADWATER, peak_megabytes, require, scaled, scratch_store, whole_process
from benchmarks.figures import Figure, Target
from benchmarks.gate_workload import BAD_SHARE, BATCH, RULES, encoded, write_contract
from benchmarks.runner import alone
from tests.support.gating import read_all, start_gate
from tests.support.kafka import running_kafka
from tests.support.quality import PAYMENT
from tests.support.tools import python_tool

RECORDS = 600_000
ROUNDS = 3
PEER = "confluent-kafka[avro,rules]==2.16.2"
PEERS = str(Path(__file__).with_name("gate_peers.py"))
STALL_SECONDS = 120


class Commit(NamedTuple):
    offset: int
    seconds: float
    processor_seconds: float


class Run(NamedTuple):
    rate: float
    processor_rate: float
    """Records for each second of processor time, of all the loop's threads."""
    megabytes: float


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def committed(watcher: Consumer, source: str) -> int:
    """Negative while a new broker has yet to choose the group's coordinator."""
    try:
        return watcher.committed([TopicPartition(source, 0)], 60)[0].offset
    except KafkaException as problem:
        if "COORDINATOR" not in problem.args[0].name():
            raise
        return -1


def watched(kafka: Any, process: "subprocess.Popen[bytes]", group: str, source: str, count: int) -> Run:
    commits = [Commit(0, time.perf_counter(), 0)]
    try:
        with closing(kafka.connection().consumer(group, {"isolation.level": "read_uncommitted"})) as watcher:
            while commits[-1].offset < count:
                if process.poll() is not None or time.perf_counter() - commits[-1].seconds > STALL_SECONDS:
                    raise RuntimeError(f"{group} stopped at {commits[-1].offset:,} of {count:,} records.")
                offset = committed(watcher, source)
                if offset > commits[-1].offset:
                    commits.append(Commit(offset, time.perf_counter(), processor_seconds(process.pid)))
                time.sleep(0.03)
        peak = peak_megabytes(process.pid)
    finally:
        process.terminate()
        process.wait()
    require(len(commits) >= 3, "too few commits to time; give a larger --scale")
    records, seconds, used = (last - first for first, last in zip(commits[1], commits[-1], strict=True))
    return Run(records / seconds, records / used, peak)


def measure(kafka: Any, file: Path, source: str, count: int, peer: str = "", cel: bool = False) -> Run:
    """The gate's run, or with `peer` a loop of that Python's."""
    target = kafka.new_topic("out")
    kafka.create_topic(f"{target}.dlq")
    if peer:
        terms = [json.dumps([PAYMENT, RULES])] if cel else []
        process = subprocess.Popen([peer, PEERS, kafka.bootstrap, source, target, target, *terms])
    else:
        process = start_gate(kafka, file, "--intake", source, "--governed", target, "--group", target)
    run = watched(kafka, process, target, source, count)
    refused = sum(1 for _ in read_all(kafka, f"{target}.dlq"))
    if refused != (0 if peer and not cel else round(count * BAD_SHARE)):
        raise RuntimeError(f"{target} refused {refused:,} of {count:,} records, which is wrong.")
    kafka.delete_topic(target)
    return run


def filled(kafka: Any, values: list[bytes], count: int) -> str:
    topic = kafka.new_topic("in")
    producer = kafka.connection().producer({"queue.buffering.max.messages": 0, "linger.ms": 50})
    for number, value in enumerate(islice(cycle(values), count)):
        producer.produce(topic, value, b"%d" % number, headers=[("source", b"till")])
    require(not producer.flush(300), f"{topic} could not be filled")
    return str(topic)


def prepare(scale: float) -> None:
    python_tool(PEER)


def run(scale: float) -> Iterator[Figure]:
    count, values = scaled(RECORDS // BATCH, scale, 20) * BATCH, encoded()
    with scratch_store() as env, running_kafka(quick=False) as kafka:
        os.environ.update(env)
        file = write_contract(Path(env["HEADWATER_HOME"]))
        whole_process(*HEADWATER, "apply", file, "--yes")
        usual, warming = filled(kafka, values, count), min(count, RECORDS)
        measure(kafka, file, filled(kafka, values, warming), warming, sys.executable)
        bare, gate = [], []
        for _ in range(ROUNDS if scale == 1 else 1):
            bare.append(measure(kafka, file, usual, count, sys.executable))
            gate.append(measure(kafka, file, usual, count))
        cel = measure(
            kafka, file, filled(kafka, values, BATCH), BATCH, str(python_tool(PEER) / "python"), True
        )
    ours, theirs = (Run(*map(median, zip(*runs, strict=True))) for runs in (gate, bare))
    size, near, far = f"{count:,} records", Target("at least", 0.7, True), Target("at least", 75, True)
    yield Figure("by the clock", size, ours.rate, "/s", ("bare copy", theirs.rate), (near,))
    yield Figure("by processor time", size, ours.processor_rate, "/s", ("bare copy", theirs.processor_rate))
    yield Figure("by the clock, again", size, ours.rate, "/s", ("confluent-kafka with CEL", cel.rate), (far,))
    yield Figure("peak memory", size, ours.megabytes, "MB", flat=True)


if __name__ == "__main__":
    alone(__file__)
