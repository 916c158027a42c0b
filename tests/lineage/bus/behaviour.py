"""What every route does, given as the fixture `route`. Each broker's test file inherits these."""

import gzip
import json
import random
import threading
import zlib
from contextlib import closing

import pytest
from msgspec.structs import replace

from headwater.lineage.bus import ledger, publishing, reading
from headwater.lineage.bus.brokers import check_connection
from headwater.lineage.bus.publishing import Publisher
from headwater.lineage.datasets import list_datasets
from headwater.lineage.edges import list_edges
from headwater.model.errors import Unavailable
from headwater.model.time import format_instant
from tests.support.bus import SECRET, assert_same_as_embedded, corpora, stream
from tests.support.events import arrows, copying, day, run_event
from tests.support.needs import wait_until
from tests.support.server import running_server
from tests.support.stores import contents


def encoded(*events):
    return [json.dumps(event).encode() for event in events]


def noisy(kilobytes):
    """An event that does not compress."""
    return run_event("noisy", 1, noise={"text": random.Random(1).randbytes(kilobytes * 1000).hex()})


def assert_no_secret_in(call):
    tables = contents(call.store)
    assert SECRET[:7] not in repr(tables) + repr([zlib.decompress(body) for _, body in tables["documents"]])


class AnyRoute:
    def test_the_corpora_in_any_order_and_twice_give_the_embedded_answers(self, route):
        events = corpora()
        with route.running():
            route.publish(events[::3] + events)
            assert_same_as_embedded(route, events)
        assert route.causes() == []

    def test_a_late_event_becomes_a_new_version_and_the_old_belief_stays(self, route):
        with route.running():
            route.publish([copying("j", 1, b={"x": "a.first"}), copying("j", 9, b={"x": "a.last"})])
            route.wait_for(2)
            before = format_instant(route.call.now())
            route.publish([copying("j", 5, b={"x": "a.late"})])
            route.wait_for(3)
        assert arrows(route.call) == ["a.last > b.x"]
        assert arrows(route.call, as_of=day(6)) == ["a.late > b.x"]
        assert arrows(route.call, as_of=day(6), known_at=before) == ["a.first > b.x"]

    def test_a_bad_event_stops_no_other_and_no_value_is_stored(self, route):
        query = f"INSERT INTO b (x) SELECT x FROM a WHERE card = '{SECRET}'"
        good = run_event("good", 1, ["a"], ["b"], sql={"query": query}, login={"password": SECRET})
        bad = [good | {"eventTime": SECRET}, good | {"eventType": SECRET}, {"row": SECRET}, [SECRET]]
        with route.running():
            route.publish([*bad, good])
            route.wait_for(1, unreadable=4)
        assert "a.x > b.x" in arrows(route.call)
        for cause in ("is not a time", "eventType is not known", "`eventTime`", "Expected `object`"):
            assert sum(cause in given for given in route.causes()) == 1
        assert_no_secret_in(route.call)


class AnyBus(AnyRoute):
    def test_bytes_that_are_no_event_are_set_aside_once_with_the_cause(self, route):
        (good,) = encoded(copying("j", 1, b={"x": "a.x"}))
        bad = {
            b"": "is empty",
            f"card={SECRET}".encode(): "is not JSON",
            b'{"job": "\xff' + SECRET.encode() + b'"}': "Invalid UTF-8",
            b"[" * 5000: "nested more than",
            gzip.compress(good)[:-9]: "not whole gzip",
            gzip.compress(b" " * 65_000_000): "larger than 64 MB",
            good.replace(b"COMPLETE", b"DONE"): "eventType is not known",
        }
        marked, zipped = encoded(*stream(2))
        route.produce([None, *bad, *bad, b"\xef\xbb\xbf" + marked, gzip.compress(zipped)])
        with route.running():
            route.wait_for(2, unreadable=len(bad))
        found = ledger.list_unreadable(route.call)
        assert len(found) == len(bad)
        assert all(any(cause in one.cause for one in found) for cause in bad.values())
        assert all(route.topic in one.place for one in found)
        assert [one.job for one in found if one.job] == ["jobs/j"]
        assert_no_secret_in(route.call)


class ReadByServers(AnyBus):
    def test_a_message_is_acknowledged_only_after_its_commit(self, route, monkeypatch):
        tried = threading.Event()

        def store_is_down(*_):
            tried.set()
            raise Unavailable("The store is down.")

        route.publish(stream(5))
        with monkeypatch.context() as patch:
            patch.setattr(reading, "commit", store_is_down)
            with route.running():
                wait_until(tried.is_set, "an attempt")
        assert (route.digests(), route.unacknowledged()) == ([], 5)
        with route.running():
            route.wait_for(5)
            wait_until(lambda: route.unacknowledged() == 0, "the acknowledgement")
        assert route.causes() == []

    def test_an_event_that_the_store_cannot_take_is_set_aside_alone(self, route, monkeypatch):
        def record(write, principal, given, real=ledger.record):
            if any(observation.subject.name == "job3" for observation in given):
                raise ValueError(SECRET)
            return real(write, principal, given)

        monkeypatch.setattr(ledger, "record", record)
        route.publish(stream(8))
        with route.running():
            route.wait_for(7, unreadable=1)
        (found,) = ledger.list_unreadable(route.call)
        assert (found.job, "ValueError" in found.cause, route.status().recorded) == ("jobs/job3", True, 7)
        assert_no_secret_in(route.call)

    def test_a_passing_fault_sets_nothing_aside(self, route, monkeypatch):
        faults = [ValueError()]

        def commit(*arguments):
            if faults:
                raise faults.pop()
            ledger.commit(*arguments)

        monkeypatch.setattr(reading, "commit", commit)
        route.publish(stream(1))
        with route.running():
            route.wait_for(1)
        assert (faults, route.causes()) == ([], [])

    @pytest.mark.parametrize("limit", [1000, 9000])
    def test_an_event_too_large_for_the_broker_is_refused_and_the_rest_go(self, route, limit):
        settings = route.call.settings
        settings = replace(settings, bus=replace(settings.bus, max_message_kilobytes=limit))
        wide = run_event("wide", 1, padding={"text": "x" * 5_000_000})
        with closing(Publisher(route.call.home, settings)) as publisher:
            outcome = publisher.publish([wide, noisy(1500), *stream(1)])
        assert (outcome.sent, outcome.spooled, [one.index for one in outcome.refused]) == (2, 0, [1])

    def test_the_commands_and_a_real_server(self, route, cli, tmp_path):
        (tmp_path / "copy.sql").write_text("INSERT INTO b (x) SELECT x FROM a")
        (tmp_path / "bad.jsonl").write_text('{"eventTime": "soon", "job": {"namespace": "n", "name": "j"}}')
        assert route.topic in check_connection(route.call.settings)
        assert "2 events for the bus" in cli("ingest", "copy.sql", "bad.jsonl", "--bus").out
        assert list_edges(route.call) == []
        with running_server():
            route.wait_for(1, unreadable=1)
        assert arrows(route.call) == ["a.x > b.x"]
        assert "Recorded 1 event." in cli("bus", "status").out
        assert "n/j" in cli("bus", "unreadable", "--clear").out
        assert cli("bus", "status", "--format", "json").json["unreadable"] == 0

    def test_the_other_collectors_publish_too(self, route, cli, tmp_path, monkeypatch):
        monkeypatch.setenv("HEADWATER_BUS", "1")
        queues = [{"name": "orders", "vhost": "/"}]
        (tmp_path / "mq.json").write_text(json.dumps({"queues": queues, "exchanges": [], "bindings": []}))
        (tmp_path / "rows.jsonl").write_text('{"amount": 1}\n' * 30)
        (tmp_path / "app.py").write_text("def handle(record):\n    return record['amount']\n")
        for command in (
            ("rabbitmq", "import", "mq.json", "--namespace", "rabbitmq://mq:5672"),
            ("sample", "fields", "kafka://k:9092/sampled=rows.jsonl", "--record"),
            ("analyze", "app.py", "--record", "--reads", "kafka://k:9092/read", "--job", "handler"),
        ):
            assert cli(*command).code == 0
        assert route.digests() == []
        with route.running():
            wait_until(lambda: "read.amount" in str(arrows(route.call)), "the last event")
        assert {"sampled", "read"} < {one.name for one in list_datasets(route.call)}

    def test_the_transport_for_the_openlineage_client(self, route):
        emit_with({"type": "headwater.lineage.bus.transport.BusTransport"})
        with route.running():
            route.wait_for(1)
        assert arrows(route.call) == ["a > b"]


def emit_with(transport):
    from openlineage.client import OpenLineageClient
    from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState

    client = OpenLineageClient(config={"transport": transport})
    run = Run("0195a5f0-0000-7000-8000-000000000001")
    datasets = {"inputs": [InputDataset("db", "a")], "outputs": [OutputDataset("db", "b")]}
    client.emit(
        RunEvent(eventType=RunState.COMPLETE, eventTime=day(1), run=run, job=Job("n", "j"), **datasets)
    )
    client.close()


def kill_a_server_and_the_broker_in_mid_stream(route, monkeypatch):
    monkeypatch.setattr(publishing, "RETRY_SECONDS", 3600)
    events = stream(2400)
    with closing(Publisher(route.call.home, route.call.settings)) as publisher:
        assert publisher.publish(events[:1500]).sent == 1500
        with running_server():
            route.wait_for(1)
        committed = len(route.digests())
        with running_server() as server:
            assert publisher.publish(events[1500:2000]).sent == 500
            route.wait_for(committed + 1)
            route.broker.kill()
            assert publisher.publish(events[2000:2200]).spooled == 200
            assert publisher.publish(events[2200:]).spooled == 200
            route.broker.start()
            assert_same_as_embedded(route, events)
            wait_until(lambda: not publisher.spool.files(), "the spool to empty")
            assert "Traceback" not in server.log
    assert (route.status().recorded, route.causes()) == (len(events), [])
