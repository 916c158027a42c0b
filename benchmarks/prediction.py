"""A prediction on a large graph, beside the exact walk for the same field."""

import random
import time
from collections.abc import Iterator
from typing import Any

import msgspec

from benchmarks.common import percentile, require, sampled
from benchmarks.figures import Figure, Target
from benchmarks.fixtures import load, opened
from benchmarks.impact import (
    COLUMNS,
    NAMESPACE,
    TABLES_PER_TREE,
    event,
    graph,
    read_through,
    size_of,
    uncached,
)
from benchmarks.runner import alone
from headwater.access.call import Call
from headwater.impact.reach import impact
from headwater.prediction.models import starting_models
from headwater.prediction.predicting import predict
from headwater.prediction.tables import trained_models
from headwater.server.process import calm_the_collector
from headwater.store.bulk import upsert

OPAQUE_EVERY = 5
TREES = ("opaque0", "opaque1")
QUERIES = 10
STARTS = {"1,000 datasets downstream": 0, "120 datasets downstream": 5}


def partly_opaque(tree: str, table: int) -> dict[str, Any]:
    """The trees of the impact benchmark, with schemas, and every fifth job silent about its columns."""
    stated = event(tree, table)
    facets = stated["outputs"][0]["facets"]
    names = [*(f"c{n}" for n in range(COLUMNS)), f"own_{tree}_{table}"]
    facets["schema"] = {"fields": [{"name": name, "type": "bigint"} for name in names]}
    facets["columnLineage"]["fields"][names[-1]] = {"inputFields": []}
    if table % OPAQUE_EVERY == 1:
        del facets["columnLineage"]
    return stated


def prepare(scale: float) -> None:
    """The trees that are asked about join the impact benchmark's graph. Adding them again changes nothing."""
    with opened(graph(scale)[0]) as call:
        load(call, (partly_opaque(tree, n) for tree in TREES for n in range(1, TABLES_PER_TREE + 1)))
        network = next(model for model in starting_models() if model.kind == "network")
        with call.store.write() as write:  # It is the costliest kind.
            upsert(write.db, trained_models, [(1, msgspec.json.encode(network).decode())])


def both(call: Call, dataset: str, column: str) -> tuple[float, float]:
    """Milliseconds of processor time for the prediction, and for the exact walk."""
    started = time.process_time()
    msgspec.json.encode(answer := predict(call, dataset, column))
    between = time.process_time()
    msgspec.json.encode(exact := impact(call, dataset, column))
    ended = time.process_time()
    doubtful = {one.name for one in exact.affected if one.certainty == "possible"}
    require(doubtful == {one.name for one in answer.predictions} != set(), "other datasets were predicted")
    return 1000 * (between - started), 1000 * (ended - between)


def run(scale: float) -> Iterator[Figure]:
    (home, trees), chance = graph(scale), random.Random(1)
    read_through(home / "store.db")
    with opened(home) as call:
        calm_the_collector()
        for what, table in STARTS.items():
            starts = (f"{NAMESPACE}/d{TREES[n % 2]}.t{table}" for n in range(sampled(QUERIES, scale)))
            pairs = [both(uncached(call), start, f"c{chance.randrange(COLUMNS)}") for start in starts]
            for label, share in (("slowest", 1), ("median", 0.5))[: 1 if table else 2]:
                ours, exact = (percentile(times, share) for times in zip(*pairs, strict=True))
                targets = (Target("under", 200),)
                yield Figure(f"{what}, {label}", size_of(trees), ours, "ms", ("`impact`", exact), targets)


if __name__ == "__main__":
    alone(__file__)
