"""The file that `soda scan -srf FILE` writes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from headwater.collectors.quality.verdicts import Check, Verdict, shaped
from headwater.lineage.facts import CheckOutcome
from headwater.model.errors import InvalidInput

_OUTCOMES: dict[str | None, CheckOutcome] = {"pass": "pass", "warn": "warn", "fail": "fail"}
_COUNTING_BAD_ROWS = ("missing_count", "invalid_count", "duplicate_count")


class _Metric(Struct, rename="camel"):
    identity: str
    metric_name: str = ""
    value: Any = None


class _Sample(Struct, rename="camel"):
    total_row_count: int | None = None


class _Block(Struct):
    file: _Sample | None = None


class _Diagnostics(Struct):
    blocks: list[_Block] = []


class _Check(Struct, rename="camel"):
    name: str
    data_source: str | None = None
    table: str | None = None
    column: str | None = None
    outcome: str | None = None
    definition: str = ""
    metrics: list[str] = []
    diagnostics: _Diagnostics | None = None


class _Scan(Struct, rename="camel"):
    scan_end_timestamp: str
    checks: list[_Check]
    definition_name: str | None = None
    metrics: list[_Metric] = []


def is_result(value: Any) -> bool:
    return isinstance(value, dict) and "scanStartTimestamp" in value


def verdicts(value: Any) -> Iterator[Verdict]:
    scan = shaped(value, _Scan, "Soda scan result")
    metrics = {metric.identity: metric for metric in scan.metrics}
    by_table: dict[tuple[str | None, str], list[_Check]] = defaultdict(list)
    for check in scan.checks:
        if check.table:
            by_table[check.data_source, check.table].append(check)
    if not by_table:
        raise InvalidInput("This Soda scan ran no check on a table. See the scan's own log for why.")
    # Counts under a filter, and those of failed rows, have a further part to their identity.
    counts = [metric for metric in scan.metrics if metric.identity.endswith("-row_count")]
    for (source, table), checks in by_table.items():
        ending = f"-{source}-{table}-row_count"
        rows = (metric.value for metric in counts if metric.identity.endswith(ending))
        suite = "/".join(filter(None, (source, scan.definition_name))) or "scan"
        found = [_check(check, [metrics[m] for m in check.metrics if m in metrics]) for check in checks]
        yield Verdict(
            "soda", suite, table.replace('"', ""), scan.scan_end_timestamp, _count(next(rows, None)), found
        )


def _check(check: _Check, metrics: list[_Metric]) -> Check:
    blocks = check.diagnostics.blocks if check.diagnostics else ()
    counts = [block.file.total_row_count for block in blocks if block.file]
    counts += (_count(metric.value) for metric in metrics if metric.metric_name in _COUNTING_BAD_ROWS)
    is_plain = "filter:" not in check.definition and all(m.identity.endswith("-row_count") for m in metrics)
    columns = (
        (check.column,) if check.column and "filter:" not in check.definition else () if is_plain else None
    )
    return Check(check.name, _OUTCOMES.get(check.outcome, "error"), columns, max([0, *filter(None, counts)]))


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None
