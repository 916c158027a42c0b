"""Impact through Gremlin, cold and from Redis, beside the store's own walk."""

import os
import time
from collections.abc import Iterator
from dataclasses import replace

from msgspec.structs import replace as changed

from benchmarks.common import percentile, require, scaled, scratch_folder, timed
from benchmarks.figures import Figure, Target
from benchmarks.fixtures import load, opened
from benchmarks.impact import COLUMNS, event, uncached
from benchmarks.runner import alone
from headwater.access.call import Call
from headwater.config.graph import CacheSettings, GraphSettings
from headwater.config.secrets import Secret
from headwater.impact.reach import impact
from headwater.lineage.janus.copying import copy_some
from tests.support.janusgraph import running_janusgraph
from tests.support.redis import running_redis

SERVICES = 500


def milliseconds(call: Call, reached: int) -> list[float]:
    def answered(column: str) -> None:
        found = impact(call, "d0.t0", column)
        require((len(found.affected), found.notes) == (reached, []), f"a wrong answer: {found.notes}")

    return [1000 * timed(answered, f"c{column}") for column in range(COLUMNS)]


def run(scale: float) -> Iterator[Figure]:
    """Each 500 services form a tree, so a question reaches as many columns at any size."""
    services = scaled(SERVICES, scale)
    size, reached = f"{services:,} services", min(services, SERVICES)
    with (
        scratch_folder() as home,
        running_janusgraph() as janus,
        running_redis() as redis,
        opened(home) as call,
    ):
        os.environ["BENCHMARK_REDIS"] = redis.url
        load(call, (event(number // SERVICES, number % SERVICES + 1) for number in range(services)))
        store = milliseconds(uncached(call), reached)
        engines = changed(
            call.settings, graph=GraphSettings(janus.url), cache=CacheSettings(Secret(env="BENCHMARK_REDIS"))
        )
        call, started = replace(call, settings=engines), time.perf_counter()
        while not copy_some(call, 100):
            pass
        yield Figure("edges copied", size, services * COLUMNS / (time.perf_counter() - started), "/s")
        for what, share, limit in (("through Gremlin, slowest", 1, 1000), ("from Redis, median", 0.5, 20)):
            ours, baseline = (
                percentile(milliseconds(call, reached), share),
                ("the store", percentile(store, share)),
            )
            yield Figure(what, size, ours, "ms", baseline, (Target("under", limit),))


if __name__ == "__main__":
    alone(__file__)
