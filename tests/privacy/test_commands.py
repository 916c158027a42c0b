import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from headwater import Headwater
from headwater.cli.erase import identifiers_in
from headwater.demo.records import customers
from headwater.privacy.plan.people import people_named
from tests.support.erasure import traces
from tests.support.server import running_server

FIRST, SECOND, THIRD, FOURTH = (customer["email"] for customer in customers()[:4])


@pytest.fixture
def data(cli, home):
    assert cli("demo", "--no-serve").code == 0
    return home.path / "demo" / "data"


def test_the_demo_erases_one_of_its_customers(data, home):
    with closing(sqlite3.connect(data / "warehouse.db")) as db:
        assert db.execute("SELECT count(*) FROM customers").fetchone() == (239,)
    assert traces(home.path, FIRST) == [] and len(traces(data, SECOND)) >= 4


def test_the_demo_leaves_a_configuration_of_the_users_own_alone(cli, home):
    Path("headwater.yaml").write_text("privacy: {lookback: 1d}\n")
    assert "Left out" in cli("demo", "--no-serve").out
    assert cli("erasure", "list", "--format", "json").json == []


def test_from_a_plan_to_a_certificate_that_is_checked_offline(data, cli, home, monkeypatch):
    located = cli("locate", f"email={SECOND}", "--output", "subject.json")
    assert "raw.payments" in located.out and Path("subject.json").stat().st_mode & 0o077 == 0
    held = {one["name"]: one["rows"] for one in json.loads(Path("subject.json").read_text())["datasets"]}
    assert held["newsletter.csv"] == [{"email": SECOND, "country": "FR"}]

    plan = cli("erase", f"email={SECOND}", "--format", "json").json
    assert "Nothing was changed" in cli("erase", f"email={SECOND}").out and traces(data, SECOND)
    assert "holds the person's email" in cli("erase", f"email={SECOND}", "--yes", "--reference", SECOND).err
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(f"email={SECOND}\r\n\r\nEMAIL={THIRD}\r\n".encode("utf-16")))
    )
    hold = "fraud.alert.raised=<script>alert(1)</script>"
    done = cli("erase", "-", "--yes", "--wait", "--hold", hold, "--format", "json")
    assert (done.code, done.json["status"], traces(data, SECOND), traces(data, THIRD)) == (
        0,
        "complete",
        [],
        [],
    )
    request, key = done.json["request"], cli("erasure", "key").out.strip()
    assert (
        plan["digest"]
        and request in cli("erasure", "list").out
        and "watching" in cli("erasure", "show", request).out
    )
    assert request in cli("privacy", "erased", f"email={THIRD}").out

    for name in ("proof.json", "proof.html"):
        cli("erasure", "certificate", request, "--output", name)
    assert (
        "&lt;script&gt;" in Path("proof.html").read_text() and "<script" not in Path("proof.html").read_text()
    )
    monkeypatch.setenv("HEADWATER_HOME", "nowhere")
    for file in (Path("proof.json"), Path("proof.html")):
        text = file.read_text()
        assert SECOND not in text and cli("erasure", "verify", file, "--key", key).code == 0
        assert cli("erasure", "verify", file, "--key", "0" * 64).code == 1
        file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        assert cli("erasure", "verify", file, "--key", key).code == 0
        file.write_text(text.replace("ten years", "two years"))
        assert "was changed" in cli("erasure", "verify", file, "--key", key).out
    assert cli("erasure", "verify", "subject.json").code == 2 and not Path("nowhere").exists()


def test_a_server_carries_a_request_out_and_logs_nobody(data, cli, home, monkeypatch):
    with running_server() as server, Headwater(url=server.url) as headwater:
        done = headwater.erase(f"email={FOURTH}")
        assert (done.status, headwater.certificate(done.id).certificate["people"]) == ("complete", 1)
        monkeypatch.setenv("HEADWATER_URL", server.url)
        assert cli("erase", "email=*", "--yes").code == 2
        for command in ("privacy classes", "privacy scan --index", "privacy retention", "privacy rotate-key"):
            assert cli(*command.split()).code == 0, command
    assert traces(home.path.parent, FOURTH) == []


@pytest.mark.parametrize(
    "line", ['"email={}",,', "email=\u202a{}\u200b", "\ufeffEmail = '{}';", "email=“{}”"]
)
def test_an_identifier_is_read_as_it_is_pasted_or_saved(monkeypatch, line):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"# March\n{line.format(FIRST)}".encode())))
    ((known,),) = people_named(identifiers_in(["-"]), None)
    assert known.identifier == ("email", FIRST)


@pytest.mark.parametrize("line", ["email=<{}>", "email=mailto:{}", "{}", "customer_id=1 email={}"])
def test_one_that_would_match_nobody_is_refused_by_its_line(cli, monkeypatch, line):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"id=1\n\n{line.format(FIRST)}".encode())))
    ran = cli("erase", "-")
    assert ran.code == 2 and "Line 3 of standard input" in ran.err and FIRST not in ran.err
