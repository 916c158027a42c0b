"""Runs a statement in a DuckDB that can open nothing: all that it sees is handed to it, already masked."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import duckdb
import pyarrow as pa

from headwater.access.client import Client
from headwater.catalog.query.masking import masked_batch, paths_to_mask, touches
from headwater.catalog.query.opening import Stores, open_stores
from headwater.catalog.query.permits import Permit, Wanted, permit_query
from headwater.catalog.query.source import Source
from headwater.catalog.query.statement import Read, Statement, quoted, read_statement
from headwater.catalog.query.topics import Range
from headwater.gate.decoding.any_schema import KEY
from headwater.model.errors import HeadwaterError, InvalidInput
from headwater.model.text import counted
from headwater.privacy.erasers.connections import Place
from headwater.privacy.erasers.lake.columns import paths_in

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    # Rows are never spilled to disk.
    "temp_directory": "",
}
_FILLER = "headwater: no column"
_BATCH = 10_000
_GARBLED_BY_ARROW = ("uhugeint", "bignum", "bit", "time with time zone", "time_ns", "variant", "geometry")
"""They would come out wrapped around, cut short, or as DuckDB's own bytes."""
_HOLDERS = ("list", "array", "map", "struct", "tuple", "union")


@dataclass
class Answer:
    table: Any = None
    """Arrow's."""
    masked: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Why it is not complete."""


def sealed_database() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(":memory:", config=_SETTINGS)
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET enable_external_access = false")
    db.execute("SET lock_configuration = true")
    return db


def run_query(client: Client, sql: str, purpose: str | None, bounds: Range, limit: int | None) -> Answer:
    statement, answer = read_statement(sql), Answer()
    permits = client.ask(permit_query, list(map(_wanted, statement.reads)), purpose)
    failures: list[HeadwaterError] = []
    with open_stores(client) as stores, closing(sealed_database()) as db:
        try:
            for read, permit in zip(statement.reads, permits, strict=True):
                place = stores.place_of(permit)
                view = _View(
                    stores, place, stores.source(place, permit, read, bounds), permit, read, failures
                )
                view.create(db)
                answer.masked |= {permit.dataset.name: view.masked} if view.masked else {}
                answer.notes += (f"{permit.dataset.name}: {note}" for note in view.source.notes)
            table = _rows(db, statement, limit)
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise failures[0] if failures else _explained(error) from None
    if limit is not None and len(table) > limit:
        answer.notes.append(
            f"The result is cut after {counted(limit, 'row')}. Raise --limit, or set it to 0."
        )
    answer.table = table.slice(0, limit)
    return answer


def _wanted(read: Read) -> Wanted:
    """Text in double quotes may be a value that was meant for single ones, and must not reach the server."""
    is_plain = re.compile(r"[^\W\d]\w{0,200}").fullmatch
    return Wanted(read.dataset, None if read.columns is None else sorted(filter(is_plain, read.columns)))


def _rows(db: duckdb.DuckDBPyConnection, statement: Statement, limit: int | None) -> Any:
    if [one.type for one in db.extract_statements(statement.sql)] != [duckdb.StatementType.SELECT]:
        raise InvalidInput("A query only reads, with one statement.")
    batches, count = [], 0
    result = db.sql(statement.sql)
    with _fit_for_arrow(result).to_arrow_reader(_BATCH) as reader:
        for batch in reader:
            batches.append(batch)
            if limit is not None and (count := count + len(batch)) > limit:
                break
        return pa.Table.from_batches(batches, reader.schema).rename_columns(result.columns)


def _fit_for_arrow(result: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    if not any(map(_needs_text, result.types)):
        return result
    return result.project(
        ", ".join(f"#{n}" + "::VARCHAR" * _needs_text(kind) for n, kind in enumerate(result.types, start=1))
    )


def _needs_text(kind: Any, is_inner: bool = False) -> bool:
    if kind.id in _HOLDERS:
        return any(_needs_text(child, True) for _, child in kind.children if not isinstance(child, int))
    return kind.id in _GARBLED_BY_ARROW or (is_inner and kind.id == "interval")


def _explained(error: Exception) -> HeadwaterError:
    if isinstance(error, duckdb.PermissionException):
        return InvalidInput("A query reads only catalogued datasets. See `headwater search`.")
    cause = re.split(r"\n+LINE \d", str(error))[0].strip()
    return InvalidInput(f"The query failed. {cause}")


@dataclass
class _View:
    """One dataset as the statement sees it."""

    stores: Stores
    place: Place
    source: Source
    permit: Permit
    read: Read
    failures: list[HeadwaterError]

    def __post_init__(self) -> None:
        schema, needed = self.source.schema, self.read.columns
        self._paths = paths_to_mask(self.permit, (*paths_in(schema), *self.source.hidden_paths))
        if KEY in schema.names and self._paths:
            # A key repeats some field of its record, and nothing says which.
            self._paths.add(KEY)
        self._shape = masked_batch(pa.RecordBatch.from_pylist([], schema), self._paths).schema
        used = [name for name in schema.names if needed is None or name.lower() in needed]
        self.masked = sorted(path for path in self._paths if touches(path, used))
        # What would come out wholly null is not even read.
        self._columns = [
            n for n in used if not touches(n, self._paths) or pa.types.is_nested(self._shape.field(n).type)
        ]

    def create(self, db: duckdb.DuckDBPyConnection) -> None:
        rows, shape = (f"headwater: {what} of {self.read.dataset}" for what in ("rows", "shape"))
        self._schema = pa.schema([*map(self._shape.field, self._columns), (_FILLER, pa.bool_())])
        is_direct = self.source.dataset is not None and not any(
            touches(n, self._paths) for n in self._columns
        )
        db.register(rows, self.source.dataset.replace_schema(self._schema) if is_direct else self)
        db.register(shape, self._shape.empty_table())
        db.execute(
            f"CREATE TEMP VIEW {quoted(self.read.dataset)} AS SELECT * EXCLUDE ({quoted(_FILLER)}) "
            f"FROM (FROM {quoted(shape)} UNION ALL BY NAME FROM {quoted(rows)})"
        )

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches()).__arrow_c_stream__()

    def _batches(self) -> Iterator[Any]:
        try:
            with self.stores.connections.opened(self.place.connection):
                for batch in self.source.batches(self._columns, self._paths):
                    arrays = [*masked_batch(batch, self._paths).columns, pa.nulls(len(batch), pa.bool_())]
                    yield pa.record_batch(arrays, schema=self._schema)
        except HeadwaterError as error:
            self.failures.append(error)
            raise
