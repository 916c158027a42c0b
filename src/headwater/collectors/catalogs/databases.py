"""Tables and views, from any database that SQLAlchemy can reflect."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress

from sqlalchemy import Dialect, Enum, Inspector, inspect
from sqlalchemy.dialects.postgresql.base import PGInspector
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import CompileError, NoSuchTableError, OperationalError, SAWarning

from headwater.collectors.catalogs.model import Found
from headwater.model.fields import Field
from headwater.privacy.erasers.sql.eraser import SYSTEM_SCHEMAS, SqlEraser


def tables_in(database: SqlEraser, is_wanted: Callable[[str], bool]) -> list[Found]:
    with database.transaction() as db, warnings.catch_warnings():
        # One for each type that it does not know, which is then left unstated.
        warnings.simplefilter("ignore", SAWarning)
        catalog = inspect(db)
        schemas = [name for name in catalog.get_schema_names() if name.lower() not in SYSTEM_SCHEMAS]
        return [one for schema in schemas for one in _in_schema(database, catalog, schema, is_wanted)]


def _in_schema(
    database: SqlEraser, catalog: Inspector, schema: str, is_wanted: Callable[[str], bool]
) -> Iterator[Found]:
    kinds = dict.fromkeys(catalog.get_table_names(schema), "TABLE")
    kinds |= dict.fromkeys(catalog.get_view_names(schema), "VIEW")
    with suppress(NotImplementedError):
        kinds |= dict.fromkeys(catalog.get_materialized_view_names(schema), "MATERIALIZED_VIEW")
    if isinstance(catalog, PGInspector):
        kinds |= dict.fromkeys(catalog.get_foreign_table_names(schema), "TABLE")
    names = sorted(name for name in kinds if is_wanted(database.location_of(schema, name)))
    if not names:
        return
    columns, comments = _columns(catalog, schema, names), {}
    with suppress(NotImplementedError):
        comments = catalog.get_multi_table_comment(schema, names, ObjectKind.ANY)
    for name in names:
        location, definition = database.location_of(schema, name), None
        if name not in columns:
            yield Found(location, kinds[name], None, remark="its columns cannot be read")
            continue
        with suppress(NotImplementedError, NoSuchTableError):
            definition = None if kinds[name] == "TABLE" else catalog.get_view_definition(name, schema)
        fields = tuple(_field(column, catalog.dialect) for column in columns[name])
        comment = comments[schema, name]["text"] if (schema, name) in comments else None
        yield Found(location, kinds[name], fields, comment, definition)


def _columns(catalog: Inspector, schema: str, names: list[str]) -> dict[str, list[ReflectedColumn]]:
    if catalog.dialect.name != "sqlite":
        return {
            key[1]: found for key, found in catalog.get_multi_columns(schema, names, ObjectKind.ANY).items()
        }
    columns = {}
    for name in names:
        # SQLite keeps a view whose table is gone, and fails when asked for its columns.
        with suppress(OperationalError):
            columns[name] = catalog.get_columns(name, schema)
    return columns


def _field(column: ReflectedColumn, dialect: Dialect) -> Field:
    """Neither a default nor an enum's labels are kept: both are values."""
    try:
        spelled = "enum" if isinstance(column["type"], Enum) else column["type"].compile(dialect)
    except CompileError:
        spelled = ""
    spelled = "set" if spelled.startswith("SET(") else spelled.partition(" COLLATE ")[0]
    kind = spelled.lower().replace(", ", ",")
    return Field(column["name"], kind, column["nullable"], description=column.get("comment"))
