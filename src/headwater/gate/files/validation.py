"""A file of records against a contract."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from headwater.contracts.model import Dataset, QualityRule
from headwater.gate.decoding.json import JsonCodec
from headwater.gate.engine import Engine
from headwater.gate.files.duplicates import Duplicates
from headwater.gate.files.reading import Records
from headwater.gate.files.rows import MAX_RECORD_SIZE, Row
from headwater.gate.rules.library import broken_bound
from headwater.gate.rules.references import References
from headwater.gate.verdicts import InvalidRecord, Violation
from headwater.model.findings import Finding
from headwater.model.text import counted

DEFAULT_MAX_FINDINGS = 100
_BATCH = 1024
_NOT_RUN = {
    "lateness": "needs a time of arrival. Give one with --at",
    "anomaly": "needs a stream. The gate runs it",
}


class Report(Struct):
    total: int = 0
    valid: int = 0
    invalid: int = 0
    findings: list[Finding] = field(default_factory=list)
    omitted: int = 0
    """Findings beyond the limit. The counts cover them."""
    by_rule: dict[str, int] = field(default_factory=dict)
    """How many records each rule refused."""


def validate_records(
    dataset: Dataset,
    records: Records,
    references: References,
    *,
    arrival: int | None = None,
    max_findings: int = DEFAULT_MAX_FINDINGS,
    progress: Callable[[Report], None] = lambda _: None,
) -> Report:
    untimed = [
        rule
        for rule in dataset.rules
        if rule.kind == "anomaly" or (rule.kind == "lateness" and arrival is None)
    ]
    rules = tuple(rule for rule in dataset.rules if rule not in untimed)
    engine = Engine(replace(dataset, rules=rules), references=references)
    report, counts = Report(), Counter[str]()
    with ExitStack() as stack:
        repeats = {
            rule.id: stack.enter_context(closing(Duplicates(rule)))
            for rule in engine.not_run
            if rule.metric == "duplicateValues"
        }
        for rows in _batches(records):
            fitting: list[Any] = []
            verdicts = engine.judge_records(rows, now=arrival, read=_reader(engine, records, fitting))
            for index, violations in verdicts.violations.items():
                _refuse(report, rows[index], violations, records.place, max_findings)
            for duplicates in repeats.values():
                duplicates.add(fitting)
            counts.update(verdicts.counts)
            report.total += len(rows)
            report.valid = report.total - report.invalid
            progress(report)
    counts.update({id: duplicates.count for id, duplicates in repeats.items()})
    closing_findings = [
        *(Finding(v.rule, "warning", v.cause, field=v.field) for v in engine.breaches(counts, report.total)),
        *(
            found
            for rule in [*engine.not_run, *untimed]
            if (found := _of_whole_file(rule, counts, report.total))
        ),
        *_remarks(report),
    ]
    report.findings += [replace(finding, file=records.place) for finding in closing_findings]
    return report


def _batches(records: Records) -> Iterator[list[Row]]:
    batch, size = list[Row](), 0
    for row in records:
        batch.append(row)
        if (size := size + row.size) > MAX_RECORD_SIZE or len(batch) == _BATCH:
            yield batch
            batch, size = [], 0
    yield batch


def _reader(engine: Engine, records: Records, fitting: list[Any]) -> Callable[[Row], Any]:
    codec = engine.codec

    def read(row: Row) -> Any:
        if row.fault:
            raise InvalidRecord(row.fault)
        if not isinstance(codec, JsonCodec):
            record = codec.conform(row.record)
        elif records.kind in ("json", "jsonl"):
            record = codec.checked(row.record)
        else:
            record = codec.conform(_without_nulls(row.record))
        fitting.append(record)
        return record

    return read


def _without_nulls(value: Any) -> Any:
    """A table has only null to say that a field is absent."""
    if type(value) is dict:
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(_without_nulls, value)) if type(value) is list else value


def _refuse(report: Report, row: Row, violations: list[Violation], place: str, limit: int) -> None:
    report.invalid += 1
    for rule in dict.fromkeys(violation.rule for violation in violations):
        report.by_rule[rule] = report.by_rule.get(rule, 0) + 1
    room = max(limit - len(report.findings), 0)
    report.omitted += len(violations[room:])
    for violation in violations[:room]:
        message = violation.cause if row.line else f"Record {row.number:,}: {violation.cause}"
        report.findings.append(
            Finding(violation.rule, "error", message, place, row.line, field=violation.field)
        )


def _of_whole_file(rule: QualityRule, counts: Counter[str], total: int) -> Finding | None:
    if rule.metric not in ("rowCount", "duplicateValues"):
        why = _NOT_RUN.get(rule.kind, "is text, SQL or another engine's, or names no field")
        return Finding(rule.id, "info", f"This rule was not run: it {why}.", field=rule.field)
    count, noun = (total, "record") if rule.metric == "rowCount" else (counts[rule.id], "duplicate")
    if (bound := broken_bound(rule, count, total)) is None:
        return None
    message = f"The file has {counted(count, noun)}, which breaks {bound}."
    return Finding(rule.id, "warning" if rule.level == "statistics" else "error", message, field=rule.field)


def _remarks(report: Report) -> Iterator[Finding]:
    if report.omitted:
        message = f"The list is cut: it leaves out {counted(report.omitted, 'finding')}."
        yield Finding("findings-cut", "info", message, fix="Raise --max-findings to see more.")
    if not report.total:
        yield Finding(
            "no-records", "warning", "The file holds no records.", fix="Check that it is the right one."
        )
