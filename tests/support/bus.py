"""The routes by which events reach a store, and what must come out the same on each."""

import json
import random
from contextlib import closing, contextmanager, nullcontext

import msgspec
from sqlalchemy import select

from headwater.access.call import Call
from headwater.collectors import dbt, sql_files
from headwater.config.home import Home
from headwater.impact.reach import impact
from headwater.lineage.bus.brokers import events_topic, open_broker
from headwater.lineage.bus.ledger import bus_status, list_unreadable
from headwater.lineage.bus.publishing import Publisher
from headwater.lineage.bus.reading import reading_bus
from headwater.lineage.edges import list_edges
from headwater.lineage.intake import ingest
from headwater.lineage.tables import observations
from headwater.model.errors import HeadwaterError
from headwater.store.database import Store
from tests.lineage.test_corpus import corpus_events
from tests.support.events import copying, day, run_event
from tests.support.kafka import Kafka, running_kafka
from tests.support.needs import corpus, wait_until

SECRET = "hunter2-4111111111111111"


def mortal_kafka(**options):
    """One that may be killed: it takes a new life of itself back soon."""
    return running_kafka(settings={"broker.session.timeout.ms": 9000}, **options)


def configure(home, broker, user=None, **bus):
    """Writes the home folder's headwater.yaml, with a topic of its own."""
    if isinstance(broker, Kafka):
        cluster = {"bootstrap": broker.sasl_bootstrap if user else broker.bootstrap, "watch": False}
        if user:
            client = broker.sasl(user)
            (password := home.folder() / "password").write_text(client["sasl.password"])
            cluster["client"] = client | {"sasl.password": {"file": str(password)}}
        settings = {"kafka": {"clusters": {"main": cluster}}, "bus": {"kafka": "main"}}
    else:
        settings = {"bus": {"pulsar": {"url": broker.url}}}
    settings["bus"] |= {"topic": broker.unique("lineage"), "group": broker.unique("group")} | bus
    (home.folder() / "headwater.yaml").write_text(json.dumps(settings))


class Embedded:
    def __init__(self, call):
        self.call, self._causes = call, []

    def publish(self, events):
        self._causes += (refusal.reason for refusal in ingest(self.call, events).refused)

    def causes(self):
        return self._causes

    def running(self):
        return nullcontext()

    def digests(self):
        with self.call.store.read() as db:
            return sorted(db.scalars(select(observations.c.digest)))

    def wait_for(self, events, unreadable=0):
        def has_arrived():
            return len(self.digests()) >= events and len(self.causes()) >= unreadable

        wait_until(has_arrived, f"{events} events and {unreadable} unreadable messages", 400)


class OverBus(Embedded):
    def __init__(self, call, broker):
        self.call, self.broker = call, broker
        self.topic, self.group = events_topic(call.settings), call.settings.bus.group

    def publish(self, events):
        with closing(Publisher(self.call.home, self.call.settings)) as publisher:
            outcome = publisher.publish(events)
        assert outcome.refused == []
        return outcome

    def prepare(self):
        with closing(open_broker(self.call.settings)) as broker:
            broker.prepare(self.topic, self.group)

    def produce(self, bodies, **options):
        """Bytes, from a producer that is not Headwater's."""
        self.prepare()
        self.broker.produce(self.topic, bodies, **options)

    def causes(self):
        return [message.cause for message in list_unreadable(self.call)]

    def running(self):
        return reading_bus(self.call)

    def status(self):
        return bus_status(self.call)


@contextmanager
def over_bus(home, broker, kind=OverBus, **bus):
    configure(home, broker, **bus)
    call = Call.local(home)
    with closing(call.store):
        yield kind(call, broker)


@contextmanager
def twin_of(route, events):
    """The same events, in the order of their times, taken in process by another store."""
    home = Home(route.call.home.path)
    with closing(Store(f"sqlite:///{home.folder('twin') / 'store.db'}")) as store:
        settings = msgspec.structs.replace(route.call.settings, graph=None)
        twin = Embedded(Call(route.call.principal, store, settings, home))
        twin.publish(sorted(events, key=lambda event: event["eventTime"]))
        yield twin


def corpora():
    """Real events, MIMIC-IV's SQL, a dbt project, and jobs that change their minds; in no order."""
    events = list(corpus_events())
    mimic = {"dialect": "postgres", "namespace": "postgres://mimic", "at": day(2)}
    mimic["search_path"] = ["mimiciv_derived", "mimiciv_hosp", "mimiciv_icu"]
    for path in sorted(corpus("sql/mimic-iv-postgres").rglob("*.sql")):
        events += sql_files.events(path, path.read_text(), **mimic)
    project = corpus("sql/dbt-stripe")
    artifacts = (json.loads((project / f"{name}.json").read_text()) for name in ("manifest", "catalog"))
    events += dbt.events(*artifacts, dialect=None, namespace=None, at=day(4))
    for number in range(1, 10):
        events.append(copying("wavering", number, b={"x": f"a.v{number % 3}"}, c={"größe🙂": "b.x"}))
        events.append(run_event("broken", number, ["a"], ["d"], sql={"query": f"NOT SQL {SECRET} ({number}"}))
    random.Random(11).shuffle(events)
    return events


def stream(count, start=0):
    """Each event has an edge of its own, so a lost or doubled one shows in the graph."""
    jobs = range(start, start + count)
    return [copying(f"job{n}", 1 + n % 9, **{f"t{n + 1}": {"x": f"t{n // 2}.x"}}) for n in jobs]


def assert_same_as_embedded(route, events):
    with twin_of(route, events) as twin:
        route.wait_for(len(twin.digests()))
        assert route.digests() == twin.digests()
        assert _edges(route.call, history=True) == _edges(twin.call, history=True) != []
        for moment in (None, day(1, "12:00:00"), day(3), day(6)):
            edges = _edges(twin.call, as_of=moment)
            assert _edges(route.call, as_of=moment) == edges != []
            sources = [edge["source"] for edge in edges[:: len(edges) // 12 + 1]]
            answers = [_impact(twin.call, source, moment) for source in sources]
            assert [_impact(route.call, source, moment) for source in sources] == answers
            assert any(answer.affected for answer in answers if not isinstance(answer, str))


def _edges(call, **when):
    return [edge | {"recorded_at": None} for edge in msgspec.to_builtins(list_edges(call, **when))]


def _impact(call, source, moment):
    try:
        return impact(call, f"{source['namespace']}/{source['name']}", source["field"], as_of=moment)
    except HeadwaterError as error:
        return str(error)
