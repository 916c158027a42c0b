import csv
import io
import json
from dataclasses import replace

import pytest

from headwater.access.principals import Principal
from headwater.catalog.exports import backlog
from headwater.catalog.exports.files import export_catalog
from headwater.catalog.exports.forwarding import forward, forward_due, forwarding_status
from headwater.config.access import AccessSettings
from headwater.config.exports import ExportSettings, Receiver
from headwater.config.secrets import Secret
from headwater.config.settings import Settings
from headwater.lineage.intake import rebuild
from headwater.model.errors import NotFound
from headwater.notifications.posting import FIRST_PAUSE
from tests.support.answering import answering
from tests.support.events import copying, dataset_event, job_event, run_event, send, table
from tests.support.receivers import web_receiver

MARQUEZ, DATAHUB = "/api/v1/lineage", "/openapi/openlineage/api/v1/lineage"
DOMAINS = AccessSettings(domains={"shop": ("b",)})


@pytest.fixture
def receiver():
    with web_receiver() as running:
        yield running


def sending_to(call, url, kind="marquez", **options):
    exports = ExportSettings({"other": Receiver(kind, url, **options)})
    return replace(call, settings=Settings(exports=exports, access=DOMAINS))


def chain(call):
    described = {
        "documentation": {"description": "=HYPERLINK(1)"},
        "ownership": {"owners": [{"name": "@ann"}]},
    }
    send(
        call,
        dataset_event(1, table("a", "x:int -y:text", **described)),
        dataset_event(1, table("b", "X:int")),
    )
    send(call, copying("load", 2, b={"x": "a.x"}), copying("secret-job", 3, hidden={"x": "b.x"}))


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_events_rebuild_the_same_graph_elsewhere(cli, tmp_path, monkeypatch):
    def graph():
        edges = cli("edges", "--format", "json").json
        between = (e for e in edges if e["source"]["field"] and e["target"]["type"] == "dataset")
        return {
            json.dumps([e["source"] | {"stated_as": 0}, e["target"] | {"stated_as": 0}, e["kind"]])
            for e in between
        }

    cli("demo", "--no-serve")
    original = graph()
    assert "Wrote" in cli("catalog", "export", "openlineage", "out").out
    assert "--force" in cli("catalog", "export", "openlineage", "out").err
    assert cli("catalog", "export", "openlineage", "out", "--force").code == 0
    assert "read.export" in cli("audit", "list").out
    monkeypatch.setenv("HEADWATER_HOME", str(tmp_path / "elsewhere"))
    assert cli("ingest", "out").code == 0
    assert graph() == original
    assert len(original) > 20


def test_amundsen_keys_join_and_cells_stay_text(call):
    chain(call)
    send(call, dataset_event(1, table("=s.t", "x:int")), dataset_event(1, table("=s/t", "x:int")))
    found = {name: rows(text) for name, text in export_catalog(call, "amundsen").files.items()}
    tables = ["{database}://{cluster}.{schema}/{name}".format(**row) for row in found["table.csv"]]
    columns = {
        "{database}://{cluster}.{schema}/{table_name}/{name}".format(**row) for row in found["col.csv"]
    }
    assert len(set(tables)) == len(tables) == 5
    assert {key for row in found["table_lineage.csv"] for key in row.values()} <= set(tables)
    (link,) = found["column_lineage.csv"]
    assert (
        set(link.values()) == {"postgres://db_5432.default/a/x", "postgres://db_5432.default/b/X"} <= columns
    )
    cells = {cell for listed in found.values() for row in listed for cell in row.values()}
    assert {"'=HYPERLINK(1)", "'@ann", "'-y", "'=s"} <= cells
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)


def test_atlas_entities_refer_only_to_earlier_files_and_declared_attributes(call):
    chain(call)
    written = export_catalog(call, "atlas").files
    inherited = {"qualifiedName", "name", "description", "owner", "inputs", "outputs"}
    types = json.loads(written.pop("typedefs.json"))["entityDefs"]
    declared = {one["name"]: inherited | {a["name"] for a in one["attributeDefs"]} for one in types}
    known, references = set(), 0
    for name in sorted(written):
        entities = json.loads(written[name])["entities"]
        for entity in entities:
            given = entity["attributes"]
            assert given.keys() <= declared[entity["typeName"]]
            related = entity.get("relationshipAttributes", {}).values()
            for reference in (*given.get("inputs", ()), *given.get("outputs", ()), *related):
                assert (reference["typeName"], reference["uniqueAttributes"]["qualifiedName"]) in known
                references += 1
        known |= {(entity["typeName"], entity["attributes"]["qualifiedName"]) for entity in entities}
    assert (len(known), references) == (3 + 3 + 2 + 1, 3 + 4 + 2)


@pytest.mark.parametrize("form", ["openlineage", "atlas", "amundsen"])
def test_an_export_holds_only_what_its_caller_sees(call, form):
    chain(call)
    analyst = replace(call, settings=Settings(access=DOMAINS)).by(Principal("ann", "consumer@shop"))
    export = export_catalog(analyst, form)
    assert (export.datasets, export.jobs) == (2, 1)
    assert not any(word in text for text in export.files.values() for word in ("hidden", "secret"))


def test_forwarding_sends_each_once_with_its_token(call, receiver, monkeypatch):
    monkeypatch.setenv("KEY", "s3cret")
    monkeypatch.setattr(backlog, "BATCH", 3)
    call = sending_to(call, receiver.url, token=Secret(env="KEY"))
    chain(call)
    assert forwarding_status(call)[0].waiting == 4
    forward_due.function(call)
    forward_due.function(call)
    events = receiver.taken(MARQUEZ)
    assert [(e.get("job") or e["dataset"])["name"] for e in events] == ["a", "b", "load", "secret-job"]
    assert events[2]["outputs"][0]["facets"]["columnLineage"]["fields"]["x"]["inputFields"][0]["name"] == "a"
    assert receiver.posts[0].headers["Authorization"] == "Bearer s3cret"
    assert forward(call, from_start=True)[0].sent == 4
    assert receiver.taken(MARQUEZ) == events * 2
    with pytest.raises(NotFound):
        forward(call, receiver.url)


def test_it_pauses_longer_after_each_failure_and_resumes_where_it_stopped(call, receiver, clock):
    call = sending_to(call, receiver.url)
    chain(call)
    receiver.statuses[MARQUEZ] = [200, 503, 302, 200, 400]
    for pause, posts in ((0, 2), (FIRST_PAUSE // 2, 2), (FIRST_PAUSE, 3), (FIRST_PAUSE, 3)):
        clock.instant += pause
        forward_due.function(call)
        assert len(receiver.posts) == posts
    (stopped,) = forwarding_status(call)
    assert (stopped.sent, stopped.waiting, stopped.error[:19]) == (1, 3, "b: It answered 302.")
    clock.instant += 2 * FIRST_PAUSE
    forward_due.function(call)
    (done,) = forwarding_status(call)
    assert (done.sent, done.waiting, done.error, done.last_refusal) == (3, 0, None, "load: It answered 400.")
    assert {post.path for post in receiver.posts} == {MARQUEZ}


def test_skip_passes_over_one_event_only(call, receiver):
    call = sending_to(call, receiver.url)
    chain(call)
    receiver.statuses[MARQUEZ] = 500
    (progress,) = forward(call, skip=True)
    assert (progress.refused, progress.waiting) == (1, 3)


def test_sql_that_resolves_later_is_sent_again(call, receiver):
    call = sending_to(call, receiver.url)
    send(call, job_event("copy", 2, ["a"], ["b"], sql={"query": "create table b as select * from a"}))
    forward_due.function(call)
    send(call, dataset_event(1, table("a", "x:int")))
    forward_due.function(call)
    last = receiver.taken(MARQUEZ)[-1]
    assert list(last["outputs"][0]["facets"]["columnLineage"]["fields"]) == ["x"]
    rebuild(call)
    forward_due.function(call)
    assert forwarding_status(call)[0].waiting == 0


def test_datahub_gets_only_runs_and_only_its_view(call, receiver):
    call = sending_to(call, receiver.url + DATAHUB, "datahub", sees="consumer@shop")
    chain(call)
    parent = {"parent": {"run": {"runId": "1"}, "job": {"namespace": "jobs", "name": "secret-job"}}}
    send(call, run_event("load", 4, state="FAIL", run_facets=parent))
    forward_due.function(call)
    events = receiver.taken(DATAHUB)
    assert [event["eventType"] for event in events] == ["COMPLETE"] * 3 + ["FAIL"]
    assert all(event["run"]["facets"]["processing_engine"]["name"] for event in events)
    assert not any(word in json.dumps(events) for word in ("hidden", "secret"))


def test_the_commands(cli, receiver, tmp_path):
    assert "exports.destinations" in cli("catalog", "forward").err
    config = tmp_path / "headwater.yaml"
    config.write_text(f"exports: {{destinations: {{m: {{kind: marquez, url: '{receiver.url}'}}}}}}")
    (tmp_path / "e.json").write_text(json.dumps(copying("load", 2, b={"x": "a.x"})))
    cli("ingest", "e.json")
    receiver.statuses[MARQUEZ] = [503]
    assert cli("catalog", "forward").code == 1
    assert "It answered 503" in cli("catalog", "status").out
    assert cli("catalog", "forward", "--format", "json").json[0]["sent"] == 1
    config.write_text(
        "exports: {destinations: {m: {kind: marquez, url: 'http://m.invalid', token: {env: K}}}}"
    )
    assert "only over https" in cli("catalog", "status").err


def test_forwarding_waits_as_long_as_it_is_asked_to(call):
    chain(call)
    with answering(429, {"Retry-After": "600"}) as (url, _):
        assert forward(sending_to(call, url))[0].retry_at == "2026-06-01T00:10:00Z"


def test_marquez_gets_only_namespaces_that_it_allows(call, receiver):
    send(call, dataset_event(1, table("a", "namespace:int", namespace="my lake (eu)")))
    forward(sending_to(call, receiver.url))
    (event,) = receiver.taken(MARQUEZ)
    assert event["dataset"]["namespace"] == "my_lake__eu_"


def test_datahub_is_not_sent_the_state_that_it_cannot_store(call, receiver):
    send(call, run_event("load", 1, ["a"], ["b"], state="OTHER"))
    forward(sending_to(call, receiver.url, "datahub"))
    assert [event["eventType"] for event in receiver.taken(DATAHUB)] == ["RUNNING"]
