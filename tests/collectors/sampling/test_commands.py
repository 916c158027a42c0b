import csv
import json
from random import Random

import pytest

from headwater.access.principals import Principal
from headwater.collectors.sampling.reading import sample_fields, sample_map
from headwater.model.errors import HeadwaterError
from tests.support.erasure import Estate
from tests.support.events import DB, copying, dataset_event, job_event, table
from tests.support.transformations import orders

ROWS = [
    {name: row[name] for name in ("reference", "email", "weight", "status")} for row in orders(Random(1), 60)
]
MADE = [
    {"ref": row["reference"], "body": json.dumps({"mail": row["email"].upper(), "g": row["weight"] * 1000})}
    for row in ROWS
]
FILES = ("parcels=out.jsonl", "orders=in.csv")


@pytest.fixture
def ingest(cli, tmp_path):
    with (tmp_path / "in.csv").open("w") as file:
        writer = csv.DictWriter(file, ROWS[0])
        writer.writeheader()
        writer.writerows(ROWS)
    (tmp_path / "out.jsonl").write_text("\n".join(map(json.dumps, MADE)))

    def send(*events):
        (tmp_path / "events.json").write_text(json.dumps(events))
        assert cli("ingest", "events.json").code == 0

    send(job_event("pack", 1, ["orders"], ["parcels"]))
    return send


def reached(cli, field):
    answer = cli("impact", "orders", "--field", field, "--format", "json").json
    return {(one["name"], one["field"], one["certainty"]) for one in answer["affected"]}, answer


def test_recorded_edges_have_their_origin_and_close_no_answer(cli, ingest, home):
    ran = cli("sample", "map", *FILES, "--record")
    assert "Recorded 3 edges" in ran.out
    edges = [edge for edge in cli("edges", "--format", "json").json if edge["origin"] == "sampling"]
    assert all(edge["confidence"] < 1 and edge["job"] == "pack" for edge in edges)
    assert {(edge["source"]["field"], edge["target"]["field"]) for edge in edges} == {
        ("reference", "ref"),
        ("email", "body.mail"),
        ("weight", "body.g"),
        (None, None),
    }
    found, answer = reached(cli, "email")
    assert found == {("parcels", "body.mail", "possible"), ("parcels", None, "possible")}
    assert (answer["complete"], len(answer["unknowns"])) == (False, 1)
    assert answer["predictions"][0]["probability"] >= 0.9
    # The job may filter on it, which no sample shows.
    assert reached(cli, "status")[0] == {("parcels", None, "possible")}
    kept = (ran.out + ran.err).encode() + b"".join(file.read_bytes() for file in home.path.glob("store.db*"))
    assert not any(
        row[name].lower().encode() in kept.lower() for row in ROWS for name in ("email", "reference")
    )


def test_exact_lineage_overrules_what_was_sampled(cli, ingest):
    cli("sample", "map", *FILES, "--record")
    ingest(copying("pack", 2, parcels={"ref": "orders.reference"}))
    found, answer = reached(cli, "email")
    assert (found, answer["complete"]) == (set(), True)
    assert reached(cli, "reference")[0] == {("parcels", "ref", "certain")}


def test_sampling_a_second_output_keeps_the_first(cli, ingest):
    ingest(job_event("pack", 2, ["orders"], ["parcels", "labels"]))
    for output in ("parcels", "labels"):
        assert cli("sample", "map", f"{output}=out.jsonl", FILES[1], "--record").code == 0
    assert {name for name, field, _ in reached(cli, "email")[0] if field} == {"parcels", "labels"}


def test_an_inferred_schema_fills_a_gap_and_outranks_no_stated_one(cli, ingest):
    def fields(name):
        assert cli("sample", "fields", f"{name}=out.jsonl", "--record").code == 0
        return [one["path"] for one in cli("dataset", "show", name, "--format", "json").json["fields"]]

    ingest(dataset_event(1, table("stated", "ref:text")))
    assert (fields("parcels"), fields("stated")) == (["ref", "body", "body.mail", "body.g"], ["ref"])


def test_a_spreadsheets_export_maps_like_a_clean_file(cli, ingest, tmp_path):
    def grams(row):
        return f"{row['weight'] * 1000:,.2f}".translate(str.maketrans(",.", ".,"))

    lines = ["Orders in March;;", "", "reference;email;grams"]
    lines += (f"{row['reference']};{row['email']};{grams(row)}" for row in ROWS)
    (tmp_path / "export.csv").write_text("\r\n".join(lines), encoding="utf-16")
    edges = cli("sample", "map", "out.jsonl", "export.csv", "--format", "json").json["edges"]
    assert [edge["source"] for edge in edges] == ["reference", "email", "grams"]


def test_an_unreadable_line_is_counted_and_not_quoted(cli, ingest, tmp_path):
    with (tmp_path / "out.jsonl").open("a") as file:
        file.write('\n{"secret\n')
    ran = cli("sample", "fields", "out.jsonl")
    assert ran.code == 0 and "out.jsonl:61: warning: 1 record" in ran.out and "secret" not in ran.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["map", "out.jsonl", "in.csv", "--record"], "DATASET=out.jsonl"),
        (["map", "out.jsonl", "orders"], "or all as datasets"),
        (["map", "parcels"], "No connection serves"),
        (["map", f"{DB}/new=out.jsonl", FILES[1], "--record"], "--job"),
        (["fields", "parcels=gone.jsonl"], "gone.jsonl cannot be read"),
    ],
)
def test_refusals(cli, ingest, arguments, message):
    ran = cli("sample", *arguments)
    assert ran.code == 2 and message in ran.err


def test_a_table_a_lake_and_a_topic_through_their_connections(call, tmp_path, clock, kafka):
    estate, topic = Estate(call, tmp_path, clock), kafka.new_topic("parcels")
    listed = ", ".join(f"('{row['reference']}', '{row['email']}', {row['weight']})" for row in ROWS)
    estate.sql(f"CREATE TABLE sales (reference, email, weight); INSERT INTO sales VALUES {listed}")
    (estate.lake / "parcels").mkdir()
    (estate.lake / "parcels/part.jsonl").write_text("\n".join(map(json.dumps, MADE)))
    kafka.produce(topic, [json.dumps(row).encode() for row in MADE])
    estate.kafka = {"clusters": {"main": {"bootstrap": kafka.bootstrap}}}
    estate.configure({"bus": {"kind": "kafka", "namespace": "kafka://bus:9092"}})
    lake = estate.privacy["connections"]["lake"]["namespace"]
    estate.job(
        "pack",
        [table("sales")],
        [table("parcels", namespace=lake), table(topic, namespace="kafka://bus:9092")],
    )
    for output in ("parcels", topic):
        found = sample_map(estate.call, output, ["sales"])
        assert {(edge.source, edge.target) for edge in found.edges} >= {
            ("email", "body.mail"),
            ("weight", "body.g"),
        }
    assert "__key" not in {field.path for field in sample_fields(estate.call, topic).fields}
    with pytest.raises(HeadwaterError) as refusal:
        sample_fields(estate.call.by(Principal("ann", "consumer@other")), "sales")
    assert refusal.value.status in (403, 404)
