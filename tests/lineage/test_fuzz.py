"""Damaged events, from the reader to the fold and back out as answers."""

import gzip
import json

import pytest

from headwater.impact.reach import impact
from headwater.lineage.bus.messages import Interpreter, packed
from headwater.lineage.datasets import list_datasets
from headwater.lineage.edges import list_edges
from headwater.lineage.events.naming import without_credentials
from headwater.lineage.intake import ingest, rebuild
from headwater.lineage.runs import list_runs
from tests.lineage.test_corpus import corpus_events
from tests.support.events import STREAMING, copying, dataset_event, day, lifecycle, run_event, table
from tests.support.fuzzing import fuzz

INTERPRETER = Interpreter(b"key", ("*",), 1)
OWN = {
    "version": "1",
    "watermark": day(1),
    "offsets": [{"topic": "b", "partition": 0, "start": 1, "end": 5, "direction": "write", "schemas": [1]}],
    "quality": {"total": 5, "invalid": 1, "by_rule": {"r": 1}},
    "checks": {"fresh": "pass"},
}
LINKED = {"identifiers": [{"namespace": "hive://h", "name": "d.t", "type": "TABLE"}]}
EVENTS = [
    copying("copy", 1, b={"x": "a.x a.y"}),
    run_event("stream", 2, ["a"], ["b"], "RUNNING", run_facets={"headwater": OWN}, **STREAMING),
    run_event(
        "query", 3, ["a"], ["c"], sql={"query": "INSERT INTO c SELECT * FROM a", "dialect": "postgres"}
    ),
    run_event(
        "move", 4, [], [table("e", **lifecycle("RENAME", "c"))], run_facets={"errorMessage": {"message": "x"}}
    ),
    dataset_event(
        1, table("a", "x:int y:text", symlinks=LINKED, headwater={"label": "blue", "region": "eu"})
    ),
]


def test_events_are_refused_or_folded_and_can_be_read_back(call):
    fuzz(lambda event: ingest(call, [event]), EVENTS, cases=80)
    stored = list_edges(call, history=True)
    assert len(list_runs(call, limit=1000)) > 4 and impact(call, "postgres://db:5432/a").affected
    assert list_datasets(call)
    rebuild(call)
    assert list_edges(call, history=True) == stored


def test_real_producers_events():
    seeds = [event for event in corpus_events() if len(json.dumps(event)) < 12_000]
    fuzz(lambda event: is_explained(INTERPRETER.read_event(json.dumps(event).encode())), seeds)


def test_the_buses_messages():
    events = [json.dumps(event).encode() for event in EVENTS]
    fuzz(lambda body: is_explained(INTERPRETER.read_event(body)), [*events, gzip.compress(events[0])])
    facts = [packed(INTERPRETER.read_event(event), 1000) for event in events]
    fuzz(lambda body: is_explained(INTERPRETER.read_facts(body)), facts)


def is_explained(reading):
    assert reading.observation or "has a fault" not in reading.unreadable.cause, reading.unreadable.cause


@pytest.mark.parametrize(
    ("address", "kept"),
    [
        *((f"postgres://app:pa{mark}ss@db:5432/bank", "postgres://db:5432/bank") for mark in "/?;@:,"),
        ("jdbc:sqlserver://db:1433;user=app@corp;password=x", "jdbc:sqlserver://db:1433"),
        ("hdfs://node:8020/users/app@corp", "hdfs://node:8020/users/app@corp"),
        ("postgres://[::1]:5432/bank?user=app@corp", "postgres://[::1]:5432/bank"),
        ("abfss://raw@account.example.com/a:b@c", "abfss://raw@account.example.com/a:b@c"),
    ],
)
def test_a_password_that_was_not_escaped_is_still_removed(address, kept):
    assert without_credentials(address) == kept


def test_an_event_that_multiplies_its_inputs_by_its_outputs_or_columns_is_refused(call):
    inputs, schema = [f"i{n}" for n in range(600)], " ".join(f"c{n}:int" for n in range(600))
    crossed = run_event("crossed", 1, inputs, [f"o{n}" for n in range(600)])
    vague = run_event("vague", 1, inputs, [table("o", schema, {"c0": "i0.x"})])
    stated = copying("stated", 1, **{f"o{n}": {"x": f"i{n}.x"} for n in range(600)})
    refused = ingest(call, [crossed, vague, stated]).refused
    assert [one.index for one in refused] == [0, 1] and "360,000 edges" in refused[0].reason
    assert len(list_edges(call)) == 600
