"""The gate's engine once somebody is erased, beside the same engine while nobody is.

Every record's customer is then signed and looked up. Rates are by processor time.
"""

import secrets
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from benchmarks.common import cpu_timed, require, sampled, scaled
from benchmarks.figures import Figure
from benchmarks.gate_workload import BATCH, RULES, payments
from benchmarks.runner import alone
from headwater.config.privacy import PrivacySettings
from headwater.gate.engine import Engine
from headwater.gate.relay.people import People
from headwater.signatures.keys import Signer
from headwater.signatures.screen import Screen
from tests.support.quality import SCHEMAS, Schemas, avro_bytes, cel, dataset, framed

ERASED = 10_000
BATCHES = 20
KIND = "customer_id"


def _customer(number: int) -> str:
    return f"cus-{number:09}"


def _batches(count: int, customers: int) -> list[list[bytes]]:
    """Customers come in turn. The first is the only one among them who is erased."""
    blank = _customer(0).encode()
    values = [framed(1, avro_bytes(record | {"customer": _customer(0)})) for record in payments()[0]]
    return [
        [value.replace(blank, _customer(n % customers).encode()) for n, value in enumerate(values, start)]
        for start in range(0, count * BATCH, BATCH)
    ]


def _rates(people: People, batches: list[list[bytes]], expected: int) -> tuple[float, float]:
    """With the screen and without. As in the relay, what is dropped is not judged."""
    dropped: list[int] = []

    def screened(values: list[bytes]) -> None:
        blank = [None] * len(values)
        dropped.extend(erased := people.sign(blank, values, blank).erased)
        people.engine.judge([one for at, one in enumerate(values) if at not in erased] if erased else values)

    screened(batches[-1][-1000:])
    dropped.clear()
    pairs = [(cpu_timed(screened, values), cpu_timed(people.engine.judge, values)) for values in batches]
    require(len(dropped) == expected, f"{len(dropped)} records were dropped, not {expected}")
    on, off = (len(batches) * BATCH / sum(seconds) for seconds in zip(*pairs, strict=True))
    return on, off


def run(scale: float) -> Iterator[Figure]:
    erased, count, suppressed = scaled(ERASED, scale), sampled(BATCHES, scale), set()
    screen = Screen(Signer([secrets.token_bytes(32)]), suppressed, PrivacySettings())
    suppressed.update(screen.signature(KIND, _customer(-number)) for number in range(erased))
    described = dataset(*(cel(text, id) for id, text in RULES.items()))
    engine = Engine(described, Schemas({1: ("AVRO", SCHEMAS["AVRO"])}))
    listed: Any = SimpleNamespace(current=lambda: screen)
    for what, customers in (("10,000 customers who return", BATCH), ("every customer new", count * BATCH)):
        people = People(engine, {"customer": KIND}, listed)
        on, off = _rates(people, _batches(count, customers), count * BATCH // customers)
        yield Figure(what, f"{erased:,} erased", on, "/s", ("nobody erased", off))


if __name__ == "__main__":
    alone(__file__)
