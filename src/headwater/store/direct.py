"""Statements run on the driver itself, for hot paths. SQLAlchemy's layers cost more than a small query."""

from typing import Any

from sqlalchemy import Connection, SelectBase
from sqlalchemy.exc import DBAPIError

_MAX_CURSORS = 100


def run(db: Connection, statement: str, parameters: Any = ()) -> list[Any]:
    """Plain tuples, in which SQLite gives booleans as integers. Failures are raised as SQLAlchemy's."""
    if not db.in_transaction():
        db.begin()
    pooled: Any = db.connection
    base_error = db.dialect.loaded_dbapi.Error
    try:
        if db.dialect.name == "sqlite":
            return list(pooled.driver_connection.execute(statement, parameters))
        cursor = _cursor_for(pooled, statement).execute(statement, parameters)
        rows: list[Any] = cursor.fetchall() if cursor.pgresult.nfields else []
        cursor.pgresult.clear()
        return rows
    except base_error as error:
        raise DBAPIError.instance(statement, None, error, base_error, hide_parameters=True) from error


def _cursor_for(pooled: Any, statement: str) -> Any:
    """A psycopg cursor that is given the same statement again keeps its converters."""
    cursors = pooled.info.setdefault("cursors", {})
    if statement not in cursors:
        if len(cursors) >= _MAX_CURSORS:
            cursors.clear()
        cursors[statement] = pooled.driver_connection.cursor()
    return cursors[statement]


class Prepared:
    """A query that is compiled once for each kind of database. Its values are `bindparam`s."""

    def __init__(self, query: SelectBase) -> None:
        self._query = query
        self._compiled: dict[str, tuple[str, dict[str, Any], list[str] | None]] = {}

    def rows(self, db: Connection, **values: object) -> list[Any]:
        if db.dialect.name not in self._compiled:
            compiled = self._query.compile(dialect=db.dialect)
            self._compiled[db.dialect.name] = (
                str(compiled),
                dict(compiled.params or {}),
                compiled.positiontup,
            )
        statement, constants, order = self._compiled[db.dialect.name]
        named = constants | values
        return run(db, statement, named if order is None else [named[name] for name in order])
