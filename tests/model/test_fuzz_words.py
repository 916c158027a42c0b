import pytest

from headwater.model.roles import parse_roles
from headwater.model.text import decode
from headwater.model.time import format_instant, parse_duration, parse_moment
from headwater.model.types import same_type
from tests.support.fuzzing import fuzz


def compare_types(text):
    for other in ("array<int>", "int|string", text + " ", f"array<{text}>", text.replace("int", "int4")):
        same_type(text, other)


PARSERS = {
    "moment": (
        lambda text: format_instant(parse_moment(text, 10**15)),
        ["2026-03-02", "2026-03-02T09:30:00.123+01:00", "0001-01-01T00:00Z", "1.5h"],
    ),
    "duration": (parse_duration, ["90s", "1.5 d", "250ms"]),
    "roles": (parse_roles, ["steward@payments, privacy officer", "admin"]),
    "types": (compare_types, ["array<array<decimal(10,2)>>", "int[][] not null", "map<string,int>|int"]),
    "text": (
        lambda data: decode(data, "a"),
        ["é\r\n".encode(name) for name in ("utf-8", "utf-16", "utf-32")],
    ),
}


@pytest.mark.parametrize("name", PARSERS)
def test_parser(name):
    fuzz(*PARSERS[name])
