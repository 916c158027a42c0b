import pytest

from headwater.model.types import same_type

SAME = [
    "double = DOUBLE PRECISION",
    "varchar(20) = string",
    "long = BIGINT",
    "numeric(10, 2) = decimal(10,2)",
]
SAME += [
    "timestamptz = timestamp-millis",
    "text[] = array<string>",
    "struct<a:int> = record",
    "int|string = string|int",
]
OTHER = [
    "double = string",
    "int = long",
    "decimal(10,2) = decimal(10,4)",
    "timestamp-millis = timestamp-micros",
]
OTHER += [
    "array<int> = array<string>",
    "string = string|int",
    "varchar(20) = varchar(10)",
    "integer = number",
]


@pytest.mark.parametrize("pair", SAME + OTHER)
def test_spellings(pair):
    assert same_type(*pair.split(" = ")) == (pair in SAME)


def test_types_nested_past_all_reason_are_compared_as_text():
    assert same_type("int" + "[]" * 3000, "INT" + "[]" * 3000)
    assert not same_type("int" + "[]" * 3000, "text" + "[]" * 3000)
