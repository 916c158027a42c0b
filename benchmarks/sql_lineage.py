"""Column lineage of MIMIC-IV's 65 derived tables: Headwater against sqlglot's lineage call.

Both start from the text and know every table. Times are processor time.
"""

from collections.abc import Iterator
from functools import partial
from statistics import median

import sqlglot
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

from benchmarks.common import cpu_timed, sampled
from benchmarks.figures import Figure, Target
from benchmarks.runner import alone
from headwater.sql import parsing
from headwater.sql.resolve import resolve
from headwater.sql.results import Table
from tests.support.needs import corpus
from tests.support.sql import MIMIC_SEARCH_PATH, mimic_scripts, script, settle


def with_headwater(texts: list[str], tables: dict[str, Table]) -> None:
    parsing.forget()
    for text in texts:
        if resolve(script(text, "postgres", search_path=MIMIC_SEARCH_PATH), tables.get).findings:
            raise RuntimeError("a statement was not understood")


def with_sqlglot(texts: list[str], schema: MappingSchema, *, per_column: bool) -> None:
    for text in texts:
        create = sqlglot.parse(text, read="postgres")[1]
        for column in schema.column_names(create.this) if per_column else [None]:
            lineage(column, create.expression, schema=schema, dialect="postgres")


def run(scale: float) -> Iterator[Figure]:
    folder = corpus("sql/mimic-iv-postgres")
    _, tables = settle(mimic_scripts(folder))
    texts = [path.read_text() for path in sorted((folder / "concepts").rglob("*.sql"))]
    columns: dict[str, dict[str, dict[str, str]]] = {}
    for name, table in tables.items():
        database, own = name.split(".")
        columns.setdefault(database, {})[own] = {
            field.path: field.type or "unknown" for field in table.fields
        }
    texts = texts[: sampled(len(texts), scale)]
    peer = partial(with_sqlglot, texts, MappingSchema(columns, dialect="postgres"))
    ours = len(texts) / median(cpu_timed(with_headwater, texts, tables) for _ in range(3))
    for what, label, per_column, targets in (
        ("text to column edges", "sqlglot, a call a column", True, (Target("at least", 5, of_ratio=True),)),
        ("the same", "sqlglot, one call for all", False, ()),
    ):
        theirs = len(texts) / cpu_timed(partial(peer, per_column=per_column))
        yield Figure(what, f"{len(texts)} statements", ours, "/s", (label, theirs), targets)


if __name__ == "__main__":
    alone(__file__)
