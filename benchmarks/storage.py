"""What the store grows by: a run that repeats known lineage, beside one that changes it."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, select

from benchmarks.common import require, scaled, scratch_folder
from benchmarks.figures import Figure
from benchmarks.fixtures import load, opened
from benchmarks.intake import run_event
from benchmarks.runner import alone
from headwater.access.call import Call
from headwater.lineage.pruning.prune import prune
from headwater.lineage.tables import documents, edges, schema_versions

JOBS = 25
ROUNDS = 40


def changed(number: int, job: int) -> dict[str, Any]:
    """One column now comes from a column that it never came from."""
    event = run_event(number, job)
    fields = event["outputs"][0]["facets"]["columnLineage"]["fields"]
    fields["column_0"]["inputFields"][0]["field"] = f"added_{number}"
    return event


def stored(call: Call) -> tuple[int, int]:
    """Bytes in the pages that are in use, and the rows that describe the graph."""
    with call.store.read() as db:
        pages, free, size = (
            db.exec_driver_sql(f"PRAGMA {name}").scalar_one()
            for name in ("page_count", "freelist_count", "page_size")
        )
        rows = sum(
            db.scalar(select(func.count()).select_from(one)) for one in (edges, schema_versions, documents)
        )
    return (pages - free) * size, rows


def run(scale: float) -> Iterator[Figure]:
    jobs = scaled(JOBS, scale)
    runs, size = jobs * ROUNDS, f"{jobs * ROUNDS:,} runs"
    with scratch_folder() as home, opened(home) as call:
        load(call, (run_event(job, job) for job in range(jobs)))
        first, rows = stored(call)
        load(call, (run_event(jobs + n, n % jobs) for n in range(runs)))
        repeated, rows_after = stored(call)
        require(rows == rows_after, f"repeated runs added {rows_after - rows} rows to the graph")
        horizon, after = run_event(jobs + runs, 0)["eventTime"], ""
        while after is not None:
            after = prune(call, horizon, apply=True, after=after).next
        pruned, _ = stored(call)
        load(call, (changed(jobs + runs + n, n % jobs) for n in range(runs)))
        change = ("a change", (stored(call)[0] - pruned) / runs)
    yield Figure("a repeated run", size, (repeated - first) / runs, "bytes", change)
    yield Figure("a repeated run, after `prune`", size, (pruned - first) / runs, "bytes", change)


if __name__ == "__main__":
    alone(__file__)
