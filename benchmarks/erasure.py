"""Erases and verifies 1 and 100 people across 100 datasets, beside a bare read of the same files."""

import hashlib
import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from benchmarks.common import HEADWATER, Usage, require, scaled, whole_process
from benchmarks.figures import Figure, Target
from benchmarks.fixtures import copy_of, kept
from benchmarks.runner import alone
from tests.support.erasure import LAKE, source
from tests.support.events import DB, day, table

ROWS = 10_000_000
DATASETS = 100
ROWS_PER_FILE = 25_000
MOST_CUSTOMERS = 100_000
CONFIGURATION = f"""
privacy:
  connections:
    shop: {{kind: sql, namespace: "{DB}", file: shop.db}}
    lake: {{kind: lake, namespace: "{LAKE}", root: lake}}
  identifiers:
    email: {{columns: ["customers:email"]}}
    customer_id: {{columns: ["customers:customer_id"]}}
"""
BARE = """
import pathlib, pyarrow.parquet as pq, sys
for file in pathlib.Path(sys.argv[1]).rglob("*.parquet"): pq.read_table(file)
"""


def email_of(number: int) -> str:
    return f"person{number}@mail.example"


def build(folder: Path, rows: int) -> None:
    """Half the lake is Delta and half Parquet. Its keys are in turn both, the id, the email and its hash."""
    customers = min(rows // DATASETS, MOST_CUSTOMERS)
    emails = pa.array(map(email_of, range(customers)))
    hashes = pa.array(hashlib.sha256(email.encode()).hexdigest() for email in emails.to_pylist())
    with closing(sqlite3.connect(folder / "shop.db")) as db, db:
        db.execute("CREATE TABLE customers (customer_id integer PRIMARY KEY, email text UNIQUE)")
        db.executemany("INSERT INTO customers VALUES (?, ?)", enumerate(emails.to_pylist(), 1))
    chance, events = np.random.default_rng(1), []
    each = (rows - customers) // (DATASETS - 1)
    for number in range(DATASETS - 1):
        path, keys = (
            folder / "lake" / f"set{number}",
            (("id", "email"), ("id",), ("email",), ("hash",))[number // 2 % 4],
        )
        path.mkdir(parents=True)
        who = np.concatenate([chance.permutation(customers) for _ in range(each // customers + 1)])[:each]
        for part, start in enumerate(range(0, each, ROWS_PER_FILE)):
            own = who[start : start + ROWS_PER_FILE]
            known = {"id": own + 1, "email": emails.take(own), "hash": hashes.take(own)}
            status = pa.array(["new", "paid", "sent"]).take(own % 3)
            data = pa.table(
                {key: known[key] for key in keys} | {"amount": chance.random(len(own)), "status": status}
            )
            if number % 2:
                write_deltalake(path, data, mode="append")
            else:
                pq.write_table(data, path / f"part-{part}.parquet")
        made = {
            "id": source("customers:customer_id"),
            "email": source("customers:email"),
            "hash": source("customers:email", subtype="TRANSFORMATION", masking=True),
        }
        output = table(path.name, None, {key: [made[key]] for key in keys}, namespace=LAKE)
        job = {
            "job": {"namespace": "jobs", "name": path.name},
            "inputs": [table("customers")],
            "outputs": [output],
        }
        events.append(json.dumps({"eventTime": day(1), "producer": "urn:benchmark", **job}))
    (folder / "events.jsonl").write_text("\n".join(events))
    (folder / "headwater.yaml").write_text(CONFIGURATION)
    whole_process(*HEADWATER, "ingest", "events.jsonl", folder=folder)


def estate(scale: float) -> tuple[Path, int]:
    rows = scaled(ROWS, scale, 100 * DATASETS)
    return kept(f"lake-{rows}", partial(build, rows=rows)), rows


def erase(pristine: Path, people: int) -> Usage:
    named = (f"email={email_of(number)}" for number in range(people))
    with copy_of(pristine) as folder:
        used = whole_process(
            *HEADWATER, "erase", *named, "--yes", "--wait", "--format", "json", folder=folder
        )
    certificate = json.loads(used.printed)["certificate"]["certificate"]
    found = sum(store["rows_found"] for store in certificate["stores"])
    require(certificate["status"] == "complete" and found >= people, f"{certificate['status']}, {found} rows")
    return used


def prepare(scale: float) -> None:
    estate(scale)


def run(scale: float) -> Iterator[Figure]:
    pristine, rows = estate(scale)
    one, size = erase(pristine, 1), f"{rows:,} rows"
    bare = ("bare read", whole_process(sys.executable, "-c", BARE, "lake", folder=pristine).seconds)
    yield Figure("one person", size, one.seconds, "s", bare, (Target("under", 60 * max(scale, 1)),))
    yield Figure("peak memory", size, one.megabytes, "MB", flat=True)
    if scale <= 1:
        thrice = (Target("under", 3, of_ratio=True),)
        yield Figure(
            "100 people", size, erase(pristine, 100).seconds, "s", ("one person", one.seconds), thrice
        )


if __name__ == "__main__":
    alone(__file__)
