"""From text to a schema of any format."""

import json
from collections.abc import Mapping
from functools import lru_cache
from importlib import import_module
from pathlib import PurePath
from types import MappingProxyType

from headwater.schemas.base import MAX_SCHEMA_BYTES, Format, InvalidSchema, Schema
from headwater.schemas.places import line_and_column

# Imported on first use, so that a command which meets no Protobuf does not load its compiler.
_CLASSES: dict[Format, tuple[str, str]] = {
    "AVRO": ("headwater.schemas.avro", "AvroSchema"),
    "JSON": ("headwater.schemas.jsonschema", "JsonSchema"),
    "PROTOBUF": ("headwater.schemas.protobuf", "ProtobufSchema"),
}
FORMATS = tuple(_CLASSES)

_LARGEST_CACHED = 50_000
_AVRO_ONLY_TYPES = ("record", "error", "enum", "fixed", "map", "int", "long", "float", "double", "bytes")
_JSON_SCHEMA_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_JSON_SCHEMA_KEYWORDS = ("properties", "$ref", "$defs", "definitions", "allOf", "anyOf", "oneOf", "enum")


class SchemaTooLarge(InvalidSchema):
    status = 413


def parse(
    format: Format, text: str, references: Mapping[str, str] = MappingProxyType({}), *, strict: bool = True
) -> Schema:
    """`strict=False` is for schemas that a registry has already accepted: see `Schema.validate`."""
    if format not in _CLASSES:
        raise InvalidSchema(f"{format} is not a schema format. Use one of {', '.join(FORMATS)}.")
    size = _checked_size(text) + sum(map(len, references.values()))
    build = _parse_cached if size <= _LARGEST_CACHED else _parse
    try:
        schema = build(format, text, tuple(references.items()))
        if strict:
            schema.validate()
    except InvalidSchema as error:
        if error.field and error.line is None:
            error.line, error.column = line_and_column(format, text, error.field) or (None, None)
        raise
    return schema


def detect(file_name: str, text: str) -> Format | None:
    """The format of a schema file; None for anything else, such as a contract or an event."""
    suffix = PurePath(file_name).suffix.lower()
    if suffix == ".proto":
        return "PROTOBUF"
    if suffix == ".avsc" or (suffix == ".avro" and text.lstrip("\ufeff \t\r\n")[:1] in ("{", "[", '"')):
        return "AVRO"
    if suffix != ".json":
        return None
    try:
        document = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    if _is_avro(document):
        return "AVRO"
    return "JSON" if _is_json_schema(document) else None


def _checked_size(text: str) -> int:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidSchema("The schema holds half of a surrogate pair. Save it as UTF-8.") from None
    if size > MAX_SCHEMA_BYTES:
        raise SchemaTooLarge(
            f"The schema is {size:,} bytes, and the limit is {MAX_SCHEMA_BYTES:,}. Split it with references."
        )
    return size


def _parse(format: Format, text: str, references: tuple[tuple[str, str], ...]) -> Schema:
    module, name = _CLASSES[format]
    schema_class: type[Schema] = getattr(import_module(module), name)
    return schema_class.parse(text.removeprefix("\ufeff"), dict(references))


_parse_cached = lru_cache(maxsize=512)(_parse)


def _is_avro(document: object) -> bool:
    branches = document if isinstance(document, list) else [document]
    definitions = [branch for branch in branches if not isinstance(branch, str)]
    return bool(definitions) and all(map(_is_avro_definition, definitions))


def _is_avro_definition(node: object) -> bool:
    for _ in range(10):
        if isinstance(node, dict) and node.get("type") == "array":
            node = node.get("items")
    return isinstance(node, dict) and "$schema" not in node and node.get("type") in _AVRO_ONLY_TYPES


def _is_json_schema(document: object) -> bool:
    if not isinstance(document, dict):
        return False
    if "json-schema.org" in str(document.get("$schema")):
        return True
    if "type" in document:
        types = document["type"] if isinstance(document["type"], list) else [document["type"]]
        return all(name in _JSON_SCHEMA_TYPES for name in types)
    return any(keyword in document for keyword in _JSON_SCHEMA_KEYWORDS)
