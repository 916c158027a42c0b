"""Reads each record with the schema version that wrote it."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from headwater.config.gate import Framing
from headwater.gate.decoding.codec import Reader, codec_for
from headwater.gate.decoding.framing import Frame, Headers, read_frame, schema_header
from headwater.gate.verdicts import UNDECODABLE, UNKNOWN_SCHEMA, WRONG_SCHEMA, InvalidRecord, refusal
from headwater.schemas.base import InvalidSchema, Schema

if TYPE_CHECKING:
    from headwater.gate.decoding.sources import SchemaSource

MAX_CACHED_SCHEMAS = 1000


class Decoder:
    def __init__(self, schema: Schema, subject: str, source: "SchemaSource | None", framing: Framing) -> None:
        self.schema, self.framing = schema, framing
        self.codec = codec_for(schema)
        self.has_path = schema.format == "PROTOBUF"
        self._subject, self._source = subject, source
        self.has_source = source is not None
        self._read_plain = self.codec.reader(schema)
        self._writers: dict[int | str, Schema] = {}
        self._readers: dict[tuple[int | str, tuple[int, ...]], Reader] = {}
        self._unknown: set[int | str] = set()

    def forget_unknown(self) -> None:
        """An id that was unknown may have been registered since."""
        self._unknown.clear()

    def decode(self, value: bytes, headers: Headers | None) -> Any:
        if self.framing == "plain":
            return self._read_plain(value)
        if (header := schema_header(headers)) is not None:
            if (frame := read_frame(header, has_path=self.has_path)) is None:
                raise refusal(UNDECODABLE, "The record's schema header holds no id or GUID.")
            return self.reader(frame)(value)
        if (frame := read_frame(value, has_path=self.has_path)) is None:
            if self.framing == "registry":
                raise refusal(UNDECODABLE, "The record does not start with a schema id.")
            return self._read_plain(value)
        if self.framing == "registry" or self.schema.format != "AVRO":
            return self.reader(frame)(value[frame.size :])
        return self._framed_or_plain(value, frame)

    def _framed_or_plain(self, value: bytes, frame: Frame) -> Any:
        """Plain Avro starts like a frame whenever its first field is null, empty, false or 0."""
        if not frame.is_usual:
            with suppress(InvalidRecord):
                return self._read_plain(value)
        try:
            return self.reader(frame)(value[frame.size :])
        except InvalidRecord as framed:
            if frame.key in self._writers:
                raise
            try:
                return self._read_plain(value)
            except InvalidRecord:
                raise framed from None

    def starts_of(self, value: bytes, headers: Headers | None) -> list[Any]:
        """What can be read of a record at fault, as plain and as framed."""
        starts, header = [self.codec.start_of(self.schema, value)], schema_header(headers)
        with suppress(InvalidRecord):
            if frame := read_frame(header or value, has_path=self.has_path):
                known = self._writers.get(frame.key)
                writer = known if known and known.format == self.schema.format else self.schema
                starts.append(self.codec.start_of(writer, value if header else value[frame.size :]))
        return starts

    def writer(self, key: int | str) -> Schema | None:
        """Raises Unavailable where the registry cannot say."""
        if key not in self._writers and key not in self._unknown and self._source:
            if found := self._source.schema(key, self._subject):
                if len(self._writers) >= MAX_CACHED_SCHEMAS:
                    self._writers.clear()
                self._writers[key] = found
            else:
                self._unknown.add(key)
        return self._writers.get(key)

    def reader(self, frame: Frame) -> Reader:
        if reader := self._readers.get((frame.key, frame.path)):
            return reader
        try:
            writer = self.writer(frame.key)
            if writer is None:
                where = (
                    "the registry does not have" if self._source else "needs a registry, and none is given"
                )
                raise refusal(UNKNOWN_SCHEMA, f"The record names a schema that {where}.")
            if writer.format != self.schema.format:
                cause = f"The record is {writer.format}, and the contract says {self.schema.format}."
                raise refusal(WRONG_SCHEMA, cause)
            reader = self.codec.reader(writer, frame.path)
        except InvalidSchema as error:
            raise refusal(WRONG_SCHEMA, f"The record's schema {frame.key} cannot be used. {error}") from None
        if len(self._readers) >= MAX_CACHED_SCHEMAS:
            self._readers.clear()
        self._readers[frame.key, frame.path] = reader
        return reader
