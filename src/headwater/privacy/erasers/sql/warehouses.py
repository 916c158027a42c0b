"""Snowflake and Oracle, which keep deleted rows for a while. Not run against the real services."""

from sqlalchemy import String, cast, func, text

from headwater.model.time import DAY, SECOND
from headwater.privacy.erasers.base import Inspection, Remainder
from headwater.privacy.erasers.matching import Erasure
from headwater.privacy.erasers.sql.eraser import SqlEraser

FAIL_SAFE_DAYS = 7

TIME_TRAVEL = text(
    "SELECT retention_time, is_transient FROM information_schema.tables "
    "WHERE upper(table_schema) = upper(:schema) AND upper(table_name) = upper(:name)"
)
CLONES = text(
    "SELECT DISTINCT other.table_catalog || '.' || other.table_schema || '.' || other.table_name "
    "FROM information_schema.table_storage_metrics own "
    "JOIN information_schema.table_storage_metrics other "
    "ON other.clone_group_id = own.clone_group_id AND other.id <> own.id "
    "WHERE upper(own.table_schema) = upper(:schema) AND upper(own.table_name) = upper(:name) "
    "AND other.table_dropped IS NULL"
)
UNDO_SECONDS = text("SELECT max(tuned_undoretention) FROM v$undostat")
ARCHIVE_DAYS = text(
    "SELECT max(archives.retention_in_days) FROM dba_flashback_archive_tables archived "
    "JOIN dba_flashback_archive archives "
    "ON archives.flashback_archive_name = archived.flashback_archive_name "
    "WHERE archived.owner_name = upper(:schema) AND archived.table_name = upper(:name)"
)


class SnowflakeEraser(SqlEraser):
    unique_text = func.replace(func.uuid_string(), "-", "")

    def inspect(self, location: str, erasure: Erasure) -> Inspection:
        returned = self.count_due(location, erasure)
        with self.transaction() as db:
            table = self.table(db, location)
            if table.info["kind"] == "view":
                return Inspection(returned)
            place = {"schema": table.schema or db.dialect.default_schema_name, "name": table.name}
            days, is_transient = db.execute(TIME_TRAVEL, place).one()
            clones = list(db.scalars(CLONES, place))
        kept = (days or 0) + (0 if is_transient == "YES" else FAIL_SAFE_DAYS)
        remains = [Remainder("Time Travel and Fail-safe keep the deleted rows.", self.now() + kept * DAY)]
        planned = {name.lower() for name in erasure.neighbours}
        remains += [
            Remainder(f"Its clone {clone} is a dataset of its own, outside the plan.", readable=True)
            for clone in clones
            if (self.locate(clone) or "").lower() not in planned
        ]
        hidden = (
            "Query history, which has the values that were asked for; stages, query results, dropped clones "
            "and, unless its account is ACCOUNTADMIN, all clones."
        )
        return Inspection(returned, tuple(remains[not kept :]), not_inspected=(hidden,))


class OracleEraser(SqlEraser):
    unique_text = cast(func.rawtohex(func.sys_guid()), String(32))

    def refreshing(self, table: str) -> list[str]:
        name = table.replace("'", "''")
        return [f"BEGIN DBMS_MVIEW.REFRESH('{name}', 'C'); END;"]

    def inspect(self, location: str, erasure: Erasure) -> Inspection:
        returned = self.count_due(location, erasure)
        with self.transaction() as db:
            table = self.table(db, location)
            if table.info["kind"] == "view":
                return Inspection(returned)
            place = {"schema": table.schema or db.dialect.default_schema_name, "name": table.name}
            undo, days = db.scalar(UNDO_SECONDS), db.scalar(ARCHIVE_DAYS, place)
        remains = [
            Remainder("Flashback queries read the deleted rows.", self.now() + int(undo or 0) * SECOND)
        ]
        if days:
            remains.append(Remainder("A Flashback Data Archive keeps them.", self.now() + int(days) * DAY))
        hidden = "Data files, undo that has not been overwritten, redo logs and backups."
        return Inspection(returned, tuple(remains), not_inspected=(hidden,))
