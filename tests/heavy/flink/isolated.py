"""The job on Flink 1.20 with Pulsar, and on Flink 2.2 with Kafka. test_flink.py runs this."""

import itertools
import json
import os
import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import pytest
from msgspec.structs import replace as changed

from headwater.config.graph import GraphSettings
from headwater.lineage.edges import list_edges
from tests.lineage.bus import behaviour
from tests.support.bus import (
    SECRET,
    OverBus,
    assert_same_as_embedded,
    corpora,
    mortal_kafka,
    over_bus,
    stream,
)
from tests.support.events import arrows, copying, day
from tests.support.flink import flink_for, process_group, running_job
from tests.support.janusgraph import running_janusgraph
from tests.support.kafka import PASSWORD, Kafka
from tests.support.needs import free_port, wait_until
from tests.support.pulsar import running_pulsar
from tests.support.server import running_server

QUICK_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"


class OverFlink(OverBus):
    @contextmanager
    def running(self):
        with super().running(), running_job(self.call.home):
            yield
        logs = "".join(file.read_text() for file in self.call.home.path.glob("flink/*.log"))
        assert "Interpret" in logs and SECRET not in logs and PASSWORD not in logs

    def reading(self):
        return super().running()

    def checkpoints(self):
        found = self.call.home.path.glob("flink/checkpoints/*/chk-*/_metadata")
        return sorted((file.parent for file in found), key=lambda folder: int(folder.name[4:]))

    def wait_for_checkpoint(self):
        """Two, so that the second was begun after this was called."""
        for _ in range(2):
            before = set(self.checkpoints())
            wait_until(lambda: set(self.checkpoints()) - before, "a checkpoint", 400)  # noqa: B023


@pytest.fixture(scope="module", params=["pulsar", "kafka"])
def broker(request):
    with running_pulsar() if request.param == "pulsar" else mortal_kafka() as broker:
        yield broker


@pytest.fixture
def route_with(home, broker, monkeypatch):
    monkeypatch.setenv("JVM_ARGS", QUICK_JVM)
    with ExitStack() as stack:

        def make(**flink):
            flink = flink_for(broker) | {"checkpoint_every": "1s"} | flink
            user = "admin" if isinstance(broker, Kafka) else None
            return stack.enter_context(over_bus(home, broker, OverFlink, user=user, flink=flink))

        yield make


@pytest.fixture
def route(route_with):
    return route_with()


class TestThroughFlink(behaviour.AnyBus):
    pass


@pytest.mark.parametrize("mode", ["thread", "process"])
def test_an_event_behind_the_watermark_is_counted_and_kept(route_with, mode):
    route, numbers = route_with(mode=mode), itertools.count(1)

    def watermark_has_moved():
        sent = next(numbers)
        route.publish([copying(f"tick{sent}-{n}", 9) for n in range(4)])
        route.wait_for(4 * sent)
        return route.status().watermark

    with route.reading(), running_job(route.call.home) as job:
        assert wait_until(watermark_has_moved, "a watermark").startswith("2026-03-08T23:58:59")
        route.wait_for_checkpoint()
        route.publish([copying("j", 9, b={"x": "a.new"}), copying("j", 2, b={"x": "a.old"})])
        route.wait_for(4 * (next(numbers) - 1) + 2)
        job.terminate()
        assert job.wait(120) == 0
    assert route.status().late == 1
    assert (arrows(route.call), arrows(route.call, as_of=day(3))) == (["a.new > b.x"], ["a.old > b.x"])


def test_killing_the_job_the_broker_and_a_server_loses_and_doubles_nothing(route):
    events, home = stream(3000), route.call.home
    route.publish(events[:200])
    with running_server(), running_job(home):
        route.wait_for(200)
        route.wait_for_checkpoint()
        route.publish(events[200:1500])
        route.wait_for(201)
    with running_server():
        with running_job(home, "--restore", route.checkpoints()[-1]):
            route.wait_for(1500)
            route.publish(events[1500:2000])
            route.broker.kill()
            assert route.publish(events[2000:2500]).spooled == 500
            route.broker.start()
            route.wait_for(2500)
            route.publish(events[2500:])
        with running_job(home):
            assert_same_as_embedded(route, events)
    assert (route.status().recorded, route.causes()) == (len(events), [])


def test_the_bus_flink_and_janusgraph_together_answer_as_the_embedded_path(route_with):
    events = corpora()
    with running_janusgraph() as janus:
        route = route_with()
        graph = GraphSettings(janus.url, wait="600s")
        route.call = replace(route.call, settings=changed(route.call.settings, graph=graph))
        with route.running():
            route.publish(events)
            assert_same_as_embedded(route, events)
        assert janus.ask("g.E().hasLabel('flows_to').count()")[0] >= len(list_edges(route.call)) > 1000


def test_a_restore_in_the_middle_of_another_producers_batch_loses_nothing(route_with):
    """Small fetches and buffers make each checkpoint fall inside one of Pulsar's batches."""
    small = {"taskmanager.memory.segment-size": "4kb", "execution.checkpointing.interval": "200 ms"}
    route, events = route_with(properties=small, parallelism=1), stream(4000)
    is_kafka = isinstance(route.broker, Kafka)
    route.produce(behaviour.encoded(*events), **({} if is_kafka else {"batch": 997}))
    with running_job(route.call.home):
        wait_until(lambda: facts_were_written(route), "the first facts", 400)
        route.wait_for_checkpoint()
    with running_job(route.call.home, "--restore", route.checkpoints()[-1]):
        route.wait_for_checkpoint()
        with route.reading():
            assert_same_as_embedded(route, events)


def facts_were_written(route):
    if isinstance(route.broker, Kafka):
        return route.checkpoints()
    stats = route.broker.admin("GET", f"persistent/public/default/{route.topic}-facts/stats")
    return stats.json()["msgInCounter"]


def test_on_a_cluster_the_job_outlives_its_task_manager(route_with, cli, tmp_path, home):
    port, events = free_port(), stream(2000)
    route = route_with(cluster=f"127.0.0.1:{port}", checkpoints=str(home.folder("flink") / "checkpoints"))
    python = Path(route.call.settings.bus.flink.python)
    (flink_home,) = python.parents[1].glob("lib/*/site-packages/pyflink")
    shutil.copytree(flink_home / "conf", tmp_path / "conf")
    options = {"rest.port": port, "jobmanager.rpc.port": free_port(), "io.tmp.dirs": str(tmp_path)}
    options |= {"taskmanager.numberOfTaskSlots": 2, "heartbeat.interval": "2s"}
    variables = os.environ | {"FLINK_CONF_DIR": str(tmp_path / "conf"), "FLINK_LOG_DIR": str(tmp_path)}
    variables.pop("PYTHONPATH", None)

    def daemon(name):
        command = [flink_home / "bin" / f"{name}.sh", "start-foreground"]
        command += [part for key, value in options.items() for part in ("-D", f"{key}={value}")]
        return process_group(command, tmp_path / f"{name}.out", env=variables | {"FLINK_PID_DIR": "."})

    def rest(path):
        try:
            return json.loads(httpx.get(f"http://127.0.0.1:{port}/{path}", trust_env=False, timeout=60).text)
        except httpx.HTTPError:
            return {}

    with daemon("jobmanager"), route.reading():
        with daemon("taskmanager"):
            wait_until(lambda: rest("overview").get("slots-total"), "the cluster", 400)
            ran = cli("flink", "submit")
            assert ran.code == 0, ran.err
            route.publish(events[:1000])
            route.wait_for(1000)
            route.wait_for_checkpoint()
            route.publish(events[1000:])
        with daemon("taskmanager"):
            assert_same_as_embedded(route, events)
            job = f"jobs/{ran.out.split()[2]}"
            wait_until(lambda: rest(f"{job}/checkpoints")["counts"]["restored"], "the restore", 400)
            assert [one["parallelism"] for one in rest(job)["vertices"] if "Interpret" in one["name"]] == [2]
            assert "s3cret" not in json.dumps([rest(job), rest(f"{job}/config"), rest(f"{job}/plan")])


def test_a_missing_connector_or_the_wrong_flink_is_named(route_with, broker, cli):
    route_with(jars=[])
    ran = cli("flink", "submit")
    assert ran.code == 2 and "connector is missing" in ran.err
    route_with(python=flink_for("pulsar" if isinstance(broker, Kafka) else "kafka")["python"])
    assert "pip install 'apache-flink==" in cli("flink", "submit").err
