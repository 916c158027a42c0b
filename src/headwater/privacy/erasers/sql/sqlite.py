"""SQLite, where a deleted row stays in free pages, the write-ahead log, the journal and search indexes."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, create_engine, func, inspect
from sqlalchemy.exc import DBAPIError

from headwater.config.privacy import SqlConnection
from headwater.model.errors import Unavailable
from headwater.privacy.erasers.base import Inspection, Journal, Remainder, named_elsewhere
from headwater.privacy.erasers.matching import Erasure
from headwater.privacy.erasers.needles import patterns_for
from headwater.privacy.erasers.sql.eraser import SqlEraser
from headwater.privacy.erasers.sql.raw import files_hold

BUSY_SECONDS = 5
_SEARCH_INDEX = re.compile(r"USING\s+fts[345]\b", re.IGNORECASE)
_EXTERNAL_CONTENT = re.compile(r"\bcontent\s*=\s*(?!''|\"\")\S", re.IGNORECASE)


class SqliteEraser(SqlEraser):
    """One file holds every table, so it is purged once after all of them have changed."""

    unique_text = func.hex(func.randomblob(16))
    path: Path
    _is_purged = False
    _searched: tuple[frozenset[str], bool] | None = None

    @classmethod
    def at(cls, path: Path, name: str, settings: SqlConnection, now: Callable[[], int]) -> Self:
        def connect() -> sqlite3.Connection:
            # mode=rw, because a mistyped path must not become a new, empty and therefore clean database.
            db = sqlite3.connect(f"{path.as_uri()}?mode=rw", BUSY_SECONDS, uri=True, check_same_thread=False)
            db.execute("PRAGMA secure_delete=ON")
            db.execute("PRAGMA foreign_keys=ON")
            return db

        eraser = cls(
            create_engine(f"sqlite:///{path.name}", creator=connect, hide_parameters=True),
            name,
            settings,
            now,
        )
        eraser.path, eraser.database = path, settings.database or ""
        return eraser

    def locate(self, name: str) -> str | None:
        parts = name.split(".")
        if self.database and len(parts) > 1 and parts[0].lower() != self.database.lower():
            return None
        return parts[-1]

    def name_at(self, location: str) -> str:
        return f"{self.database}.{location}" if self.database else location

    def location_of(self, schema: str | None, name: str) -> str:
        return name

    def cause_of(self, error: DBAPIError) -> str:
        code = getattr(error.orig, "sqlite_errorname", type(error.orig).__name__)
        if code == "SQLITE_FULL":
            return f"the disk is full. Free twice the size of {self.path}, which is left as it was."
        return f"{code}. Check that {self.path} is there, can be written, and is not locked."

    def erase(self, location: str, erasure: Erasure, journal: Journal) -> None:
        self._is_purged = False
        super().erase(location, erasure, journal)

    def recompute(self, location: str, statements: Sequence[str]) -> None:
        self._is_purged = False
        super().recompute(location, ["BEGIN", *statements] if statements else ())

    def purge(self, location: str, erasure: Erasure, journal: Journal) -> None:
        if self._is_purged:
            return
        with self.transaction(autocommit=True) as db:
            self._clean_search_indexes(db)
            # Even with secure_delete, copies stay in the unused parts of index pages.
            db.exec_driver_sql("VACUUM")
            # With a reader open, this raises nothing and leaves the log as it was.
            if db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                raise Unavailable(f"A reader keeps {self.name}'s write-ahead log open. Let it finish.")
        self._is_purged, self._searched = True, None

    def inspect(self, location: str, erasure: Erasure) -> Inspection:
        returned, remains = self.count_due(location, erasure), []
        if self._files_hold(erasure.needles):
            remains = self._explained(location, erasure)
        hidden = ("Copies of the file, and blocks that the file system has freed.",)
        return Inspection(returned, tuple(remains), not_inspected=hidden, bytes_read=True)

    def _clean_search_indexes(self, db: Connection) -> None:
        tables = db.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE rootpage = 0").all()
        for name, definition in tables:
            if _SEARCH_INDEX.search(definition or ""):
                quoted = self.engine.dialect.identifier_preparer.quote_identifier(name)
                for command in ["rebuild"] * bool(_EXTERNAL_CONTENT.search(definition)) + ["optimize"]:
                    db.exec_driver_sql(f"INSERT INTO {quoted}({quoted}) VALUES ('{command}')")

    def _files_hold(self, needles: frozenset[str]) -> bool:
        if self._searched is None or self._searched[0] != needles or not self._is_purged:
            files = (Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-journal"))
            self._searched = needles, files_hold(files, patterns_for(needles))
        return self._searched[1]

    def _explained(self, location: str, erasure: Erasure) -> list[Remainder]:
        """Which live rows account for a value that is still in the file."""
        remains, is_explained = [], False
        in_plan = {name.lower() for name in erasure.neighbours} - {location.lower()}
        with self.transaction() as db:
            for name in inspect(db).get_table_names():
                columns, is_there = self.mentions(db, self.table(db, name), erasure)
                is_explained |= is_there
                if columns and name.lower() not in in_plan:
                    remains.append(named_elsewhere(columns, f"Rows of {name}"))
        return remains if is_explained else [Remainder("The file holds the person outside any row.")]
