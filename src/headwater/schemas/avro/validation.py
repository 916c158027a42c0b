"""What a new Avro schema must satisfy beyond being readable: plain names and fitting defaults."""

import re
from collections.abc import Iterable
from typing import Any

from headwater.schemas.avro.nodes import NO_DEFAULT, RecordField, Type
from headwater.schemas.base import MAX_SCHEMA_DEPTH, InvalidSchema

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_JSON_TYPES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "boolean": (bool,),
    "float": (int, float),
    "double": (int, float),
    **dict.fromkeys(("string", "bytes", "enum", "fixed"), (str,)),
}


def validate(named_types: Iterable[Type]) -> None:
    defaults = _Defaults()
    for named in named_types:
        for name in (*named.full_name.split("."), *named.symbols, *(field.name for field in named.fields)):
            if not _NAME.fullmatch(name):
                raise InvalidSchema(
                    f'{named.full_name} uses the name "{name}". '
                    "Use only the letters A to Z, digits and _, and no digit first."
                )
        for field in named.fields:
            if field.default is not NO_DEFAULT and not defaults.suits(field):
                fix = 'Add "null" to its type' if field.default is None else "Write a default of that type"
                error = InvalidSchema(
                    f"The default of field {field.name} in {named.full_name} is not a valid "
                    f"{field.type.description()}. {fix}, or remove the default."
                )
                error.field = f"{named.name}.{field.name}"
                raise error


class _Defaults:
    """Remembers its answers, since unions of records would otherwise take exponential time."""

    def __init__(self) -> None:
        self._answers: dict[tuple[Type, int], bool] = {}

    def suits(self, field: RecordField) -> bool:
        # The parser leaves only NaN and the infinities as text.
        is_special = field.type.kind in ("float", "double") and isinstance(field.default, str)
        return is_special or self._fits(field.default, field.type, 0)

    def _fits(self, value: Any, expected: Type, depth: int) -> bool:
        if expected.kind in _JSON_TYPES:
            return type(value) in _JSON_TYPES[expected.kind]
        if expected.kind in ("int", "long"):
            bound = 2**31 if expected.kind == "int" else 2**63
            return type(value) is int and -bound <= value < bound
        key = (expected, id(value))
        if key not in self._answers:
            self._answers[key] = False
            self._answers[key] = depth < MAX_SCHEMA_DEPTH and self._fits_complex(value, expected, depth + 1)
        return self._answers[key]

    def _fits_complex(self, value: Any, expected: Type, depth: int) -> bool:
        if expected.kind == "union":
            return any(self._fits(value, branch, depth) for branch in expected.children)
        if expected.kind == "array":
            return isinstance(value, list) and self._all_fit(value, expected.children[0], depth)
        if not isinstance(value, dict):
            return False
        if expected.kind == "record":
            return all(self._fits(value.get(f.name, f.default), f.type, depth) for f in expected.fields)
        return self._all_fit(value.values(), expected.children[0], depth)

    def _all_fit(self, values: Iterable[Any], expected: Type, depth: int) -> bool:
        return all(self._fits(value, expected, depth) for value in values)
