"""A CSV cell as a value of its field's type. What does not fit stays text, for the schema to refuse."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import msgspec

from headwater.gate.values import jsonable

_INTEGERS = re.compile(r"integer|long|[su]?int(32|64)?|s?fixed(32|64)|google\.protobuf\.U?Int\d+Value")
_NUMBERS = re.compile(r"number|double|float|google\.protobuf\.(Double|Float)Value")
_TIMES = re.compile(r"date-time|(local-)?timestamp-\w+|google\.protobuf\.Timestamp")
_NESTED = re.compile(r"(array|map)\b.*|record|object|message")
_LONGEST_NUMBER = 1000
"""Converting digits takes time by the square of their count."""
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_NUMERALS = {
    point: re.compile(
        rf"[-+]?([0-9]*|[1-9][0-9]{{0,2}}([{group} \xa0\u202f'][0-9]{{3}})+)"
        rf"(\{point}[0-9]*)?([eE][-+]?[0-9]{{1,3}})?"
    )
    for point, group in ((".", ","), (",", "."))
}


def cell_reader(spelling: str, *, decimal_comma: bool) -> Callable[[str], Any]:
    kinds = spelling.split("|")
    if "string" in kinds:
        return str
    readers = [reader for kind in kinds if (reader := _reader(kind, decimal_comma))]

    def read(cell: str) -> Any:
        cell = cell.strip()
        for reader in readers:
            with suppress(ValueError, KeyError, ArithmeticError, RecursionError):
                return reader(cell)
        return cell

    return read


def _reader(kind: str, decimal_comma: bool) -> Callable[[str], Any] | None:
    if _INTEGERS.fullmatch(kind):
        return lambda cell: _integer(_number(cell, decimal_comma))
    if _NUMBERS.fullmatch(kind):
        return lambda cell: float(_number(cell, decimal_comma))
    if kind.startswith("decimal"):
        return lambda cell: _number(cell, decimal_comma)
    if kind in ("boolean", "bool", "google.protobuf.BoolValue"):
        return lambda cell: _BOOLEANS[cell.lower()]
    if _TIMES.fullmatch(kind):
        return lambda cell: int(cell) if cell.isdigit() else jsonable(datetime.fromisoformat(cell))
    if kind == "date":
        return lambda cell: date.fromisoformat(re.sub(r"[ T]00:00(:00)?$", "", cell)).isoformat()
    return msgspec.json.decode if _NESTED.fullmatch(kind) else None


def _number(cell: str, decimal_comma: bool) -> Decimal:
    """Where both readings are possible, as for 1,234, the file's delimiter decides."""
    if len(cell) > _LONGEST_NUMBER:
        raise ValueError
    for point in ",." if decimal_comma and "," in cell else ".,":
        if _NUMERALS[point].fullmatch(cell):
            return Decimal(re.sub(rf"[^-+0-9eE{point}]", "", cell).replace(",", "."))
    raise ValueError


def _integer(number: Decimal) -> int:
    if number != int(number):
        raise ValueError
    return int(number)
