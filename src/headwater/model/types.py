"""Whether two spellings, perhaps from different systems, can be the same type."""

import re
from functools import lru_cache

_SPELLINGS = {
    "boolean": "boolean bool bit",
    "int16": "smallint int2 short tinyint byte smallserial",
    "int32": "int int4 int32 integer serial sint32 sfixed32 uint32 fixed32 mediumint number",
    "int64": "bigint int8 int64 long bigserial sint64 sfixed64 uint64 fixed64 number",
    "float32": "float float4 float32 real binary_float",
    "float64": "double float8 float64 binary_double number",
    "decimal": "decimal numeric number bignumeric bigdecimal dec money",
    "string": "string text varchar varchar2 nvarchar nvarchar2 char nchar character bpchar clob citext",
    "uuid": "uuid uniqueidentifier",
    "bytes": "bytes bytea binary varbinary blob fixed raw",
    "date": "date",
    "time": "time timetz time-millis time-micros",
    "timestamp": "timestamp timestamptz timestampntz timestampltz timestamp_ntz timestamp_ltz timestamp_tz "
    "datetime datetime2 date-time google.protobuf.timestamp timestamp-millis timestamp-micros "
    "timestamp-nanos local-timestamp-millis local-timestamp-micros local-timestamp-nanos",
    "struct": "struct record message object row",
    "array": "array list",
    "map": "map",
    "json": "json jsonb variant",
    "enum": "enum",
}
_MEANINGS: dict[str, set[str]] = {}
for _meaning, _words in _SPELLINGS.items():
    for _word in _words.split():
        _MEANINGS.setdefault(_word, set()).add(_meaning)
# Another system reports these by the plainer type that carries them, or has one name for two widths.
_CARRIED_BY = {"enum": "string", "uuid": "string", "integer": "int64", "map": "struct"}

_TYPE = re.compile(r"([\w.-]*)([^(<]*)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_MAX_DEPTH = 100
_TIME_UNIT = re.compile(r"-(millis|micros|nanos)$")


@lru_cache(maxsize=4096)
def same_type(old: str, new: str, *, same_system: bool = False) -> bool:
    """An unstated type or size matches any. Within one system, a type does not pass for its carrier."""
    return _same(old, new, same_system, 0)


def _same(old: str, new: str, same_system: bool, depth: int) -> bool:
    old, new = _plain(old), _plain(new)
    if old == new or not old or not new:
        return True
    if depth > _MAX_DEPTH:
        return False
    if "|" in old or "|" in new:
        olds, news = set(old.split("|")), set(new.split("|"))
        return _covers(olds, news, depth) and _covers(news, olds, depth)
    (old_word, old_size, old_items), (new_word, new_size, new_items) = _parts(old), _parts(new)
    if {old_word, new_word} == {"integer", "number"}:
        return False
    if not _meanings(old_word, same_system) & _meanings(new_word, same_system):
        return False
    if old_word != new_word and _TIME_UNIT.search(old_word) and _TIME_UNIT.search(new_word):
        return False
    sized_alike = not old_size or not new_size or old_size == new_size
    return sized_alike and _same(old_items, new_items, same_system, depth + 1)


def _plain(spelled: str) -> str:
    spelled = spelled.lower().strip().removesuffix(" not null")
    return f"array<{spelled[:-2]}>" if spelled.endswith("[]") else spelled


def _covers(one: set[str], other: set[str], depth: int) -> bool:
    return all(any(_same(a, b, False, depth + 1) for b in other) for a in one - other)


def _parts(spelled: str) -> tuple[str, str, str]:
    """The leading word, the size, and an array's item type. A struct's members are fields of their own."""
    word, _, size, rest = _TYPE.match(spelled).groups("")  # type: ignore[union-attr]
    if word in ("struct", "row", "map"):
        return word, "", ""
    return word, size.replace(" ", "").removesuffix(",0"), rest[1:-1] if word == "array" else ""


def _meanings(word: str, same_system: bool) -> set[str]:
    meanings = _MEANINGS.get(word, {word})
    return meanings if same_system or word not in _CARRIED_BY else meanings | {_CARRIED_BY[word]}
