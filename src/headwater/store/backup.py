"""Copies a whole store to and from an archive. The migrations say which tables are ours."""

from collections.abc import Callable, Iterable
from typing import IO, Any

from msgspec import Struct
from sqlalchemy import Connection, MetaData, Table, create_engine, func, inspect, select, update
from sqlalchemy.exc import DBAPIError

from headwater.model.errors import Conflict, InvalidInput
from headwater.store import migrations
from headwater.store.archive import ArchiveReader, Header, TableStart, writing
from headwater.store.database import Store, Write
from headwater.store.tables import leases, store_state

_NOT_COPIED = {"alembic_version", store_state.name, leases.name}


class Copied(Struct, frozen=True):
    format: int
    tables: int
    rows: int


def back_up(store: Store, file: IO[bytes], *, compressed: bool = True) -> Copied:
    """One snapshot; writers carry on meanwhile."""
    count = 0
    with store.read() as db, writing(file, compressed=compressed) as archive:
        state = db.execute(select(store_state)).one()
        archive.write([Header(migrations.FORMAT, state.version, state.written_at)])
        tables = _data_tables(db, migrations.FORMAT)
        for table in tables:
            archive.write([TableStart(str(table.name), [str(column.name) for column in table.columns])])
            query = select(table).order_by(*table.primary_key).execution_options(yield_per=500)
            for rows in db.execute(query).partitions():
                archive.write([tuple(row) for row in rows])
                count += len(rows)
    return Copied(migrations.FORMAT, len(tables), count)


def summarise(archive: ArchiveReader) -> Copied:
    """Reads it through, which proves it whole."""
    counts = [sum(1 for _ in archive.rows(Any)) for _ in archive.tables()]
    return Copied(archive.header.format, len(counts), sum(counts))


def restore(
    store: Store, archive: ArchiveReader, *, replace: bool = False, finish: Callable[[Write], None]
) -> Copied:
    """All or nothing. `finish` runs last, in the same transaction."""
    header = archive.header
    if not 1 <= header.format <= migrations.FORMAT:
        raise InvalidInput(
            f"{archive.name} has format {header.format}; this release reads up to {migrations.FORMAT}. "
            "Upgrade Headwater."
        )
    with store.write() as write:
        db = write.db
        if not replace and any(db.execute(select(t).limit(1)).first() for t in _data_tables(db)):
            raise Conflict("The store is not empty. Add --replace to discard all that it holds.")
        if header.format < migrations.FORMAT:
            _start_again_at(db, header.format)
        copied = _fill(db, archive)
        if header.format < migrations.FORMAT:
            migrations.upgrade(db, migrations.FORMAT)
        # Caches and followers of either store must see this as newer than anything they know.
        write = Write(db, max(write.version, header.version + 1), max(write.now, header.written_at + 1))
        db.execute(update(store_state), {"version": write.version, "written_at": write.now})
        finish(write)
    return copied


def _tables(db: Connection, format_number: int) -> list[Table]:
    """Parents first. Other tables that share the database are never read or touched."""
    engine = create_engine("sqlite://")
    with engine.begin() as scratch:
        migrations.upgrade(scratch, format_number)
        names = inspect(scratch).get_table_names()
    engine.dispose()
    found = MetaData()
    found.reflect(db, only=names)
    return found.sorted_tables


def _data_tables(db: Connection, format_number: int | None = None) -> list[Table]:
    return [t for t in _tables(db, format_number or migrations.FORMAT) if t.name not in _NOT_COPIED]


def _start_again_at(db: Connection, format_number: int) -> None:
    """An old archive goes into the tables of its own day, and the usual migrations then carry it forward."""
    for table in reversed(_tables(db, migrations.FORMAT)):
        table.drop(db)
    migrations.upgrade(db, format_number)


def _fill(db: Connection, archive: ArchiveReader) -> Copied:
    tables = {table.name: table for table in _data_tables(db, archive.header.format)}
    for table in reversed(tables.values()):
        db.execute(table.delete())
    count = 0
    for start in archive.tables():
        if start.name not in tables or sorted(start.columns) != sorted(tables[start.name].columns.keys()):
            raise archive.damaged(f"its table {start.name[:63]} is not as in format {archive.header.format}")
        count += _load(db, tables[start.name], start.columns, archive)
    if db.dialect.name != "sqlite":
        for table in tables.values():
            _restart_sequence(db, table)
    return Copied(archive.header.format, len(tables), count)


def _load(db: Connection, table: Table, columns: list[str], archive: ArchiveReader) -> int:
    kinds = tuple(table.columns[name].type.python_type | None for name in columns)
    driver = db.dialect.loaded_dbapi
    try:
        return _insert(db, table, columns, archive.rows(tuple.__class_getitem__(kinds)))
    except (driver.IntegrityError, driver.DataError, OverflowError) as error:
        # The driver's own words would quote the row.
        raise archive.damaged(f"a row of {table.name} was refused ({type(error).__name__})") from None
    except driver.Error as error:
        raise DBAPIError.instance(None, None, error, driver.Error) from None


def _insert(db: Connection, table: Table, columns: list[str], rows: Iterable[tuple[Any, ...]]) -> int:
    """Straight through the driver, which takes rows as they are read and so holds few in memory."""
    names = ", ".join(f'"{name}"' for name in columns)
    cursor: Any = db.connection.cursor()
    if db.dialect.name == "sqlite":
        cursor.executemany(
            f'INSERT INTO "{table.name}" ({names}) VALUES ({",".join("?" * len(columns))})', rows
        )
    else:
        with cursor.copy(f'COPY "{table.name}" ({names}) FROM STDIN') as copy:
            for row in rows:
                copy.write_row(row)
    return int(cursor.rowcount)


def _restart_sequence(db: Connection, table: Table) -> None:
    for column in table.primary_key:
        if sequence := db.scalar(select(func.pg_get_serial_sequence(f'"{table.name}"', column.name))):
            highest = db.scalar(select(func.max(column))) or 0
            # Unlike setval, this is undone if the restore fails.
            db.exec_driver_sql(f"ALTER SEQUENCE {sequence} RESTART WITH {highest + 1}")
