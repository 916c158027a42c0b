"""Sends events in batches, and says what became of them by file and line."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from headwater.access.client import Client
from headwater.collectors.event_files import Item
from headwater.collectors.ingestion.kinds import is_sql
from headwater.collectors.querylogs.reading import LogReport
from headwater.config.files import MEGABYTE
from headwater.lineage import intake
from headwater.lineage.events.naming import job_name
from headwater.model.errors import InvalidInput
from headwater.model.findings import Finding
from headwater.model.names import Name

SHOWN_PER_FILE = 100
_BATCH_EVENTS, _BATCH_BYTES = 2000, 8 * MEGABYTE


class IngestReport(Struct):
    files: int = 0
    new: int = 0
    repeated: int = 0
    refused: int = 0
    skipped_files: int = 0
    """In folders, files of other kinds."""
    findings: list[Finding] = []
    logs: list[LogReport] = []


class Sender:
    def __init__(self, client: Client, progress: Callable[[IngestReport], None]) -> None:
        self.report = IngestReport()
        self._client, self._progress = client, progress
        self._batch: list[tuple[Path, Item]] = []
        self._batch_bytes = 0
        self._sql_jobs: dict[Name, tuple[Path, int | None]] = {}
        self._refused: Counter[Path] = Counter()

    def add(self, path: Path, item: Item) -> None:
        if item.problem:
            self.refuse(path, item.line, item.problem)
            return
        self._batch.append((path, item))
        self._batch_bytes += item.size
        if len(self._batch) >= _BATCH_EVENTS or self._batch_bytes >= _BATCH_BYTES:
            self.flush()

    def refuse(self, path: Path, line: int | None, reason: str) -> None:
        """What is said of a whole file is always shown."""
        self.report.refused += 1
        self._refused[path] += bool(line)
        if not line or self._refused[path] <= SHOWN_PER_FILE:
            self.report.findings.append(Finding("unreadable", "error", reason, str(path), line or None))

    def flush(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        if batch:
            self._send(batch)
            self._progress(self.report)

    def finish(self) -> None:
        self.flush()
        for path, count in self._refused.items():
            if count > SHOWN_PER_FILE:
                message = f"{count - SHOWN_PER_FILE:,} more events cannot be read."
                self.report.findings.append(Finding("unreadable", "error", message, str(path)))
        self._report_sql()

    def _send(self, batch: list[tuple[Path, Item]]) -> None:
        try:
            outcome = self._client.ask(intake.ingest, [item.value for _, item in batch])
        except (InvalidInput, UnicodeError) as error:
            # A server refuses a whole request for one event that is too deep or large, so find that one.
            if len(batch) == 1:
                cause = str(error) if isinstance(error, InvalidInput) else "The event is not valid Unicode."
                self.refuse(batch[0][0], batch[0][1].line, cause)
            else:
                self._send(batch[: len(batch) // 2])
                self._send(batch[len(batch) // 2 :])
            return
        self.report.new += outcome.new
        self.report.repeated += outcome.repeated
        refused = {refusal.index: refusal.reason for refusal in outcome.refused}
        for index, (path, item) in enumerate(batch):
            if index in refused:
                self.refuse(path, item.line, refused[index])
            elif "sql" in ((job := item.value.get("job") or {}).get("facets") or ()):
                self._sql_jobs[job_name(job["namespace"], job["name"])] = (path, item.line)

    def _report_sql(self) -> None:
        """Asked for last, since a later file may define a table that an earlier one reads."""
        for about in self._client.ask(intake.sql_findings, list(self._sql_jobs)) if self._sql_jobs else ():
            path, line = self._sql_jobs[about.job]
            for finding in about.findings:
                if not is_sql(path):
                    # The event itself went in, with its datasets; only its SQL adds less than it could.
                    severity = "warning" if line else finding.severity
                    message = f"{about.job.name}: {finding.message}"
                    finding = replace(finding, line=line or None, severity=severity, message=message)
                self.report.findings.append(replace(finding, file=str(path)))
