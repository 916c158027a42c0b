"""Damaged headers, cookies, tokens, gzip and registry requests. None may get a 5xx."""

import base64
import gzip
import json
from urllib.parse import quote

import pytest

from headwater.access.tokens import create_token
from tests.registry.test_protocol import CASES, with_schemas
from tests.support.access import with_access
from tests.support.events import copying
from tests.support.fuzzing import fuzz
from tests.support.server import in_process

pytestmark = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
EVENT = json.dumps(copying("j", 1, b={"x": "a.x"})).encode()


def status_of(http, method, target, headers=(), body=b""):
    """Straight into the application, since a client would refuse to send much of this."""
    path, _, query = target.partition(b"?")
    scope = {"type": "http", "scheme": "http", "method": method, "raw_path": path, "query_string": query}
    scope |= {"path": path.decode(errors="replace"), "headers": [(b"host", b"localhost"), *headers]}
    sent = []

    async def receive():
        return {"type": "http.request", "body": body}

    async def send(message):
        sent.append(message)

    http.portal.call(http.app, scope, receive, send)
    assert sent[0]["status"] < 500, sent[1]
    return sent[0]["status"]


@pytest.fixture(autouse=True)
def faults_are_raised(monkeypatch):
    """So that the fuzzer reports where each one happened."""

    def raise_it(_, error):
        raise error

    monkeypatch.setattr("headwater.server.replies.log_fault", raise_it)


def test_headers_tokens_and_cookies(call, http):
    token = create_token(call, "ops", "admin").token
    csrf = http.post("/api/v1/session", json={"token": token}).json()["csrf_token"]
    basic = base64.b64encode(f"ops:{token}".encode()).decode()
    routes = [
        ("GET", b"/subjects"),
        ("GET", b"/api/v1/session"),
        ("GET", b"/ui"),
        ("POST", b"/api/v1/lineage"),
    ]

    def send(text):
        lines = (line.partition(": ") for line in text.split("\n"))
        headers = [(name.encode(), value.encode()) for name, _, value in lines]
        return {status_of(http, *route, headers, EVENT) for route in routes}

    seeds = [
        f"authorization: Bearer {token}\naccept: application/json\ncontent-length: {len(EVENT)}",
        f"authorization: Basic {basic}\nhost: [::1]:8081\norigin: http://[::1]:8081",
        f'cookie: a="b c"; headwater_session={http.cookies["headwater_session"]}\nx-csrf-token: {csrf}',
    ]
    assert all(send(seed) == {200} for seed in seeds)
    fuzz(send, seeds, cases=60, refusals=())


def test_the_way_back_from_the_identity_provider(call, monkeypatch):
    from headwater.access.oidc import refusal

    def refuse(*_):
        raise refusal("invalid_grant")

    monkeypatch.setattr("headwater.access.oidc.Provider.person", refuse)
    attempt = {"state": "s", "nonce": "n", "verifier": "v", "destination": "/ui"}
    with in_process(with_access(call, oidc={"issuer": "https://id.example.com", "client_id": "h"})) as http:

        def send(case):
            kept, _, query = case.partition("\n")
            cookie = b"headwater_sign_in=" + base64.urlsafe_b64encode(kept.encode()).rstrip(b"=")
            target = b"/api/v1/session/oidc/callback?" + query.encode()
            assert status_of(http, "GET", target, [(b"cookie", cookie)]) in (400, 401)

        queries = ("state=s&code=c", "state=s&error=access_denied")
        fuzz(send, [f"{json.dumps(attempt)}\n{query}" for query in queries], cases=60, refusals=())


def test_gzip(http):
    def send(body):
        status_of(http, "POST", b"/api/v1/lineage", [(b"content-encoding", b"gzip")], body)

    halves = gzip.compress(EVENT[:50], mtime=0) + gzip.compress(EVENT[50:], 0, mtime=0)
    fuzz(send, [gzip.compress(EVENT, mtime=0), halves], refusals=())


def registry_requests():
    for lines in CASES.values():
        for line in lines:
            method, path, body = [*with_schemas(line).split(" -> ")[0].split(" ", 2), ""][:3]
            # A read-only registry would refuse the other cases unread.
            if "READONLY" not in body and "IMPORT" not in body:
                yield method, path, body


def test_registry_bodies(http):
    def send(case):
        if isinstance(case, dict) and len(case) == 1 and (request := next(iter(case))) in routes:
            method, path = request.split(" ")
            status_of(http, method, path.encode(), body=json.dumps(case[request]).encode())

    seeds = [{f"{m} {path}": json.loads(body)} for m, path, body in registry_requests() if body.endswith("}")]
    routes = {request for seed in seeds for request in seed}
    fuzz(send, seeds, refusals=())


def test_registry_addresses(http):
    def send(case):
        method, _, target = case.partition(" ")
        status_of(http, method, quote(target, safe="/?&=%:*").encode(), body=body)

    body = next(body for _, path, body in registry_requests() if path.endswith("/versions") and body).encode()
    fuzz(
        send,
        sorted({f"{method} {path}" for method, path, _ in registry_requests()}, reverse=True),
        refusals=(),
    )


def test_a_body_of_countless_tiny_values_is_refused_unparsed(http):
    body = b"[" + b"[]," * 1_100_000 + b"0]"
    paths = ("/api/v1/lineage", "/api/v1/lineage/batch", "/api/v1/check", "/subjects/a/versions")
    assert all("commas and opening brackets" in http.post(path, content=body).text for path in paths)
