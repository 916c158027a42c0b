"""What each format does for the engine. Every method raises InvalidRecord for a record at fault."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from headwater.gate.values import jsonable
from headwater.schemas.base import Schema

Reader = Callable[[bytes], Any]


class Codec(ABC):
    """Of the contract's schema."""

    @abstractmethod
    def reader(self, writer: Schema, path: Sequence[int] = ()) -> Reader:
        """Reads what `writer` wrote, as a record of the contract. `path` is Protobuf's message path."""

    @abstractmethod
    def conform(self, record: Any) -> Any:
        """The record as it would be after writing and reading it."""

    @abstractmethod
    def encode(self, record: Any) -> bytes: ...

    def start_of(self, writer: Schema, payload: bytes) -> Any:
        """The fields that can be read before a fault. It raises nothing."""
        return None

    def to_json(self, record: Any) -> Any:
        """In JSON's types, such that `conform` gives the record back."""
        return jsonable(record)


def codec_for(schema: Schema) -> Codec:
    if schema.format == "AVRO":
        from headwater.gate.decoding.avro import AvroCodec

        return AvroCodec(schema)
    if schema.format == "PROTOBUF":
        from headwater.gate.decoding.protobuf import ProtobufCodec

        return ProtobufCodec(schema)
    from headwater.gate.decoding.json import JsonCodec

    return JsonCodec(schema)
