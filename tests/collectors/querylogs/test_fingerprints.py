import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.collectors.querylogs import fingerprints
from headwater.collectors.querylogs.fingerprints import Fingerprints


def distinct(dialect, *texts):
    known = Fingerprints()
    return {query.fingerprint for text in texts for query in known.queries_in(text, dialect)}


@pytest.mark.parametrize(
    ("dialect", "conditions"),
    [
        ("postgres", ["= 1", "= -2.5", "= 'x'", "= $1", "= $1234", "= ?", "= $$it's$$", "= E'\\''"]),
        ("postgres", ["IN (1)", "in (1, 2, 3)", "IN ($1, $2)", "IN (?,?,?) /* trace 7 */"]),
        ("postgres", ["= ANY(ARRAY[1])", "= ANY(ARRAY[1, 2, 3])"]),
        ("oracle", ["= :1", "= :name", '= :"SYS_B_0"', "= q'[it's]'"]),
        ("mysql", ['= "ann"', "= 'it\\'s'", "= ?"]),
    ],
)
def test_values_make_no_difference(dialect, conditions):
    assert len(distinct(dialect, *(f"SELECT a FROM t WHERE b {one}" for one in conditions))) == 1


@pytest.mark.parametrize(
    "texts",
    [
        ("SELECT doc->>'a' FROM t", "SELECT doc->>'b' FROM t"),
        ('SELECT "a" FROM "2025 sales"', 'SELECT "a" FROM "2026 sales"'),
        ("SELECT a FROM t1", "SELECT a FROM t2"),
        ("SELECT a, b FROM t ORDER BY 1", "SELECT a, b FROM t ORDER BY 2"),
        ("SELECT $x$'$x$, a, $x$'$x$ FROM t", "SELECT $x$'$x$, b, $x$'$x$ FROM t"),
        ("DO 'BEGIN DELETE FROM a; END'", "DO 'BEGIN DELETE FROM b; END'"),
        ("SELECT a FROM t WHERE doc ? 'k'", "SELECT a FROM t WHERE doc = 'k'"),
    ],
)
def test_structure_does(texts):
    assert len(distinct("postgres", *texts)) == 2


PIECES = ["a", "b1", '"c"', '"d\'"', "1", "2", "'x'", "'--'", "'/*'", "j->>'k'", "j->>'l'", "E'\\''", "$1"]
COMMENTS = ["", "-- it's\n", "/* ' */", "/*\n' */", "/* /* ' */ ' */"]
SHARED = Fingerprints()


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(COMMENTS)), min_size=1, max_size=3))
def test_the_quick_look_agrees_with_the_parser(pieces):
    sql = f"SELECT {', '.join(map(' '.join, pieces))} FROM t"
    assert {query.fingerprint for query in SHARED.queries_in(sql, "postgres")} == distinct("postgres", sql)


def test_repeats_do_not_reach_the_parser(monkeypatch):
    parsed, redact = [], fingerprints.redact
    monkeypatch.setattr(fingerprints, "redact", lambda *given: parsed.append(1) or redact(*given))
    distinct("postgres", *(f"SELECT a FROM t WHERE id = {n} ORDER BY 1 /* {n} */" for n in range(1, 100)))
    assert len(parsed) == 2


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1",
        "BEGIN",
        "ALTER ROLE ann PASSWORD 'secret'",
        "DROP TABLE t",
        "CREATE TABLE t (a int)",
        "SELECT * FROM information_schema.tables",
    ],
)
def test_statements_through_which_no_rows_flow_are_left_out(sql):
    assert distinct("postgres", sql) == set()


@pytest.mark.parametrize(
    ("dialect", "comment"),
    [
        ("postgres", "/* the bank's\n report */"),
        ("postgres", "/* a /* b */ it's */"),
        ("mysql", "# it's\n"),
        ("snowflake", "// it's\n"),
    ],
)
def test_an_apostrophe_in_a_comment_does_not_make_two_statements_one(dialect, comment):
    assert len(distinct(dialect, *(f"{comment} SELECT a FROM {t} WHERE b = 'x'" for t in "tu"))) == 2
