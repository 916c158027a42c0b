"""Services in three regions: how soon an event is queryable elsewhere, and one erasure."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import require, sampled, scaled, scratch_folder, timed
from benchmarks.figures import Figure, Target
from benchmarks.runner import alone
from headwater.impact.reach import impact
from headwater.lineage.intake import ingest
from headwater.privacy.saga.following import follow
from headwater.privacy.saga.operations import start_erasure
from headwater.regions.copying import sync_regions
from tests.support.erasure import source
from tests.support.needs import wait_until
from tests.support.regions import running_regions

SERVICES = 500
ROWS = 1_000
EVENTS = 8
CUSTOMERS = "postgres://eu:5432/customers"


def build(regions: list[Any], services: int) -> None:
    """Each service copies both keys from an earlier one, in any region, to a Parquet file of its own."""
    people = pa.table({"id": range(1, ROWS + 1), "email": [f"person{n}@mail.example" for n in range(ROWS)]})
    rows = ", ".join(f"({row['id']}, '{row['email']}')" for row in people.to_pylist())
    regions[0].sql(f"CREATE TABLE customers (id integer, email text); INSERT INTO customers VALUES {rows}")
    made, events = [(regions[0].namespace, "customers")], {region: [] for region in regions}
    for number in range(services):
        region, (namespace, parent) = regions[number % 3], made[number // 4]
        pq.write_table(people, region.lake / (name := f"service{number}.parquet"))
        columns = {key: [source(f"{parent}:{key}", namespace)] for key in ("id", "email")}
        events[region].append(region.event(name, f"lake://{region.name}", **columns))
        made.append((f"lake://{region.name}", name))
    for region in regions:
        region.client.ask(ingest, events[region])
    for region in regions:
        region.client.ask(sync_regions)


def delay(writer: Any, reader: Any, number: int) -> float:
    started, name = time.perf_counter(), f"probe-{reader.name}-{number}"
    writer.flow(name, x=[source("probes:x")])
    reader.client.ask(ingest, [reader.event("anchor", x=[source("probes:x")])])
    wait_until(lambda: any(one.name == name for one in reader.client.ask(impact, "probes").affected), name)
    return time.perf_counter() - started


def rewrite(files: list[Path]) -> None:
    for file in files:
        pq.write_table(pq.read_table(file), file)


def run(scale: float) -> Iterator[Figure]:
    services = scaled(SERVICES, scale, 3)
    size, probes = f"{services:,} services", range(sampled(EVENTS, scale))
    declared = {"email": {"columns": [f"{CUSTOMERS}:email"]}, "customer_id": {"columns": [f"{CUSTOMERS}:id"]}}
    with (
        scratch_folder() as folder,
        running_regions(folder, eu={"identifiers": declared}) as (eu, us, apac, _),
    ):
        build([eu, us, apac], services)
        near, far = (max(delay(us, reader, number) for number in probes) for reader in (us, apac))
        yield Figure(
            "event to another region, slowest", size, far, "s", ("its own", near), (Target("under", 10),)
        )
        files = [file for region in (eu, us, apac) for file in region.lake.iterdir()]
        bare, started = ("bare rewrite", timed(rewrite, files)), time.perf_counter()
        request = eu.client.ask(start_erasure, ["email=person77@mail.example"])
        status = follow(eu.client, request.request or "", lambda text: None).status
        seconds, left = time.perf_counter() - started, {pq.read_metadata(file).num_rows for file in files}
    require(
        (status, left) == ("complete", {ROWS - 1}), f"the erasure is {status}, and left {left} rows a file"
    )
    yield Figure("erasure", size, seconds, "s", bare, (Target("under", 300),))


if __name__ == "__main__":
    alone(__file__)
