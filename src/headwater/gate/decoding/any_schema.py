"""Keys and values by whatever schema they name, with no contract to fit."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec

from headwater.gate.decoding.codec import Reader, codec_for
from headwater.gate.decoding.decoder import MAX_CACHED_SCHEMAS
from headwater.gate.decoding.framing import Frame, Headers, read_frame, schema_header
from headwater.gate.verdicts import InvalidRecord
from headwater.schemas.base import InvalidSchema, Schema

if TYPE_CHECKING:
    from headwater.gate.decoding.sources import SchemaSource

KEY = "__key"
"""The field under which a record's key stands."""
KEY_SCHEMA_HEADER = "__key_schema_id"
UNDECODED = object()


class AnySchema:
    def __init__(self, topic: str, schemas: "SchemaSource | None", declared: Schema | None = None) -> None:
        """`declared` reads values that name no schema and are not JSON."""
        self._topic, self._schemas = topic, schemas
        self._plain = codec_for(declared).reader(declared) if declared and declared.format != "JSON" else None
        self._writers: dict[int | str, Schema | None] = {}
        self._readers: dict[tuple[int | str, tuple[int, ...]], Reader] = {}

    def value(self, data: bytes, headers: Headers | None) -> Any:
        """UNDECODED if nothing reads it."""
        return self._decoded(data, schema_header(headers), "value", self._plain)

    def key(self, data: bytes, headers: Headers | None) -> Any:
        key = self._decoded(data, schema_header(headers, KEY_SCHEMA_HEADER), "key", None)
        if key is UNDECODED and len(data) in (4, 8) and data[0] == 0:
            # As Kafka's own serializers write an integer and a long.
            return int.from_bytes(data)
        # 12e4 is more likely an id than a number.
        is_text = key is UNDECODED or (type(key) is float and data.isalnum())
        return data.decode(errors="replace") if is_text else key

    def _decoded(self, data: bytes, header: bytes | None, part: str, plain: Reader | None) -> Any:
        with suppress(InvalidRecord, InvalidSchema):
            if found := self._framed(header or data, f"{self._topic}-{part}"):
                reader, frame = found
                return reader(data if header else data[frame.size :])
        with suppress(InvalidRecord):
            if plain:
                return plain(data)
        return _json(data)

    def _framed(self, data: bytes, subject: str) -> tuple[Reader, Frame] | None:
        if not self._schemas or (frame := read_frame(data, has_path=False)) is None:
            return None
        if frame.key not in self._writers:
            if len(self._writers) >= MAX_CACHED_SCHEMAS:
                self._writers, self._readers = {}, {}
            self._writers[frame.key] = self._schemas.schema(frame.key, subject)
        if (writer := self._writers[frame.key]) is None:
            return None
        if writer.format == "JSON":
            # Unchecked, since a record that breaks its schema is a person's all the same.
            return _json, frame
        frame = read_frame(data, has_path=writer.format == "PROTOBUF") or frame
        if frame[:2] not in self._readers:
            self._readers[frame.key, frame.path] = codec_for(writer).reader(writer, frame.path)
        return self._readers[frame.key, frame.path], frame


def _json(data: bytes) -> Any:
    try:
        value = msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return UNDECODED
    # Kafka Connect's JSON converter puts the schema beside the record.
    return value["payload"] if isinstance(value, dict) and value.keys() == {"schema", "payload"} else value
