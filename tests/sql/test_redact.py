import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.sql import redact as redacting
from headwater.sql.nesting import MAX_NESTING
from headwater.sql.redact import redact
from headwater.sql.resolve import resolve
from tests.support.sql import script

# Every value in these holds `hush` or 4111.
HOLDING_VALUES = {
    "postgres": [
        "select 'hush', E'hush\\'hush', $$hush$$, $q$hush$q$, U&'hush' from t",
        "select x'4111', 4111, 1.4111e3, .4111 from t",
        "select a -- hush\n /* hush /* hush */ hush */ from t where a=4111and b in (4111, 4111) limit 4111",
        "create table t (a int default 4111 check (a <> 4111), b text default 'hush')",
        "alter table t add b text default 'hush', alter a set default 4111",
        "select array['hush'], a[4111], j @> '{\"k\": \"hush\"}', j -> 'hush@example.com' from t",
        "select interval '4111 days', date '4111-01-01', a from t order by a = 4111, 4111 + a, (a, 4111)",
        "create user me password 'hush'; comment on table t is 'hush'; set app.key = hush",
        "copy t from stdin;\nhush\t4111\n\\.\n\\set key hush",
        "create function f() returns int as $$ select 'from hush', 4111 from t $$ language sql",
        "create function f() returns int as $$ # select a from hush $$ language plpython3u",
        "do $$ begin execute 'select a from hush'; end $$; call p('hush')",
        "selec 'hush', hush from t; select ('hush' from t; select 'hush",
        "select 'a from t; select b from t where c = 'hush'; select d from t where e = 'hush';",
    ],
    "mysql": [
        "select \"hush\", 'a\\'hush', 0x4111, char(4111), _utf8'hush' from t # hush",
        "create table t (a enum('hush') comment 'hush') auto_increment=4111",
        "select json_extract('hush', '$.a'), json_contains(j, 'hush') from t where a=4111or b",
    ],
    "oracle": ["select /*+ hush */ q'[it's hush]', 4111f from t", "create user me identified by hush"],
    "tsql": ["select top 4111 N'hush', $4111, convert(varchar(9), 4111) from t", "exec p @a = hush"],
    "bigquery": ["select '''it's hush''', r'hush\\d', b\"hush\", datetime(4111, 1, 1), ['hush'] from t"],
    "spark": ["select transform(a, x -> 'hush'), 4111L, decimal(4111), named_struct('k', 'hush') from t"],
    "snowflake": [
        "copy into t from 's3://hush' credentials = (aws_secret_key = 'hush') // hush",
        "select * from t pivot (sum(a) for b in ('hush'))",
    ],
    "redshift": ["unload ('select a from t where b = ''hush''') to 's3://hush' credentials 'hush'"],
    "": [
        "insert into t values (\"hush\", 'it\\'s hush', $4111)",
        "select a from t where b = \"hush\" and c = 'C:\\' and d = 'hush'",
    ],
}


@pytest.mark.parametrize(
    ("dialect", "text"), [(d, text) for d, texts in HOLDING_VALUES.items() for text in texts]
)
def test_no_value_is_kept_reported_or_logged(dialect, text, caplog):
    redacted = script(text, dialect)
    statements = [msgspec.structs.replace(statement, digest=None) for statement in redacted.statements]
    kept = repr((statements, resolve(redacted, {}.get))) + caplog.text
    assert "hush" not in kept
    assert "4111" not in kept


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        (
            "postgres",
            "select j -> 'a' ->> 'b', j #> '{a,b}', date_trunc('month', d) from t group by 1, 2 order by 2",
        ),
        ("postgres", "create table t (a numeric(10, 2), b character varying(40), c timestamp(3))"),
        ("bigquery", "select json_value(j, '$.a.b[0]'), cast(a as numeric(9, 2)) from t"),
        (
            "snowflake",
            "select v['a'], $1 from identifier('shop.t'), lateral flatten(input => v, path => 'a.b')",
        ),
        ("mysql", "select a as 'Net total' from 2020_sales"),
    ],
)
def test_structure_is_kept(dialect, text):
    assert [statement.text for statement in redact(text, dialect, b"key")] == [text]


def test_statements_that_differ_only_in_values_are_one():
    rows = ", ".join(f"({number}, 'a', NULL, now())" for number in range(5000))
    many = redact(f"insert into t values {rows}; select a from t where b in (1, -2, 3)", "postgres", b"key")
    one = redact(
        "insert into t values (7, 'b', NULL, now()); select a from t where b in (9)", "postgres", b"key"
    )
    assert many == one
    assert many[0].text == "insert into t values (0, '?', NULL, now())"


def test_an_unreadable_statement_keeps_its_line_and_a_keyed_hash():
    text = "\ufeff-- note\r\nselect 1;\r\n\r\nselect a,\r\nb from where"
    good, bad = redact(text, "postgres", b"one")
    assert (good.line, bad.line, bad.text) == (2, 4, None)
    assert bad.problem == "it is not valid postgres SQL (near line 5)"
    assert redact(text, "postgres", b"one")[1] == bad
    assert redact(text, "postgres", b"two")[1].digest != bad.digest


@pytest.mark.parametrize(
    ("opening", "closing"),
    [("(", ")"), ("not ", ""), ("- ", ""), ("case when a then ", " end"), ("(select ", ")"), ("x -> ", "")],
)
def test_deep_nesting_is_refused_and_the_rest_goes_in(opening, closing):
    def nested(depth):
        return f"select f({opening * depth}a{closing * depth}) from t; select b from t"

    deep, plain = redact(nested(20_000), "spark", b"key")
    assert "nested" in deep.problem
    assert plain.text == "select b from t"
    lineage = resolve(script(nested(MAX_NESTING // 2), "spark"), {}.get)
    assert lineage.findings == ()
    assert {edge.source_field for edge in lineage.edges} == {"a", "b"}


@pytest.mark.parametrize(
    "text",
    [
        "select " + "date(" * 40 + "a" + ")" * 40,
        "select a from t" + " join u" * 40,
        "select " + "a := " * 9000 + "1",
    ],
    ids=["types as functions", "joins", "assignments"],
)
def test_what_would_stall_or_crash_the_parser_is_refused(text):
    (statement,) = redact(text, "mysql", b"key")
    assert "nested" in statement.problem


@pytest.mark.parametrize("link", [" or a = b", " union all select a from t", " + b"])
def test_a_long_chain_is_not_nesting(link):
    lineage = resolve(script("select a from t where b" + link * 3000, "postgres"), {}.get)
    assert lineage.findings == ()
    assert {edge.source_field for edge in lineage.edges} == {"a", "b"}


@pytest.mark.parametrize("limit", ["MAX_SCRIPT_CHARACTERS", "MAX_STATEMENT_CHARACTERS"])
def test_size_limits(limit, monkeypatch):
    monkeypatch.setattr(redacting, limit, 20)
    (finding,) = resolve(script("select a, b, c, d, e from t"), {}.get).findings
    assert (finding.rule, finding.severity) == ("sql-unreadable", "error")
    assert "longer than 20 characters" in finding.message


PIECES = """select from where t a * , ( ) ; ' " ` $$ /* -- insert into values create table as alter add drop
rename to update set = 1 'x' . with union join on merge using begin end
case go / \\ [ ] copy use delete \0 é"""


@given(
    st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=12),
    st.sampled_from(["", "postgres", "tsql", "oracle", "mysql", "bigquery"]),
)
def test_any_text_gives_statements_or_findings(pieces, dialect):
    redacted = script(" ".join(pieces), dialect)
    errors = {f.line for f in resolve(redacted, {}.get).findings if f.rule == "sql-unreadable"}
    assert errors == {statement.line for statement in redacted.statements if statement.text is None}
