"""A small, clean file of each kind that `ingest` reads."""

import json
from pathlib import Path

from tests.collectors import test_copybooks, test_dbt, test_flink_sql, test_rabbitmq
from tests.collectors.querylogs.test_exports import HISTORY
from tests.support.query_logs import csvlog, exported, jsonlog, p6spy

_QUALITY = Path(__file__).with_name("data") / "quality"
_SQL = (
    'SET search_path TO "$user", shop',
    "CREATE TEMP TABLE big AS SELECT id, amount FROM orders WHERE note IN ('a', 'b') /* why */",
    'INSERT INTO totals (total) SELECT sum("amount") FROM big WHERE id > $1 GROUP BY 1',
    "COPY customers TO STDOUT",
)
_READ = "SELECT name FROM customers WHERE id = 7"
_COLUMN = {"objectDomain": "Table", "objectName": "SHOP.RAW.ORDERS", "columnName": "AMOUNT"}
_ACCESS = {
    "QUERY_START_TIME": "2026-03-02 09:00:00.388 +0000",
    "USER_NAME": "LOADER",
    "DIRECT_OBJECTS_ACCESSED": [_COLUMN | {"columns": [{"columnName": "NOTE"}]}],
    "OBJECTS_MODIFIED": [
        {"objectDomain": "Table", "objectName": "A.B.C", "columns": [_COLUMN | {"directSources": [_COLUMN]}]}
    ],
}
_V_SQL = {"sql_id": "7ws8", "sql_fulltext": _READ, "parsing_schema_name": "BANK", "module": "teller@app7"}
_V_SQL |= {"executions": 5, "last_active_time": "02-MAR-26"}
_AUDIT = {"EVENT_TIMESTAMP_UTC": "02-MAR-26 09.30.00.123456000 PM", "SESSIONID": 81, "STATEMENT_ID": 1}
_AUDIT |= {"DBUSERNAME": "BANK", "RETURN_CODE": 0, "SQL_TEXT": _READ}
_STATISTICS = {"rolname": "svc", "datname": "shop", "query": _SQL[2], "calls": 1200}
_EVENT = {
    "eventTime": "2026-03-02T09:00:00Z",
    "producer": "urn:example",
    "job": {"namespace": "etl", "name": "load"},
    "inputs": [{"namespace": "file", "name": "/in"}],
    "outputs": [{"namespace": "file", "name": "/out"}],
}
_DBT = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"}

TEXTS = {
    "events.jsonl": f"{json.dumps(_EVENT)}\n{json.dumps(_EVENT | {'inputs': []})}\n",
    "events.json": json.dumps([_EVENT, _EVENT], indent=2),
    "postgres.csv": "".join(map(csvlog, _SQL)),
    "postgres.json": "".join(map(jsonlog, _SQL)),
    "spy.log": "".join(map(p6spy, _SQL[1:]))
    + "#1772442000000 | took 3ms | statement | connection 0| url jdbc:oracle:thin:u/p@db:1521/x\n"
    + f"{_READ}\n{_READ};\n",
    "log4jdbc.log": f"2026-03-02 09:00:00.123 INFO jdbc.sqlonly - a.B.c(B.java:7)\n1. {_READ} \n\n"
    f"2026-03-02 09:00:01 INFO jdbc.sqlonly - batching 2 statements:\n1:  {_READ}\n2:  {_SQL[2]}\n\n"
    f"2026-03-02 09:00:02 ERROR jdbc.sqltiming - {_READ} {{FAILED after 1 ms}}\n",
    "query-history.csv": exported(HISTORY),
    "v-sql.csv": exported([_V_SQL]),
    "audit.csv": exported([_AUDIT]),
    "statistics.csv": exported([_STATISTICS, _STATISTICS | {"query": _READ}]),
    "account.cpy": "".join(f"{n:06} {line}\n" for n, line in enumerate(test_copybooks.LINES)),
    "free.cpy": test_copybooks.ENTRIES,
    "flink.sql": test_flink_sql.TABLES
    + """CREATE TABLE copy (m MAP<STRING, ROW<x INT>>) WITH ('topic' = 'copy') LIKE payments (EXCLUDING ALL);
CREATE VIEW w AS SELECT * FROM TABLE(TUMBLE(TABLE payments, DESCRIPTOR(paid_at), INTERVAL '1' HOUR));
EXECUTE STATEMENT SET BEGIN
INSERT INTO sink PARTITION (b = 'x') SELECT c.name FROM w JOIN people FOR SYSTEM_TIME AS OF w.seen c ON true;
END;
""",
}
DOCUMENTS = {
    "access-history.json": [_ACCESS, _ACCESS],
    "sqlcl.json": {"results": [{"columns": [], "items": [_V_SQL]}]},
    "manifest.json": test_dbt.MANIFEST | {"metadata": test_dbt.MANIFEST["metadata"] | _DBT},
    "catalog.json": test_dbt.CATALOG | {"metadata": {"dbt_schema_version": "dbt/catalog/v1.json"}},
    "definitions.json": test_rabbitmq.definitions(
        policies=[{"name": "dead", "definition": {"dead-letter-exchange": "orders"}}],
        queues=[test_rabbitmq.queue("orders", x_dead_letter_exchange="", x_dead_letter_routing_key="idle")],
    ),
    "consumers.json": [test_rabbitmq.consumer("billing", "orders")],
    "soda.json": json.loads((_QUALITY / "soda-core-3.5.json").read_text()),
    "expectations.json": json.loads((_QUALITY / "great-expectations-1.25-table.json").read_text()),
}
BESIDE = {"catalog.json": "manifest.json", "consumers.json": "definitions.json"}
"""A file that is read only with another."""
