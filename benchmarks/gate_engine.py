"""The gate's engine alone on one core, beside fastavro with the same rules written as Python.

The cases take turns, and each gives the median of its rounds in processor time, so that a busy machine
weighs on all alike.
"""

import io
import time
from collections.abc import Callable, Iterator
from statistics import median
from typing import Any, NamedTuple

import fastavro

from benchmarks.common import peak_megabytes, require, sampled, scaled
from benchmarks.figures import Figure, Target
from benchmarks.gate_workload import BAD_SHARE, BATCH, CURRENCIES, RULES, encoded
from benchmarks.runner import alone
from headwater.gate.engine import Engine
from tests.support.quality import PAYMENT, SCHEMAS, Schemas, cel, dataset

RECORDS = 1_000_000
ROUNDS = 5


class Case(NamedTuple):
    refuses: Callable[[list[bytes]], int]
    values: list[bytes]
    size: int = BATCH

    def run(self) -> tuple[float, int]:
        """Records for each second of processor time, and how many were refused."""
        batches = [self.values[start : start + self.size] for start in range(0, BATCH, self.size)]
        started = time.process_time()
        refused = sum(map(self.refuses, batches))
        return BATCH / (time.process_time() - started), refused


def by_fastavro(values: list[bytes]) -> int:
    schema, refused = fastavro.parse_schema(PAYMENT), 0
    for value in values:
        try:
            record: Any = fastavro.schemaless_reader(io.BytesIO(value[5:]), schema)
        except (EOFError, IndexError, ValueError):
            refused += 1
            continue
        keeps = 0 < record["amount"] < 100000 and record["currency"] in CURRENCIES
        refused += not (keeps and all(item["quantity"] > 0 for item in record["items"]))
    return refused


def by_engine(format: str = "AVRO", *, tuned: bool = True) -> Callable[[list[bytes]], int]:
    described = dataset(*(cel(text, id) for id, text in RULES.items()), format=format)
    engine = Engine(described, Schemas({1: (format, SCHEMAS[format])}), tuned=tuned)
    return lambda values: len(engine.judge(values).violations)


def run(scale: float) -> Iterator[Figure]:
    avro, batches = encoded(), scaled(RECORDS // BATCH, scale)
    usual, peer, size = Case(by_engine(), avro), Case(by_fastavro, avro), f"{batches * BATCH:,} records"
    rates, refused = zip(*(usual.run() for _ in range(batches)), strict=True)
    require({*refused, by_fastavro(avro)} == {round(BATCH * BAD_SHARE)}, "the engine and fastavro disagree")
    peak, rounds = peak_megabytes(), range(sampled(ROUNDS, scale))
    baseline = ("fastavro", median(peer.run()[0] for _ in rounds))
    yield Figure("Avro", size, median(rates), "/s", baseline, (Target("at least", 300_000),))
    yield Figure("peak memory", size, peak, "MB", flat=True)
    if scale > 1:
        return
    cases = {
        "Avro, batches of 1,000": usual._replace(size=1000),
        "Avro, 10% bad": usual._replace(values=encoded(bad_share=0.1)),
        "Avro, one record at a time": Case(by_engine(tuned=False), avro),
        "JSON": Case(by_engine("JSON"), encoded("JSON")),
        "Protobuf": Case(by_engine("PROTOBUF"), encoded("PROTOBUF")),
    }
    turns = [[case.run()[0] for case in cases.values()] for _ in rounds]
    for what, own in zip(cases, zip(*turns, strict=True), strict=True):
        yield Figure(what, f"{len(rounds) * BATCH:,} records", median(own), "/s", baseline)


if __name__ == "__main__":
    alone(__file__)
