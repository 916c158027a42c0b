"""Hands each file to the collector of its kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from headwater.access.client import Client
from headwater.collectors import copybooks, rabbitmq
from headwater.collectors.event_files import Item, plain_suffix, read_items
from headwater.collectors.ingestion import kinds
from headwater.collectors.ingestion.sending import IngestReport, Sender
from headwater.collectors.quality import expectations, placing, soda
from headwater.collectors.quality.verdicts import Verdict, event_of
from headwater.collectors.querylogs import detection
from headwater.collectors.querylogs.files import LogFile
from headwater.collectors.querylogs.formats import Given
from headwater.collectors.querylogs.reading import LogReader, LogReport
from headwater.config.files import SQL_SUFFIXES, read_text
from headwater.model.errors import InvalidInput
from headwater.model.findings import Finding
from headwater.model.time import format_instant, now, parse_instant


@dataclass
class Ingestion:
    client: Client
    dialect: str | None = None
    namespace: str | None = None
    search_path: Sequence[str] = ()
    at: str = field(default_factory=lambda: format_instant(now()))
    """The event time of SQL files and dbt projects."""
    max_event_megabytes: int = 64
    progress: Callable[[IngestReport], None] = lambda report: None
    application: str | None = None
    database: str | None = None
    """These two are for query logs."""
    dataset: str | None = None
    """The name of what a copybook describes."""

    def run(self, paths: Iterable[Path]) -> IngestReport:
        self._sender = Sender(self.client, self.progress)
        self._report = self._sender.report
        self._verdicts: list[tuple[Path, int, Verdict]] = []
        self._logs = LogReader(self.client, lambda: parse_instant(self.at), progress=self._log_progress)
        self._is_flink = (self.dialect or "").lower().startswith("flink")
        self._flink_scripts: dict[Path, str] = {}
        self.dialect = None if self._is_flink else self.dialect
        if self.dialect:
            from headwater.sql.dialects import dialect_named

            dialect_named(self.dialect)
        found = kinds.files_in(paths)
        self._files, self._report.skipped_files = found.files, found.skipped
        for folder, error in found.closed.items():
            self._sender.refuse(folder, None, str(error))
        self._consumer_listings: set[Path] = set()
        # RabbitMQ's consumers are read with its definitions, so those come first.
        for path, was_named in sorted(self._files.items(), key=lambda f: f[0].name == "consumers.json"):
            self._read(path, was_named)
        self._add_flink_scripts()
        self._sender.flush()
        self._add_verdicts()
        self._sender.finish()
        if not self._report.files and not self._report.findings:
            raise InvalidInput(
                "There is nothing to ingest: no .json, .jsonl or .sql file, and no log. Check the path."
            )
        return self._report

    def _read(self, path: Path, was_named: bool) -> None:
        try:
            if path.name == "manifest.json" and not path.exists():
                raise InvalidInput(f"{path} is missing. Run `dbt docs generate` first.")
            if self._read_log(path, was_named):
                return
            if plain_suffix(path) in copybooks.SUFFIXES:
                items = self._copybook_items(path)
            else:
                items = self._sql_items(path) if kinds.is_sql(path) else self._json_items(path, was_named)
            for item in items:
                self._sender.add(path, item)
            self._report.files += 1
            if path.is_file() and not path.stat().st_size:
                self._report.findings.append(
                    Finding("file-empty", "warning", "This file is empty.", str(path))
                )
        except InvalidInput as error:
            self._sender.refuse(path, None, str(error))

    def _read_log(self, path: Path, was_named: bool) -> bool:
        """Whether the file is dealt with."""
        suffix = plain_suffix(path)
        if suffix in SQL_SUFFIXES + copybooks.SUFFIXES or not path.is_file():
            return False
        given = Given(self.namespace, self.dialect, tuple(self.search_path), self.application, self.database)
        with closing(LogFile(path)) as file:
            if format := detection.format_of(file, given):
                log = self._logs.read(file, format)
                self._report.files += 1
                self._report.refused += log.unreadable
                self._report.findings += log.findings
                self._report.logs.append(replace(log, findings=[]))
                return True
        if suffix not in kinds.JSON_SUFFIXES and not was_named:
            self._report.skipped_files += 1
            return True
        if suffix in (".csv", ".tsv", ".log") and path.stat().st_size and kinds.is_sql(path):
            raise InvalidInput(f"{path} is not a known query log. Give {detection.KINDS}, with its headings.")
        return False

    def _log_progress(self, log: LogReport) -> None:
        self.progress(replace(self._report, logs=[*self._report.logs, log]))

    def _sql_items(self, path: Path) -> Iterator[Item]:
        from headwater.collectors import sql_files

        text = read_text(path, max_megabytes=50)
        if self._is_flink or kinds.is_flink(text):
            self._flink_scripts[path] = text
            return
        options: dict[str, Any] = {"dialect": self.dialect, "namespace": self.namespace, "at": self.at}
        for event in sql_files.events(path, text, search_path=self.search_path, **options):
            yield Item(0, event, len(text))

    def _add_flink_scripts(self) -> None:
        """Together, since one may define the tables that another uses."""
        if not self._flink_scripts:
            return
        from headwater.collectors.flink.definitions import Definition
        from headwater.collectors.flink.scripts import FlinkScript, definitions_in

        shared: dict[str, Definition] = {}
        for text in self._flink_scripts.values():
            with suppress(InvalidInput):
                shared = definitions_in(text, shared)
        for path, text in self._flink_scripts.items():
            try:
                script = FlinkScript(path, text, shared, self.namespace if self._is_flink else None)
                for event in script.events(self.at):
                    self._sender.add(path, Item(0, event, len(text)))
                self._report.findings += script.findings
            except InvalidInput as error:
                self._sender.refuse(path, None, str(error))

    def _copybook_items(self, path: Path) -> Iterator[Item]:
        if self.dataset and sum(plain_suffix(file) in copybooks.SUFFIXES for file in self._files) > 1:
            raise InvalidInput("--dataset names one dataset, and there are several copybooks. Give one.")
        text = read_text(path, max_megabytes=5)
        for event in copybooks.events(path, text, namespace=self.namespace, name=self.dataset, at=self.at):
            yield Item(0, event, len(text))

    def _json_items(self, path: Path, was_named: bool) -> Iterator[Item]:
        for item in read_items(path, self.max_event_megabytes):
            artifact = kinds.dbt_artifact(item.value)
            if artifact == "manifest":
                yield from self._dbt_items(path, item.value)
            elif artifact:
                if was_named and not any(file.name.lower().startswith("manifest") for file in self._files):
                    raise InvalidInput(f"{path} is a dbt {artifact}. Ingest it with its manifest.json.")
            elif tool := next((tool for tool in (soda, expectations) if tool.is_result(item.value)), None):
                self._verdicts += [(path, item.line, verdict) for verdict in tool.verdicts(item.value)]
            elif rabbitmq.is_definitions(item.value):
                yield from self._rabbitmq_items(path, item)
            elif rabbitmq.is_consumer(item.value):
                if path not in self._consumer_listings:
                    raise InvalidInput(f"{path} lists consumers. Add it with `headwater rabbitmq import`.")
                return
            elif was_named or item.problem or plain_suffix(path) != ".json" or kinds.is_event(item.value):
                yield item
            else:
                message = "This is not an OpenLineage event, so the file was passed over."
                self._report.findings.append(Finding("file-skipped", "info", message, str(path), item.line))
                return

    def _dbt_items(self, path: Path, manifest: dict[str, Any]) -> Iterator[Item]:
        from headwater.collectors import dbt

        named = [
            file for file, was_named in self._files.items() if was_named and "catalog" in file.name.lower()
        ]
        file = next((file for file in (path.with_name("catalog.json"), *named) if file.exists()), None)
        catalog = next(read_items(file, self.max_event_megabytes), None) if file else None
        if catalog and catalog.problem:
            raise InvalidInput(f"{file}: {catalog.problem}")
        options: dict[str, Any] = {"dialect": self.dialect, "namespace": self.namespace, "at": self.at}
        for event in dbt.events(manifest, catalog.value if catalog else None, **options):
            yield Item(0, event, 20_000)

    def _rabbitmq_items(self, path: Path, item: Item) -> Iterator[Item]:
        definitions, listing = rabbitmq.definitions_in(path, item.value), path.with_name("consumers.json")
        consumers = rabbitmq.read_consumers(listing) if listing in self._files else None
        # The namespace may be meant for the SQL in the same folder.
        given = self.namespace if (self.namespace or "").startswith("rabbitmq://") else None
        namespace = given or rabbitmq.namespace_of(definitions)
        self._report.findings += rabbitmq.unfollowed(definitions, path)
        self._consumer_listings.add(listing)
        for event in rabbitmq.Inventory(definitions, consumers, namespace, self.at).events():
            yield Item(0, event, item.size)

    def _add_verdicts(self) -> None:
        """Last, since the tables that they are about may be defined by the other files."""
        for path, line, verdict in self._verdicts:
            try:
                dataset = placing.dataset_for(self.client, verdict.table, self.namespace)
            except InvalidInput as error:
                self._sender.refuse(path, line, str(error))
                continue
            self._sender.add(path, Item(line, event_of(verdict, dataset), 200 * len(verdict.checks)))
            if verdict.rows is None:
                message = f"{verdict.table} gets no score, since no check counted its rows."
                fix = "Add a check of the row count."
                self._report.findings.append(
                    Finding("quality-unscored", "warning", message, str(path), fix=fix)
                )
