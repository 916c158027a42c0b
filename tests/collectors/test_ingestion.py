"""`ingest` of files as people save them."""

import gzip
import json
import os
from pathlib import Path

import pytest

from headwater.access.client import LocalClient
from headwater.collectors import event_files
from headwater.collectors.ingestion import Ingestion
from headwater.collectors.querylogs import reading
from tests.support.events import copying
from tests.support.query_logs import csvlog

EVENTS = [copying("j", 1, b={"x": "a.x"}), copying("k", 1, c={"é": "b.x"})]
LINES = "\n".join(json.dumps(event, ensure_ascii=False) for event in EVENTS) + "\n"
FORMS = {
    "crlf.jsonl": f"\n{LINES}\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.JSONL": LINES.encode("utf-16"),
    "packed.ndjson.gz": gzip.compress(LINES.encode()),
    "array.json": json.dumps(EVENTS, indent=2).encode("utf-16"),
    "array.jsonl": json.dumps(EVENTS, indent=2).encode(),
    "lines.json": LINES.encode(),
    "one-after-another.json": "\n".join(json.dumps(event, indent=2) for event in EVENTS).encode(),
    "events.log": LINES.encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_like_a_clean_file(cli, name):
    Path(name).write_bytes(FORMS[name])
    assert cli("ingest", name).code == 0
    assert [edge["target"]["field"] for edge in cli("edges", "--format", "json").json] == ["x", "é"]


@pytest.mark.parametrize("name", ["events.jsonl", "events.json"])
def test_unreadable_events_are_named_by_line_and_the_rest_go_in(cli, name):
    first, second = LINES.splitlines()
    Path(name).write_text("\n".join([first, first[:50], '{"eventTime": "x"}', "{" + '"a":{' * 5000, second]))
    ran = cli("ingest", name, "--format", "json")
    assert (ran.code, ran.json["new"]) == (1, 2)
    assert sorted((f["file"], f["line"]) for f in ran.json["findings"]) == [(name, 2), (name, 3), (name, 4)]


def test_an_unreadable_statement_is_named_by_line_and_a_table_level_one_says_so(cli):
    Path("a.sql").write_text(
        "CREATE VIEW v AS SELECT * FROM unknown;\n\nSELEC (;\nCREATE VIEW w AS SELECT x FROM t;"
    )
    ran = cli("ingest", "a.sql", "--format", "json")
    assert ran.code == 1
    assert sorted((f["line"], f["rule"]) for f in ran.json["findings"]) == [
        (1, "sql-table-level"),
        (3, "sql-unreadable"),
    ]
    assert len(cli("edges", "--format", "json").json) == 2


def test_migrations_apply_in_the_order_of_their_numbers_however_they_arrive(cli):
    files = {
        "V10.sql": "ALTER TABLE t RENAME COLUMN b TO c",
        "V2.sql": "ALTER TABLE t ADD COLUMN b int",
        "V1.sql": "CREATE TABLE t (a int)",
    }
    for name, text in files.items():
        Path(name).write_text(text)
        cli("ingest", name, "--dialect", "postgres")
    assert [field["path"] for field in cli("dataset", "show", "t", "--format", "json").json["fields"]] == [
        "a",
        "c",
    ]


def test_an_empty_file_is_pointed_out(cli):
    Path("events.jsonl").touch()
    assert "events.jsonl: warning: This file is empty." in cli("ingest", "events.jsonl").out


def test_a_missing_path_or_an_empty_folder_stores_nothing(cli):
    Path("events.jsonl").write_text(LINES)
    Path("empty").mkdir()
    assert [cli("ingest", *paths).code for paths in (["events.jsonl", "gone"], ["empty"])] == [2, 2]
    assert cli("edges", "--format", "json").json == []


def test_a_document_is_given_up_on_after_a_hundred_broken_values(cli):
    Path("events.json").write_text("[\n" + '  {"a": x},\n' * 500 + "]")
    assert "read only to line 101" in cli("ingest", "events.json", "--format", "json").out


@pytest.mark.parametrize("name", ["events.json", "events.json.gz"])
def test_a_document_past_the_limit_is_refused(cli, monkeypatch, name):
    monkeypatch.setattr(event_files, "MAX_DOCUMENT_MEGABYTES", 1)
    Path(name).write_bytes((gzip.compress if name.endswith("gz") else bytes)(b"[" + b" " * 1_000_000))
    assert "larger than 1 MB" in cli("ingest", name).out


def test_only_the_first_faults_of_a_file_are_listed(cli):
    Path("events.jsonl").write_text("x\n" * 250 + LINES)
    report = cli("ingest", "events.jsonl", "--format", "json").json
    assert (report["refused"], report["new"], len(report["findings"])) == (250, 2, 101)
    assert report["findings"][-1]["message"] == "150 more events cannot be read."


def test_a_folder_that_cannot_be_listed_is_named(cli, monkeypatch):
    Path("all/closed").mkdir(parents=True)
    Path("all/events.jsonl").write_text(LINES)

    def listing(path, scandir=os.scandir):
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", listing)
    ran = cli("ingest", "all")
    assert (ran.code, "all/closed cannot be read" in ran.out, "2 new events" in ran.out) == (1, True, True)


def test_progress_is_told_within_a_long_log(call, monkeypatch):
    monkeypatch.setattr(reading, "_BATCH_RECORDS", 2)
    Path("db.csv").write_text(csvlog("SELECT a FROM t") * 5)
    told = []
    Ingestion(LocalClient(call), progress=lambda so_far: told.append(so_far.logs[0].records)).run(
        [Path("db.csv")]
    )
    assert told == [2, 4]
