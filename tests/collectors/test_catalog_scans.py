import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from headwater.access.call import Call
from headwater.collectors.catalogs.scanning import scan_due_catalogs
from tests.support.needs import free_port
from tests.support.query_logs import flows, stored_bytes

ROWS = pa.table({"id": [1], "who": ["secret"], "items": [[{"sku": "a"}]]})
COLUMNS = "id:bigint who:string items:array<struct> items.sku:string"


def configure(scans=None, **connections):
    settings = {"privacy": {"connections": connections}, "catalog_scans": scans or {}}
    Path("headwater.yaml").write_text(json.dumps(settings))


def scanned(cli):
    (result,) = cli("scan", "--format", "json").json
    return {key: value for key, value in result.items() if value and key in ("new", "changed", "dropped")}


def columns(cli, name):
    fields = cli("dataset", "show", name, "--format", "json").json["fields"]
    return " ".join(f"{field['path']}:{field.get('type', '')}" for field in fields)


def test_postgres_tables_views_and_changes(cli, home, postgres_url, monkeypatch):
    monkeypatch.setenv("SHOP", postgres_url)
    shop = {"kind": "sql", "namespace": "postgres://db:5432", "url": {"env": "SHOP"}, "database": "shop"}
    configure({"shop": {"exclude": ["tmp_*"]}}, shop=shop)
    with psycopg.connect(postgres_url, autocommit=True) as db:
        db.execute("""
            CREATE TYPE mood AS ENUM ('secret'); CREATE SCHEMA mart; CREATE TABLE tmp_load (a int);
            CREATE TABLE orders (id bigint, "Amount" numeric(10,2), note text DEFAULT 'secret',
                m mood, p point);
            COMMENT ON TABLE orders IS 'One row an order';
            CREATE VIEW mart.big AS SELECT id FROM orders WHERE note IN ('secret', 'other');
            CREATE MATERIALIZED VIEW mart.total AS SELECT sum(id) AS n FROM mart.big""")
        assert scanned(cli) == {"new": ["shop.mart.big", "shop.mart.total", "shop.public.orders"]}
        assert columns(cli, "orders") == "id:bigint Amount:numeric(10,2) note:text m:enum p:"
        assert columns(cli, "mart.big") == "id:bigint"
        assert "One row an order" in cli("dataset", "show", "orders").out
        of_big = {"shop.public.orders.id > shop.mart.big.id", "shop.public.orders.note > shop.mart.big"}
        assert flows(cli) == {*of_big, "shop.mart.big.id > shop.mart.total.n"}
        assert scanned(cli) == {}
        db.execute("ALTER TABLE orders DROP m; DROP MATERIALIZED VIEW mart.total")
        assert scanned(cli) == {"changed": ["shop.public.orders"], "dropped": ["shop.mart.total"]}
        assert (scanned(cli), flows(cli)) == ({}, of_big)
        db.execute("CREATE TABLE mart.total (n int)")
        assert scanned(cli) == {"new": ["shop.mart.total"]}
    assert b"secret" not in stored_bytes(home)


def test_sqlite_on_a_schedule_with_a_broken_view(cli, home, clock):
    with closing(sqlite3.connect("app.db")) as db:
        db.executescript(
            "CREATE TABLE t (a INTEGER); CREATE VIEW v AS SELECT a FROM t; CREATE VIEW w AS SELECT * FROM x"
        )
    configure({"app": {"every": "1h"}}, app={"kind": "sql", "namespace": "sqlite://app", "file": "app.db"})
    call = Call.local(home, clock)
    scan_due_catalogs.function(call)
    call.store.close()
    assert flows(cli) == {"t.a > v.a"}
    assert "w: its columns cannot be read" in cli("scan").out


def test_a_lake(cli, home):
    write_deltalake("lake/gold/orders", ROWS, partition_by=["who"])
    pq.write_to_dataset(ROWS, "lake/raw/clicks", partition_cols=["who"])
    files = ("daily/2026/03/01/a.parquet", "ref/countries.parquet", "ref/rates.parquet", "_tmp/x/0.parquet")
    for file in map(Path("lake").joinpath, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(ROWS, file)
        os.utime(file, (0, 0))
    configure(lake={"kind": "lake", "root": "lake", "namespace": "s3://lake"})
    names = ["gold/orders", "daily", "raw/clicks", "ref/countries.parquet", "ref/rates.parquet"]
    assert scanned(cli) == {"new": names}
    assert columns(cli, "gold/orders") == columns(cli, "daily") == COLUMNS
    assert columns(cli, "clicks") == "id:bigint items:array<struct> items.sku:string who:"

    pq.write_table(ROWS.drop_columns("items"), "lake/daily/2026/03/01/b.parquet")
    Path("lake/ref/rates.parquet").write_text("half")
    Path("lake/gold/orders/_delta_log/00000000000000000001.json").write_text("{half")
    shutil.rmtree("lake/raw")
    (result,) = cli("scan", "--format", "json").json
    assert (result["changed"], result["dropped"], len(result["findings"])) == (["daily"], ["raw/clicks"], 3)
    assert columns(cli, "gold/orders") == COLUMNS

    shutil.rmtree("lake")
    Path("lake").mkdir()
    assert "none is taken as dropped" in cli("scan").out
    assert b"secret" not in stored_bytes(home)


def test_a_lake_on_s3(cli, s3, monkeypatch):
    bucket = s3.new_bucket()
    write_deltalake(f"s3://{bucket}/orders", ROWS, storage_options=s3.delta_options)
    pq.write_table(ROWS, "part.parquet")
    for key in ("clicks/day=1/part-0.parquet", "deleted/part-0.parquet"):
        s3.client.upload_file("part.parquet", bucket, key)
    s3.client.delete_object(Bucket=bucket, Key="deleted/part-0.parquet")
    configure(lake=s3.connection(bucket, monkeypatch))
    assert scanned(cli) == {"new": ["orders", "clicks"]}
    assert columns(cli, f"s3://{bucket}/clicks") == f"{COLUMNS} day:"


@pytest.mark.parametrize(
    ("named", "message"), [((), "down refused or did not answer"), (["dwon"], "Did you mean")]
)
def test_a_connection_that_cannot_be_scanned(cli, monkeypatch, named, message):
    monkeypatch.setenv("DOWN", f"postgresql://ann:secret@127.0.0.1:{free_port()}/shop")
    configure(down={"kind": "sql", "namespace": "postgres://down", "url": {"env": "DOWN"}})
    ran = cli("scan", *named)
    assert (ran.code, message in ran.out + ran.err, "secret" in ran.out + ran.err) == (2, True, False)


def test_postgres_foreign_tables_are_tables(cli, postgres_url, monkeypatch):
    monkeypatch.setenv("SHOP", postgres_url)
    configure(shop={"kind": "sql", "namespace": "postgres://db", "url": {"env": "SHOP"}, "database": "shop"})
    with psycopg.connect(postgres_url, autocommit=True) as db:
        db.execute("""CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w;
            CREATE FOREIGN TABLE remote (id bigint) SERVER s""")
    assert (scanned(cli), columns(cli, "remote")) == ({"new": ["shop.public.remote"]}, "id:bigint")
