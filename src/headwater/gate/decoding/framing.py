"""The registry's wire format: which schema a record names, and where its payload starts."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from headwater.gate.decoding.avro_binary import read_long
from headwater.gate.verdicts import UNDECODABLE, refusal
from headwater.schemas.base import MAX_SCHEMA_DEPTH

Headers = Sequence[tuple[str, bytes | str | None]]
SCHEMA_HEADER = "__value_schema_id"
ID_SIZE, GUID_SIZE = 5, 17
MAX_USUAL_ID = 2**24 - 1
"""Registries count from 1, so a larger id is more likely the start of a plain Avro record."""


class Frame(NamedTuple):
    key: int | str
    """An id or a GUID."""
    path: tuple[int, ...]
    """Protobuf's message path."""
    size: int

    @property
    def is_usual(self) -> bool:
        return isinstance(self.key, int) and 0 < self.key <= MAX_USUAL_ID


def schema_header(headers: Headers | None, wanted: str = SCHEMA_HEADER) -> bytes | None:
    for name, value in reversed(headers or ()):
        if name == wanted and value is not None:
            return value.encode() if isinstance(value, str) else value
    return None


def read_frame(data: bytes, *, has_path: bool) -> Frame | None:
    key: int | str
    if len(data) >= ID_SIZE and data[0] == 0:
        key, at = int.from_bytes(data[1:ID_SIZE], signed=True), ID_SIZE
    elif len(data) >= GUID_SIZE and data[0] == 1:
        key, at = str(UUID(bytes=data[1:GUID_SIZE])), GUID_SIZE
    else:
        return None
    path = []
    try:
        count, at = read_long(data, at) if has_path else (0, at)
        if not 0 <= count <= MAX_SCHEMA_DEPTH:
            raise ValueError
        for _ in range(count):
            index, at = read_long(data, at)
            path.append(index)
    except (IndexError, ValueError):
        raise refusal(UNDECODABLE, "The record has no valid message path after its schema id.") from None
    return Frame(key, tuple(path), at)


def write_frame(schema_id: int, *, has_path: bool) -> bytes:
    return b"\0" + schema_id.to_bytes(4) + (b"\0" if has_path else b"")
