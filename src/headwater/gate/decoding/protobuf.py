"""Protobuf records. A field that tracks presence and is not set is None."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC
from typing import Any, cast

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message

from headwater.gate.decoding.codec import Codec, Reader
from headwater.gate.values import jsonable
from headwater.gate.verdicts import SCHEMA, UNDECODABLE, WRONG_SCHEMA, InvalidRecord, refusal
from headwater.model.errors import NotFound
from headwater.schemas.base import Schema
from headwater.schemas.protobuf import ProtobufSchema

_WRAPPER = re.compile(r"google\.protobuf\.(Double|Float|U?Int(32|64)|Bool|String|Bytes)Value")
_AS_IN_JSON = {
    f"google.protobuf.{name}" for name in ("Struct", "Value", "ListValue", "Duration", "FieldMask")
}


class ProtobufCodec(Codec):
    def __init__(self, schema: Schema) -> None:
        self._schema = cast(ProtobufSchema, schema)
        self._class = self._schema.message_class()

    def reader(self, writer: Schema, path: Sequence[int] = ()) -> Reader:
        own, expected = cast(ProtobufSchema, writer), self._schema.message_at([0])
        try:
            name = own.message_at(path)
        except NotFound:
            raise refusal(UNDECODABLE, "The record names a message that its schema lacks.") from None
        if name.rpartition(".")[2] != expected.rpartition(".")[2]:
            raise refusal(WRONG_SCHEMA, f"The record is a {name}, and the contract is for {expected}.")
        if own.equivalence_key() == self._schema.equivalence_key():
            return lambda payload: _record(_parse(self._class, payload))
        written = own.message_class(name)
        if clash := _retyped(self._class.DESCRIPTOR, written.DESCRIPTOR, set()):
            raise refusal(WRONG_SCHEMA, f"The record's schema gives {clash} another type.", clash)

        def read(payload: bytes) -> Any:
            _parse(written, payload)
            return _record(_parse(self._class, payload))

        return read

    def start_of(self, writer: Schema, payload: bytes) -> Any:
        message = self._class()
        with suppress(DecodeError, UnicodeError):
            message.MergeFromString(payload)
        try:
            return _record(message)
        except (InvalidRecord, UnicodeError):
            return None

    def conform(self, record: Any) -> Any:
        return _record(self._message(record))

    def encode(self, record: Any) -> bytes:
        return self._message(record).SerializeToString()

    def _message(self, record: Any) -> Message:
        if not isinstance(record, dict):
            raise refusal(SCHEMA, "The record is not an object.")
        message = self._class()
        # One field at a time, since the library's own messages quote the value.
        for name, value in record.items():
            field = message.DESCRIPTOR.fields_by_name.get(name)
            field = field or message.DESCRIPTOR.fields_by_camelcase_name.get(name)
            if field is None:
                raise refusal(SCHEMA, "The record has a field that the schema does not allow.")
            oneof = field.containing_oneof
            if value is not None and oneof and message.WhichOneof(oneof.name):
                raise refusal(SCHEMA, f"More than one member of {oneof.name} is set.", field.name)
            try:
                _refuse_stray_booleans(field, value)
                json_format.ParseDict({name: _spelled(jsonable(value))}, message)
            except (json_format.ParseError, TypeError, ValueError, OverflowError):
                raise refusal(SCHEMA, f"{field.name} is not of the schema's type.", field.name) from None
        return _complete(message)


def _refuse_stray_booleans(field: Any, value: Any) -> None:
    """The library would take true for the number 1, or for an enum's second symbol."""
    inner = field.message_type
    if type(value) is bool and not inner and field.type != field.TYPE_BOOL:
        raise TypeError
    for item in value if type(value) is list else ():
        _refuse_stray_booleans(field, item)
    if type(value) is dict and inner and inner.full_name not in _AS_IN_JSON:
        is_map = inner.GetOptions().map_entry
        for name, each in value.items():
            member = inner.fields_by_name.get("value" if is_map else name)
            if member := member or inner.fields_by_camelcase_name.get(name):
                _refuse_stray_booleans(member, each)


def _spelled(value: Any) -> Any:
    """Protobuf's JSON has NaN and the infinities as text."""
    if type(value) is dict:
        return {key: _spelled(each) for key, each in value.items()}
    if type(value) is list:
        return list(map(_spelled, value))
    special = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
    return special.get(str(value), value) if type(value) is float else value


def _retyped(reader: Any, writer: Any, seen: set[tuple[str, str]]) -> str | None:
    """A field that the reader would silently drop or misread."""
    seen.add((reader.full_name, writer.full_name))
    for field in reader.fields:
        if (other := writer.fields_by_number.get(field.number)) is None:
            continue
        if _wire_kind(field) != _wire_kind(other):
            return str(field.name)
        ours, theirs = field.message_type, other.message_type
        is_new = ours and (ours.full_name, theirs.full_name) not in seen
        if is_new and (inner := _retyped(ours, theirs, seen)):
            return f"{field.name}.{inner}"
    return None


def _wire_kind(field: Any) -> int:
    varints = (field.TYPE_INT32, field.TYPE_UINT32, field.TYPE_INT64, field.TYPE_UINT64)
    alike = (
        (*varints, field.TYPE_BOOL, field.TYPE_ENUM),
        (field.TYPE_SINT32, field.TYPE_SINT64),
        (field.TYPE_STRING, field.TYPE_BYTES),
        (field.TYPE_FIXED32, field.TYPE_SFIXED32),
        (field.TYPE_FIXED64, field.TYPE_SFIXED64),
    )
    return int(next((kinds[0] for kinds in alike if field.type in kinds), field.type))


def _parse(message_class: type[Message], payload: bytes) -> Message:
    try:
        return _complete(message_class.FromString(payload))
    except (DecodeError, UnicodeError):
        raise refusal(UNDECODABLE, "The record is not valid Protobuf for its schema.") from None


def _complete(message: Any) -> Message:
    if not message.IsInitialized():
        path = re.sub(r"\[[^]]*\]", "", message.FindInitializationErrors()[0])
        raise refusal(SCHEMA, f"{path} is missing.", path)
    return cast(Message, message)


def _record(message: Any) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        name, value = field.name, getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            entry = field.message_type.fields_by_name["value"]
            record[name] = {key: _value(entry, value[key]) for key in value}
        elif field.is_repeated:
            record[name] = [_value(field, each) for each in value]
        else:
            record[name] = None if field.has_presence and not message.HasField(name) else _value(field, value)
    return record


def _value(field: Any, value: Any) -> Any:
    if field.enum_type:
        symbol = field.enum_type.values_by_number.get(value)
        return symbol.name if symbol else value
    if not field.message_type:
        return value
    name = field.message_type.full_name
    try:
        if name == "google.protobuf.Timestamp":
            return value.ToDatetime(UTC)
        if name in _AS_IN_JSON:
            return json_format.MessageToDict(value)
    except (ValueError, OverflowError, json_format.Error):
        raise refusal(SCHEMA, f"{field.name} is not a valid {name}.", field.name) from None
    return value.value if _WRAPPER.fullmatch(name) else _record(value)
