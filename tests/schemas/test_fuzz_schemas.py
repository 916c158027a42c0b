"""A schema is refused, or else can be printed, read back, listed, compared and converted."""

import json
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from headwater.contracts.formats.shapes.conversion import convert
from headwater.contracts.model import SchemaText
from headwater.model.errors import HeadwaterError
from headwater.schemas import formats
from headwater.schemas.compatibility import Level, check
from headwater.schemas.jsonschema.document import Draft
from tests.support.fuzzing import fuzz

HERE = Path(__file__).parent
MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
STATE = {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"], "default": "NEW"}
POINT = {"type": "record", "name": "geo.Point", "fields": [{"name": "x", "type": "double", "default": 0.5}]}
ORDER = {
    "type": "record",
    "name": "Order",
    "namespace": "shop",
    "aliases": ["Sale"],
    "doc": "One order.",
    "fields": [
        {"name": "id", "type": {"type": "string", "logicalType": "uuid"}, "aliases": ["key"]},
        {"name": "total", "type": MONEY, "default": "\u0001", "confluent:tags": ["PII"]},
        {"name": "state", "type": STATE, "default": "PAID", "order": "ignore"},
        {"name": "hash", "type": {"type": "fixed", "name": "Hash", "size": 2}, "default": "ab"},
        {"name": "parent", "type": ["null", "Order"], "default": None},
        {"name": "stops", "type": {"type": "array", "items": POINT}, "default": [{"x": 1}]},
        {"name": "notes", "type": {"type": "map", "values": ["string", "long", "geo.Point"]}, "default": {}},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}, "default": 0},
    ],
}
VERDICTS = yaml.safe_load((HERE / "jsonschema" / "verdicts.yaml").read_text())
PROTOS = [path.read_text() for path in sorted((HERE / "protobuf" / "files").glob("*.proto"))]
SEEDS = {
    "AVRO": [ORDER, ["null", STATE, POINT]],
    "JSON": [
        *(
            {"$schema": Draft(case.get("draft", 7)).uri} | case["new"]
            for case in VERDICTS
            if isinstance(case["new"], dict)
        ),
        *[json.loads(convert(SchemaText("AVRO", json.dumps(ORDER)), "JSON")[0].text)] * 20,
    ],
}


def using(format):
    earlier = []

    def use(text):
        schema = formats.parse(format, text)
        schema.fields()
        schema.equivalence_key()
        for normalize in (False, True):
            try:
                formats.parse(format, schema.text(normalize=normalize))
            except HeadwaterError as error:
                raise AssertionError(f"what was printed cannot be read: {error}") from None
        # Only an alias that is a field's name can keep a schema from reading itself, as in Java.
        errors = {one.rule for one in check(schema, [schema], Level.FULL) if one.severity == "error"}
        assert errors <= {"alias-ambiguous"}
        check(schema, earlier[-2:], Level.FULL_TRANSITIVE)
        earlier.append(schema)
        for other in ("AVRO", "JSON"):
            with suppress(HeadwaterError):
                convert(SchemaText(format, text), other)

    return use


@pytest.mark.parametrize("format", SEEDS)
def test_values(format):
    use = using(format)
    fuzz(lambda value: use(json.dumps(value)), SEEDS[format], cases=300)


@pytest.mark.parametrize("format", SEEDS)
def test_text(format):
    fuzz(using(format), map(json.dumps, SEEDS[format]), cases=300)


def test_protobuf():
    fuzz(using("PROTOBUF"), PROTOS, cases=40)
