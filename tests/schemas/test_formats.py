import json

import pytest

from headwater.schemas.base import MAX_SCHEMA_BYTES, InvalidSchema
from headwater.schemas.formats import SchemaTooLarge, detect, parse


@pytest.mark.parametrize(
    ("file_name", "text", "expected"),
    [
        ("a.AVSC", "broken", "AVRO"),
        ("a.avro", '\ufeff {"type": "record"}', "AVRO"),
        ("a.avro", "Obj\x01", None),
        ("a.proto", "", "PROTOBUF"),
        ("a.json", '{"type": "record", "name": "R", "fields": []}', "AVRO"),
        ("a.json", '["null", {"type": "enum", "name": "E", "symbols": []}]', "AVRO"),
        ("a.json", '{"type": "array", "items": {"type": "record"}}', "AVRO"),
        ("a.json", '{"type": "array", "items": {"type": "object"}}', "JSON"),
        ("a.json", '{"$schema": "http://json-schema.org/draft-07/schema#"}', "JSON"),
        ("a.json", '{"properties": {}}', "JSON"),
        ("a.json", '{"type": "order.created", "properties": {}}', None),
        ("a.json", '{"kind": "DataContract", "schema": []}', None),
        ("a.json", '[{"eventType": "START"}]', None),
        ("a.json", "{", None),
        ("a.yaml", '{"type": "object"}', None),
    ],
)
def test_detect(file_name, text, expected):
    assert detect(file_name, text) == expected


def test_the_size_limit_counts_bytes():
    with pytest.raises(SchemaTooLarge, match="limit is 2,000,000"):
        parse("AVRO", "é" * (MAX_SCHEMA_BYTES // 2 + 1))


def test_an_unknown_format_lists_the_known():
    with pytest.raises(InvalidSchema, match="AVRO, JSON, PROTOBUF"):
        parse("XML", "<a/>")


def test_the_cache_tells_references_apart():
    def with_size(size):
        return parse("AVRO", '["F"]', {"F": f'{{"type": "fixed", "name": "F", "size": {size}}}'})

    assert with_size(1) is with_size(1)
    assert with_size(1).equivalence_key() != with_size(2).equivalence_key()


@pytest.mark.parametrize("fault", [{"type": "strin"}, {"type": "int", "default": "x"}])
def test_a_fault_in_an_avro_field_has_its_line(fault):
    inner = {"type": "record", "name": "Inner", "fields": [{"name": "id", **fault}]}
    fields = [{"name": "id", "type": "int"}, {"name": "inner", "type": inner}]
    text = json.dumps({"type": "record", "name": "R", "fields": fields}, indent=1)
    with pytest.raises(InvalidSchema) as caught:
        parse("AVRO", text)
    assert caught.value.line == text.count("\n", 0, text.rindex('"id"')) + 1


def test_a_no_break_space_in_a_proto_file_is_named():
    with pytest.raises(InvalidSchema, match=r"line 2, .*no-break spaces"):
        parse("PROTOBUF", 'syntax = "proto3";\nmessage\xa0M {}')
