"""What a partial view costs among many datasets, beside the same questions with the whole graph."""

import random
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.catalog import DOMAINS, add_dataset, catalog, named
from benchmarks.common import cpu_timed, percentile, sampled
from benchmarks.figures import Figure
from benchmarks.fixtures import opened
from benchmarks.runner import alone
from headwater.access.call import Call
from headwater.access.principals import Principal
from headwater.impact.reach import trace
from headwater.lineage.datasets import show_dataset

QUERIES = 300


def milliseconds(ask: Callable[..., object], call: Call, name: str) -> float:
    return 1000 * cpu_timed(ask, call, name)


def prepare(scale: float) -> None:
    catalog(scale)


def run(scale: float) -> Iterator[Figure]:
    (home, datasets), chance = catalog(scale), random.Random(1)
    names = [named(chance.randrange(0, datasets, DOMAINS))["name"] for _ in range(sampled(QUERIES, scale))]
    size = f"{datasets:,} datasets"
    with opened(home) as admin:
        askers = [admin.by(Principal("someone", role)) for role in ("consumer@d0", "engineer")]

        def figure(what: str, ask: Callable[..., object], asked: list[str]) -> Figure:
            pairs = [[milliseconds(ask, call, name) for call in askers] for name in asked]
            limited, whole = (percentile(times, 0.95) for times in zip(*pairs, strict=True))
            return Figure(what, size, limited, "ms", ("whole graph", whole))

        yield figure("a process's first question", show_dataset, names[:1])
        add_dataset(admin)
        yield figure("the first after a new dataset", show_dataset, names[:1])
        yield figure("a dataset, p95", show_dataset, names)
        yield figure("one step upstream, p95", partial(trace, depth=1), names)


if __name__ == "__main__":
    alone(__file__)
