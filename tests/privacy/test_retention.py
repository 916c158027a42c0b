from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from headwater.incidents.operations import list_incidents
from headwater.privacy.erasers.connections import Connections
from headwater.privacy.erasers.matching import Before, Change, Erasure
from headwater.privacy.erasers.sql.eraser import SqlEraser
from headwater.privacy.retention.operations import apply_retention, keep_retention, plan_retention
from tests.support.contracts import contract, write
from tests.support.erasure import ANN, BOB, CY, LAKE, traces
from tests.support.events import DB

OLD, NEW = datetime(2026, 1, 5, tzinfo=UTC), datetime(2026, 5, 30, tzinfo=UTC)
FIELDS = {"email": {"type": "string", "privacy": "personal", "identifies": "email"}, "at": "timestamp"}


def limit(cli, estate, name, namespace, id="shop.visit.made"):
    document = contract(
        id,
        topic=name,
        fields=FIELDS,
        sla={"retention": "90d"},
        dataset={"eventTime": "at", "namespace": namespace},
    )
    document["schema"][0]["physicalType"] = "table"
    del document["servers"]
    applied = cli("apply", write(estate.folder / f"{id}.yaml", document), "--yes")
    assert applied.code == 0, applied


@pytest.fixture
def visits(estate, cli):
    estate.sql(f"""CREATE TABLE visits (email text, at text);
        INSERT INTO visits VALUES ('{ANN}', '{OLD}'), ('{BOB}', '{OLD.isoformat()}'),
            ('{CY}', '{NEW}'), ('{CY}', NULL);""")
    limit(cli, estate, "visits", DB)


def test_expired_rows_are_previewed_then_deleted_unless_held(estate, visits):
    (expiry,) = plan_retention(estate.call).datasets
    assert (expiry.action, expiry.rows, expiry.cutoff[:10]) == ("delete", 2, "2026-03-03")
    estate.configure(rules=[{"datasets": "visits", "action": "keep", "reason": "Court order."}])
    assert apply_retention(estate.call).datasets[0].action == "keep"
    estate.configure(rules=[])
    keep_retention.function(estate.call)
    assert estate.rows("SELECT count(*) FROM visits") == [(4,)]
    assert apply_retention(estate.call).complete
    assert estate.rows("SELECT email FROM visits") == [(CY,), (CY,)]


def test_an_archive_loses_and_repeats_nothing_across_a_crash_and_is_erased_too(estate, visits, monkeypatch):
    estate.configure(rules=[{"datasets": "visits", "on_expiry": "archive", "archive": "lake"}])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SqlEraser, "erase", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        apply_retention(estate.call)
    estate.clock.advance("1d")
    keep_retention.function(estate.call)
    (archive,) = estate.lake.iterdir()
    assert (pq.read_table(archive)["email"].to_pylist(), estate.rows("SELECT count(*) FROM visits")) == (
        [ANN, BOB],
        [(2,)],
    )
    assert (estate.erase().status, traces(estate.lake)) == ("complete", [])
    assert pq.read_table(archive)["email"].to_pylist() == [BOB]


def test_delta_and_files_are_anonymised_or_deleted(estate, cli):
    write_deltalake(estate.lake / "visits", pa.table({"email": [ANN, BOB], "at": [OLD, NEW]}))
    (estate.lake / "visits.csv").write_text(f"email,at\n{ANN},{OLD:%F}\n{BOB},{NEW:%F}\n")
    limit(cli, estate, "visits", LAKE)
    limit(cli, estate, "visits.csv", LAKE, "shop.visit.listed")
    estate.configure(rules=[{"datasets": f"{LAKE}/visits", "on_expiry": "anonymise"}])
    assert apply_retention(estate.call).complete and traces(estate.lake) == []
    left = [
        row
        for file in DeltaTable(estate.lake / "visits").file_uris()
        for row in pq.read_table(file).to_pylist()
    ]
    assert sorted(left, key=lambda row: row["at"]) == [{"email": None, "at": OLD}, {"email": BOB, "at": NEW}]
    assert [one.rows for one in plan_retention(estate.call).datasets] == [0, 0]


def test_what_cannot_be_expired_opens_an_incident(estate, visits):
    estate.configure(rules=[{"datasets": "visits", "on_expiry": "delete", "age_field": "when"}])
    keep_retention.function(estate.call)
    assert "no column when" in list_incidents(estate.call).incidents[0].lines[0]


@pytest.mark.parametrize(("connection", "name"), [("shop", "seen"), ("lake", "seen"), ("lake", "seen.csv")])
def test_seconds_and_compact_dates_are_not_taken_for_1970(estate, connection, name):
    kept, old = [20260101, 1_767_225_600, 1_767_225_600_000], 1_000_000_000_000
    estate.sql(
        f"CREATE TABLE seen (at integer); INSERT INTO seen VALUES ({'), ('.join(map(str, [*kept, old]))})"
    )
    write_deltalake(estate.lake / "seen", pa.table({"at": [*kept, old]}))
    (estate.lake / "seen.csv").write_text("\n".join(map(str, ["at", *kept, old])))
    with Connections(estate.call) as connections, connections.opened(connection) as eraser:
        eraser.erase(name, Erasure((Change((Before("at", 1_700_000_000_000_000),)),)), None)
        assert sorted(int(row["at"]) for row in eraser.rows(name, None, ["at"])) == kept
