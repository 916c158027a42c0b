"""A strict reader of Avro's binary form, which names the field at fault.

fastavro is too lenient for a gate: it takes a negative union or enum index as counting from the end,
any byte as a boolean and any size as an int, all of which stop a Java consumer.
"""

import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from headwater.gate.decoding.avro_logical import lifter
from headwater.gate.decoding.codec import Reader
from headwater.gate.verdicts import UNDECODABLE, refusal
from headwater.schemas.avro.nodes import Type
from headwater.schemas.base import InvalidSchema

Step = Callable[[bytes, int], tuple[Any, int]]
"""From the bytes and a position to a value and the position after it."""

_FAULTS = (IndexError, struct.error, ValueError, ArithmeticError)
_MAX_WEIGHTLESS_FIELDS = 1000
_MAX_WEIGHTLESS_ITEMS = 16
"""Items such as nulls take no bytes, so a short record could otherwise claim billions."""


class _Fault(Exception):
    def __init__(self, error: Exception, name: str, read: dict[str, Any]) -> None:
        self.cut = isinstance(error, IndexError | struct.error)
        self.steps = [name]
        self.read = read
        """The fields before it."""


def binary_reader(root: Type) -> Reader:
    step = binary_step(root)

    def read(payload: bytes) -> Any:
        value, end = step(payload, 0)
        if end != len(payload):
            raise refusal(UNDECODABLE, "The record has bytes left over after its last field.")
        return value

    return read


def binary_step(root: Type) -> Step:
    """Reads one value of several in a row; raises InvalidRecord."""
    step = _root_step(root)

    def read(data: bytes, at: int) -> tuple[Any, int]:
        try:
            return step(data, at)
        except _Fault as fault:
            path = ".".join(reversed(fault.steps))
            cause = (
                f"The record ends inside {path}." if fault.cut else f"{path} is not valid Avro of its type."
            )
            raise refusal(UNDECODABLE, cause, path) from None
        except _FAULTS:
            raise refusal(UNDECODABLE, "The record is not valid Avro for its schema.") from None
        except RecursionError:
            raise refusal(UNDECODABLE, "The record is nested too deeply.") from None

    return read


def binary_start(root: Type, payload: bytes) -> Any:
    """As much of a record as can be read."""
    try:
        return _root_step(root)(payload, 0)[0]
    except _Fault as fault:
        return fault.read
    except (*_FAULTS, RecursionError):
        return None


@lru_cache(64)
def _root_step(root: Type) -> Step:
    records: dict[Type, Step] = {}
    step, counts = _step(root, records), dict[Type, int | None]()
    if any((_weightless(node, counts) or 0) > _MAX_WEIGHTLESS_FIELDS for node in records):
        raise InvalidSchema(f"A record in it has over {_MAX_WEIGHTLESS_FIELDS:,} values that take no bytes.")
    return step


def _weightless(node: Type, counts: dict[Type, int | None]) -> int | None:
    """How many values are read from no bytes, which nested records can double at each level."""
    if node.kind != "record":
        return 1 if node.kind == "null" or (node.kind == "fixed" and not node.size) else None
    if node not in counts:
        counts[node] = None
        inner = [_weightless(field.type, counts) for field in node.fields]
        counts[node] = None if None in inner else 1 + sum(filter(None, inner))
    return counts[node]


def read_long(data: bytes, at: int) -> tuple[int, int]:
    byte = data[at]
    number, shift = byte & 127, 7
    while byte > 127:
        at += 1
        byte = data[at]
        if shift == 63 and byte > 1:
            raise ValueError
        number |= (byte & 127) << shift
        shift += 7
    return (number >> 1) ^ -(number & 1), at + 1


def _int(data: bytes, at: int) -> tuple[int, int]:
    number, end = read_long(data, at)
    if end - at > 5 or not -(2**31) <= number < 2**31:
        raise ValueError
    return number, end


def _index(data: bytes, at: int, choices: int) -> tuple[int, int]:
    index, at = _int(data, at)
    if not 0 <= index < choices:
        raise ValueError
    return index, at


def _fixed(data: bytes, at: int, size: int) -> tuple[bytes, int]:
    if size < 0:
        raise ValueError
    if at + size > len(data):
        raise IndexError
    return data[at : at + size], at + size


def _bytes(data: bytes, at: int) -> tuple[bytes, int]:
    size, at = read_long(data, at)
    return _fixed(data, at, size)


def _string(data: bytes, at: int) -> tuple[str, int]:
    size, at = read_long(data, at)
    raw, at = _fixed(data, at, size)
    return raw.decode(), at


def _boolean(data: bytes, at: int) -> tuple[bool, int]:
    if data[at] > 1:
        raise ValueError
    return data[at] == 1, at + 1


_PRIMITIVES: dict[str, Step] = {
    "null": lambda data, at: (None, at),
    "boolean": _boolean,
    "int": _int,
    "long": read_long,
    "float": lambda data, at: (struct.unpack_from("<f", data, at)[0], at + 4),
    "double": lambda data, at: (struct.unpack_from("<d", data, at)[0], at + 8),
    "bytes": _bytes,
    "string": _string,
}


def _step(node: Type, records: dict[Type, Step]) -> Step:
    if node.kind == "record":
        return records.get(node) or _record(node, records)
    inner = [_step(child, records) for child in node.children]

    def union(data: bytes, at: int) -> tuple[Any, int]:
        index, at = _index(data, at, len(inner))
        return inner[index](data, at)

    def enum(data: bytes, at: int) -> tuple[Any, int]:
        index, at = _index(data, at, len(node.symbols))
        return node.symbols[index], at

    def entry(data: bytes, at: int) -> tuple[Any, int]:
        key, at = _string(data, at)
        value, at = inner[0](data, at)
        return (key, value), at

    def mapping(data: bytes, at: int) -> tuple[Any, int]:
        entries, at = _blocks(entry, data, at)
        return dict(entries), at

    steps = _PRIMITIVES | {"union": union, "enum": enum, "map": mapping}
    steps["array"] = lambda data, at: _blocks(inner[0], data, at)
    steps["fixed"] = lambda data, at: _fixed(data, at, node.size)
    step, lift = steps[node.kind], lifter(node)
    if lift is None:
        return step

    def lifted(data: bytes, at: int) -> tuple[Any, int]:
        value, at = step(data, at)
        return lift(value), at

    return lifted


def _record(node: Type, records: dict[Type, Step]) -> Step:
    fields: list[tuple[str, Step]] = []

    def read(data: bytes, at: int) -> tuple[Any, int]:
        record, name = {}, ""
        try:
            for name, step in fields:
                record[name], at = step(data, at)
        except _FAULTS as error:
            raise _Fault(error, name, record) from None
        except _Fault as fault:
            fault.steps.append(name)
            fault.read = record | {name: fault.read}
            raise
        return record, at

    records[node] = read
    fields += [(field.name, _step(field.type, records)) for field in node.fields]
    return read


def _blocks(step: Step, data: bytes, at: int) -> tuple[list[Any], int]:
    items: list[Any] = []
    start = at
    while True:
        count, at = read_long(data, at)
        if count == 0:
            return items, at
        if count < 0:
            _, at = read_long(data, at)
        for _ in range(abs(count)):
            item, at = step(data, at)
            items.append(item)
            if len(items) > at - start + _MAX_WEIGHTLESS_ITEMS:
                raise ValueError
