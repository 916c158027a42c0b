"""The same questions, asked of the store and of a real JanusGraph."""

import random
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from headwater.access.background import leased
from headwater.config.graph import CacheSettings, GraphSettings
from headwater.impact.reach import impact, trace
from headwater.lineage.datasets import list_datasets
from headwater.lineage.edges import list_edges
from headwater.lineage.identity.changes import swap_incarnation
from headwater.lineage.intake import ingest, rebuild
from headwater.lineage.janus import copying
from headwater.lineage.janus.gremlin import Gremlin
from headwater.model.errors import HeadwaterError, Unavailable
from headwater.model.time import format_instant, now
from headwater.privacy.classes.scanning import scan
from headwater.signatures.index import rotate_keys
from tests.support.clock import Clock
from tests.support.erasure import ANN, LAKE, Estate
from tests.support.events import copying as run
from tests.support.events import dataset_event, day, lifecycle, send, table
from tests.support.janusgraph import running_janusgraph
from tests.support.needs import ROOT, corpus, wait_until


@pytest.fixture(scope="module")
def janus():
    with running_janusgraph() as server:
        yield server


def through(call, janus=None, wait="300s"):
    graph = janus and GraphSettings(janus.url, wait=wait)
    return replace(call, settings=changed(call.settings, graph=graph, cache=CacheSettings(megabytes=0)))


def caught_up(call):
    failures = []

    def is_done():
        try:
            return copying.copy_some(call, 100)
        except HeadwaterError as error:
            # The first try after a restart meets the old connection.
            failures.append(error)
            assert len(failures) < 4, failures[0].__cause__
            time.sleep(2.1)

    wait_until(is_done, "the copy", 600)


@pytest.fixture
def clock():
    """Each store is made at another time, as real ones are, which is how the graph tells them apart."""
    return Clock(format_instant(now()))


@pytest.fixture
def asked(monkeypatch):
    """The scripts that were run."""
    scripts, original = [], Gremlin.run
    monkeypatch.setattr(
        Gremlin, "run", lambda self, name, *a, **k: (scripts.append(name), original(self, name, *a, **k))[1]
    )
    return scripts


def assert_alike(call, janus, questions):
    for question, *arguments, when in questions:
        assert question(through(call, janus), *arguments, **when) == question(
            through(call), *arguments, **when
        )


def test_late_events_give_the_same_answers_on_both_clocks(call, janus, clock, asked):
    chance, moments = random.Random(3), []
    for _ in range(6):
        for _ in range(12):
            made, read = chance.sample(range(8), 2)
            send(
                call,
                run(
                    f"job{made}",
                    chance.randint(1, 20),
                    **{f"t{made}": {chance.choice("xy"): f"t{read}.{chance.choice('xy')}"}},
                ),
            )
        moments.append(format_instant(clock() + 1_000_000))
        clock.advance("1h")
        caught_up(through(call, janus))
    swap_incarnation(call, "t1", "t2", at=day(10))
    times = [
        {},
        *({"as_of": day(n)} for n in (3, 12)),
        *({"known_at": m, "as_of": day(15)} for m in moments[::2]),
    ]
    assert_alike(
        call,
        janus,
        [
            (ask, name, field, when)
            for ask in (impact, trace)
            for name in ("t0", "t1")
            for field in (None, "x")
            for when in times
        ],
    )
    assert asked.count("edges") > 50
    assert janus.ask("g.E().hasLabel('flows_to').count()")[0] >= len(list_edges(call, history=True))
    caught_up(through(call, janus))
    incarnations = "g.V().has('dataset', 'name', name).outE('has_incarnation')"
    incarnations += ".has('active', active).inV().values('name')"
    assert [janus.ask(incarnations, name="t2", active=active) for active in (True, False)] == [["t2"], ["t1"]]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_the_corpus_gives_the_same_answers_also_after_either_is_rebuilt(call, janus, cli):
    cli("ingest", *(path for path in corpus("openlineage").iterdir() if path.is_dir()))
    send(call, run("odd", 1, **{"x');g.V().drop()//${1}": {'"y': "t.x"}}))
    names = [f"{one.namespace}/{one.name}" for one in list_datasets(call)]
    questions = [(impact, name, {}) for name in names]
    assert len(questions) > 20
    assert_alike(call, janus, questions)
    count = janus.ask("g.E().hasLabel('flows_to').count()")
    for again in (lambda: rebuild(call), lambda: copying.sync_graph(through(call, janus), True)):
        again()
        assert_alike(call, janus, questions[::3])
        assert janus.ask("g.E().hasLabel('flows_to').count()") == count


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_a_graph_that_lags_or_is_killed_costs_no_answer_and_no_edge(call, janus, monkeypatch):
    monkeypatch.setattr(copying, "BATCH", 20)
    send(call, run("first", 1, t1={"x": "t0.x"}))
    caught_up(through(call, janus))
    ingest(call, [run(f"job{n}", 1, **{f"t{n}": {"x": f"t{n // 2}.x"}}) for n in range(2, 400)])
    expected = impact(through(call), "t0", "x")
    with leased(call.store, copying.LEASE):
        lagging = impact(through(call, janus, "1s"), "t0", "x")
    assert changed(lagging, notes=[]) == expected and "lags by 398 edges" in lagging.notes[0]

    def copy_until_killed():
        with suppress(HeadwaterError):
            copying.copy_some(through(call, janus), 1000)

    (writer := threading.Thread(target=copy_until_killed)).start()
    wait_until(lambda: copying.graph_status(through(call, janus)).edges_copied > 50, "some of the copy")
    janus.kill()
    writer.join()
    down = impact(through(call, janus), "t0", "x")
    assert changed(down, notes=[]) == expected and "answered from the store" in down.notes[0]
    janus.start()
    caught_up(through(call, janus))
    assert impact(through(call, janus), "t0", "x") == expected
    assert janus.ask("g.E().hasLabel('flows_to').count()") == [399]
    assert janus.ask("def m = graph.openManagement(); def n = m.openInstances.size(); m.rollback(); n") == [1]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_erasure_plans_through_it_and_signatures_outlive_a_lost_index_and_then_leave(
    call, janus, clock, tmp_path, asked
):
    estate = Estate(call, tmp_path, clock)
    (file := estate.lake / "tickets.csv").write_text(f"who\n{ANN}\n")
    (estate.lake / "list.csv").write_text(f"email\n{ANN}\n")
    estate.flow("list.csv", email="customers:email")
    ingest(call, [dataset_event(1, table("tickets.csv", "who:text", namespace=LAKE))])
    scan(estate.call, index=True)
    file.write_text("who\nnobody\n")
    scan(estate.call)
    file.write_text(f"who\n{ANN}\n")
    rotate_keys(estate.call)
    expected, estate.call = estate.plan(), through(estate.call, janus)
    caught_up(estate.call)
    # The worst that kill -9 does: every vertex is stored, and none is in Lucene.
    janus.kill()
    shutil.rmtree(janus.folder / "index")
    janus.start()
    caught_up(estate.call)
    assert estate.plan() == expected and "tickets.csv" in [target.name for target in expected.targets]
    assert {"edges", "sightings"} <= set(asked)
    (before,) = janus.ask("g.V().hasLabel('signature').count()")
    request = estate.erase(confirm=["all"]).request
    assert estate.later(request, "7d").state == "closed"
    caught_up(estate.call)
    in_lucene = "graph.indexQuery('signatures', 'v.signature:/.*/').vertexTotals()"
    assert janus.ask("g.V().hasLabel('signature').count()") == janus.ask(in_lucene) == [before - 3]


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_long_names_and_many_renames_fit_the_requests_that_a_stock_server_takes(call, janus):
    chance = random.Random(5)
    names = [chance.randbytes(60).hex() for _ in range(600)]
    ingest(call, [run(f"job{n}", 1, **{name: {"x": "t0.x"}}) for n, name in enumerate(names)])
    ingest(call, [dataset_event(2, table(f"{name}2", **lifecycle("RENAME", name))) for name in names])
    caught_up(through(call, janus))
    assert_alike(call, janus, [(impact, "t0", "x", {})])
    assert janus.ask("g.V().hasLabel('incarnation').has('type', 'dataset').count()") == [1201]


def test_a_server_that_never_answers_is_given_up_on_by_every_caller():
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(9) as callers:
        gremlin = Gremlin(GraphSettings(f"ws://127.0.0.1:{silent.getsockname()[1]}/gremlin"))
        asked = [callers.submit(gremlin.run, "cursor", 1) for _ in range(9)]
        assert all(isinstance(one.exception(60), Unavailable) for one in asked)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_the_manuals_own_gremlin_finds_what_impact_does(call, janus, cli):
    cli("demo", "--no-serve")
    caught_up(through(call, janus))
    script = (ROOT / "docs/janusgraph.md").read_text().partition("```groovy")[2].partition("```")[0]
    found = {(one["dataset"], one["field"]) for one in janus.ask(script)}
    assert {("payments.payment.received", "amount"), ("analytics.daily_revenue", "revenue_eur")} <= found
