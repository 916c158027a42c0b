"""A store made several times as large, far sooner than intake could fill it."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import Table

from headwater.lineage.tables import descriptions, edges, schema_statements, schema_versions
from headwater.model.names import Name, leaf_of

_READ_BY_QUESTIONS = (edges, schema_statements, schema_versions, descriptions)


def multiply(original: Path, home: Path, copies: int, renamed: Callable[[str, int], str | None]) -> None:
    """Fills `home` with the original, and its graph again under each copy's names. The log is not copied.

    `renamed` is given a name and the number of the copy, from 1. What it gives None for is not copied.
    """
    shutil.copytree(original, home, dirs_exist_ok=True, ignore=shutil.ignore_patterns("ready", "cache"))
    with closing(sqlite3.connect(home / "store.db")) as db:
        db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-1000000")
        known = db.execute("SELECT id, namespace, name, type FROM names").fetchall()
        db.execute(
            "CREATE TEMP TABLE moved (old INTEGER, copy INTEGER, new INTEGER, PRIMARY KEY (old, copy))"
        )
        for copy in range(1, copies):
            moved = {
                old: Name(namespace, new, kind)
                for old, namespace, name, kind in known
                if (new := renamed(name, copy))
            }
            rows = ((one.id, one.namespace, one.name, one.type, leaf_of(one.name)) for one in moved.values())
            db.executemany("INSERT INTO names VALUES (?, ?, ?, ?, ?)", rows)
            db.executemany("INSERT INTO moved VALUES (?, ?, ?)", ((o, copy, n.id) for o, n in moved.items()))
        for table in _READ_BY_QUESTIONS:
            _copy_rows(db, table, copies)
        db.commit()
        db.execute("PRAGMA journal_mode=WAL")


def _copy_rows(db: sqlite3.Connection, table: Table, copies: int) -> None:
    listing = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql IS NOT NULL"
    indexes = db.execute(listing, (table.name,)).fetchall()
    (last,) = db.execute(f"SELECT max(rowid) FROM {table.name}").fetchone()
    columns = [column.name for column in table.c if column.name != "seq"]
    ids = [name for name in columns if name.endswith("_id") and name != "slot_id"]
    values = {name: f'own."{name}"' for name in columns} | {name: f"of_{name}.new" for name in ids}
    if "slot_id" in values:
        values["slot_id"] += " + :copy"
    joins = (
        f"CROSS JOIN moved of_{one} ON (of_{one}.old, of_{one}.copy) = (own.{one}, :copy)" for one in ids
    )
    statement = (
        f"INSERT INTO {table.name} ({', '.join(map(repr, values))}) SELECT {', '.join(values.values())} "
        f"FROM {table.name} own {' '.join(joins)} WHERE own.rowid <= :last"
    )
    for name, _ in indexes:
        db.execute(f"DROP INDEX {name}")
    db.executemany(statement, ({"copy": copy, "last": last} for copy in range(1, copies)))
    for _, making in indexes:
        db.execute(making)
