"""A store that runs out of room: nothing is half-written, reads go on, and it recovers."""

import io
import logging
import resource
import threading
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import psycopg
import pytest
from sqlalchemy import event

from benchmarks.intake import run_event
from headwater.access.background import Task, working
from headwater.access.verification import verify_audit
from headwater.model.errors import Unavailable
from tests.store.test_backup import archive_of, change, load
from tests.support.needs import wait_until
from tests.support.registry import avro, post_schema, register
from tests.support.stores import contents

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
ONE, BATCH = "/api/v1/lineage", "/api/v1/lineage/batch"
REFUSING = """
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device'; END $$;
CREATE TRIGGER refuse BEFORE INSERT ON audit_log EXECUTE FUNCTION refuse()
"""


@contextmanager
def full(store):
    """SQLite may not grow. PostgreSQL raises its own error for that at the audit record."""
    if not store.is_sqlite:
        with psycopg.connect(store.engine.url.set(drivername="postgresql").render_as_string()) as db:
            db.execute(REFUSING)
            db.commit()
            yield
            db.execute("DROP FUNCTION refuse CASCADE")
        return

    def cap(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(store.engine, "checkout", cap)
    yield
    event.remove(store.engine, "checkout", cap)
    store.engine.dispose()


@contextmanager
def files_capped(size, pid=0):
    """Python ignores SIGXFSZ, so a write past the cap fails as on a full disk."""
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def test_every_kind_of_write_is_refused_whole_and_works_again(call, http, caplog):
    http.post(ONE, json=run_event(0, 0)).raise_for_status()
    register(http, "a-value", avro("a"))
    wide = run_event(1, 1)
    wide["outputs"][0]["facets"]["schema"]["fields"] += [
        {"name": f"c{n}", "type": "int"} for n in range(3000)
    ]

    def write_each():
        return [
            http.post(ONE, json=wide),
            http.post(BATCH, json=[run_event(n, n) for n in range(2, 60)]),
            post_schema(http, "b-value", avro(*(f"f{n}" for n in range(2000)))),
            http.post("/api/v1/lineage/ingest", json={"events": [run_event(n, n) for n in range(60, 120)]}),
        ]

    before = contents(call.store)
    with full(call.store):
        for reply in write_each():
            assert (reply.status_code, reply.headers.get("Retry-After")) == (503, "1")
            assert "Free some space" in reply.json()["message"]
        reads = ("/health", "/schemas/ids/1", "/api/v1/impact?dataset=table_0", "/api/v1/search?q=table")
        assert [http.get(path).status_code for path in reads] == [200] * 4
        assert contents(call.store) == before
    assert caplog.text.count("Free some space") == 1
    assert [reply.status_code for reply in write_each()] == [200] * 4
    assert http.get("/subjects/b-value/versions/1").json()["id"] == 2
    assert verify_audit(call).intact


@on_sqlite
def test_a_server_whose_files_cannot_grow_loses_nothing_that_it_acknowledged(call, server):
    children = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    [worker] = [
        int(pid)
        for file in children
        for pid in file.read_text().split()
        if b"resource_tracker" not in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]
    acknowledged, numbers = set(), count()
    with httpx.Client(base_url=server.url, timeout=120) as http:

        def is_taken():
            sent = run_event(number := next(numbers), number)
            reply = http.post(ONE, json=sent)
            if reply.is_success:
                acknowledged.add(sent["run"]["runId"])
            else:
                assert reply.status_code == 503 and "has room" in reply.text
            return reply.is_success

        assert is_taken()
        with files_capped(2_000_000, worker):
            assert not all(is_taken() for _ in range(500))
            assert http.get("/api/v1/impact?dataset=table_0").is_success and http.get("/health").is_success
        assert is_taken()
    server.kill()
    assert {run for row in contents(call.store)["observations"] for run in row} >= acknowledged
    assert len(contents(call.store)["observations"]) == len(acknowledged)
    assert verify_audit(call).intact


def test_a_restore_without_room_leaves_the_store_as_it_was(call):
    change(call, *(f"{number:04}" * 2000 for number in range(20)))
    large = archive_of(call.store)
    with call.store.housekeeping() as db:
        db.exec_driver_sql("DELETE FROM outbox")
        db.exec_driver_sql("DELETE FROM audit_log WHERE id > 1")
        if call.store.is_sqlite:
            db.exec_driver_sql("VACUUM")
    before = contents(call.store)
    with full(call.store), pytest.raises(Unavailable, match="Free some space"):
        load(call.store, large, replace=True)
    assert contents(call.store) == before
    assert load(call.store, large, replace=True).rows == 40


@on_sqlite
def test_a_backup_without_room_keeps_the_last_one(call, http, cli, tmp_path, monkeypatch):
    change(call, "a")
    assert cli("backup", "b.jsonl").code == 0
    last = (tmp_path / "b.jsonl").read_bytes()
    change(call, *(f"{number:04}" * 5000 for number in range(10)))
    with files_capped(100_000):
        ran = cli("backup", "b.jsonl")
    assert ran.code == 2 and "b.jsonl cannot be written" in ran.err and "Free some space" in ran.err
    assert (tmp_path / "b.jsonl").read_bytes() == last and not list(tmp_path.glob(".headwater-*"))

    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: io.BufferedWriter(io.FileIO("/dev/full", "w")))
    reply = http.get("/api/v1/backup")
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1") and "No space" in reply.text


@on_sqlite
def test_an_outage_is_logged_once_for_each_task(call, caplog, monkeypatch):
    monkeypatch.setattr("headwater.access.background._POLL_SECONDS", 0.001)
    tries, ran = [], threading.Event()

    def down_at_first(_):
        tries.append(1)
        if len(tries) < 20:
            raise Unavailable("The store is full.")
        return True

    with (
        caplog.at_level(logging.ERROR),
        working(call, [Task("t", 10**9, lambda _: ran.set(), down_at_first)]),
    ):
        wait_until(ran.is_set, "the task")
    assert caplog.messages == ["Scheduling t failed: The store is full."]
