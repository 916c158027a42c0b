"""No script stops the reader: what it cannot read becomes a finding."""

import re
from pathlib import Path

import pytest

from headwater.sql.resolve import resolve
from tests.support.fuzzing import fuzz
from tests.support.sql import script

KNOWN = """
CREATE TABLE s (a INT, b INT, c INT);
CREATE TABLE u (a INT, d INT);
CREATE TABLE t (x INT, y INT);
CREATE TABLE n (id INT, j JSON, tags ARRAY<STRING>, items ARRAY<STRUCT<sku STRING, qty INT>>);
"""
TABLES = {table.name: table for table in resolve(script(KNOWN, "spark"), {}.get).defined}
CASES = "".join(path.read_text() for path in sorted((Path(__file__).parent / "cases").glob("*.txt")))
SEEDS = re.findall(r"^# ([^\n]*)\n(.*?)^=>", CASES, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "dialect", ["", "postgres", "mysql", "tsql", "oracle", "snowflake", "spark", "bigquery", "duckdb"]
)
def test_scripts(dialect):
    seeds = [sql for title, sql in SEEDS if dialect in title or "[" not in title]
    fuzz(lambda text: resolve(script(text, dialect), TABLES.get), seeds, cases=60, refusals=())
