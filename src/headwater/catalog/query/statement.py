"""Which datasets a statement reads, and how much of each it needs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from headwater.model.errors import InvalidInput
from headwater.sql.lexer import scan
from headwater.sql.nesting import check_nesting
from headwater.sql.parsing import Unreadable, is_out_of_nodes, most_nodes

MAX_CHARACTERS = 200_000
MAX_TABLES = 1000
_GENERATORS = ("range", "generate_series", "unnest")
_COMPARISONS: dict[type, str] = {
    exp.EQ: "eq",
    exp.GT: "gt",
    exp.GTE: "ge",
    exp.LT: "lt",
    exp.LTE: "le",
    exp.In: "in",
}
# With any of these, columns are used that the statement does not name.
_IMPLICIT = (exp.Columns, exp.Pivot, exp.PositionalColumn, exp.Summarize, exp.Describe)


class Condition(NamedTuple):
    """Every row that the statement uses meets it."""

    column: str
    operator: str
    values: tuple[int | str, ...]


@dataclass(frozen=True)
class Read:
    dataset: str
    """As written, which is also the name of the view that stands for it."""
    columns: frozenset[str] | None
    """In lower case, and some may be another table's. None for all."""
    conditions: tuple[Condition, ...] = ()


@dataclass(frozen=True)
class Statement:
    sql: str
    reads: list[Read]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def read_statement(text: str) -> Statement:
    tree = _parsed(text)
    if len(named := list(tree.find_all(exp.Table))) > MAX_TABLES:
        raise InvalidInput(f"The query names a table more than {MAX_TABLES:,} times. Shorten it.")
    tables = list(filter(_is_dataset, named))
    columns, by_name = _named_columns(tree, tables), dict[str, list[exp.Table]]()
    for table in tables:
        by_name.setdefault(_dotted(table), []).append(table)
    if len({name.lower() for name in by_name}) < len(by_name):
        raise InvalidInput("The query spells a dataset's name in two letter cases. Use one.")
    # Only the names are replaced, so DuckDB runs the text that the user wrote.
    for table in sorted(tables, key=lambda table: -table.parts[0].meta["start"]):
        start, end = table.parts[0].meta["start"], table.parts[-1].meta["end"] + 1
        is_named = table.alias or not isinstance(table.parent, exp.From | exp.Join) or len(table.parts) == 1
        text = (
            text[:start]
            + quoted(_dotted(table))
            + ("" if is_named else f" AS {quoted(table.parts[-1].name)}")
            + text[end:]
        )
    return Statement(
        text,
        [
            Read(name, columns, tuple(_conditions(uses[0])) if len(uses) == 1 else ())
            for name, uses in by_name.items()
        ],
    )


def _parsed(text: str) -> exp.Expr:
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(f"The query is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
    try:
        check_nesting(list(scan(text, "duckdb")), "duckdb")
        parsed = sqlglot.parse(text, "duckdb", max_nodes=most_nodes(text))
    except Unreadable as why:
        raise InvalidInput(f"The query cannot be read: {why}. Split it up with WITH.") from None
    except ParseError as error:
        if is_out_of_nodes(error):
            raise InvalidInput(
                "The query is nested too deeply. Give each JOIN its ON, or use WITH."
            ) from None
        place = next((f" at line {e['line']}, near {e['highlight']}" for e in error.errors), "")
        raise InvalidInput(
            f"The query cannot be parsed{place}. Put a name with dashes or slashes in double quotes."
        ) from None
    except (SqlglotError, RecursionError):
        raise InvalidInput("The query cannot be parsed. Check its quotes and brackets.") from None
    trees = [tree for tree in parsed if tree is not None and not isinstance(tree, exp.Semicolon)]
    if len(trees) != 1:
        raise InvalidInput("Give exactly one statement.")
    is_query = isinstance(trees[0], exp.Query | exp.Describe | exp.Summarize)
    if not is_query or trees[0].find(exp.DML, exp.DDL, exp.Into, exp.Command):
        raise InvalidInput("A query only reads. Start it with SELECT, WITH, FROM, DESCRIBE or SUMMARIZE.")
    return trees[0]


def _dotted(table: exp.Table) -> str:
    return ".".join(part.name for part in table.parts)


def _is_dataset(table: exp.Table) -> bool:
    if table.parts and all(isinstance(part, exp.Identifier) and "start" in part.meta for part in table.parts):
        return len(table.parts) > 1 or table.name.lower() not in _common_tables(table)
    called = table.this.sql("duckdb").partition("(")[0] if table.this else ""
    if called.lower() not in _GENERATORS:
        raise InvalidInput(
            f"A query reads only catalogued datasets, not {called[:80]}. See `headwater search`."
        )
    return False


def _common_tables(table: exp.Table) -> Iterator[str]:
    """Those in scope: the earlier ones of a WITH that it is in, and all of one that it follows."""
    child: exp.Expr = table
    while (node := child.parent) is not None:
        if isinstance(node, exp.With):
            visible = node.expressions[: (child.index or 0) + bool(node.args.get("recursive"))]
        else:
            own = node.args.get("with_")
            visible = own.expressions if own and own is not child else []
        yield from (one.alias.lower() for one in visible)
        child = node


def _named_columns(tree: exp.Expr, tables: list[exp.Table]) -> frozenset[str] | None:
    names = frozenset(node.name.lower() for node in tree.find_all(exp.Column, exp.Identifier))
    bare = {column.name.lower() for column in tree.find_all(exp.Column) if not column.table}
    is_implicit = (
        tree.find(*_IMPLICIT)
        or any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
        or any(join.method for join in tree.find_all(exp.Join))
        or any(table.alias_column_names or table.alias_or_name.lower() in bare for table in tables)
    )
    return None if is_implicit else names


def _conditions(table: exp.Table) -> Iterator[Condition]:
    """Of the first table of a plain SELECT, so that a database need not send rows that would be dropped."""
    select = table.parent.parent if isinstance(table.parent, exp.From) else None
    if not isinstance(select, exp.Select) or not (where := select.args.get("where")):
        return
    if table.alias_column_names or select.find(exp.TableSample, exp.Pivot):
        return
    if any(join.method or join.side not in ("", "LEFT") for join in select.args.get("joins") or ()):
        return
    for test in where.this.flatten() if isinstance(where.this, exp.And) else [where.this]:
        if type(test) not in _COMPARISONS or not isinstance(column := test.this, exp.Column):
            continue
        given = test.expressions if isinstance(test, exp.In) else [test.expression]
        values = [value for one in given if (value := _plain_value(one)) is not None]
        is_own = not column.db and column.table.lower() in ("", table.alias_or_name.lower())
        if is_own and values and len(values) == len(given):
            yield Condition(column.name.lower(), _COMPARISONS[type(test)], tuple(values))


def _plain_value(node: exp.Expr) -> int | str | None:
    if not isinstance(node, exp.Literal):
        return None
    if node.is_string:
        return node.name
    return int(node.name) if node.name.isdecimal() and len(node.name) < 19 else None
