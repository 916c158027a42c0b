import json
import shutil
import threading
from collections import Counter
from datetime import UTC, datetime
from itertools import count

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from sqlalchemy import select

from headwater.access.background import leased
from headwater.access.client import LocalClient
from headwater.incidents.operations import list_incidents
from headwater.lineage.identity.changes import swap_incarnation
from headwater.model.errors import Conflict, InvalidInput
from headwater.privacy.erasers.sql.eraser import SqlEraser
from headwater.privacy.saga import operations, records
from headwater.privacy.saga.following import follow
from headwater.privacy.saga.running import advance
from headwater.privacy.saga.stepping import begin_round, run_step
from headwater.signatures.index import erased_by
from headwater.store.outbox import events_after
from headwater.store.tables import metadata
from tests.support.erasure import ANN, BOB, CY, LAKE, source, store, traces, verdicts
from tests.support.events import DB

REFILL = ["DELETE FROM revenue", "INSERT INTO revenue SELECT sum(total) FROM orders"]


def with_lake(estate):
    (estate.lake / "list.csv").write_text(f"email\n{ANN}\n{BOB}\n")
    write_deltalake(estate.lake / "people", pa.table({"id": [7001, 7002], "email": [ANN, BOB]}))
    estate.sql("CREATE TABLE revenue AS SELECT sum(total) AS total FROM orders")
    estate.flow("people", id="customers:customer_id", email="customers:email")
    estate.flow("list.csv", email=[source("people:email", LAKE)])
    estate.flow("revenue", DB, total=[source("orders:total", subtype="AGGREGATION", masking=True)])
    estate.configure(rules=[{"datasets": "revenue", "action": "recompute", "statements": REFILL}])
    return estate


def incidents(estate):
    return [(one.kind, one.severity) for one in list_incidents(estate.call).incidents]


def test_sources_go_first_and_headwater_then_forgets(stored_estate, home, caplog):
    estate = with_lake(stored_estate)
    request = estate.start()
    order = [target.name for target in operations.show_erasure(estate.call, request).plan.targets]
    assert order.index("customers") < order.index("people") < order.index("list.csv")
    progress = estate.run(request)
    assert (progress.state, progress.status, progress.lookback_until[:10]) == (
        "watching",
        "complete",
        "2026-06-08",
    )
    assert (traces(estate.lake), estate.rows("SELECT * FROM revenue")) == ([], [(30,)])
    assert f"email={ANN}" in operations.reveal_identifiers(estate.call, request)[0]
    with estate.call.store.read() as db:
        everything = repr([db.execute(select(table)).all() for table in metadata.tables.values()])
    assert request in everything and ANN not in everything + caplog.text and traces(home.path) == []

    closed = estate.later(request, "7d")
    assert (closed.state, closed.status, closed.key_destroyed_at[:10]) == ("closed", "complete", "2026-06-08")
    assert not list((home.path / "keys").glob("erasure-*"))
    with pytest.raises(Conflict, match="destroyed"):
        operations.reveal_identifiers(estate.call, request)
    assert (
        erased_by(estate.call, f"email={ANN.upper()}")
        == erased_by(estate.call, "customer_id=7001")
        == [request]
    )
    assert erased_by(estate.call, f"email={BOB}") == []


class Crash(BaseException):
    pass


def test_a_crash_at_every_step_boundary_gives_the_same_end_state(estate, home, monkeypatch):
    """Each commit to the store is a boundary, and the process dies just before it, and just after."""
    with_lake(estate).configure(lookback="0s")
    estate.call.store.close()
    shutil.copytree(estate.folder, pristine := estate.folder.with_name(f"{estate.folder.name}-pristine"))
    armed = {}

    def crashing(original):
        def wrapper(*arguments):
            for happen in (lambda: None, lambda: original(*arguments)):
                happen()
                if next(armed["calls"]) == armed["at"]:
                    raise Crash

        return wrapper

    for owner, name in ((records, "save_step"), (records, "save_request"), (type(home), "destroy_key")):
        monkeypatch.setattr(owner, name, crashing(getattr(owner, name)))

    def end_state(crash_at):
        for path in list(estate.folder.iterdir()):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(pristine, estate.folder, dirs_exist_ok=True)
        armed.update(calls=count(), at=None)
        request, crashed = estate.start(), False
        armed.update(calls=count(), at=crash_at)
        try:
            estate.run(request)
        except Crash:
            crashed = True
        estate.clock.advance("1m")
        advance(estate.call, request)
        certificate = estate.certificate(request)
        estate.call.store.close()
        return crashed, (
            (
                certificate.state,
                certificate.status,
                traces(estate.folder),
                list((home.path / "keys").glob("erasure-*")),
            ),
            [(one.name, one.rows_found, one.query, one.bytes) for one in certificate.stores],
            [
                estate.rows(f"SELECT * FROM {name}")
                for name in ("customers", "orders", "order_items", "revenue")
            ],
            (estate.lake / "list.csv").read_text(),
            len(list((estate.lake / "people" / "_delta_log").glob("*.json"))),
        )

    _, expected = end_state(None)
    assert expected[0] == ("closed", "complete", [], [])
    for boundary in count():
        crashed, state = end_state(boundary)
        assert state == expected, boundary
        if not crashed:
            break
    assert boundary > 40


def test_workers_share_a_request_and_each_step_runs_once(stored_estate, monkeypatch):
    estate, erased, erase = stored_estate, Counter(), SqlEraser.erase
    monkeypatch.setattr(
        SqlEraser, "erase", lambda self, at, *rest: (erased.update([at]), erase(self, at, *rest))
    )
    request = estate.start()
    workers = [threading.Thread(target=advance, args=(estate.call, request)) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert (estate.run(request).status, set(erased.values()), len(erased)) == ("complete", {1}, 3)


def test_a_step_waits_for_another_requests_lease_and_outlives_a_dead_holder(estate):
    request = estate.start()
    with leased(estate.call.store, "place:shop:orders"):
        advance(estate.call, request)
        assert estate.rows("SELECT count(*) FROM orders") == [(3,)]
        estate.clock.advance("31s")
        assert estate.run(request).status == "complete"


def test_a_store_that_is_down_backs_off_alerts_and_is_finished_later(estate):
    with_lake(estate)
    request = estate.start()
    estate.lake.rename(away := estate.folder / "away")
    progress = estate.run(request)
    assert [step.attempts for step in progress.steps if step.state == "stuck"] == [4, 4]
    assert verdicts(estate.certificate(request), "people") == ("unknown", "unknown")
    assert (progress.status, incidents(estate)) == ("incomplete", [("erasure-stuck", "P2")])
    for duration, severity in (("24d", "P2"), ("7d", "P1")):
        assert estate.later(request, duration).state == "running"
        assert ("erasure-deadline", severity) in incidents(estate)
    assert operations.list_erasures(estate.call)[0].overdue
    away.rename(estate.lake)
    assert (estate.later(request).status, incidents(estate), traces(estate.lake)) == ("complete", [], [])


def test_a_caller_who_does_the_work_is_shown_each_step(estate):
    shown = []
    follow(LocalClient(estate.call), estate.start(), print, wait=False, show=shown.append)
    assert {f"{stage}: {DB}/customers" for stage in ("change", "purge", "verify")} <= set(shown)


def test_late_rows_are_erased_and_aggregates_recomputed_again(estate):
    request = with_lake(estate).erase().request
    estate.sql(
        "INSERT INTO orders VALUES (9, 7001, 500); INSERT INTO order_items VALUES (9, 'tea');"
        + ";".join(REFILL)
    )
    write_deltalake(
        estate.lake / "people", pa.table({"id": [7001], "email": ["changed@example.com"]}), mode="append"
    )
    (estate.lake / "list.csv").write_text(f"email\n{BOB}\nchanged@example.com\n")
    certificate = estate.later(request)
    assert (certificate.status, store(certificate, "orders").rows_found) == ("complete", 3)
    assert (estate.rows("SELECT * FROM order_items"), estate.rows("SELECT * FROM revenue")) == (
        [(3, "tea")],
        [(30,)],
    )
    assert traces(estate.lake, "changed@") == []
    untouched = estate.database.stat().st_mtime_ns
    assert (estate.later(request).rounds, estate.database.stat().st_mtime_ns) == (3, untouched)


def test_a_blue_green_swap_in_mid_request_misses_nothing(estate):
    request = with_lake(estate).start()
    shutil.copytree(estate.lake / "people", estate.lake / "people_v2")
    swap_incarnation(estate.call, f"{LAKE}/people", f"{LAKE}/people_v2")
    assert (estate.run(request).status, traces(estate.lake)) == ("complete", [])
    assert verdicts(estate.certificate(request), "people_v2") == ("none", "none")


def test_a_dataset_that_comes_up_later_is_touched_only_once_confirmed(estate):
    request = estate.erase().request
    (file := estate.lake / "new.csv").write_text(f"email\n{ANN}\n")
    estate.flow("new.csv", email="customers:email")
    certificate = estate.later(request)
    assert (certificate.status, store(certificate, "new.csv").action, traces(file)) == (
        "incomplete",
        "manual",
        [str(file)],
    )
    operations.recheck_erasure(estate.call, request, ["new.csv"])
    assert (estate.run(request).status, traces(file)) == ("complete", [])


def test_a_hold_that_is_lifted_later_does_not_widen_the_request(estate):
    estate.configure(rules=[{"datasets": "order_items", "action": "keep", "reason": "Audit."}])
    request = estate.erase().request
    estate.configure(rules=[])
    assert estate.later(request).status == "incomplete"
    assert estate.rows("SELECT count(*) FROM order_items") == [(4,)]


def test_a_newcomer_with_the_same_address_holds_the_lookback(estate):
    request = estate.erase().request
    estate.sql(f"INSERT INTO customers VALUES (8000, '{ANN}', 'Another Ann', NULL)")
    assert (estate.later(request).state, incidents(estate)) == ("held", [("erasure-stuck", "P2")])
    assert operations.cancel_erasure(estate.call, request).state == "cancelled"
    assert (estate.rows("SELECT count(*) FROM customers"), erased_by(estate.call, f"email={ANN}")) == (
        [(3,)],
        [],
    )
    assert incidents(estate) == []


def test_a_manual_task_reaches_its_owner_and_counts_only_once_attested(estate):
    estate.flow("crm.contacts", "mysql://crm", email="customers:email")
    estate.job(
        "make-crm.contacts",
        [],
        [
            {
                "namespace": "mysql://crm",
                "name": "crm.contacts",
                "facets": {"ownership": {"owners": [{"name": "sales"}]}},
            }
        ],
        2,
    )
    certificate = estate.erase()
    with estate.call.store.read() as db:
        (task,) = (event for event in events_after(db, 0) if event.kind == "erasure.task")
    assert (certificate.status, task.detail["notice"]["to"]) == ("incomplete", ["sales"])
    with pytest.raises(InvalidInput, match="holds the person's email"):
        operations.attest_task(estate.call, certificate.request, "contacts", f"Removed {ANN}")
    operations.attest_task(estate.call, certificate.request, "contacts", "Sales removed the contact.")
    done = estate.later(certificate.request, "1s")
    assert (done.status, verdicts(done, "crm.contacts")) == ("complete", ("attested", "unknown"))


def test_a_request_cannot_run_without_its_key(estate, home):
    request = estate.start()
    (home.path / "keys" / f"erasure-{request}").unlink()
    assert estate.run(request).status == "incomplete"
    assert "same keys" in list_incidents(estate.call).incidents[0].lines[0]


def test_a_service_is_asked_with_a_signature_and_then_asked_again(estate, monkeypatch):
    from standardwebhooks import Webhook

    from tests.support.receivers import web_receiver

    secret, held = "whsec_c2VjcmV0LW9mLXRoZS1zZXJ2aWNl", [{"customer_id": 7001}, {"customer_id": 7002}]
    monkeypatch.setenv("CRM_SECRET", secret)

    def answer(body):
        found = [row for row in held if any(str(row[m["field"]]) in m["values"] for m in body["match"])]
        if body["action"] == "delete":
            held[:] = [row for row in held if row not in found]
        return json.dumps({"rows": found}).encode()

    with web_receiver() as receiver:
        receiver.answer = answer
        estate.configure(
            {
                "crm": {
                    "kind": "webhook",
                    "url": receiver.url,
                    "secret": {"env": "CRM_SECRET"},
                    "identifiers": ["customer_id"],
                }
            }
        )
        request = estate.start()
        receiver.statuses["/"] = [503, 202]
        assert (estate.run(request).status, held) == ("complete", [{"customer_id": 7002}])
    assert verdicts(estate.certificate(request), "crm") == ("none", "unknown")
    post = receiver.posts[-1]
    sent = Webhook(secret).sign(
        post.headers["webhook-id"],
        datetime.fromtimestamp(int(post.headers["webhook-timestamp"]), UTC),
        post.body.decode(),
    )
    assert (post.json["action"], post.headers["webhook-signature"]) == ("find", sent)


PLUGIN = """
from headwater import Eraser, EraserDescription
class Memory(Eraser):
    held = [{"email": "%s"}, {"email": "%s"}]
    def __init__(self, greeting): assert greeting == "hello"
    def describe(self, location): return EraserDescription()
    def rows(self, location, match, fields, limit=None):
        return (row for row in self.held if match is None or any(one.holds(row[one.field]) for one in match))
    def erase(self, location, erasure, journal):
        self.held[:] = [row for row in self.held if not erasure.is_due(row)]
"""


def test_an_installed_plugin_erases_its_own_kind_of_store(estate, monkeypatch):
    (info := estate.folder / "site" / "memory-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: memory\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[headwater.erasers]\nmemory = memory_eraser:Memory\n")
    (info.parent / "memory_eraser.py").write_text(PLUGIN % (ANN, CY))
    monkeypatch.syspath_prepend(info.parent)
    estate.configure(
        {
            "cache": {
                "kind": "plugin",
                "plugin": "memory",
                "namespace": "memory://",
                "options": {"greeting": "hello"},
            }
        }
    )
    estate.flow("sessions", "memory://", email="customers:email")
    assert verdicts(estate.erase(), "sessions") == ("none", "unknown")
    assert __import__("memory_eraser").Memory.held == [{"email": CY}]


def test_steps_asked_for_one_at_a_time_repeat_no_effect(estate, monkeypatch):
    erased, erase = Counter(), SqlEraser.erase
    monkeypatch.setattr(
        SqlEraser, "erase", lambda self, at, *rest: (erased.update([at]), erase(self, at, *rest))
    )
    request = estate.start()
    view = begin_round(estate.call, request)
    # Out of turn, a step waits.
    assert not run_step(estate.call, request, view.round, "change", view.targets[-1]) and not erased
    for _ in range(2):
        for stage in ("change", "purge", "verify"):
            for target in view.targets:
                assert all(run_step(estate.call, request, view.round, stage, target) for _ in range(2))
        assert run_step(estate.call, request, view.round, "end")
    assert (estate.certificate(request).status, list(erased.values())) == ("complete", [1, 1, 1])
    assert begin_round(estate.call, request).round is None
