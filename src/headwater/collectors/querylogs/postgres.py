"""PostgreSQL's csvlog and jsonlog."""

import re
from collections.abc import Iterable, Iterator
from typing import IO

import msgspec
from msgspec import Struct

from headwater.collectors.querylogs.formats import Given, LogFormat, cells_of, instant_of, quoted_records
from headwater.collectors.querylogs.model import BadRecord, Execution
from headwater.sql.dialects import spelled

CSV_START = re.compile(
    rb'^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3} [^,\n]+,(?:"[^"\n]+")?,(?:"[^"\n]+")?,\d+,(?:"[^"\n]*")?,'
    rb"[0-9a-f]+\.[0-9a-f]+,",
    re.MULTILINE,
)
JSON_START = re.compile(rb'^\{\s*"timestamp"\s*:.*"error_severity"\s*:', re.MULTILINE)
_CSV_COLUMNS = 23
"""Version 9.0 has these, and later ones add more."""
_MAX_SESSIONS = 5000
_MAX_SEARCH_PATHS = 500
_STATEMENT = re.compile(r"(?:duration: [\d.]+ ms  )?(?:statement|execute (?!fetch from )[^:]*): ")
_SEARCH_PATH = re.compile(
    r"\s*(?:SET\s+(?:SESSION\s+)?(?:search_path\s*(?:=|TO)|SCHEMA\b)([^;]+)"
    r"|RESET\s+(?:search_path|ALL)|DISCARD\s+ALL)",
    re.I,
)
_SCHEMA = re.compile(r"""(["'])(.+?)\1|([^\s,]+)""")


class _Entry(Struct):
    timestamp: str
    error_severity: str
    user: str = ""
    dbname: str = ""
    session_id: str = ""
    message: str = ""
    statement: str = ""
    application_name: str = ""


class _ServerLog(LogFormat):
    feed = dialect = "postgres"
    lack: str | None = "Set log_statement = all or log_min_duration_statement, and lc_messages = 'C'."

    def __init__(self, given: Given) -> None:
        super().__init__(given)
        self._latest: dict[str, Execution] = {}

    def executions(self, entry: _Entry) -> Iterable[Execution]:
        key = entry.session_id
        if entry.error_severity == "ERROR":
            # `log_statement` writes before the statement runs.
            last = self._latest.pop(key, None)
            return [last._replace(times=-1)] if last and last.what == entry.statement else ()
        if entry.error_severity != "LOG" or not (found := _STATEMENT.match(entry.message)):
            return ()
        sql, self.lack = entry.message[found.end() :], None
        if setting := _SEARCH_PATH.match(sql):
            self._set_search_path(key, setting[1] or "")
        session = self.session(
            entry.application_name, entry.user, entry.dbname, self.search_paths.get(key, ())
        )
        execution = Execution(session, sql, instant_of(entry.timestamp[:19] + entry.timestamp[23:]))
        self._latest.pop(key, None)
        if entry.message[0] != "d":
            if len(self._latest) >= _MAX_SESSIONS:
                self._latest.clear()
            self._latest[key] = execution
        return (execution,)

    def _set_search_path(self, session: str, listed: str) -> None:
        self.search_paths.pop(session, None)
        names = (quoted or spelled(bare, "", quoted=False) for _, quoted, bare in _SCHEMA.findall(listed))
        if path := tuple(name for name in names if name not in ("$user", "default", "pg_catalog", "''")):
            self.search_paths[session] = path
        if len(self.search_paths) > _MAX_SEARCH_PATHS:
            del self.search_paths[next(iter(self.search_paths))]


class CsvLog(_ServerLog):
    title = "PostgreSQL csvlog"

    def records(self, stream: IO[bytes]) -> Iterator[bytes]:
        return quoted_records(stream, CSV_START)

    def is_whole(self, record: bytes) -> bool:
        return record.endswith(b"\n") and not record.count(b'"') % 2

    def may_be_whole(self, record: bytes) -> bool:
        try:
            return len(cells_of(record.decode(errors="replace"))) >= _CSV_COLUMNS
        except BadRecord:
            return False

    def read(self, record: str) -> Iterable[Execution]:
        c = cells_of(record)
        if len(c) < _CSV_COLUMNS:
            raise BadRecord(
                f"This is not a csvlog record: it has {len(c)} of at least {_CSV_COLUMNS} columns."
            )
        return self.executions(_Entry(c[0], c[11], c[1], c[2], c[5], c[13], c[19], c[22]))


class JsonLog(_ServerLog):
    title = "PostgreSQL jsonlog"
    _decoder = msgspec.json.Decoder(_Entry)

    def may_be_whole(self, record: bytes) -> bool:
        return record.rstrip().endswith(b"}")

    def read(self, record: str) -> Iterable[Execution]:
        try:
            return self.executions(self._decoder.decode(record))
        except (msgspec.DecodeError, RecursionError):
            raise BadRecord("This is not a jsonlog record: it is cut short, or is not JSON.") from None
