"""Erased people's late records, on a real broker."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from headwater.access.call import Call
from headwater.access.client import LocalClient
from headwater.gate.decoding.salvage import emails_in
from headwater.gate.engine import Engine
from headwater.gate.relay import sightings
from headwater.gate.relay.suppression import Suppression
from headwater.model.errors import Unavailable
from headwater.signatures.identifiers import Identifier
from headwater.signatures.index import rotate_keys, seen_in
from tests.support.contracts import contract, write
from tests.support.erasure import ANN, BOB, Estate
from tests.support.events import DB
from tests.support.gating import read_all
from tests.support.needs import free_port
from tests.support.quality import avro_bytes, avro_record, custom, dataset, framed, payment

PHONE = "+49 30 901820"
FIELDS = {
    "customer": {"type": "integer", "identifies": "customer_id"},
    "phone": {"type": "string", "identifies": "phone"},
    "email": "string",
    "amount": "number",
}
VISIT = avro_record(
    "Visit", customer=["null", "long"], phone=["null", "string"], email=["null", "string"], amount="double"
)


@pytest.fixture
def estate(home, migrated_sqlite, clock, tmp_path):
    shutil.copy(migrated_sqlite, home.folder() / "store.db")
    estate = Estate(Call.local(home, clock), tmp_path, clock)
    estate.configure(identifiers={"phone": {"columns": [f"{DB}/customers:phone"]}})
    yield estate
    estate.call.store.close()


class Visits:
    def __init__(self, kafka, cli):
        self.kafka, self.cli, self.topic = kafka, cli, kafka.new_topic("visits")
        kafka.create_topic(f"{self.topic}.intake")
        write(Path("visit.avsc"), json.dumps(VISIT))
        self.describe("record.amount > 0.0")

    def describe(self, rule):
        options = {"dataset": {"schemaFile": "visit.avsc"}, "quality": [custom("positive", "cel", rule)]}
        write(Path("c.yaml"), contract(topic=self.topic, fields=FIELDS, **options))

    def send(self, *values):
        self.kafka.produce(f"{self.topic}.intake", values)

    def run(self, *words):
        return self.cli(*words, "c.yaml", "--bootstrap", self.kafka.bootstrap, "--format", "json")

    def gate(self, *flags):
        return self.run("gate", "--until-caught-up", *flags)

    def held(self, suffix=""):
        return [message.value() for message in read_all(self.kafka, self.topic + suffix)]


@pytest.fixture
def visits(kafka, cli, estate):
    return Visits(kafka, cli)


def visit(customer=None, amount=1.0, **more):
    return avro_bytes({"customer": customer, "phone": None, "email": None, "amount": amount} | more, VISIT)


def test_late_records_reach_neither_topic_until_the_person_is_readmitted(estate, visits, cli):
    estate.erase()
    identifiers = {"email": {"columns": [f"{visits.topic}:email"]}}
    write(Path("headwater.yaml"), {"privacy": {"identifiers": identifiers}})
    hers = [visit(7001), visit(7001, -1.0), visit(phone="0049 30-901820"), visit(email=ANN.upper())]
    others = [visit(7002, phone=PHONE), None, visit(email=BOB), *map(visit, range(8000, 8100))]
    visits.send(*hers, *others, visit(7002, -1.0))
    counts = visits.gate().json
    assert (counts["erased"], counts["valid"], counts["invalid"]) == (4, len(others), 1)
    assert (visits.held(), visits.held(".dlq")) == (others, [visit(7002, -1.0)])

    visits.send(*hers)
    assert visits.gate("--observe").json["erased"] == 4
    assert cli("privacy", "readmit", "customer_id=7001").code == 0
    visits.send(visit(7001))
    visits.gate()
    assert visits.held() == [*others, visit(7001)]


def test_an_undecodable_record_that_seems_theirs_leaves_a_letter_without_content(estate, visits):
    write(
        Path("headwater.yaml"),
        {"privacy": {"identifiers": {"email": {"columns": [f"{visits.topic}:email"]}}}},
    )
    hers = [visit(7001)[:-1], framed(99, visit(7001)), b"\xff" + visit(email=ANN), b'{"customer": 7001, "am']
    others = [visit(7002, email=f"jo{ANN}")[:-1], b"\xff"]
    visits.send(hers[0])
    visits.gate()
    estate.erase()
    visits.run("dlq", "replay", "--yes")
    visits.send(*hers, *others)
    visits.gate()
    assert visits.held(".dlq")[1:] == [None] * 5 + others
    assert visits.run("dlq", "show").json[1]["omitted"] == "may name an erased person"
    visits.send(*hers, *others)
    visits.gate("--observe")
    assert visits.held() == others


def test_keys_are_read_where_they_are_declared(estate, visits, kafka):
    estate.erase()
    columns = [f"{visits.topic}:__key", f"{visits.topic}:__key.id"]
    write(Path("headwater.yaml"), {"privacy": {"identifiers": {"customer_id": {"columns": columns}}}})
    producer = kafka.connection().producer({})
    for key in (b"7001", (7001).to_bytes(8), b'{"id": 7001}', b"7002", None):
        producer.produce(f"{visits.topic}.intake", visit(), key)
    producer.produce(f"{visits.topic}.intake", None, b"7001")
    assert producer.flush(60) == 0 and visits.gate().json["erased"] == 3
    assert [one.key() for one in read_all(kafka, visits.topic)] == [b"7002", None, b"7001"]


@pytest.mark.parametrize("format", ["AVRO", "PROTOBUF"])
def test_the_fields_before_a_fault_can_be_read(format):
    engine = Engine(dataset(format=format))
    for id in (None, 7):
        starts = engine.starts_of(engine.encode(payment(), id)[:-2], None)
        assert starts[-1]["customer"] == "c-1"


def test_an_email_is_found_between_bytes_that_look_like_letters():
    email = "a.rather.long.name.indeed@example.com"
    data = avro_bytes({"a": 49, "b": email, "c": 49}, avro_record("R", a="int", b="string", c="int"))
    assert data.replace(b".", b"").replace(b"@", b"").isalnum() and email.encode() in emails_in(data)


def test_a_replay_drops_the_letters_of_someone_erased_since(estate, visits):
    visits.send(visit(7001, -1.0), visit(7002, -1.0))
    visits.gate()
    estate.erase()
    visits.describe("record.amount != 0.0")
    for flags in ((), ("--yes",)):
        counts = visits.run("dlq", "replay", *flags).json
        assert (counts["erased"], counts["valid"]) == (1, 1)
    assert (visits.held(), visits.run("dlq", "summary").json) == ([visit(7002, -1.0)], [])


def test_a_backfill_drops_them_whichever_version_names_the_identifier(estate, kafka, cli):
    estate.erase()
    old, new, id = kafka.new_topic("old"), kafka.new_topic("new"), "shop.order.placed"
    kept = {"retention": "30d"}
    before = {"customer": FIELDS["customer"], "email": "string?"}
    after = {"email": {"type": "string", "identifies": "email"}}
    write(Path("1.yaml"), contract(id, topic=old, sla=kept, format="json", fields=before))
    write(Path("2.yaml"), contract(id, "2.0.0", topic=new, sla=kept, format="json", fields=after))
    approval = f"contract approve {id} --team order-team"
    for command in ("apply 1.yaml --yes", "contract propose 2.yaml", approval, "apply 2.yaml --yes"):
        ran = cli(*command.split())
        assert ran.code == 0, ran
    people = [(7001, "new@example.com"), (9000, ANN), (7002, BOB)]
    kafka.produce(old, [json.dumps({"customer": key, "email": email}).encode() for key, email in people])
    counts = cli("backfill", f"{id}@1", "--plain", "--bootstrap", kafka.bootstrap, "--format", "json").json
    assert (counts["erased"], counts["valid"], counts["invalid"]) == (2, 1, 0)
    assert [json.loads(message.value()) for message in read_all(kafka, new)] == [{"email": BOB}]


def test_the_list_outlives_a_restart_without_the_server_and_needs_its_key(estate, visits, home, monkeypatch):
    estate.erase()
    visits.gate()
    monkeypatch.setenv("HEADWATER_URL", f"http://127.0.0.1:{free_port()}")
    visits.send(visit(7001), visit(7002))
    ran = visits.gate()
    assert visits.held() == [visit(7002)] and "cannot be fetched" in ran.err
    (home.path / "keys" / "signature-1").write_bytes(b"another key")
    ran = visits.gate()
    assert ran.code == 2 and "signature-1 is missing, or is not the key" in ran.err


def test_a_running_gate_learns_of_erasures_and_waits_for_a_new_key(estate, home):
    call = estate.call
    with closing(Suppression(LocalClient(call), home, call.settings.privacy, print)) as suppression:
        suppression.close()
        assert suppression.current() is None
        estate.erase()
        rotate_keys(call)
        aside = (home.path / "keys" / "signature-2").rename("aside")
        suppression.refresh()
        with pytest.raises(Unavailable, match="signature-2 is missing"):
            suppression.current()
        aside.rename(home.path / "keys" / "signature-2")
        suppression.refresh()
        screen = suppression.current()
        assert screen.signature("email", ANN) in screen.suppressed


def test_the_index_learns_the_identifiers_that_passed(estate, visits, home, monkeypatch):
    monkeypatch.setattr(sightings, "MAX_PER_REPORT", 7)
    visits.send(*map(visit, range(8000, 8050)), visit(8050, -1.0))
    assert visits.gate("--index").code == 0
    with estate.call.store.read() as db:
        seen = [seen_in(db, home, [Identifier("customer_id", str(id))]) for id in range(8000, 8051)]
    assert [[field for _, field, _ in places] for places in seen] == [["customer"]] * 50 + [[]]


@pytest.mark.parametrize("path", ["id", "who.id", "seen", "absent"])
def test_columns_and_single_records_give_the_same_cells(path):
    who = ["null", avro_record("Who", id="string")]
    schema = avro_record("R", id=["null", "long"], who=who, seen={"type": "array", "items": "string"})
    records = [
        {"id": n if n % 3 else None, "who": {"id": f"é{n}"} if n % 4 else None, "seen": ["a", "b"][: n % 3]}
        for n in range(100)
    ]
    values = [None, b"\xff", *(avro_bytes(record, schema) for record in records)]
    tuned, plain = (
        sorted(
            zip(
                *Engine(dataset(schema=schema), tuned=t).cells((path,), values, [None] * 102)[path],
                strict=True,
            )
        )
        for t in (True, False)
    )
    assert tuned == plain and len(plain) == {"id": 66, "who.id": 75, "seen": 99, "absent": 0}[path]


def test_json_that_breaks_its_schema_still_names_its_person():
    values = [b'{"customer": 7001}', b'\0\0\0\0\7{"customer": "c"}', b"{"]
    found = Engine(dataset(format="JSON")).cells(("customer",), values, [None] * 3)
    assert found["customer"] == ([0, 1], [7001, "c"])
