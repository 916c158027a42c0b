"""More than a server can take: it says so, and goes on with the rest."""

import asyncio
import gc
import gzip
import json
import resource
import socket
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import httpx
import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, JobEvent

from headwater.access import retries
from headwater.access.client import RemoteClient
from headwater.access.tokens import create_token
from headwater.config.settings import LineageSettings, RateLimit, ServerSettings, Settings
from headwater.lineage.datasets import list_jobs
from headwater.server import bodies, process, rates
from headwater.server.lanes import Lane
from tests.support.events import copying
from tests.support.needs import wait_until
from tests.support.registry import avro
from tests.support.server import in_process, running_server

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
EVENT = copying("j", 1, b={"x": "a.x"})
KINDS = {
    "intake": ("POST", "/api/v1/lineage", EVENT),
    "registry": ("POST", "/subjects/a-value/versions", {"schema": avro("a")}),
    "gets": ("GET", "/api/v1/edges", None),
    "posts": ("POST", "/api/v1/audit/checkpoint", {}),
    "sign_in": ("GET", "/api/v1/session", None),
    "metrics": ("GET", "/metrics", None),
}


def ask(http, kind, **options):
    method, path, body = KINDS[kind]
    return http.request(method, path, json=body, **options)


@on_sqlite
def test_a_full_lane_refuses_its_own_kind_and_no_other(http):
    for full, lane in vars(http.app.lanes).items():
        places, lane.places = lane.places, 0
        replies = {kind: ask(http, kind) for kind in KINDS}
        refusal = replies.pop(full)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "1")
        assert retries.NOT_STARTED in refusal.headers and "too many" in refusal.json()["message"]
        assert all(reply.is_success for reply in [*replies.values(), http.get("/health"), http.get("/ui")])
        lane.places = places
    assert {(lane.requests, lane.bytes) for lane in vars(http.app.lanes).values()} == {(0, 0)}


@contextmanager
def stalled(call, lane, send, count):
    """So many requests wait behind another writer."""
    with ThreadPoolExecutor(count) as pool, call.store.write():
        waiting = [pool.submit(send) for _ in range(count)]
        wait_until(lambda: lane.requests + sum(one.done() for one in waiting) == count, "the requests")
        yield waiting


@on_sqlite
def test_reads_and_health_answer_while_every_writing_thread_is_stuck(call, http):
    def change():
        return http.post("/api/v1/audit/restart", json={"reason": "a test"})

    http.app.lanes.posts.places = 50
    with stalled(call, http.app.lanes.posts, change, 60) as waiting:
        assert all(http.get(path).is_success for path in ("/health", "/api/v1/edges", "/subjects"))
    assert sorted(one.result().status_code for one in waiting) == [200] * 50 + [503] * 10


@on_sqlite
@pytest.mark.parametrize("form", ["plain", "gzip", "chunked"])
def test_bytes_in_flight_are_bounded(call, form):
    body = json.dumps(EVENT | {"padding": "x" * 900_000}).encode()

    def send():
        content = {"plain": body, "gzip": gzip.compress(body), "chunked": iter([body])}[form]
        headers = {"Content-Encoding": "gzip"} if form == "gzip" else {}
        return http.post("/api/v1/lineage", content=content, headers=headers)

    with in_process(replace(call, settings=Settings(lineage=LineageSettings(max_event_megabytes=1)))) as http:
        lane = http.app.lanes.intake
        with stalled(call, lane, send, 2) as waiting:
            wait_until(lambda: lane.bytes == 2 * len(body), "both bodies")
            assert send().status_code == 503
        assert [reply.status_code for reply in (*(one.result() for one in waiting), send())] == [200] * 3


@on_sqlite
def test_work_that_waits_too_long_for_a_thread_is_never_done(http, monkeypatch):
    monkeypatch.setattr("headwater.server.lanes.MAX_WAIT_SECONDS", 0.2)
    lane, done, started, free = Lane("test", places=5, threads=1), [], threading.Event(), threading.Event()
    first = http.portal.start_task_soon(lane.run, lambda: started.set() or free.wait())
    started.wait()
    with pytest.raises(rates.Overloaded):
        http.portal.call(lane.run, done.append, 1)
    free.set()
    assert first.result() is True
    lane.close()
    assert done == []


@on_sqlite
def test_health_does_not_wait_for_ever_on_a_silent_store(call, http, monkeypatch):
    free = threading.Event()
    monkeypatch.setattr("headwater.server.health.PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr("headwater.server.health.version_of", lambda _: free.wait())
    statuses = [http.get(path).status_code for path in ("/health", "/health/live")]
    free.set()
    assert statuses == [503, 200]


def test_a_bucket_refills_at_its_rate_and_callers_are_forgotten(monkeypatch):
    now = 0
    limit = rates.Rates(RateLimit(0.25, burst=2, exempt=("ops",)), lambda: now)

    def wait_for(caller):
        try:
            return limit.take(caller) or 0
        except rates.TooManyRequests as error:
            return error.retry_after

    assert [wait_for(caller) for caller in ("a", "a", "a", "b", "ops", "ops", "ops")] == [0, 0, 4, 0, 0, 0, 0]
    now = 3
    assert wait_for("a") == 1
    now = 1000
    assert [wait_for("a") for _ in range(3)] == [0, 0, 4]
    monkeypatch.setattr(rates, "MAX_CALLERS", 2)
    assert [wait_for(caller) for caller in "cda"] == [0, 0, 0]


@on_sqlite
def test_the_rate_limit_is_each_callers_own_and_holds_on_every_kind_of_route(call):
    fast, other = ({"Authorization": f"Bearer {create_token(call, name, 'admin').token}"} for name in "ab")
    settings = Settings(server=ServerSettings(rate_limit=RateLimit(0.001, burst=1)))
    with in_process(replace(call, settings=settings)) as http:
        assert ask(http, "gets", headers=fast).is_success and ask(http, "sign_in").is_success
        replies = {kind: ask(http, kind, headers=fast) for kind in KINDS}
        assert all(int(reply.headers["Retry-After"]) > 1 for reply in replies.values())
        statuses = {kind: reply.status_code for kind, reply in replies.items()}
        assert statuses == dict.fromkeys(KINDS, 429) | {"intake": 503}
        assert replies["registry"].json()["error_code"] == 429
        assert ask(http, "gets", headers=other).is_success and http.get("/health").is_success


@on_sqlite
def test_our_client_and_the_official_ones_get_through_a_rate_limit(home, call):
    (home.folder() / "headwater.yaml").write_text("server: {rate_limit: {per_second: 2, burst: 1}}")
    with running_server() as server, httpx.Client(base_url=server.url) as http:

        def use_up_the_allowance():
            wait_until(lambda: http.get("/subjects").status_code == 429, "a refusal")

        registry = SchemaRegistryClient({"url": server.url, "max.retries": 10, "retries.wait.ms": 300})
        use_up_the_allowance()
        assert registry.register_schema("a-value", Schema(avro("a"), "AVRO")) == 1
        for kind in ("http", "async_http"):
            client = OpenLineageClient(config={"transport": {"type": kind, "url": server.url}})
            use_up_the_allowance()
            client.emit(JobEvent(eventTime="2026-03-02T09:00:00Z", job=Job("etl", kind)))
            client.close(60)
        with closing(RemoteClient(server.url)) as ours:
            use_up_the_allowance()
            assert json.loads(ours.send("POST", "/api/v1/lineage", json=EVENT)) == {"status": "success"}

        with socket.create_connection(("127.0.0.1", server.port)) as raw:
            raw.sendall(
                b"POST /api/v1/session HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n"
            )
            assert raw.recv(12) == b"HTTP/1.1 413"
    assert {"http", "async_http"} <= {job.name for job in list_jobs(call)}


@on_sqlite
def test_a_body_that_stalls_gives_up_its_place(http, monkeypatch):

    monkeypatch.setattr("headwater.server.bodies.GRACE_SECONDS", 0.05)
    scope = {"type": "http", "method": "POST", "path": "/api/v1/lineage", "query_string": b""}
    scope["headers"], sent = [(b"host", b"localhost"), (b"content-length", b"500")], []

    async def send(message):
        sent.append(message)

    http.portal.call(http.app, scope, lambda: asyncio.Event().wait(), send)
    assert (sent[0]["status"], http.app.lanes.intake.requests, http.app.lanes.intake.bytes) == (408, 0, 0)


@pytest.mark.parametrize(
    ("method", "status", "headers", "tries"),
    [
        ("POST", 503, {"Retry-After": "2", retries.NOT_STARTED: "true"}, 20),
        ("POST", 429, {"Retry-After": "2"}, 20),
        ("POST", 429, {"Retry-After": "3600"}, 1),
        ("POST", 503, {"Retry-After": "2"}, 1),
        ("GET", 503, {"Retry-After": "2"}, 2),
        ("GET", 500, {"Retry-After": "2"}, 1),
    ],
)
def test_only_what_is_safe_is_sent_again_and_no_sooner_than_asked(
    monkeypatch, method, status, headers, tries
):
    pauses = []
    monkeypatch.setattr(retries.time, "sleep", pauses.append)
    reply = httpx.Response(status, headers=headers, request=httpx.Request(method, "http://127.0.0.1"))
    assert retries.patiently(lambda: reply) is reply
    assert len(pauses) == tries - 1 and all(2 <= pause <= 3 for pause in pauses)


@on_sqlite
@pytest.mark.parametrize("path", ["/api/v1/lineage", "/api/v1/check", "/subjects/a/versions"])
def test_a_refused_body_is_freed_without_the_collector(http, path):
    packed = gzip.compress(b"{" + b" " * 3_000_000 + b"]")

    def send():
        assert http.post(path, content=packed, headers={"Content-Encoding": "gzip"}).status_code == 400

    send()
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(5):
            send()
        held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, bodies.__file__)])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sum(trace.size for trace in held.traces) < 4_000_000


def test_a_worker_may_open_a_file_for_each_connection():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, before[1]))
    try:
        process._allow_open_files()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 256
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
