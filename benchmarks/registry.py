"""Registrations and reads by id, on one worker, beside bare routes on the same server set-up."""

import json
import re
import statistics
import subprocess
import tempfile
from collections.abc import Iterator

from benchmarks.bare import running_bare
from benchmarks.common import STORES, sampled, scaled, scratch_store
from benchmarks.figures import Figure, Target
from benchmarks.http_load import http_request, send_all
from benchmarks.runner import alone
from tests.support.needs import program
from tests.support.registry import avro
from tests.support.server import Server, running_server

SCHEMAS = 1000
SAMPLE = 500
CLIENTS = 100
ROUNDS = 3
FIELDS = (
    "id:string",
    "amount:long",
    "currency:string",
    "payer:string",
    "payee:string",
    "at:long",
    "note:string?",
)
WRK_SCRIPT = """
local requests, n = {}, 0
init = function() for id = 1, %d do requests[id] = wrk.format("GET", "/schemas/ids/" .. id) end end
request = function() n = n %% #requests + 1 return requests[n] end
"""


def schema(number: int, *more: str) -> str:
    return avro(*FIELDS, f"extra_{number}?", *more, name=f"bank.Payment{number}")


def reads_per_second(server: Server, schemas: int) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(WRK_SCRIPT % schemas)
        script.flush()
        command = [program("wrk"), "-t1", f"-c{CLIENTS}", "-d1s", "-s", script.name, server.url]
        report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    rate = re.search(r"Requests/sec: *([\d.]+)", report)
    if "Non-2xx" in report or not rate:
        raise RuntimeError(f"some reads failed:\n{report}")
    return float(rate[1])


def rate_of(server: Server, requests: list[bytes]) -> float:
    return len(requests) / send_all(server.port, requests, CLIENTS).seconds


def registrations(count: int, *more: str) -> list[bytes]:
    bodies = (json.dumps({"schema": schema(number, *more)}).encode() for number in range(count))
    return [http_request("POST", f"/subjects/topic{n}-value/versions", body) for n, body in enumerate(bodies)]


def measure(store: str, scale: float, route: Server, function: Server) -> Iterator[Figure]:
    count, sample = scaled(SCHEMAS, scale), sampled(SAMPLE, scale)
    size, first_reads = (
        f"{count:,} subjects",
        [http_request("GET", f"/schemas/ids/{n + 1}") for n in range(count)],
    )
    with scratch_store(store) as env, running_server("--workers", 1, env=env) as server:
        for what, requests, targets in (
            ("first versions", registrations(count), (Target("at least", 300),)),
            ("second versions", registrations(sample, "added?"), ()),
            ("first read of each id", first_reads, ()),
        ):
            bare = ("bare route", rate_of(route, requests[:SCHEMAS]))
            yield Figure(f"{what}, {STORES[store]}", size, rate_of(server, requests), "/s", bare, targets)
        # Taking turns spreads the machine's other load over all three.
        rounds = [
            [reads_per_second(one, count) for one in (server, route, function)]
            for _ in range(sampled(ROUNDS, scale))
        ]
    ours, by_route, by_function = map(statistics.median, zip(*rounds, strict=True))
    targets = (Target("at least", 5000), Target("at least", 0.7, of_ratio=True))
    yield Figure(f"reads by id, {STORES[store]}", size, ours, "/s", ("bare route", by_route), targets)
    yield Figure(f"the same reads, {STORES[store]}", size, ours, "/s", ("bare ASGI function", by_function))


def run(scale: float) -> Iterator[Figure]:
    program("wrk")
    answer = {"schemaType": "AVRO", "schema": schema(1)}
    with running_bare("fastapi", answer) as route, running_bare("asgi", answer) as function:
        for store in STORES if scale <= 1 else ["sqlite"]:
            yield from measure(store, scale, route, function)


if __name__ == "__main__":
    alone(__file__)
