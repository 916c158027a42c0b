"""The behaviour suite on Pulsar, and what only Pulsar does."""

from contextlib import closing

import pytest

from headwater.lineage.bus.brokers import check_connection, open_broker
from headwater.model.errors import Unavailable
from tests.lineage.bus import behaviour
from tests.support.bus import OverBus, configure, over_bus, stream
from tests.support.pulsar import running_pulsar


class OnPulsar(OverBus):
    def unacknowledged(self):
        stats = self.broker.admin("GET", f"persistent/public/default/{self.topic}/stats").json()
        return stats["subscriptions"][self.group]["msgBacklog"]


@pytest.fixture(scope="module")
def broker():
    with running_pulsar() as broker:
        yield broker


@pytest.fixture
def route(home, broker):
    with over_bus(home, broker, OnPulsar) as route:
        yield route


class TestOnPulsar(behaviour.ReadByServers):
    pass


def test_events_published_before_any_server_ran_are_kept_and_never_batched(route):
    route.publish(stream(50))
    assert route.unacknowledged() == 50
    taken = []
    with closing(open_broker(route.call.settings)) as broker:
        subscription = broker.subscribe(route.topic, route.group)
        behaviour.wait_until(lambda: taken.extend(subscription.take()) or len(taken) == 50, "the events")
    assert not any(message.batched for message in taken)


def test_two_readers_share_a_partitioned_topic_with_batches_in_it(route):
    route.broker.admin("PUT", f"persistent/public/default/{route.topic}/partitions", json=3)
    with route.running(), route.running():
        route.publish(stream(200))
        route.produce(behaviour.encoded(*stream(200, 100)), batch=40)
        route.wait_for(300)
    assert route.status().recorded == 300


def test_a_namespace_that_does_not_exist_fails_the_check(home, broker):
    configure(home, broker, topic="persistent://public/nowhere/lineage")
    with pytest.raises(Unavailable, match="namespace exists"):
        check_connection(home.settings())


def test_where_topics_are_not_made_automatically_events_wait_and_the_cause_is_named(
    home, broker, cli, tmp_path
):
    broker.admin("PUT", "namespaces/public/strict")
    broker.admin("POST", "namespaces/public/strict/autoTopicCreation", json={"allowAutoTopicCreation": False})
    configure(home, broker, topic="persistent://public/strict/lineage")
    (tmp_path / "copy.sql").write_text("INSERT INTO b SELECT x FROM a")
    assert "Create the topic" in cli("ingest", "copy.sql", "--bus").out
    broker.admin("PUT", "persistent/public/strict/lineage")
    assert cli("bus", "flush").out == "Sent 1 event.\n"


def test_killing_a_server_and_the_broker_loses_and_doubles_nothing(route, monkeypatch):
    behaviour.kill_a_server_and_the_broker_in_mid_stream(route, monkeypatch)
