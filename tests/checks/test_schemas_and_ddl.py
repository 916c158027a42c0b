"""`check`, as its user runs it."""

import json
from pathlib import Path

import pytest

from tests.support.events import run_event, table

ORDERS = "CREATE TABLE shop.orders (id bigint NOT NULL, amount double precision NOT NULL, note text);"
REPORT = "CREATE VIEW shop.report AS SELECT id, amount * 2 AS doubled FROM shop.orders;"
FIELDS = {"id": "long", "amount": "double", "note": ["null", "string"]}


@pytest.fixture
def check(cli):
    Path("sql").mkdir()
    Path("sql/orders.sql").write_text(ORDERS)
    Path("sql/report.sql").write_text(REPORT)
    assert cli("ingest", "sql", "--dialect", "postgres").code == 0

    def run(file, text, *flags):
        Path(file).write_text(text)
        ran = cli("check", file, "--format", "json", *flags)
        return ran.code, [(f["rule"], f["severity"]) for f in ran.json["findings"]], ran.json

    return run


def avro(fields):
    listed = [{"name": name, "type": kind} for name, kind in fields.items() if kind]
    return json.dumps({"type": "record", "name": "Order", "fields": listed}, indent=1)


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        (FIELDS | {"amount": "string"}, "field-retyped"),
        (FIELDS | {"amount": None}, "field-removed"),
        (FIELDS | {"amount": ["null", "double"]}, "field-made-nullable"),
        ({"id": "long", "total": "double", "note": "string"}, "field-renamed"),
    ],
)
def test_a_change_to_a_field_that_is_read_is_stopped_with_the_path(check, fields, rule):
    code, rules, result = check("orders.avsc", avro(fields))
    assert (code, rules, result["complete"]) == (1, [(rule, "error")], True)
    assert [one["path"] for one in result["affected"]] == [["shop.orders.amount", "shop.report.doubled"]]


def test_a_field_that_nobody_reads_passes(check):
    assert check("orders.avsc", avro(FIELDS))[:2] == (0, [])
    changed = avro(FIELDS | {"note": None, "extra": "int"})
    assert check("new.avsc", changed, "--dataset", "orders", "--strict")[:2] == (
        0,
        [("field-removed", "info")],
    )


@pytest.mark.parametrize(
    ("ddl", "rule", "code"),
    [
        ("ALTER TABLE shop.orders DROP COLUMN amount", "field-removed", 1),
        ("ALTER TABLE orders RENAME COLUMN amount TO total", "field-renamed", 1),
        ("ALTER TABLE orders ALTER COLUMN amount TYPE text", "field-retyped", 1),
        ("ALTER TABLE orders ALTER COLUMN amount DROP NOT NULL", "field-made-nullable", 1),
        (ORDERS.replace("double precision", "text"), "field-retyped", 1),
        ("DROP TABLE orders", "dataset-removed", 1),
        ("ALTER TABLE orders RENAME TO sales", "dataset-removed", 1),
        ("ALTER TABLE orders DROP COLUMN note", "field-removed", 0),
        ("CREATE TABLE shop.fresh (id int)", "dataset-new", 0),
        ("ALTER TABLE unheard_of DROP COLUMN x", "schema-unknown", 0),
        ("ALTER TABEL orders (", "sql-unreadable", 1),
    ],
)
def test_ddl(check, ddl, rule, code):
    found, rules, _ = check("change.sql", ddl)
    assert (found, [name for name, _ in rules]) == (code, [rule])


def test_json_schema_and_protobuf_with_their_neighbours(check):
    Path("money.json").write_text('{"type": "string"}')
    properties = {"id": {"type": "integer"}, "amount": {"$ref": "money.json"}, "note": {"type": "string"}}
    document = {"type": "object", "properties": properties, "required": ["id", "amount"]}
    assert check("orders.json", json.dumps(document))[:2] == (1, [("field-retyped", "error")])
    Path("money.proto").write_text('syntax = "proto3"; message Money { int64 cents = 1; }')
    proto = 'syntax = "proto3";\nimport "money.proto";\n'
    proto += "message Order { int64 id = 1; Money amount = 2; string note = 3; }"
    assert ("field-retyped", "error") in check("orders.proto", proto)[1]


def test_an_unknown_reader_is_a_warning_that_strict_fails(check, cli):
    event = run_event("export", 1, [table("shop.orders", namespace="postgres://default")], ["lake"])
    Path("event.json").write_text(json.dumps(event))
    cli("ingest", "event.json")
    code, rules, result = check("orders.avsc", avro(FIELDS | {"note": None}))
    assert (code, rules, result["complete"]) == (0, [("unknown-reader", "warning")], False)
    assert cli("check", "orders.avsc", "--strict").code == 1


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("other.avsc", avro(FIELDS), "--dataset"),
        ("orders.avsc", "{", "orders.avsc:1"),
        ("orders.txt", "x", "is not"),
    ],
    ids=["no dataset", "broken", "other kind"],
)
def test_what_cannot_be_checked_exits_2(check, cli, file, text, said):
    Path(file).write_text(text)
    ran = cli("check", file)
    assert (ran.code, ran.out) == (2, "")
    assert said in ran.err


@pytest.mark.parametrize("with_a_policy", [False, True])
def test_a_folder_is_checked_without_what_is_hidden_or_installed_in_it(check, cli, with_a_policy):
    for file in (".venv/a.sql", "node_modules/a.sql", "__MACOSX/._a.sql", "old.sql/notes.txt"):
        (path := Path("change", file)).parent.mkdir(parents=True)
        path.write_text("DROP TABLE shop.orders;")
    Path("change/add.sql").write_text("ALTER TABLE shop.orders ADD COLUMN city text;")
    if with_a_policy:
        Path("change/teams.yaml").write_text("kind: Organisation\nteams: [{name: shop}]")
    ran = cli("check", "change", "--format", "json")
    assert (ran.code, ran.json["affected"]) == (0, [])
