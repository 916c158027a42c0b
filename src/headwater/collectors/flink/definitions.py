"""Flink's `CREATE TABLE`, which the SQL parser does not know."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from headwater.model.errors import InvalidInput
from headwater.model.fields import Field, root_of
from headwater.sql.lexer import Token, at, closing, items, joined, unquoted
from headwater.sql.nesting import MAX_NESTING
from headwater.sql.words import words

_NOT_COLUMNS = words("WATERMARK PRIMARY CONSTRAINT UNIQUE PERIOD")
_AFTER_A_TYPE = words("NOT NULL PRIMARY CONSTRAINT COMMENT METADATA")


@dataclass
class Definition:
    name: str
    fields: list[Field] = field(default_factory=list)
    """The physical columns, with their members."""
    computed: dict[str, list[str]] = field(default_factory=dict)
    """Columns that are not stored, each with those that it is made from. Metadata has none."""
    written: list[str] = field(default_factory=list)
    """What an INSERT fills, in order."""
    key: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    """These hold passwords, so only names of places are ever taken from them."""
    query: Sequence[Token] = ()


def name_at(tokens: Sequence[Token], index: int) -> tuple[str, int]:
    """Without its catalog and database, which mean nothing outside the job; and the place after it."""
    while at(tokens, index + 1).key == ".":
        index += 2
    return at(tokens, index).text.strip("`"), index + 1


def definition_in(tokens: Sequence[Token], known: Mapping[str, Definition]) -> Definition | None:
    """None for another kind of statement."""
    keys = [token.key for token in tokens[:5]]
    if keys[0] not in ("CREATE", "REPLACE") or "TABLE" not in keys or "FUNCTION" in keys:
        return None
    index = keys.index("TABLE") + 1
    name, index = name_at(tokens, index + 3 * (at(tokens, index).key == "IF"))
    table = Definition(name)
    if at(tokens, index).key == "(":
        end = closing(tokens, index)
        for item in filter(None, items(_with_known_brackets(tokens[index + 1 : end]))):
            _add(table, item)
        index = end + 1
    base = None
    while index < len(tokens):
        key, after = tokens[index].key, index + 1
        if key == "(":
            after = closing(tokens, index) + 1
            strings = [unquoted(one) for one in tokens[index:after] if one.kind == "string"]
            if tokens[index - 1].key == "WITH":
                table.options |= dict(zip(map(str.lower, strings[::2]), strings[1::2], strict=False))
        elif key == "LIKE" and not base and (base := known.get(name_at(tokens, after)[0].lower())):
            _inherit(table, base, " ".join(token.key for token in tokens[after:]))
        elif key == "AS":
            table.query = tokens[after:]
            break
        index = after
    return table


def _with_known_brackets(tokens: Sequence[Token]) -> list[Token]:
    """`ROW<` and `MULTISET<` as the types whose angle brackets hold commas in other dialects too."""
    swaps = {"ROW": "STRUCT", "MULTISET": "ARRAY"}
    return [
        one._replace(key=swaps[one.key]) if one.key in swaps and at(tokens, n + 1).key in ("<", "(") else one
        for n, one in enumerate(tokens)
    ]


def _add(table: Definition, item: list[Token]) -> None:
    name, keys = item[0].text.strip("`"), [token.key for token in item]
    names = [token.text.strip("`") for token in item[1:] if token.kind in ("word", "quoted")]
    if "PRIMARY" in keys:
        table.key = names if keys[0] in _NOT_COLUMNS else [name]
    if keys[0] in _NOT_COLUMNS:
        return
    if keys[1:2] == ["AS"]:
        table.computed[name] = list(_paths(item[2:]))
    elif "METADATA" in keys[2:]:
        table.computed[name] = []
        table.written += [name] * ("VIRTUAL" not in keys)
    else:
        if max(accumulate((key in ("<", "(")) - (key in (">", ")")) for key in keys)) > MAX_NESTING:
            raise InvalidInput(f"The type of {name} is nested more than {MAX_NESTING} deep. Flatten it.")
        table.fields += _fields(name, item[1:])
        table.written.append(name)


def _paths(expression: Sequence[Token]) -> Iterator[str]:
    path: list[str] = []
    for index, token in enumerate(expression):
        if token.kind in ("word", "quoted"):
            path.append(token.text.strip("`"))
            if (following := at(expression, index + 1).key) != ".":
                yield from [".".join(path)] * (following != "(")
                path = []


def _fields(path: str, kind: Sequence[Token]) -> Iterator[Field]:
    spelled, members = _type(kind)
    yield Field(path, spelled)
    if spelled.startswith("map") and members:
        yield Field(f"{path}.value", "struct")
        path += ".value"
    for member in filter(None, members):
        yield from _fields(f"{path}.{member[0].text.strip('`')}", member[1:])


def _type(kind: Sequence[Token]) -> tuple[str, list[list[Token]]]:
    """As Headwater spells it, with the members of the row that it is or holds."""
    first = at(kind, 0).key
    if first in ("STRUCT", "ARRAY", "MAP") and len(kind) > 2:
        end = max((n for n, token in enumerate(kind) if token.key in (">", ")")), default=len(kind))
        parts = items(kind[2:end])
        if first == "STRUCT":
            return "struct", parts
        inner = [_type(part) for part in parts]
        return f"{first.lower()}<{','.join(spelled for spelled, _ in inner)}>", inner[-1][1]
    end = next(
        (n for n, one in enumerate(kind) if one.key in _AFTER_A_TYPE or one.kind == "string"), len(kind)
    )
    return joined(kind[:end]).lower().replace(", ", ","), []


def _inherit(table: Definition, base: Definition, how: str) -> None:
    own = {*table.written, *table.computed}
    table.fields[:0] = (one for one in base.fields if root_of(one.path) not in own)
    table.written[:0] = (name for name in base.written if name not in own)
    table.computed, table.key = base.computed | table.computed, table.key or base.key
    is_excluded = "EXCLUDING OPTIONS" in how or ("EXCLUDING ALL" in how and "ING OPTIONS" not in how)
    table.options = ({} if is_excluded else base.options) | table.options
