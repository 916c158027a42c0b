import io
import json
import time

import fastavro
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from confluent_kafka import TopicPartition
from deltalake import write_deltalake

from headwater.model.time import now
from headwater.privacy.erasers.kafka.topic import MAX_LAG, Topic
from headwater.privacy.retention.operations import apply_retention
from headwater.privacy.saga import operations
from headwater.privacy.saga.running import advance
from tests.support.connect import debezium, running_connect
from tests.support.contracts import write_contract
from tests.support.erasure import ANN, BOB, CY, LAKE, SHOP, source, store, traces, verdicts
from tests.support.gating import produce_header_name
from tests.support.needs import wait_until

COMPACTED = {"cleanup.policy": "compact", "delete.retention.ms": "1000", "file.delete.delay.ms": "100"}
AVRO = {
    "type": "record",
    "name": "Seen",
    "fields": [{"name": "id", "type": "long"}, {"name": "note", "type": "string"}],
}


@pytest.fixture
def events(estate, kafka):
    """The cluster's namespace."""
    estate.clock.instant = now()
    estate.kafka = {"clusters": {"main": {"bootstrap": kafka.bootstrap, "watch": False}}}
    estate.configure({"events": {"kind": "kafka"}})
    return f"kafka://{kafka.bootstrap}"


def log_of(kafka, topic):
    """Every stored record, read with none of the eraser's code."""
    consumer = kafka.connection().consumer(
        "reader", {"isolation.level": "read_uncommitted", "enable.partition.eof": True}
    )
    left = set(consumer.list_topics(topic, 60).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, number, -2) for number in left])
    found = []
    while left:
        if (message := consumer.poll(60)).error():
            left.discard(message.partition())
        else:
            found.append((message.partition(), message.key(), message.value()))
    consumer.close()
    return found


def holding(kafka, topic, text=ANN):
    return [record for record in log_of(kafka, topic) if text.encode() in (record[2] or b"")]


def own_lag(kafka, topic):
    return Topic.described(kafka.admin, topic, 1).own.get(MAX_LAG)


def until_compacted(estate, kafka, request, topic):
    """Each look back writes the tombstones again, which rolls the segment."""
    estate.configure({"events": {"kind": "kafka", "compact_within": "1s"}})

    def is_gone():
        time.sleep(1)
        operations.recheck_erasure(estate.call, request)
        estate.run(request)
        return not holding(kafka, topic)

    wait_until(is_gone, "compaction")


def test_tombstones_have_the_key_bytes_and_the_partition_that_were_seen(estate, kafka, events):
    topic = kafka.new_topic("people", 3, COMPACTED)
    ann, bob = (json.dumps({"email": email}).encode() for email in (ANN, BOB))
    # One key as two schema ids spell it, and again where it went after the topic grew.
    seen = {(0, b"\0\0\0\0\1k"), (0, b"\0\0\0\0\2k"), (2, b"\0\0\0\0\1k")}
    for partition, key in seen:
        kafka.produce(topic, [ann], key=key, partition=partition)
    kafka.produce(topic, [bob], key=b"bob", partition=0)
    estate.flow(topic, events, email="customers:email")
    certificate = estate.erase()
    assert (certificate.status, verdicts(certificate, topic)) == ("scheduled", ("later", "later"))
    assert {record[:2] for record in log_of(kafka, topic) if record[2] is None} == seen
    wait_until(lambda: own_lag(kafka, topic) == "3600000", "the temporary setting")
    until_compacted(estate, kafka, certificate.request, topic)
    assert (estate.later(certificate.request).status, holding(kafka, topic, BOB)) == (
        "complete",
        [(0, b"bob", bob)],
    )
    wait_until(lambda: own_lag(kafka, topic) is None, "the setting to be put back")


def test_a_header_name_that_is_not_text_does_not_hide_a_topic(estate, kafka, events):
    topic = kafka.new_topic("odd")
    produce_header_name(kafka, topic, json.dumps({"email": ANN}).encode(), b"\xff")
    estate.flow(topic, events, email="customers:email")
    assert estate.actions()[topic] == ("expire", 1)


def test_a_key_that_others_use_too_is_not_buried(estate, kafka, events):
    topic = kafka.new_topic("devices", 1, COMPACTED | {MAX_LAG: "999999999"})
    kafka.produce(
        topic, [json.dumps({"email": email}).encode() for email in (BOB, ANN)], key=b"family-tablet"
    )
    estate.flow(topic, events, email="customers:email")
    certificate = estate.erase()
    assert (
        certificate.status == "incomplete"
        and "of other people's" in store(certificate, topic).remains[0].what
    )
    assert all(value for _, _, value in log_of(kafka, topic))
    operations.cancel_erasure(estate.call, certificate.request)
    wait_until(lambda: own_lag(kafka, topic) == "999999999", "the setting to be put back")


def test_an_uncompacted_topic_expires_or_on_its_own_confirmation_is_truncated(estate, kafka, events, cli):
    topic = kafka.new_topic("seen", 1, {"retention.ms": str(3 * 86_400_000), "segment.ms": "86400000"})
    forever = kafka.new_topic("kept", 1, {"retention.ms": "-1"})
    (estate.folder / "seen.avsc").write_text(json.dumps(AVRO))
    schema_id = cli("registry", "register", f"{topic}-value", "seen.avsc", "--format", "json").json["id"]

    def framed(id):
        fastavro.schemaless_writer(body := io.BytesIO(), AVRO, {"id": id, "note": ""})
        return b"\0" + schema_id.to_bytes(4) + body.getvalue()

    kafka.produce(topic, [framed(7002), framed(7001), b"\xffnot a record of " + ANN.encode()])
    aborting = kafka.connection().producer({"transactional.id": topic})
    aborting.init_transactions(60)
    aborting.begin_transaction()
    aborting.produce(topic, framed(7001))
    aborting.flush(60)
    aborting.abort_transaction(60)
    kafka.produce(topic, [framed(7003)])
    kafka.produce(forever, [framed(7001)])
    estate.flow(topic, events, id="customers:customer_id")
    request = estate.start(confirm=["all"])
    truncating = estate.start(truncate=[topic])
    estate.run(request)
    (remainder,) = store(certificate := estate.certificate(request), topic).remains
    assert (certificate.status, remainder.what[:9], len(log_of(kafka, topic))) == (
        "scheduled",
        "3 records",
        5,
    )
    assert remainder.until[:10] in {
        time.strftime("%F", time.gmtime(time.time() + 4 * 86_400 + late)) for late in (-600, 600)
    }
    estate.run(truncating)
    assert verdicts(estate.certificate(truncating), topic) == ("none", "later")
    assert log_of(kafka, topic) == [(0, None, framed(7003))]

    dead = kafka.create_topic(f"{forever}.dlq")
    kafka.produce(dead, [framed(7001)])
    estate.flow(forever, events, id="customers:customer_id")
    certificate = estate.erase("customer_id=7001")
    assert (verdicts(certificate, forever), verdicts(certificate, dead)) == (
        ("yes", "yes"),
        ("later", "later"),
    )


def test_what_is_downstream_waits_for_a_running_group(estate, kafka, events):
    topic, group = kafka.new_topic("signups"), kafka.unique("sink")
    kafka.produce(topic, [json.dumps({"email": email}).encode() for email in (BOB, ANN, CY)])
    (file := estate.lake / "sink.csv").write_text("email\n")
    estate.flow(topic, events, email="customers:email")
    estate.flow("sink.csv", email=[source(f"{topic}:email", events)])
    sink = kafka.connection().consumer(group)
    sink.subscribe([topic])
    sink.commit(wait_until(lambda: sink.poll(0.2), "a record"), asynchronous=False)
    advance(estate.call, request := estate.start())
    assert [
        step.problem
        for step in operations.show_erasure(estate.call, request).steps
        if step.state == "waiting"
    ] == [f"Waiting for the consumer group {group} to catch up."]
    file.write_text(f"email\n{ANN}\n{CY}\n")
    sink.commit(offsets=[TopicPartition(topic, 0, 3)], asynchronous=False)
    estate.run(request)
    sink.close()
    assert file.read_text() == f"email\n{CY}\n"


def test_a_topic_is_archived_before_it_expires_without_erased_people(estate, kafka, events, cli):
    topic = kafka.new_topic("visits")
    fields = {"email": {"type": "string", "privacy": "personal", "identifies": "email"}, "at": "timestamp"}
    file = write_contract(
        estate.folder / "c.yaml",
        topic=topic,
        fields=fields,
        host=kafka.bootstrap,
        format="json",
        sla={"retention": "7d"},
        dataset={"eventTime": "at"},
    )
    assert cli("apply", file, "--yes").code == 0
    ages = {ANN: 6, BOB: 6, CY: 1}
    kafka.produce(
        topic,
        [
            json.dumps({"email": e, "at": now() // 1000 - days * 86_400_000}).encode()
            for e, days in ages.items()
        ],
    )
    estate.configure(rules=[{"datasets": topic, "on_expiry": "archive", "archive": "lake"}])
    estate.flow(topic, events, email="customers:email")
    assert [one.name for one in estate.erase().stores].count(topic) == 1
    for expected in ([BOB], [BOB, CY]):
        assert apply_retention(estate.call).complete
        assert pq.read_table(next(estate.lake.iterdir()))["email"].to_pylist() == expected
        estate.clock.advance("5d")


@pytest.mark.timeout(600)
def test_postgres_debezium_delta_and_s3_together(estate, kafka, postgres, s3, events, cli, monkeypatch, home):
    database, prefix, bucket = postgres.new_database(), kafka.unique("shop"), s3.new_bucket()
    namespace, customers = f"postgres://127.0.0.1:{postgres.port}", f"{database}.public.customers"
    topic = kafka.create_topic(f"{prefix}.public.customers", 2, COMPACTED)
    monkeypatch.setenv("SHOP_URL", postgres.url(database))
    people = pa.table({"id": [7001, 7002, 7003], "email": [ANN, BOB, CY]})
    write_deltalake(estate.lake / "people", people)
    pq.write_table(people, body := io.BytesIO())
    s3.client.put_object(Bucket=bucket, Key="export/people.parquet", Body=body.getvalue())
    with psycopg.connect(postgres.url(database), autocommit=True) as db, running_connect(kafka) as connect:
        db.execute(SHOP)
        for name in ("customers", "order_items"):
            db.execute(f"ALTER TABLE {name} REPLICA IDENTITY FULL")
        connect.put("shop", debezium(postgres, database, prefix, "customers"))
        wait_until(lambda: len(log_of(kafka, topic)) == 3, "the snapshot")
        wait_until(
            lambda: db.execute(
                "SELECT 1 FROM pg_replication_slots WHERE active AND database = %s", [database]
            ).fetchone(),
            "streaming",
        )
        db.execute("UPDATE customers SET full_name = 'Ann Renamed' WHERE customer_id = 7001")
        wait_until(lambda: len(log_of(kafka, topic)) == 4, "the update")
        assert cli("kafka", "scan", "--bootstrap", kafka.bootstrap, "--connect", connect.url).code == 0
        estate.flow(
            "people",
            id=[source(f"{topic}:after.customer_id", events)],
            email=[source(f"{topic}:after.email", events)],
        )
        estate.flow(
            "export", f"s3://{bucket}", id=[source("people:id", LAKE)], email=[source("people:email", LAKE)]
        )
        estate.configure(
            {
                "shop": {"kind": "sql", "namespace": namespace, "url": {"env": "SHOP_URL"}},
                "s3": s3.connection(bucket, monkeypatch),
            },
            {kind: {"columns": [f"{customers}:{kind}"]} for kind in ("email", "customer_id")},
        )
        others = [record for record in log_of(kafka, topic) if ANN.encode() not in record[2]]

        def scan():
            in_table = db.execute("SELECT 1 FROM customers WHERE email = %s", [ANN]).fetchall()
            return [
                bool(found)
                for found in (
                    in_table,
                    holding(kafka, topic),
                    traces(estate.lake),
                    traces(s3.everything(bucket)),
                )
            ]

        assert scan() == [True] * 4
        request = estate.start()
        while (advance(estate.call, request), operations.show_erasure(estate.call, request))[1].is_working:
            estate.clock.instant = max(now(), estate.clock.instant)
            time.sleep(0.1)
        certificate = estate.certificate(request)
        assert scan() == [False, True, False, False], certificate.stores
        assert [one.name for one in certificate.stores if one.query != "none"] == [topic]
        assert store(certificate, topic).query == "later"
        # The delete itself has written the person to the topic once more.
        wait_until(
            lambda: (
                any(b'"op":"d"' in value for _, _, value in holding(kafka, topic))
                or not holding(kafka, topic)
            ),
            "the delete's event",
        )
        until_compacted(estate, kafka, request, topic)
        assert scan() == [False] * 4
        assert sorted(record for record in log_of(kafka, topic) if record[2]) == sorted(others)
        assert db.execute("SELECT email FROM customers JOIN orders USING (customer_id)").fetchall() == [
            (BOB,)
        ]
    assert verdicts(estate.later(request), topic)[0] == "none"
    assert traces(estate.lake, BOB) and traces(s3.everything(bucket), CY) and traces(home.path) == []
