"""SQL to queries. A repeat is recognised by one regular expression, and never reaches the parser."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import msgspec

from headwater.collectors.querylogs.model import BadRecord, Query
from headwater.lineage.facts import digest_of
from headwater.sql.lexer import Token, at, dotted_name, joined, scan
from headwater.sql.literals import NUMBER, STRING
from headwater.sql.redact import redact
from headwater.sql.results import ColumnEdge, Statement
from headwater.sql.routines import object_kind, tables_named
from headwater.sql.words import words

_CACHE_BUDGET = 8_000_000
"""Roughly in bytes."""
_VARYING = re.compile(
    r"""(?=['"\d/-])('(?:[^']++|'')*+'|"[^"]*+"|(?<![\w$])\d[\d.]*+|/\*(?s:.*?)(?:\*/|\Z)|--.*+)"""
)
_OTHER_COMMENTS = {"mysql": ("#",), "bigquery": ("#",), "clickhouse": ("#",), "snowflake": ("//",)}
_OTHER_QUOTING = re.compile(r"\\'|\$(?:[^\W\d]\w*)?\$|[qQ]'[^\w\s']")
_SYSTEM = re.compile(
    r"(?:.+\.)?(?:information_schema|pg_catalog|account_usage|sys)\..+|pg_\w+|dual|g?v\$.+", re.IGNORECASE
)
_ORACLE_DICTIONARY = re.compile(r"(?:all|dba|cdb)_\w+|user_(?:tab|obj|ind|cons|view|seq)\w+|.+\$|x\$.+")
_BEFORE_A_VALUE = words(
    "SELECT WHERE AND OR NOT WHEN THEN ELSE CASE ON BY LIKE ILIKE BETWEEN HAVING LIMIT OFFSET FIRST NEXT"
    " INTERVAL DATE TIMESTAMP ZONE ESCAPE FROM FOR IN IS"
)
_TEMPORARY = words("TEMP TEMPORARY VOLATILE")

Outcome = tuple[Query, ...] | str
"""The queries in a text, or why it cannot be read."""


@dataclass
class _Shape:
    """Texts that differ only in their literals."""

    structural: list[int]
    """Which literals bear on lineage, as a JSON key or an ordinal does."""
    outcomes: dict[tuple[str, ...], Outcome] = field(default_factory=dict)


class Fingerprints:
    def __init__(self) -> None:
        self._shapes: dict[tuple[str, ...], _Shape] = {}
        self._size = 0

    def queries_in(self, sql: str, dialect: str) -> tuple[Query, ...]:
        parts = _VARYING.split(sql)
        key = (dialect, *parts[::2])
        if '"' in sql:
            key += tuple([part if part[0] == '"' else "" for part in parts[1::2]])
        shape = self._shapes.get(key)
        outcome = shape.outcomes.get(tuple([parts[i] for i in shape.structural])) if shape else None
        if outcome is None:
            outcome = self._learn(sql, dialect, key, parts)
        if isinstance(outcome, str):
            raise BadRecord(outcome)
        return outcome

    def _learn(self, sql: str, dialect: str, key: tuple[str, ...], parts: list[str]) -> Outcome:
        self._size += 3 * len(sql) + 60 * len(parts) + 1000
        if self._size > _CACHE_BUDGET:
            self._shapes, self._size = {}, 0
        statements = redact(_without_parameters(sql, dialect), dialect, b"")
        structural = list(range(1, len(parts), 2))
        # The quick look cannot tell code from values in these, so only an identical text is a repeat.
        if _is_plain(sql, dialect, parts) and all(one.reads is None for one in statements):
            kept = {part for one in statements for part in _VARYING.split(one.text or "")[1::2]}
            structural = [i for i in structural if parts[i] in kept and parts[i] not in (NUMBER, STRING)]
        shape = self._shapes.setdefault(key, _Shape(structural))
        # A value may have been equal to a structural literal by chance.
        if set(structural) < set(shape.structural):
            shape = self._shapes[key] = _Shape(structural)
        outcome: Outcome
        if problem := next((one.problem for one in statements if one.text is None), None):
            outcome = f"This statement cannot be read: {problem}. Check the dialect, and that it is whole."
        else:
            outcome = tuple(filter(None, (_query(one, dialect) for one in statements)))
        shape.outcomes[tuple(parts[i] for i in shape.structural)] = outcome
        return outcome


def _is_plain(sql: str, dialect: str, parts: list[str]) -> bool:
    """An apostrophe in a comment that the quick look missed would pass for the start of a value."""
    code = " ".join(parts[::2])
    is_nested = any(part.startswith("/*") and "/*" in part[2:] for part in parts[1::2])
    has_comment = any(mark in code for mark in _OTHER_COMMENTS.get(dialect, ()))
    return not (is_nested or has_comment or _OTHER_QUOTING.search(sql))


def query_of_edges(edges: tuple[ColumnEdge, ...]) -> Query:
    reads, writes = {edge.source for edge in edges}, {edge.target for edge in edges if edge.target}
    fingerprint = digest_of(msgspec.json.encode(edges))[:16]
    return Query(fingerprint, edges=edges, reads=tuple(sorted(reads)), writes=tuple(sorted(writes)))


def _without_parameters(sql: str, dialect: str) -> str:
    """With each bind parameter as a literal, so that a prepared statement is the same as a plain one."""
    tokens = list(scan(sql, dialect))
    pieces: list[str] = []
    done = 0
    for start, end in _parameters(tokens, dialect):
        pieces += (sql[done:start], f" {STRING} " if sql[start - 1].isalnum() else STRING)
        done = end
    return "".join(pieces) + sql[done:]


def _parameters(tokens: Sequence[Token], dialect: str) -> Iterator[tuple[int, int]]:
    for index, token in enumerate(tokens):
        before, after = at(tokens, index - 1), at(tokens, index + 1)
        # After a value, `?` is a JSON operator and `:` starts a path or ends a slice's bound.
        is_due = before.key in _BEFORE_A_VALUE or (before.kind == "symbol" and before.key not in (")", "]"))
        is_prefix = (token.key, dialect) == ("$", "postgres") or (
            token.key == ":" and (dialect == "oracle" or (is_due and before.key != "["))
        )
        if is_prefix and not after.spaced and after.kind in ("word", "number", "quoted"):
            yield token.start, after.start + len(after.text)
        elif (token.key == "?" and is_due) or (dialect == "postgres" and re.fullmatch(r"\$\d+", token.key)):
            yield token.start, token.start + len(token.text)


def _query(statement: Statement, dialect: str) -> Query | None:
    """None unless rows flow. What a log says of definitions may have failed or been undone since."""
    tokens = list(scan(statement.text or "", dialect))
    keys = [token.key for token in tokens]
    reads, writes, temporary = statement.reads, statement.writes, None
    if reads is None:
        if keys[0] == "CREATE" and _TEMPORARY.intersection(keys[:5]) and "TABLE" in keys[:6]:
            named = keys.index("TABLE") + 1
            temporary = dotted_name(tokens, named + 3 * (at(tokens, named).key == "IF"), dialect)[0]
        elif keys[0] in ("ALTER", "DROP", "RENAME", "USE", "SET") or (
            keys[0] == "CREATE" and "SELECT" not in keys
        ):
            return None
        reads, writes = tables_named(tokens, dialect)
        if keys[0] == "COPY" and not reads and "TO" in keys:
            reads = (dotted_name(tokens, 1, dialect)[0],)
    elif keys[0] == "CREATE" and object_kind(tokens)[0] != "VIEW":
        return None
    if not temporary and all(_is_system(table, dialect) for table in (*reads, *writes)):
        return None
    same = [
        "?" if token.text in (STRING, NUMBER) else token.key or token.text for token in _one_of_each(tokens)
    ]
    fingerprint = digest_of(msgspec.json.encode((same, reads, writes)))[:16]
    kept = Statement(1, joined(tokens), reads=statement.reads, writes=statement.writes)
    return Query(fingerprint, kept, reads=reads, writes=writes, temporary=temporary)


def _one_of_each(tokens: Sequence[Token]) -> Iterator[Token]:
    """Without signs and the later items of a list of values, whose length varies from run to run."""
    blanks = (STRING, NUMBER)
    for index, token in enumerate(tokens):
        before, after = at(tokens, index - 1), at(tokens, index + 1)
        is_sign = token.key == "-" and after.text == NUMBER and before.key in ("=", "<", ">", "(", ",")
        is_comma = token.key == "," and before.text in blanks and after.text in blanks
        is_item = token.text in blanks and before.key == "," and at(tokens, index - 2).text in blanks
        if not (is_sign or is_comma or is_item):
            yield token


def _is_system(table: str, dialect: str) -> bool:
    return bool(_SYSTEM.fullmatch(table) or (dialect == "oracle" and _ORACLE_DICTIONARY.fullmatch(table)))
