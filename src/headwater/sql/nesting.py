"""What the parser must not be given, since it would overflow its stack or backtrack without end."""

from collections.abc import Sequence
from functools import cache

from sqlglot.dialects.dialect import Dialect

from headwater.sql.lexer import Token, at
from headwater.sql.parsing import Unreadable
from headwater.sql.words import words

MAX_NESTING = 60
MAX_CHAIN = 5000
MAX_NESTED_TYPES = 15
"""`STRUCT(` or `DATE(` is tried as a type and then as a call, which doubles the work at each level."""

_CHAINING = words(":= -> => JOIN")
_PREFIXES = words("NOT - + ~ ! @ PRIOR INTERVAL")


def check_nesting(tokens: Sequence[Token], dialect: str) -> None:
    _check_depth(tokens)
    _check_types(tokens, _type_names(dialect))


def _check_depth(tokens: Sequence[Token]) -> None:
    depth = run = chain = 0
    for index, token in enumerate(tokens):
        key = token.key
        if key in ("(", "[", "{", "CASE") or (
            key == "<" and tokens[index - 1].key in ("ARRAY", "STRUCT", "MAP")
        ):
            depth += 1
        elif key in (")", "]", "}", "END", ">") and depth and (key != ">" or _closes_type(tokens, index)):
            depth -= 1
        run = run + 1 if key in _PREFIXES else 0
        chains = key in _CHAINING or (key == "[" and tokens[index - 1].key == "]")
        chain = 0 if key in (",", "UNION") and not depth else chain + chains
        if depth + run > MAX_NESTING:
            raise Unreadable(f"it is nested more than {MAX_NESTING} levels deep")
        if chain > MAX_CHAIN:
            raise Unreadable(
                f"it has more than {MAX_CHAIN:,} nested joins, arrows, subscripts or assignments"
            )


def _closes_type(tokens: Sequence[Token], index: int) -> bool:
    return at(tokens, index + 1).key in (">", ",", ")", "(", "[", "NOT", "COMMENT", "OPTIONS", "DEFAULT")


@cache
def _type_names(dialect: str) -> frozenset[str]:
    rules = Dialect.get_or_raise(dialect)
    kinds = rules.parser_class.TYPE_TOKENS
    return frozenset(word for word, kind in rules.tokenizer_class.KEYWORDS.items() if kind in kinds)


def _check_types(tokens: Sequence[Token], type_names: frozenset[str]) -> None:
    open_types = [0]
    for index, token in enumerate(tokens):
        if token.key in ("(", "["):
            name = tokens[index - 1].key
            is_type = name in type_names and (name, token.key) != ("ARRAY", "(")
            open_types.append(open_types[-1] + is_type)
            if open_types[-1] > MAX_NESTED_TYPES:
                raise Unreadable(f"it has calls of {name} nested more than {MAX_NESTED_TYPES} levels deep")
        elif token.key in (")", "]") and len(open_types) > 1:
            open_types.pop()
