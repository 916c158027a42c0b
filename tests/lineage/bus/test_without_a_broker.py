"""The spool, the facts' format and the settings."""

import json
import sys
from contextlib import closing

import pytest

from headwater.lineage.bus import publishing
from headwater.lineage.bus.brokers import check_connection, events_topic
from headwater.lineage.bus.messages import FORMAT, Interpreter, packed
from headwater.lineage.bus.publishing import Publisher
from headwater.lineage.bus.spool import HELD, Spool
from headwater.model.errors import HeadwaterError, InvalidInput, Unavailable
from tests.lineage.bus.behaviour import encoded, noisy
from tests.support.bus import SECRET, corpora, stream

PULSAR = {"pulsar": {"url": "pulsar://127.0.0.1:1"}}
INTERPRETER = Interpreter(b"key", (), 64)


def settings_of(home, **sections):
    (home.folder() / "headwater.yaml").write_text(json.dumps(sections))
    return home.settings()


class Switchable:
    def __init__(self):
        self.is_up, self.limit, self.received, self.attempts = False, 10**9, [], 0

    def prepare(self, topic, group):
        self.attempts += 1
        if not self.is_up:
            raise Unavailable("The broker is down.")

    def send(self, topic, bodies):
        self.received += (body for body in bodies if len(body) <= self.limit)
        return [index for index, body in enumerate(bodies) if len(body) > self.limit]

    def close(self):
        pass


@pytest.fixture
def broker(monkeypatch):
    broker = Switchable()
    monkeypatch.setattr(publishing, "open_broker", lambda _: broker)
    monkeypatch.setattr(publishing, "RETRY_SECONDS", 3600)
    return broker


@pytest.fixture
def publisher(home, broker):
    with closing(Publisher(home, settings_of(home, bus=PULSAR | {"spool_megabytes": 1}))) as publisher:
        yield publisher


def test_spooled_events_go_first_in_their_order_from_the_next_publisher(home, broker, publisher):
    events = stream(3)
    assert [publisher.publish([event]).spooled for event in events[:2]] == [1, 1]
    assert broker.attempts == 1
    broker.is_up = True
    assert Publisher(home, home.settings()).publish(events[2:]).sent == 1
    assert (list(map(json.loads, broker.received)), publisher.spool.count()) == (events, 0)


def test_the_spool_is_of_no_use_without_its_key(home):
    spool = Spool(home, 1)
    spool.add([SECRET.encode()])
    (file,) = spool.files()
    assert spool.read(file) == [SECRET.encode()] and SECRET.encode() not in file.read_bytes()
    home.destroy_key("spool")
    assert spool.read(file) is None


def test_a_full_spool_says_so_and_keeps_what_it_has(publisher):
    publisher.publish([noisy(600)])
    with pytest.raises(Unavailable, match="limit of 1 MB"):
        publisher.publish([noisy(600)])
    assert publisher.spool.count() == 1


def test_a_damaged_file_or_a_refused_event_is_held_and_blocks_nothing(broker, publisher, cli):
    for events in (stream(2), [noisy(50), *stream(1)]):
        publisher.publish(events)
    publisher.spool.files()[0].write_bytes(b"cut")
    broker.is_up, broker.limit = True, 10_000
    assert (publisher.flush(), publisher.spool.count(), publisher.spool.count(HELD)) == (1, 0, 3)
    broker.limit = 10**9
    ran = cli("bus", "flush")
    assert (ran.code, len(broker.received)) == (1, 2) and "2 events" in ran.out


def test_a_collector_needs_no_store_and_is_told_what_waits(home, publisher, cli, tmp_path, monkeypatch):
    (tmp_path / "events.jsonl").write_bytes(b"\n".join(encoded(*stream(2))))
    monkeypatch.setenv("HEADWATER_BUS", "1")
    ran = cli("ingest", "events.jsonl")
    assert ran.code == 0 and "Waiting on disk: 2 events. The broker is down." in ran.out
    assert not (home.path / "store.db").exists()
    assert "Still in the spool: 2 events" in cli("bus", "flush").err


def test_facts_survive_the_facts_topic():
    for message in encoded(*corpora()[:80]):
        sent = INTERPRETER.read_event(message)
        received = INTERPRETER.read_facts(packed(sent, 1000))
        assert received == sent
        assert received.observation.lineage.value == sent.observation.lineage.value


def test_facts_of_a_newer_job_wait_and_strays_are_set_aside():
    with pytest.raises(Unavailable, match="newer Headwater"):
        INTERPRETER.read_facts(packed({"format": FORMAT + 1, "observation": 7}, 1000))
    for stray in (stream(1)[0], {"format": FORMAT}, {"format": FORMAT, "observation": {"kind": SECRET}}):
        assert SECRET not in INTERPRETER.read_facts(packed(stray, 1000)).unreadable.cause


def test_each_region_has_its_own_topic(home):
    assert events_topic(settings_of(home, bus=PULSAR, regions={"here": "eu"})) == "headwater-lineage-eu"


@pytest.mark.parametrize(
    ("bus", "cause"),
    [
        (PULSAR | {"kafka": "main"}, "either pulsar or kafka"),
        ({"pulsar": {"url": "pulsar://me:pw@host:6650"}}, "holds no user or password"),
        (PULSAR | {"topic": "non-persistent://a/b/c"}, "persistent://TENANT"),
        ({"flink": {"python": "python"}}, "name the broker too"),
        (PULSAR | {"flink": {"python": "python", "cluster": "jobs:8081"}}, "set checkpoints"),
    ],
)
def test_settings_that_cannot_work_are_refused(home, bus, cause):
    with pytest.raises(InvalidInput, match=cause):
        settings_of(home, bus=bus)


def test_the_check_names_what_is_missing(home, monkeypatch):
    assert "in process" in check_connection(home.settings())
    with pytest.raises(HeadwaterError, match="No Kafka cluster is configured"):
        check_connection(settings_of(home, bus={"kafka": "main"}))
    monkeypatch.delitem(sys.modules, "headwater.lineage.bus.on_pulsar", raising=False)
    monkeypatch.setitem(sys.modules, "pulsar", None)
    with pytest.raises(HeadwaterError, match="the pulsar extra"):
        check_connection(settings_of(home, bus=PULSAR))


def test_a_collector_says_what_is_spooled_and_makes_no_store_to_ask(home, broker, cli, tmp_path):
    settings_of(home, bus=PULSAR)
    (tmp_path / "mq.json").write_text(
        '{"queues": [{"name": "q", "vhost": "/"}], "exchanges": [], "bindings": []}'
    )
    ran = cli("rabbitmq", "import", "mq.json", "--namespace", "rabbitmq://mq:5672", "--bus")
    assert ran.code == 0 and "Waiting on disk" in ran.err and "headwater bus flush" in ran.err
    ran = cli("sample", "fields", "payments", "--bus")
    assert ran.code == 2 and "Set HEADWATER_URL" in ran.err and not (home.path / "store.db").exists()
