"""Pruning removes runs, and nothing that the graph ever held."""

import os
import random

import pytest
from sqlalchemy import select

from headwater.lineage import tables
from headwater.lineage.fold.offsets import writers_of
from headwater.lineage.intake import ingest, rebuild
from headwater.lineage.pruning import prune as pruning
from headwater.lineage.pruning.horizon import horizon_of
from headwater.lineage.pruning.prune import prune
from headwater.lineage.runs import list_runs
from headwater.model.errors import InvalidInput
from headwater.model.names import Name
from headwater.model.time import DAY, HOUR, format_instant, parse_instant
from tests.support.clock import Clock
from tests.support.events import (
    DB,
    STREAMING,
    arrows,
    copying,
    dataset_event,
    job_event,
    lifecycle,
    run_event,
    table,
)

START = parse_instant("2025-01-01T00:00:00Z")


@pytest.fixture
def clock():
    return Clock("2040-01-01T00:00:00Z")


def hour(number):
    return format_instant(START + int(number * HOUR))


def hourly(count, source="a.x", start=0):
    return [copying("load", hour(n), b={"x": source}) for n in range(start, start + count)]


def rows(call, table):
    columns = [column for column in table.c if column.name != "seq"]
    with call.store.read() as db:
        return sorted(map(tuple, db.execute(select(*columns))), key=repr)


def history(call):
    return [rows(call, one) for one in (tables.edges, tables.schema_versions, tables.descriptions)]


def test_repeats_go_and_each_change_stays_on_both_clocks(call):
    for events in (hourly(500), hourly(500, "a.y", 500)):
        ingest(call, events)
    before, logged = history(call), rows(call, tables.observations)
    planned = prune(call, hour(900))
    assert rows(call, tables.observations) == logged

    assert prune(call, hour(900), True) == planned and planned.runs == planned.events > 880
    assert len(rows(call, tables.observations)) == len(rows(call, tables.claims)) == 1000 - planned.runs
    assert len([run for run in list_runs(call, limit=1000) if run.started_at >= hour(900)]) == 100
    assert prune(call, hour(900), True).events == 0
    rebuild(call)
    assert history(call) == before
    assert [arrows(call, as_of=hour(n)) for n in (499, 500)] == [["a.x > b.x"], ["a.y > b.x"]]


def test_heartbeats_go_with_their_offsets_and_a_deployment_stays(call):
    def heartbeat(n):
        written = {"topic": "b", "start": n, "end": n + 1, "direction": "write"}
        own = {"headwater": {"version": "1" if n < 30 else "2", "offsets": [written]}}
        return run_event("stream", hour(n), ["a"], ["b"], "RUNNING", "one", own, **STREAMING)

    ingest(call, [heartbeat(n) for n in range(100)])
    assert (prune(call, hour(90), True).events, len(rows(call, tables.written_offsets))) == (87, 13)
    with call.store.read() as db:
        kept = [n for n in range(100) if writers_of(db, {Name(DB, "b").id}, 0, n)]
    assert kept == [0, 29, 30, *range(90, 100)]


def test_a_change_reported_late_lasts_at_most_a_week_too_long(call):
    ingest(call, hourly(600))
    prune(call, hour(600), True)
    ingest(call, [copying("load", hour(200.5), b={"x": "a.late"})])
    assert [arrows(call, as_of=hour(n)) for n in (201, 201 + 7 * 24)] == [["a.late > b.x"], ["a.x > b.x"]]


def test_a_late_event_that_overtakes_the_plan_stops_it(call, monkeypatch):
    ingest(call, hourly(50))
    steps = pruning._steps

    def overtaken(plan):
        ingest(call, [copying("load", hour(20.5), b={"x": "a.late"})])
        return steps(plan)

    monkeypatch.setattr(pruning, "_steps", overtaken)
    assert prune(call, hour(50), True).events == 0 and len(rows(call, tables.observations)) == 51


def test_the_command_shows_first_goes_through_every_job_and_states_the_horizon(call, cli, monkeypatch):
    monkeypatch.setattr(pruning, "_SUBJECTS_PER_CALL", 2)
    ingest(call, [copying(job, hour(n), b={"x": "a.x"}) for job in "pqrst" for n in range(10)])
    assert "would remove 40 events" in cli("prune", "--before", "2025-02-01").out
    assert cli("prune", "--before", "2025-02-01", "--yes", "--format", "json").json["runs"] == 40
    assert "nothing to prune" in cli("prune", "--before", "2025-01-15", "--yes").out
    with call.store.read() as db:
        assert horizon_of(db) == START + 31 * DAY
    assert cli("audit", "verify").code == 0
    with pytest.raises(InvalidInput, match="in the future"):
        prune(call, "2050-01-01")


def test_a_worker_prunes_by_the_setting_and_answers_say_what_is_gone(call, cli, home):
    ingest(call, hourly(50))
    (home.folder() / "headwater.yaml").write_text("lineage: {keep_runs: 30d}")
    assert cli("worker", "--once").code == 0
    assert len(rows(call, tables.observations)) == 2
    early, late = (cli("why", "b", "--since", since, "--format", "json").json for since in (hour(0), "1d"))
    assert (early["complete"], late["complete"], late["horizon"]) == (False, True, None)
    assert "were pruned" in cli("why", "b", "--since", hour(0)).out
    assert "were pruned" in cli("kafka", "origin", "b", "--partition", 0, "--offset", 1).out


def eventful_years(chance):
    """Jobs that mostly repeat themselves, and now and then change, fail, drop a table or fall silent."""
    events, source, outputs, columns, at = [], "a.x", ["b", "c"], "x:int", 0
    for number in range(110):
        at += chance.choice((5, 5, 20, 20, 40, 150)) if chance.random() < 0.97 else 2500
        if chance.random() < 0.06:
            source = chance.choice(("a.x", "a.y", "d.x"))
        if chance.random() < 0.04:
            outputs = chance.choice((["b"], ["c"], ["b", "c"]))
        if chance.random() < 0.05:
            columns = chance.choice(("x:int", "x:int y:int"))
            events.append(dataset_event(1, table("a", columns)) | {"eventTime": hour(at - 1)})
        if chance.random() < 0.04:
            dropped = table(chance.choice("abce"), **lifecycle("DROP"))
            events.append(run_event("dropper", hour(at - 2), [], [dropped]))
        read, run = [source.partition(".")[0]], f"run{number}"
        made = [table(name, columns, {"x": source}) for name in outputs]
        owned = {"documentation": {"description": f"since {number // 40}"}}
        ending = "COMPLETE" if chance.random() < 0.9 else "FAIL"
        sql = {"sql": {"query": f"INSERT INTO e SELECT * FROM {read[0]}"}}
        events += [
            run_event("batch", hour(at), read, made if chance.random() < 0.5 else [], "START", run),
            run_event("batch", hour(at + chance.choice((0, 1, 7))), read, made, ending, run, **owned),
            run_event("stream", hour(at), read, ["s"], "RUNNING", f"life{number // 9}", **STREAMING),
            run_event("query", hour(at), read, ["e"], run=run, **sql),
            job_event("design", hour(at), read, made),
        ]
    for _ in range(chance.choice((0, 10, 40))):
        taken = chance.randrange(len(events))
        events.insert(taken + chance.choice((3, 20, 300)), events.pop(taken))
    return events, at


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("seed", range(int(os.environ.get("HEADWATER_HISTORIES", 3))))
def test_rebuilding_after_pruning_gives_every_version_that_there_was(call, seed):
    chance = random.Random(seed)
    events, end = eventful_years(chance)
    total, later = len(events), events[-40:]
    del events[-40:]
    while events:
        size = chance.choice((1, 1, 4, 30))
        assert ingest(call, events[:size]).refused == []
        del events[:size]
    before = history(call)
    assert prune(call, hour(end * 0.9), True).events > total // 10
    claims = rows(call, tables.claims)
    rebuild(call)
    assert history(call) == before and rows(call, tables.claims) == claims

    prune(call, hour(end), True)
    ingest(call, later)
    carried_on = history(call)
    rebuild(call)
    assert history(call) == carried_on
