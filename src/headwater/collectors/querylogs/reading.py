"""Reads a log from its cursor to its end, in memory that does not grow with it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from msgspec import Struct

from headwater.access.client import Client
from headwater.collectors.querylogs.files import TAIL_BYTES, LogFile, short_hash
from headwater.collectors.querylogs.fingerprints import Fingerprints, query_of_edges
from headwater.collectors.querylogs.formats import MAX_RECORD, MAX_RECORD_MEGABYTES, LogFormat
from headwater.collectors.querylogs.model import BadRecord, Batch, Cursor, Execution, Session, Usage
from headwater.collectors.querylogs.recording import cursors_for, record_queries
from headwater.model.findings import Finding
from headwater.model.text import counted

SHOWN_PER_LOG = 20
_BATCH_RECORDS, _BATCH_QUERIES = 200_000, 2000


class LogReport(Struct):
    file: str
    kind: str
    records: int = 0
    """Since the cursor."""
    statements: int = 0
    """Executions that read or wrote a table."""
    new: int = 0
    """Statements that the application was not known to run."""
    aged_out: int = 0
    unreadable: int = 0
    findings: list[Finding] = []

    def __str__(self) -> str:
        if not self.records:
            return f"{self.file} ({self.kind}): nothing new."
        parts = [counted(self.records, "record"), f"{counted(self.statements, 'statement')} on tables"]
        parts.append(f"{self.new:,} not seen before")
        parts += [f"{self.aged_out:,} aged out"] * bool(self.aged_out)
        parts += [f"{self.unreadable:,} unreadable"] * bool(self.unreadable)
        return f"{self.file} ({self.kind}): {', '.join(parts)}."


@dataclass
class LogReader:
    client: Client
    clock: Callable[[], int]
    """Dates the records that carry no time."""
    fingerprints: Fingerprints = field(default_factory=Fingerprints)
    progress: Callable[[LogReport], None] = lambda report: None

    def read(self, file: LogFile, format: LogFormat, *, is_growing: bool = False) -> LogReport:
        tally = Tally(self, format, str(file.path))
        with file.failures_named():
            self._read(file, format, tally, is_growing)
        return tally.finished()

    def _read(self, file: LogFile, format: LogFormat, tally: "Tally", is_growing: bool) -> None:
        head = short_hash(file.stream().readline(MAX_RECORD).rstrip())
        saved, tail = (None, b"") if format.is_cumulative else self._resumed(file, head)
        offset, line = (saved.offset, saved.line) if saved else (0, 0)
        format.search_paths = dict(saved.search_paths) if saved else {}

        def send() -> None:
            nonlocal saved
            cursor = Cursor(head, offset, line, short_hash(tail), dict(format.search_paths))
            if format.is_cumulative:
                tally.send()
            elif offset > (saved.offset if saved else 0):
                tally.send(saved, cursor)
                saved = cursor

        stream = file.stream(offset)
        if not tail.endswith(b"\n") and tail:
            rest = stream.readline(MAX_RECORD)
            offset, line, tail = offset + len(rest), line + rest.count(b"\n"), (tail + rest)[-TAIL_BYTES:]
        records = format.records(stream)
        following = next(records, None)
        while (record := following) is not None:
            following = next(records, None)
            is_last = following is None and not format.is_whole(record)
            if is_last and (is_growing or not format.may_be_whole(record)):
                tally.report.findings += [] if is_growing else [_unfinished(str(file.path), line + 1)]
                break
            # A line past the limit comes in pieces, and the first speaks for them all.
            if not tail or tail.endswith(b"\n") or b"\n" in record[:-1]:
                tally.take(record, line + 1)
            offset, line = offset + len(record), line + record.count(b"\n")
            tail = (tail + record)[-TAIL_BYTES:]
            if tally.is_full and not format.is_cumulative:
                send()
                self.progress(tally.report)
        if format.lack and tally.report.records and not (saved or is_growing):
            message, place = "This log holds no statement.", str(file.path)
            tally.report.findings.append(Finding("log-empty", "warning", message, place, fix=format.lack))
        send()

    def _resumed(self, file: LogFile, head: str) -> tuple[Cursor | None, bytes]:
        for cursor in self.client.ask(cursors_for, head):
            if (tail := file.tail_at(cursor)) is not None:
                return cursor, tail
        return None, b""


def _unfinished(file: str, line: int) -> Finding:
    message = "The log ends in the middle of this record, which is left for the next reading."
    return Finding("log-unfinished", "warning", message, file, line)


class Tally:
    def __init__(self, reader: LogReader, format: LogFormat, place: str) -> None:
        self._reader, self._format, self._now = reader, format, reader.clock()
        self.report = LogReport(place, format.title)
        self._usages: dict[tuple[Session, str], Usage] = {}
        self._sent_at = 0

    @property
    def is_full(self) -> bool:
        return self.report.records - self._sent_at >= _BATCH_RECORDS or len(self._usages) >= _BATCH_QUERIES

    def take(self, record: bytes, line: int) -> None:
        if record.isspace():
            return
        self.report.records += 1
        try:
            if len(record) > MAX_RECORD:
                raise BadRecord(f"This record is longer than {MAX_RECORD_MEGABYTES} MB, or a quote is open.")
            # A stray byte is nearly always in a value, which is dropped anyway.
            self.count(self._format.read(record.decode(errors="replace").replace("\0", "")))
        except BadRecord as problem:
            self.refuse(problem, line)

    def refuse(self, problem: BadRecord, line: int | None) -> None:
        self.report.unreadable += 1
        if self.report.unreadable <= SHOWN_PER_LOG:
            self.report.findings.append(
                Finding("log-unreadable", "error", str(problem), self.report.file, line)
            )

    def count(self, executions: Iterable[Execution]) -> None:
        for session, what, logged_at, times in executions:
            at = logged_at or self._now
            try:
                queries = (
                    self._reader.fingerprints.queries_in(what, session.dialect)
                    if isinstance(what, str)
                    else (query_of_edges(what),)
                )
            except BadRecord:
                if times < 0:
                    continue
                raise
            for query in queries:
                self.report.statements += times
                if (usage := self._usages.get((session, query.fingerprint))) is None:
                    self._usages[session, query.fingerprint] = Usage(session, query, times, at, at)
                    continue
                usage.count += times
                if at > usage.last_seen:
                    usage.last_seen = at
                elif at < usage.first_seen:
                    usage.first_seen = at

    def send(self, before: Cursor | None = None, after: Cursor | None = None) -> None:
        batch = Batch(
            self._format.feed, list(self._usages.values()), self._format.is_cumulative, before, after
        )
        recorded = self._reader.client.ask(record_queries, batch)
        self.report.new += recorded.new
        self.report.aged_out += recorded.aged_out
        self._usages, self._sent_at = {}, self.report.records

    def finished(self) -> LogReport:
        if (more := self.report.unreadable - SHOWN_PER_LOG) > 0:
            message = f"{more:,} more records cannot be read."
            self.report.findings.append(Finding("log-unreadable", "error", message, self.report.file))
        return self.report
