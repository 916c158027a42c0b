"""The files are what the tools wrote for one table of 200 orders, less logs and tracebacks, and redated."""

import json
from pathlib import Path

import pytest

from tests.support.events import DB

DATA = Path(__file__).parent / "data" / "quality"
SODA, TABLE = DATA / "soda-core-3.5.json", DATA / "great-expectations-1.25-table.json"
FRAME = DATA / "great-expectations-1.25-frame.json"
DDL = "create table shop.orders (id int, email text, amount int, note text);"
DDL += "create table shop.customers (id int);"


@pytest.fixture
def shop(cli, tmp_path):
    (tmp_path / "tables.sql").write_text(DDL)
    assert cli("ingest", "tables.sql", "--namespace", DB, "--at", "2026-03-01T00:00Z").code == 0


def details(cli):
    return {run["job"]["name"]: run["details"] for run in cli("runs", "--format", "json").json}


def test_a_soda_scan(shop, cli):
    ran = cli("ingest", SODA)
    assert ran.code == 0
    assert "customers gets no score" in ran.out
    found = details(cli)
    orders = found["shop/Soda Core CLI/shop.orders"]
    assert orders["quality"] == {
        "total": 200,
        "invalid": 10,
        "by_rule": {
            "No refunds": 4,
            "missing_count(email) = 0": 10,
            "invalid_percent(amount) < 10%": 4,
            "duplicate_count(id) = 0": 2,
        },
    }
    assert (orders["checks"]["row_count > 1000"], orders["checks"]["Schema Check"]) == ("fail", "warn")
    assert found["shop/Soda Core CLI/shop.customers"]["checks"] == {"missing_count(id) = 0": "pass"}
    assert cli("ingest", SODA, "--format", "json").json["repeated"] == 2


@pytest.mark.parametrize("file", [TABLE, FRAME])
def test_a_validation_result(shop, cli, file):
    assert cli("ingest", file).code == 0
    orders = details(cli)["orders_suite/shop.orders"]
    assert (orders["quality"]["total"], orders["quality"]["invalid"]) == (200, 10)
    assert orders["quality"]["by_rule"]["expect_column_values_to_be_unique(id)"] == 2
    assert orders["checks"]["expect_column_values_to_not_be_null(nope)"] == "error"
    assert orders["checks"]["expect_column_values_to_be_between(amount)"] == "pass"


def test_scores_explain_a_dataset_and_suites_are_readers_of_their_columns(shop, cli):
    cli("ingest", TABLE)
    causes = cli("why", "orders", "--since", "2026-03-02T00:00Z", "--format", "json").json["causes"]
    summaries = " ".join(cause["summary"] for cause in causes if cause["kind"] == "quality-drop")
    assert "5.0% of records were invalid, mostly by expect_column_values_to_not_be_null(email)" in summaries
    assert "checks failed: expect_table_row_count_to_be_between" in summaries
    for field, readers in (("email", ["orders_suite/shop.orders"]), ("note", [])):
        reach = cli("impact", "shop.orders", "--field", field, "--format", "json").json
        assert [one["name"] for one in reach["affected"]] == readers


def test_no_row_value_leaves_the_file(shop, cli, tmp_path, monkeypatch):
    from headwater.lineage import intake

    result, sent, prepare = json.loads(TABLE.read_text()), [], intake.prepare
    result["results"][1]["result"] |= {
        "partial_unexpected_list": ["ann@example.com"],
        "observed_value": "ann@",
    }
    (tmp_path / "result.json").write_text(json.dumps(result))
    monkeypatch.setattr(intake, "prepare", lambda call, event: sent.append(event) or prepare(call, event))
    assert cli("ingest", "result.json").code == 0
    assert len(sent) == 1
    assert "@" not in json.dumps(sent)


def test_the_table_must_be_known_or_placed(cli):
    ran = cli("ingest", TABLE)
    assert (ran.code, "Say with --namespace" in ran.out) == (1, True)
    assert cli("ingest", TABLE, "--namespace", DB).code == 0
    assert [one["name"] for one in cli("datasets", "--format", "json").json] == ["orders"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"statistics": {}, "validation_results": []}', "to_json_dict"),
        ('{"statistics": {}, "results": [], "meta": {}}', "no data asset"),
        ('{"statistics": {}, "results": [3], "meta": {}}', "$.results[0]"),
        ('{"scanStartTimestamp": "", "scanEndTimestamp": "", "checks": []}', "ran no check"),
        (SODA.read_text().replace("2026-03-02T", "soon "), "soon"),
    ],
    ids=["summary", "no asset", "wrong type", "no checks", "bad time"],
)
def test_a_wrong_file_names_its_cause(shop, cli, tmp_path, text, cause):
    (tmp_path / "result.json").write_text(text)
    ran = cli("ingest", "result.json")
    assert (ran.code, cause in ran.out) == (1, True), ran.out


def test_counts_that_were_saved_with_a_point(shop, cli):
    Path("saved.json").write_text(json.dumps(json.loads(TABLE.read_text(), parse_int=float)))
    assert cli("ingest", "saved.json").code == 0
    assert [one["quality"]["total"] for one in details(cli).values()] == [200]
