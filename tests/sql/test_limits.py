"""Small scripts that would make without end, and what is kept of them."""

import pytest

from headwater.sql import redact, split
from headwater.sql.resolve import resolve
from tests.support.sql import script


def lineage_of(text, dialect="spark"):
    return resolve(script(text, dialect), {}.get)


@pytest.mark.parametrize("doubling", ["* from c{0} x, c{0} y", "struct(a as x, a as y) as a from c{0}"])
def test_ctes_that_each_double_the_last_are_table_level(doubling):
    ctes = "".join(f", c{n + 1} as (select {doubling.format(n)})" for n in range(40))
    lineage = lineage_of(
        f"create table t as with c0 as (select a from s){ctes} select * from c40; select b from u"
    )
    assert [(edge.source, edge.source_field, edge.target) for edge in lineage.edges] == [
        ("u", "b", None),
        ("s", None, "t"),
    ]
    assert "too many columns" in lineage.findings[0].message


def test_a_procedure_that_links_too_many_tables_keeps_its_reads():
    body = "".join(f"insert into t{n} select a from s{n};" for n in range(501))
    lineage = lineage_of(f"create procedure p as begin {body} end", "tsql")
    assert (len(lineage.edges), {edge.target for edge in lineage.edges}) == (501, {None})
    assert lineage.findings[0].severity == "error"


def test_an_overlong_statement_is_not_held_and_the_next_is_read(monkeypatch):
    for module in (split, redact):
        monkeypatch.setattr(module, "MAX_TOKENS", 100)
    text = f"select {'a,' * 500} b from s; select c from u"
    assert [len(tokens) for tokens in split.Splitter(text, "spark")] == [101, 4]
    long, short = script(text).statements
    assert ("longer than 100 words" in long.problem, short.text) == (True, "select c from u")


def test_reading_goes_on_after_an_open_quote_and_many_commented_statements():
    lineage = lineage_of(
        "select 'a from s;\n" + "-- drop table old;\n" * 50_000 + "select c from u", "postgres"
    )
    assert [edge.source for edge in lineage.edges] == ["u"]


def test_an_endless_chain_of_subscripts_is_refused():
    assert "subscripts" in script("select a" + "[1]" * 6000, "postgres").statements[0].problem


def test_calls_that_double_the_parsers_work_are_refused_past_a_depth():
    def nested(depth, inner):
        return script(f"select {'array(struct(' * depth}{inner}", "bigquery").statements[0]

    assert "nested more than 15" in nested(25, "a as[q() as r ] from s").problem
    assert nested(8, f"a{'))' * 8} from s").problem is None


def test_what_only_some_dialects_take_for_a_comment_stops_nothing():
    assert [one.text for one in script("# to do;\nselect a from s").statements] == [None, "select a from s"]
