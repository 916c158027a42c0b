"""Avro records."""

import io
import json
import struct
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, cast

from headwater.gate.decoding.avro_binary import binary_reader, binary_start
from headwater.gate.decoding.avro_logical import lifter, lower, tick_of
from headwater.gate.decoding.codec import Codec, Reader
from headwater.gate.values import MAX_DEPTH, is_number, jsonable
from headwater.gate.verdicts import SCHEMA, WRONG_SCHEMA, InvalidRecord, refusal
from headwater.schemas.avro import AvroSchema
from headwater.schemas.avro.nodes import NO_DEFAULT, RecordField, Type
from headwater.schemas.base import Schema
from headwater.schemas.flatten import join

_BOUNDS = {"int": 2**31, "long": 2**63}


class AvroCodec(Codec):
    def __init__(self, schema: Schema) -> None:
        self._schema = cast(AvroSchema, schema)

    def reader(self, writer: Schema, path: Sequence[int] = ()) -> Reader:
        ours, theirs = self._schema.root, cast(AvroSchema, writer).root
        read = binary_reader(theirs)
        if writer.equivalence_key() == self._schema.equivalence_key():
            return read
        names = {ours.name, *(alias.rpartition(".")[2] for alias in ours.aliases)}
        if ours.kind == theirs.kind == "record" and theirs.name not in names:
            cause = f"The record is a {theirs.full_name}, and the contract is for {ours.full_name}."
            raise refusal(WRONG_SCHEMA, cause)
        return lambda payload: self.conform(read(payload))

    def start_of(self, writer: Schema, payload: bytes) -> Any:
        return binary_start(cast(AvroSchema, writer).root, payload)

    def conform(self, record: Any) -> Any:
        return _Fitting(for_wire=False).fit(self._schema.root, record, "", 0)

    def encode(self, record: Any) -> bytes:
        import fastavro

        written = io.BytesIO()
        raw = _Fitting(for_wire=True).fit(self._schema.root, record, "", 0)
        fastavro.schemaless_writer(written, self._for_fastavro, raw)
        return written.getvalue()

    def to_json(self, record: Any) -> Any:
        return jsonable(record, lambda data: data.decode("latin-1"), str)

    @cached_property
    def _for_fastavro(self) -> Any:
        """Without defaults and logical types, which have been dealt with by then."""
        import fastavro

        def bare(node: dict[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in node.items() if key not in ("logicalType", "default")}

        return fastavro.parse_schema(json.loads(self._schema.formatted("resolved"), object_hook=bare))


class _Fitting:
    """One plain record against a type. Defaults are filled in, and fields that the type lacks are dropped."""

    def __init__(self, *, for_wire: bool) -> None:
        self._for_wire = for_wire
        # Unions of records that hold each other would otherwise take exponential time.
        self._misfits: dict[tuple[Type, int], InvalidRecord] = {}

    def fit(self, node: Type, value: Any, path: str, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise refusal(SCHEMA, "The record is nested too deeply.")
        if node.kind == "union":
            return self._branch(node, value, path, depth)
        if node.kind == "record" and isinstance(value, Mapping):
            return {field.name: self._field(field, value, path, depth + 1) for field in node.fields}
        if node.kind == "array" and isinstance(value, list | tuple):
            return [self.fit(node.children[0], each, path, depth + 1) for each in value]
        if node.kind == "map" and isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            inner = join(path, "value")
            return {key: self.fit(node.children[0], each, inner, depth + 1) for key, each in value.items()}
        try:
            lift = lifter(node) if node.properties else None
            raw = _scalar(node, lower(node, value) if lift else value)
            plain = lift(raw) if lift else raw
        except (ValueError, ArithmeticError):
            raise _misfit(node, value, path) from None
        return raw if self._for_wire else plain

    def _field(self, field: RecordField, record: Mapping[str, Any], parent: str, depth: int) -> Any:
        path = join(parent, field.name)
        for name in (field.name, *field.aliases):
            if name in record:
                return self.fit(field.type, record[name], path, depth)
        if field.default is not NO_DEFAULT:
            return self.fit(field.type, _default(field), path, depth)
        if field.type.nullable:
            return None
        raise refusal(SCHEMA, f"{path} is missing.", path)

    def _branch(self, node: Type, value: Any, path: str, depth: int) -> Any:
        if value is None and node.nullable:
            return None
        choices = [(branch, value) for branch in node.children if branch.kind != "null"]
        if isinstance(value, Mapping) and len(value) == 1:
            # Avro's own JSON form names the branch.
            ((name, inner),) = value.items()
            choices = [(b, inner) for b, _ in choices if name == (b.full_name or b.kind)] + choices
        for branch, candidate in choices:
            if (key := (branch, id(candidate))) not in self._misfits:
                try:
                    return self.fit(branch, candidate, path, depth)
                except InvalidRecord as error:
                    self._misfits[key] = error
        raise self._misfits[choices[0][0], id(value)] if len(choices) == 1 else _misfit(node, value, path)


def _default(field: RecordField) -> Any:
    """A schema spells bytes, and so decimals, as text, and NaN too."""
    first = field.type.branches[0]
    if isinstance(field.default, str) and first.kind in ("bytes", "fixed"):
        return field.default.encode("latin-1", "replace")
    if isinstance(field.default, str) and first.kind in ("float", "double"):
        return float(field.default)
    return field.default


def _scalar(node: Type, value: Any) -> Any:
    kind = node.kind
    if kind == "string" and isinstance(value, str):
        if not value.isascii():
            value.encode()  # Half of a surrogate pair raises.
        return value
    if kind in _BOUNDS and type(value) is int and -_BOUNDS[kind] <= value < _BOUNDS[kind]:
        return value
    if kind == "double" and is_number(value):
        return float(value)
    if kind == "float" and is_number(value):
        return struct.unpack("<f", struct.pack("<f", float(value)))[0]
    if kind in ("bytes", "fixed") and isinstance(value, bytes | str):
        data = value.encode("latin-1") if isinstance(value, str) else value
        if kind == "bytes" or len(data) == node.size:
            return data
    if (kind, type(value)) in (("boolean", bool), ("null", type(None))):
        return value
    if kind == "enum" and value in node.symbols:
        return value
    raise ValueError


def _misfit(node: Type, value: Any, path: str) -> InvalidRecord:
    fault = "is null" if value is None else f"is not a valid {node.description()}{_hint(node, value)}"
    return refusal(SCHEMA, f"{path or 'The record'} {fault}.", path)


def _hint(node: Type, value: Any) -> str:
    if isinstance(value, str) and tick_of(node):
        return ": write it in ISO 8601, the year first and with hyphens"
    if node.kind in _BOUNDS and type(value) is float:
        return ": write it without a decimal point"
    if node.kind in (*_BOUNDS, "float", "double") and isinstance(value, str):
        return ": write a bare number"
    return ""
