import csv
import io
import json
from datetime import date
from decimal import Decimal

import duckdb
import fastavro
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from deltalake import DeltaTable, write_deltalake
from sqlalchemy import Engine, event

from headwater.catalog.query.engine import sealed_database
from headwater.catalog.query.statement import Condition, read_statement
from headwater.model.time import now
from tests.support.events import DB, dataset_event, lifecycle, run_event, table
from tests.support.needs import wait_until
from tests.support.server import running_server

LAKE = "lake://main"
SECRET = "ann@example.com"


class Shop:
    def __init__(self, cli, folder):
        self.cli, self.folder, self.lake = cli, folder, folder / "lake"
        self.lake.mkdir()
        self.config = {"privacy": {"connections": {}}}
        self.connect("lake", kind="lake", root="lake", namespace=LAKE)

    def configure(self, **sections):
        self.config |= sections
        (self.folder / "headwater.yaml").write_text(yaml.safe_dump(self.config))

    def connect(self, name, **settings):
        self.config["privacy"]["connections"][name] = settings
        self.configure()

    def ingest(self, *events):
        (self.folder / "events.json").write_text(json.dumps(events))
        assert self.cli("ingest", "events.json").code == 0

    def catalog(self, name, schema=None, namespace=LAKE, **personal):
        self.ingest(dataset_event(1, table(name, schema or "id:int", namespace=namespace)))
        for field, privacy in personal.items():
            ran = self.cli("privacy", "review", name, field.replace("__", "."), privacy)
            assert ran.code == 0, ran.err

    def answer(self, sql, *options):
        ran = self.cli("query", sql, "--format", "json", *options)
        assert ran.code == 0, ran.err
        return ran.json

    def rows(self, sql, *options):
        return self.answer(sql, *options)["rows"]

    def refusal(self, sql, *options):
        ran = self.cli("query", sql, *options)
        assert (ran.code, ran.out) == (2, "")
        return ran.err


@pytest.fixture
def shop(cli, tmp_path):
    shop = Shop(cli, tmp_path)
    people = {"id": [1, 2, 3], "contact": [SECRET, "bob@example.com", None], "city": ["Oslo", "=1+1", "Oslo"]}
    pq.write_table(pa.table(people), shop.lake / "people.parquet")
    shop.catalog("people.parquet", "id:int contact:text city:text", contact="personal")
    return shop


@pytest.fixture
def database(shop, postgres_url, monkeypatch):
    with psycopg.connect(postgres_url) as db:
        db.execute("""
            create schema core;
            create table core.orders (id int primary key, person int, amount numeric(10, 2), rate numeric,
                placed timestamptz, ref uuid, extra jsonb, sizes int[], note text, "Buyer" varchar(50));
            insert into core.orders values
                (1, 1, 10.50, 0.5, '2026-03-01T10:00Z', gen_random_uuid(), '{"a": 1}', '{1,2}', 'x', 'Ann'),
                (2, 1, 0.25, null, null, null, null, null, 'y', 'Ann'),
                (3, 2, 7, 1, null, null, '[]', '{}', null, 'Bob')""")
    monkeypatch.setenv("SHOP_URL", postgres_url)
    shop.connect("db", kind="sql", namespace=DB, url={"env": "SHOP_URL"}, database="shop")
    shop.catalog("shop.core.orders", "id:int person:int amount:numeric Buyer:text", DB, Buyer="personal")
    return postgres_url


def test_one_query_joins_a_table_delta_parquet_and_a_topic(shop, database, kafka):
    write_deltalake(shop.lake / "refunds", pa.table({"order_id": [1, 2], "sum": [4, 9]}))
    DeltaTable(shop.lake / "refunds").delete("order_id = 2")
    shop.catalog("refunds")
    topic = topic_in(shop, kafka, "order_id:int")
    kafka.produce(topic, [b'{"order_id": 1}'] * 3)
    sql = f"""
        select p.city, sum(orders.amount), sum(r.sum), max(views.n)
        from core.orders join "people.parquet" p on p.id = person
        left join refunds r on r.order_id = orders.id
        left join (select order_id, count(*) n from "{topic}" group by 1) views on views.order_id = orders.id
        group by 1 order by 2 desc"""
    assert shop.rows(sql) == [["Oslo", "10.75", "4", 3], ["=1+1", "7.00", None, None]]


def test_postgres_types_and_what_is_asked_of_it(shop, database):
    sent = []

    def note(db, cursor, statement, *_):
        sent.append(statement)

    event.listen(Engine, "before_cursor_execute", note)
    try:
        (row,) = shop.rows("select * exclude (ref), length(ref) from orders where id = 1 and note in ('x')")
        assert shop.rows("select count(*) from orders where buyer = 'Ann' or id = 3") == [[1]]
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert row == [1, 1, "10.50", 0.5, "2026-03-01T10:00:00Z", '{"a":1}', [1, 2], "x", None, 36]
    first, second = (text for text in sent if "FROM core.orders" in text)
    assert "orders.id =" in first and "orders.note IN" in first
    assert "Buyer" not in first + second and "amount" not in second
    assert "SET TRANSACTION READ ONLY" in sent
    assert shop.rows("select count(*) from orders a, shop.core.orders b, orders c where a.id < 3") == [[18]]
    assert shop.rows("select count(*) from orders where id < 9999999999") == [[3]]


def test_a_store_that_fails_is_named_without_its_values(shop, database):
    with psycopg.connect(database) as db:
        db.execute('create view core.broken as select "Buyer"::int as n from core.orders')
    shop.catalog("shop.core.broken", namespace=DB)
    refusal = shop.refusal("select n from broken")
    assert "db refused" in refusal
    assert "Ann" not in refusal


@pytest.mark.parametrize(
    "sql",
    [
        "select * from {}",
        "select t from {} t",
        "select columns('c.*') from {}",
        "select #2 from {}",
        "select b from {} t(a, b)",
        "select max(contact), string_agg(upper(contact)) from {}",
        "summarize {}",
        "from {}",
    ],
)
def test_a_masked_column_is_null_however_it_is_reached(shop, sql):
    answer = shop.answer(sql.format('"people.parquet"'))
    assert answer["rows"]
    assert "example.com" not in json.dumps(answer).lower()
    assert answer["masked"] == {"people.parquet": ["contact"]}


def test_conditions_do_not_see_through_a_mask(shop):
    assert shop.rows("select count(*), count(contact) from people.parquet") == [[3, 0]]
    assert shop.rows("select id from people.parquet where contact like 'a%'") == []
    assert shop.rows("select count(*) from people.parquet") == [[3]]


def test_nested_fields_and_columns_that_the_catalog_lacks(shop):
    rows = [
        {
            "who": {"mail": SECRET, "tier": 1},
            "items": [{"to": SECRET, "n": 2}],
            "phone": "555",
            "blob": SECRET,
        },
        {"who": None, "items": None, "phone": None, "blob": None},
    ]
    write_deltalake(shop.lake / "nested", pa.Table.from_pylist(rows))
    personal = dict.fromkeys(("who__mail", "items__to", "blob__mail"), "personal")
    shop.catalog(
        "nested", "who:struct who.mail:text items:array items.to:text blob:json blob.mail:text", **personal
    )
    assert shop.rows("select * from nested") == [
        [{"mail": None, "tier": 1}, [{"to": None, "n": 2}], None, None],
        [None, None, None, None],
    ]


def test_a_column_is_masked_because_of_where_it_came_from(shop):
    pq.write_table(pa.table({"c": [SECRET], "email": [SECRET]}), shop.lake / "copy")
    source = {"namespace": LAKE, "name": "people.parquet", "field": "contact"}
    source["transformations"] = [{"type": "DIRECT", "subtype": "IDENTITY"}]
    shop.ingest(run_event("j", 2, [], [table("copy", "c:text email:text", {"c": [source]}, namespace=LAKE)]))
    assert shop.rows('select * from "copy"') == [[None, None]]


def test_partitions_new_columns_and_deletion_vectors(shop):
    for day, columns in (
        ("day=1", {"n": [1]}),
        ("day=2", {"n": [2], "on": [date(2026, 3, 1)]}),
        ("_tmp", {"n": [9]}),
    ):
        (shop.lake / "daily" / day).mkdir(parents=True)
        pq.write_table(pa.table(columns), shop.lake / "daily" / day / "part.parquet")
    vectors = {"delta.enableDeletionVectors": "true"}
    prices = pa.table({"id": [1, 2], "price": [Decimal("1.5"), Decimal("2.5")], "tag": ["a", "b"]})
    write_deltalake(shop.lake / "prices", prices, configuration=vectors)
    DeltaTable(shop.lake / "prices").delete("id = 1")
    shop.catalog("daily")
    shop.catalog("prices")
    assert shop.rows('select day, n, "on" from daily order by 1') == [[1, 1, None], [2, 2, "2026-03-01"]]
    assert shop.rows("select n from daily where day = 2") == [[2]]
    assert shop.rows("from prices") == [[2, "2.5", "b"]]
    assert shop.rows("select count(*) from prices") == [[1]]


def test_delta_and_parquet_in_s3(shop, s3, monkeypatch):
    bucket, people = s3.new_bucket(), pa.table({"id": [1, 2], "email": [SECRET, None]})
    write_deltalake(f"s3://{bucket}/delta", people, partition_by="id", storage_options=s3.delta_options)
    for rows in (people, people.slice(1)):
        pq.write_table(rows, body := io.BytesIO())
        s3.client.put_object(Bucket=bucket, Key="files/a.parquet", Body=body.getvalue())
    shop.connect("s3", **s3.connection(bucket, monkeypatch))
    for name in ("delta", "files"):
        shop.catalog(name, namespace=f"s3://{bucket}")
    assert shop.rows("from delta join files using (id)") == [[2, None, None]]
    assert shop.rows("select count(email), count(*) from delta") == [[0, 2]]


def test_a_former_name_reads_the_present_data(shop):
    pq.write_table(pa.table({"id": [7]}), shop.lake / "new")
    shop.catalog("old")
    renamed = lifecycle("RENAME")
    renamed["lifecycleStateChange"]["previousIdentifier"] = {"namespace": LAKE, "name": "old"}
    shop.ingest(run_event("move", 2, [], [table("new", namespace=LAKE, **renamed)]))
    assert shop.rows("select id from old") == [[7]]


def test_nothing_outside_the_catalog_is_read_or_written(shop, tmp_path):
    outside = tmp_path / "outside.parquet"
    pq.write_table(pa.table({"x": ["hidden"]}), outside)
    pq.write_table(pa.table({"x": ["hidden"]}), shop.lake / "unlisted.parquet")
    (shop.lake / "linked").mkdir()
    (shop.lake / "linked/part.parquet").symlink_to(outside)
    for name in ("linked", "../outside.parquet"):
        shop.catalog(name)
    shop.catalog(str(outside), namespace="file")
    causes = {
        f"from read_parquet('{outside}')": "only catalogued",
        f"select 1 from people.parquet, lateral read_text('{outside}')": "only catalogued",
        "from duckdb_settings()": "only catalogued",
        "from 'unlisted.parquet'": "No dataset",
        "from information_schema.tables": "No dataset",
        "from linked": "is a link",
        'from "../outside.parquet"': "No connection",
        f'from "file/{outside}"': "No connection",
        f"copy (select 1) to '{tmp_path}/written.csv'": "only reads",
        "delete from people.parquet": "only reads",
        "select 1; select 2": "exactly one",
        "install httpfs": "only reads",
        "set enable_external_access = true": "only reads",
        "select (": "cannot be parsed",
        "select nope from people.parquet": "nope",
    }
    refusals = {sql: shop.refusal(sql) for sql in causes}
    assert {sql: text for sql, text in refusals.items() if causes[sql] not in text} == {}
    assert not (tmp_path / "written.csv").exists()


def test_a_delta_log_cannot_lead_out_of_the_lake(shop, tmp_path):
    write_deltalake(shop.lake / "clone", pa.table({"x": ["hidden"]}))
    (data,), log = (shop.lake / "clone").glob("*.parquet"), shop.lake / f"clone/_delta_log/{0:020}.json"
    data.rename(tmp_path / data.name)
    log.write_text(log.read_text().replace(data.name, f"../../{data.name}"))
    shop.catalog("clone")
    assert "outside its lake" in shop.refusal("from clone")


def test_delta_column_mapping(shop):
    mapped = {"delta.columnMapping.mode": "name"}
    write_deltalake(shop.lake / "mapped", pa.table({"id": [1], "email": [SECRET]}), configuration=mapped)
    shop.catalog("mapped")
    assert shop.rows("from mapped") == [[1, None]]


def test_the_engine_holds_even_without_the_parser(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    local = pa.table({"x": [1]})  # noqa: F841
    attempts = [
        f"from '{tmp_path}/a.csv'",
        f"copy (select 1) to '{tmp_path}/b.csv'",
        f"attach '{tmp_path}/c.db'",
    ]
    attempts += [
        f"install '{tmp_path}/a.duckdb_extension'",
        "set enable_external_access = true",
        "from local",
    ]
    with sealed_database() as db:
        for sql in attempts:
            with pytest.raises(duckdb.Error, match=r"disabled|locked|does not exist"):
                db.execute(sql)
        assert db.execute("select current_setting('autoinstall_known_extensions')").fetchone() == (False,)


def test_policy_and_audit_through_a_server(shop, cli, monkeypatch):
    unmask = {"name": "support", "effect": "unmask", "who": {"purposes": ["support"]}}
    shop.configure(access={"domains": {"crm": ["people*"]}, "rules": [unmask]})
    roles = {
        "ann": "--role consumer --domain crm",
        "bob": "--role consumer --domain sales",
        "eve": "--role auditor",
    }
    tokens = {name: cli("token", "create", name, *role.split()).out.strip() for name, role in roles.items()}
    sql = f"select contact from people.parquet where id = 1 and city <> '{SECRET}'"
    with running_server() as server, monkeypatch.context() as patch:
        patch.setenv("HEADWATER_URL", server.url)
        patch.setenv("HEADWATER_TOKEN", tokens["ann"])
        assert shop.rows(sql) == [[None]]
        assert shop.rows(sql, "--purpose", "support") == [[SECRET]]
        patch.setenv("HEADWATER_TOKEN", tokens["bob"])
        assert "No dataset is called" in shop.refusal(sql)
        patch.setenv("HEADWATER_TOKEN", tokens["eve"])
        assert "eve has the role auditor" in shop.refusal(sql)
    log = cli("audit", "list", "--format", "json")
    reads = [one["detail"] for one in log.json["records"] if one["action"] == "read.rows"]
    assert {(one["purpose"], *one["masked"], "/", *one["revealed"]) for one in reads} == {
        (None, "contact", "/"),
        ("support", "/", "contact"),
    }
    assert SECRET not in log.out


def topic_in(shop, kafka, schema, partitions=1, **personal):
    topic, bootstrap = kafka.new_topic("views", partitions), kafka.connection().bootstrap
    shop.configure(kafka={"clusters": {"main": {"bootstrap": bootstrap}}})
    shop.connect("kafka", kind="kafka")
    shop.catalog(topic, schema, f"kafka://{bootstrap}", **personal)
    return topic


def test_a_topic_is_read_within_bounds(shop, kafka):
    topic = topic_in(shop, kafka, "n:int who:text", partitions=2, who="personal")
    assert shop.rows(f'select n from "{topic}"') == []
    # The broker would expire old records.
    start = now() // 1000
    for n in range(6):
        value = json.dumps({"n": n, "who": SECRET, "odd": {"email": SECRET} if n else "text"}).encode()
        kafka.produce(topic, [value], key=SECRET, partition=n % 2, timestamp=start + n * 1000)
    kafka.produce(topic, [b"\xff", None], partition=0, timestamp=start + 9000)
    everything = shop.answer(f'select * from "{topic}" order by n')
    assert (len(everything["rows"]), everything["complete"]) == (6, False)
    assert "1 record could not be decoded" in everything["notes"][0]
    assert SECRET not in json.dumps(everything)
    times = [row[-1] for row in everything["rows"]]
    ranged = (f'select n from "{topic}" order by n', "--since", times[1], "--until", times[5])
    assert shop.answer(*ranged) | {"columns": 0} == {
        "columns": 0, "rows": [[1], [2], [3], [4]], "masked": {}, "complete": True, "notes": []
    }  # fmt: skip
    cut = shop.answer(*ranged, "--records", 2)
    assert (cut["rows"], cut["complete"]) == ([[3], [4]], False)


def test_avro_records_are_decoded_and_aborted_ones_left_out(shop, kafka, cli, tmp_path):
    topic, schema = (
        topic_in(shop, kafka, "n:int"),
        {"type": "record", "name": "R", "fields": [{"name": "n", "type": "int"}]},
    )
    (tmp_path / "r.avsc").write_text(json.dumps(schema))
    assert cli("registry", "register", f"{topic}-value", "r.avsc").code == 0
    producer = kafka.connection().producer({"transactional.id": topic})
    producer.init_transactions()
    for n, end in ((1, producer.abort_transaction), (2, producer.commit_transaction)):
        fastavro.schemaless_writer(body := io.BytesIO(), schema, {"n": n})
        producer.begin_transaction()
        producer.produce(topic, b"\0\0\0\0\1" + body.getvalue())
        producer.flush()
        end()
    sql = f'select n from "kafka://{kafka.connection().bootstrap}/{topic}"'
    wait_until(lambda: shop.rows(sql), "the commit marker")
    assert shop.rows(sql) == [[2]]


def test_printing(shop, cli):
    ran = cli("query", "select id, -id, city, contact from people.parquet order by id", "--format", "csv")
    assert list(csv.reader(io.StringIO(ran.out)))[2] == ["2", "-2", "'=1+1", ""]
    assert "Masked as NULL in people.parquet: contact." in ran.err
    ran = cli("query", "select city from people.parquet order by id", "--limit", 1)
    assert (ran.out.split(), "cut after 1 row." in ran.err) == (["city", "Oslo"], True)
    assert shop.rows("select interval 3 day + interval 90 second") == [["P0M3DT90S"]]


def test_duckdbs_own_types_are_printed_as_they_are(cli):
    largest = str(2**128 - 1)
    columns = f"{largest}::uhugeint a, '10:00:00+02'::timetz a, ['101'::bit], interval 1 microsecond, range"
    answer = cli("query", f"select {columns} from range(2) order by range desc", "--format", "json").json
    assert answer["rows"] == [[largest, "10:00:00+02", "[101]", "P0M0DT0.000001S", n] for n in (1, 0)]
    assert answer["columns"][:2] == ["a", "a"]


@pytest.mark.parametrize(
    ("sql", "reads"),
    [
        ("with t as (select a from t) select a from t, s.t", {"t": (), "s.t": ()}),
        ("with recursive r as (select 1 union all select 1 from r) from r, range(3), unnest([1])", {}),
        (
            "select 1 from a.b.c.d where x = 1 and (y = 2 or z = 3)",
            {"a.b.c.d": (Condition("x", "eq", (1,)),)},
        ),
        ("select 1 from a left join b using (k) where b.x = 1", {"a": (), "b": ()}),
        ("select 1 from a full join b using (k) where k = 1", {"a": (), "b": ()}),
        ("select 1 from a where x = 1 and y in (select y from a)", {"a": ()}),
    ],
)
def test_what_a_statement_reads(sql, reads):
    assert {read.dataset: read.conditions for read in read_statement(sql).reads} == reads
