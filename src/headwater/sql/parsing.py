"""Redacted text to syntax trees. The trees are cached and shared, so nothing may change them."""

import logging
from collections.abc import Iterator, Sequence
from functools import lru_cache

from sqlglot import exp, parse_one
from sqlglot.errors import ParseError

from headwater.sql.commands import (
    AlterTable,
    Use,
    read_alter,
    read_renames,
    read_use,
    stated_nullability,
    type_tokens,
)
from headwater.sql.lexer import Token, at, closing, dotted_name, items, joined, scan
from headwater.sql.routines import object_kind
from headwater.sql.words import words

# sqlglot warns, quoting the statement, about syntax that is reported here as a finding.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

Parsed = exp.Expr | Use | list[AlterTable]

_COMMON_DIALECTS = ("", "postgres", "snowflake", "spark", "bigquery", "mysql", "tsql", "oracle", "duckdb")
_STATEMENTS = (exp.Query, exp.Values, exp.Create, exp.Drop, exp.Insert, exp.MultitableInserts, exp.Update)
_MORE_STATEMENTS = (exp.Delete, exp.Merge, exp.Copy, exp.Cache, exp.Pivot)
_CONSTRAINTS = words("CONSTRAINT PRIMARY FOREIGN UNIQUE CHECK INDEX KEY EXCLUDE PERIOD FULLTEXT SUPPLEMENTAL")
_VIEW_OPTIONS = words("READ CHECK LOCAL CASCADED NO DATA")
_CACHED_LENGTH = 100_000


class Unreadable(Exception):
    """Its text quotes nothing from the statement."""

    def __init__(self, problem: str, offset: int | None = None) -> None:
        super().__init__(problem)
        self.offset = offset


def parse(text: str, dialect: str) -> Parsed:
    return (_parse if len(text) > _CACHED_LENGTH else _cached_parse)(text, dialect)


def _parse(text: str, dialect: str) -> Parsed:
    failures = []
    for candidate in (dialect,) if dialect else _COMMON_DIALECTS:
        try:
            return _parse_as(text, candidate)
        except Unreadable as failure:
            failures.append(failure)
    raise failures[0]


_cached_parse = lru_cache(maxsize=512)(_parse)


def most_nodes(text: str) -> int:
    """The parser backtracks, on some input exponentially, so its work is bounded by the text's length."""
    return 50_000 + 4 * len(text)


def is_out_of_nodes(error: ParseError) -> bool:
    return "Maximum number of AST nodes" in str(error)


def forget() -> None:
    """Empties the cache, so that a measurement starts cold."""
    _cached_parse.cache_clear()


def _parse_as(text: str, dialect: str) -> Parsed:
    problem = f"it is not valid {dialect or 'SQL'}" + (" SQL" if dialect else " in any common dialect")
    offset = None
    for attempt in _attempts(text, dialect):
        try:
            if (parsed := _read(attempt, dialect)) is not None:
                return parsed
        except RecursionError:
            raise Unreadable("it is nested too deeply") from None
        except ParseError as error:
            if is_out_of_nodes(error):
                raise Unreadable("it is nested too deeply") from None
            if attempt is text and error.errors:
                offset = error.errors[0].get("col")
        # On odd input sqlglot raises more than its own errors, and one statement must not stop the rest.
        except Exception:
            continue
    raise Unreadable(problem, offset)


def _read(text: str, dialect: str) -> Parsed | None:
    first = next(scan(text, dialect)).key
    if first in ("ALTER", "RENAME", "USE", "SET"):
        tokens = list(scan(text, dialect))
        if first == "RENAME":
            return read_renames(tokens, dialect)
        if first == "ALTER" and at(tokens, 1).key != "SESSION":
            return [read_alter(tokens, dialect)]
        return read_use(tokens, dialect)
    tree = parse_one(text, read=dialect, max_nodes=most_nodes(text))
    if isinstance(tree, exp.Select) and not tree.expressions:
        return None
    return tree if isinstance(tree, _STATEMENTS + _MORE_STATEMENTS) else None


def _attempts(text: str, dialect: str) -> Iterator[str]:
    """The statement, then the same without the storage options that each database has its own words for."""
    yield text
    tokens = list(scan(text, dialect))
    if at(tokens, 0).key == "CREATE":
        yield _plain_create(tokens, dialect)
    elif at(tokens, 0).key == "DROP":
        options = words("CASCADE CONSTRAINTS RESTRICT PURGE FOREIGN EXTERNAL")
        yield joined([token for token in tokens if token.key not in options])


def _plain_create(tokens: Sequence[Token], dialect: str) -> str:
    kind, start = object_kind(tokens)
    temporary = any(token.key in ("TEMP", "TEMPORARY", "VOLATILE") for token in tokens[:start])
    start += 4 if at(tokens, start + 1).key == "IF" else 1
    end = dotted_name(tokens, start, dialect)[1]
    text = f"CREATE {'TEMPORARY ' * temporary}{kind} {joined(tokens[start:end])}"
    columns = []
    index = end
    while index < len(tokens):
        if tokens[index].key == "AS" and at(tokens, index + 1).key in ("SELECT", "WITH", "("):
            break
        if tokens[index].key == "(":
            close = closing(tokens, index)
            if close == index or tokens[close].key != ")":
                return ""
            if index == end or at(tokens, index - 2).key == "PARTITIONED":
                listed = items(tokens[index + 1 : close])
                columns += [_plain_column(part) for part in listed if index == end or len(part) > 1]
            index = close
        index += 1
    listing = ", ".join(filter(None, columns))
    query = _without_view_options(tokens[index:])
    return f"{text} {f'({listing})' if listing else ''} {joined(query)}" if listing or query else ""


def _plain_column(tokens: Sequence[Token]) -> str:
    keys = [token.key for token in tokens]
    if not tokens or keys[0] in _CONSTRAINTS:
        if "PRIMARY" not in keys or "(" not in keys:
            return ""
        start = keys.index("(")
        names = ", ".join(at(part, 0).text for part in items(tokens[start + 1 : closing(tokens, start)]))
        return f"PRIMARY KEY ({names})"
    required = " NOT NULL" if stated_nullability(tokens) is False else ""
    return f"{tokens[0].text} {joined(type_tokens(tokens[1:]))}{required}"


def _without_view_options(query: Sequence[Token]) -> Sequence[Token]:
    for index in range(max(len(query) - 6, 0), len(query)):
        if query[index].key == "WITH" and at(query, index + 1).key in _VIEW_OPTIONS:
            return query[:index]
    return query
