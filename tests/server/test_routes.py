import gzip
import json
from dataclasses import replace
from typing import Any, Literal

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.config.settings import ServerSettings, Settings
from headwater.model.errors import InvalidInput
from headwater.model.nesting import MAX_DEPTH
from headwater.server.bodies import decode_json
from headwater.server.routes import route_for
from tests.support.server import in_process

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
GZIP = {"Content-Encoding": "gzip"}


@operation("GET", "/sample", "reader")
def read_sample(
    call: Call,
    name: str,
    tags: list[str],
    depth: int | None = None,
    deep: bool = False,
    note: str | None = None,
) -> list[Any]:
    return [name, tags, depth, deep, note]


@operation("POST", "/sample", "writer")
def write_sample(call: Call, value: Any = None, mode: Literal["keep", "fail"] = "keep") -> Any:
    if mode == "fail":
        raise KeyError(value)
    return value


@pytest.fixture
def http(call):
    settings = Settings(server=ServerSettings(max_body_megabytes=1))
    with in_process(replace(call, settings=settings)) as client:
        for sample in (read_sample, write_sample):
            client.app.add(route_for(client.app, sample), client.app.lanes.posts)
        yield client


def test_query_arguments_take_their_declared_types(http):
    reply = http.get("/api/v1/sample?name=12&tags=a&tags=%C3%A9&depth=3&deep=true&note=null")
    assert reply.json() == ["12", ["a", "é"], 3, True, "null"]
    assert http.get("/api/v1/sample?name=").json() == ["", [], None, False, None]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "missing required field `name`"),
        ("name=a&depth=s3cret", "$.depth"),
        ("name=a&name=b", "twice"),
        ("name=a&nmae=b", "unknown field `nmae`"),
        ("name=a%00", "NUL"),
        ("name=%ED%A0%80", "UTF-8"),
    ],
)
def test_a_bad_query_is_explained(http, query, cause):
    reply = http.get(f"/api/v1/sample?{query}")
    assert reply.status_code == 400
    assert cause in reply.json()["message"]
    assert "s3cret" not in reply.text


BAD_BODIES = {
    "cut": (b'{"value": "s3cret', {}, 400, "not valid JSON"),
    "enum": (b'{"mode": "s3cret"}', {}, 400, "Invalid enum value - at `$.mode`"),
    "odd key": (b'{"s3cret@example.com": 1}', {}, 400, "unknown field"),
    "nul": (rb'{"value": "s3cret\\\u0000"}', {}, 400, "NUL"),
    "high surrogate": (rb'{"value": "s3cret\ud800"}', {}, 400, "not valid JSON"),
    "low surrogate": (rb'{"value": "s3cret\udc00"}', {}, 400, "not valid JSON"),
    "latin-1": (b'{"value": "s3cret\xe9"}', {}, 400, "UTF-8"),
    "deep": (b'{"value":' + b"[" * 100_000, {}, 400, "nested"),
    "large": (b" " * 1_000_001, {}, 413, "1 MB"),
    "large once inflated": (gzip.compress(b" " * 9_000_000), GZIP, 413, "1 MB"),
    "not gzip": (b"{}", GZIP, 400, "gzip"),
    "cut gzip": (gzip.compress(b"{}")[:-1], GZIP, 400, "gzip"),
    "brotli": (b"{}", {"Content-Encoding": "br"}, 415, "gzip"),
    "fault": (b'{"mode": "fail", "value": "s3cret"}', {}, 500, "KeyError"),
}


@pytest.mark.parametrize("case", BAD_BODIES)
def test_a_bad_body_is_explained_and_not_repeated(http, case, caplog, monkeypatch):
    monkeypatch.delenv("HEADWATER_DEBUG")
    body, headers, status, cause = BAD_BODIES[case]
    reply = http.post("/api/v1/sample", content=body, headers=headers)
    assert (reply.status_code, list(reply.json())) == (status, ["message"])
    assert cause in reply.json()["message"]
    assert "s3cret" not in reply.text + caplog.text


def test_bodies_that_only_look_bad(http):
    value = "\\u0000 😀" + "[" * 1000
    body = json.dumps({"value": value}).encode()
    assert http.post("/api/v1/sample", content=b"\xef\xbb\xbf" + body).json() == value
    two_members = gzip.compress(body[:9]) + gzip.compress(body[9:])
    assert http.post("/api/v1/sample", content=two_members, headers=GZIP).json() == value


@given(text=st.text('[]{}"\\a'))
def test_depth_ignores_what_strings_hold(backend, text):
    nested = text
    for level in range(MAX_DEPTH):
        nested = [text, nested] if level % 2 else {text: nested}
    assert decode_json(json.dumps(nested).encode()) == nested
    with pytest.raises(InvalidInput, match="nested"):
        decode_json(json.dumps([nested]).encode())


def test_unknown_routes_answer_in_the_same_shape(http):
    replies = [http.get("/api/v1/nothing"), http.get("/docs"), http.delete("/api/v1/sample")]
    assert [(r.status_code, list(r.json())) for r in replies] == [(s, ["message"]) for s in (404, 404, 405)]


def test_a_number_past_the_stores_range_is_the_callers_error(http):
    assert http.get(f"/api/v1/audit?before={2**63}").status_code == 400


def test_the_description_matches_real_answers(http):
    document = http.get("/openapi.json").json()
    parameters = document["paths"]["/api/v1/sample"]["get"]["parameters"]
    assert [p["name"] for p in parameters if p["required"]] == ["name", "tags"]
    described = document["paths"]["/api/v1/tokens"]["post"]

    def fits(part, value):
        schema = part["content"]["application/json"]["schema"]
        return jsonschema_rs.is_valid(schema | {"components": document["components"]}, value)

    request = {"name": "ci", "role": "writer"}
    assert fits(described["requestBody"], request)
    assert not fits(described["requestBody"], request | {"role": 1})
    assert fits(described["responses"]["200"], http.post("/api/v1/tokens", json=request).json())
    assert not fits(described["responses"]["200"], request)
