"""A second sample, of what the demo leaves empty: `python -m tests.promises.sample_in_use`.

It is a store after some days with a real broker, a bus, another region, query logs and subscribers.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import httpx
import yaml
from msgspec.structs import replace

from headwater.access.call import Call
from headwater.config.home import Home
from headwater.lineage.intake import ingest
from headwater.prediction.models import starting_models
from headwater.prediction.operations import _use
from headwater.privacy.erasers.connections import Place
from headwater.privacy.saga.records import StoredJournal
from headwater.store.migrations import FORMAT
from tests.promises.sample import EDGES, SAMPLES
from tests.support.bus import OverBus
from tests.support.contracts import contract, write
from tests.support.events import copying, dataset_event, day, run_event, table
from tests.support.kafka import running_kafka
from tests.support.query_logs import NAMESPACE, csvlog
from tests.support.receivers import web_receiver
from tests.support.registry import avro, register
from tests.support.server import running_server

TOPIC = "orders.order.created"
QUESTIONS = (
    EDGES,
    "logs queries",
    "bus unreadable",
    "notifications subscriptions",
    "privacy classes people.csv",
    "registry subjects",
    f"kafka origin {TOPIC} --partition 0 --offset 3",
)


def run(*arguments):
    ran = subprocess.run([sys.executable, "-m", "headwater", *map(str, arguments)], stdout=subprocess.PIPE)
    assert ran.returncode in (0, 1), arguments
    return ran.stdout


def settings(kafka, down, receiver, other_region):
    hook = {"kind": "webhook", "url": f"{receiver.url}/hook", "secret": {"env": "SECRET"}}
    return {
        "kafka": {"clusters": {"main": {"bootstrap": kafka.bootstrap}, "down": down}},
        "bus": {"kafka": "main"},
        "regions": {"here": "eu", "peers": {"us": {"url": other_region.url, "secret": {"env": "SECRET"}}}},
        "notifications": {"destinations": {"hook": hook}},
        "exports": {"destinations": {"marquez": {"kind": "marquez", "url": receiver.url}}},
        "privacy": {"connections": {"lake": {"kind": "lake", "namespace": "lake://eu", "root": "lake"}}},
    }


def govern(kafka):
    readers = [{"name": "billing", "team": "finance", "principal": "User:billing"}]
    keyed = {"partitionKey": ["order_id"]}
    terms = contract(
        TOPIC, host=kafka.bootstrap, consumers=readers, producerPrincipal="User:shop", dataset=keyed
    )
    teams = [{"name": "order-team", "notify": ["hook"]}, {"name": "finance"}]
    write(Path("contracts/orders.odcs.yaml"), terms)
    write(Path("contracts/organisation.yaml"), {"kind": "Organisation", "teams": teams})
    run("notifications", "subscribe", "hook", "orders.*")
    run("apply", "contracts", "--yes")
    run("kafka", "key", "approve", TOPIC, "--cluster", "main")
    run("kafka", "scan", "--cluster", "main")


def collect(call, kafka):
    written = {"headwater": {"offsets": [{"topic": TOPIC, "start": 0, "end": 9, "direction": "write"}]}}
    topic = table(TOPIC, namespace=f"kafka://{kafka.bootstrap}")
    events = [copying("load", day(1, f"{hour:02}:00:00"), b={"x": "a.x"}) for hour in range(9)]
    events.append(run_event("shop", 2, [], [topic], run_facets=written))
    route = OverBus(call, kafka)
    route.publish(events)
    route.produce([b"not an event"])
    with route.running():
        route.wait_for(len(route.digests()) + 1, unreadable=1)
    Path("postgresql.csv").write_text(csvlog("INSERT INTO totals SELECT id FROM orders"))
    run("ingest", "postgresql.csv", *NAMESPACE)
    write(
        call.home.path / "lake" / "people.csv", "email\n" + "".join(f"p{n}@example.com\n" for n in range(30))
    )
    ingest(call, [dataset_event(1, table("people.csv", "email:text", namespace="lake://eu"))])
    run("privacy", "scan", "--index")
    run("prune", "--before", day(2), "--yes")
    # As a trained model is put to use, and as an erasure that has lowered a topic's retention notes it.
    _use(call, replace(starting_models()[0], trained_on="a sample"))
    StoredJournal(call.store, Place("main", TOPIC)).save({"retention.ms": None})


def use_the_server():
    token = run("token", "create", "sample", "--role", "admin").decode().strip()
    with running_server() as server, httpx.Client(base_url=server.url, timeout=120) as web:
        web.post("/api/v1/session", json={"token": token}).raise_for_status()
        web.cookies.clear()
        web.headers["Authorization"] = f"Bearer {token}"
        register(web, "money", json.dumps({"type": "fixed", "name": "Money", "size": 8}))
        paid = {"type": "record", "name": "Paid", "fields": [{"name": "amount", "type": "Money"}]}
        references = [{"name": "Money", "subject": "money", "version": 1}]
        body = {"schema": json.dumps(paid), "references": references}
        web.post("/subjects/paid-value/versions", json=body).raise_for_status()
        register(web, "shared", avro("a"))
        resource = {"resourceName": "refunds", "resourceNamespace": "main", "resourceId": "1"}
        body = resource | {"associations": [{"subject": "shared", "lifecycle": "WEAK"}]}
        web.post("/associations", json=body).raise_for_status()


def build():
    for name in [name for name in os.environ if name.startswith("HEADWATER_")]:
        del os.environ[name]
    with ExitStack() as stack:
        os.chdir(folder := Path(stack.enter_context(tempfile.TemporaryDirectory())))
        # Files outside a repository are named by their whole path, and the audit log names the user.
        Path(".git").mkdir()
        os.environ |= {"HEADWATER_HOME": str(folder / "eu"), "LOGNAME": "sample", "SECRET": "s" * 32}
        write(folder / "us" / "headwater.yaml", {"regions": {"here": "us"}})
        with closing((other := Call.local(Home(folder / "us"))).store):
            ingest(other, [copying("copy", 1, c={"x": "b.x"})])
        kafka, receiver = stack.enter_context(running_kafka()), stack.enter_context(web_receiver())
        peer = stack.enter_context(running_server(env={"HEADWATER_HOME": folder / "us"}))
        (refusing := stack.enter_context(socket.socket())).bind(("127.0.0.1", 0))
        down = {"bootstrap": f"127.0.0.1:{refusing.getsockname()[1]}", "context": ".down"}
        (home := Home(folder / "eu")).folder()
        (home.path / "headwater.yaml").write_text(yaml.safe_dump(settings(kafka, down, receiver, peer)))
        govern(kafka)
        with closing((call := Call.local(home)).store):
            collect(call, kafka)
        run("worker", "--once")
        use_the_server()
        (home.path / "headwater.yaml").unlink()
        answers = {question: json.loads(run(*question.split(), "--format", "json")) for question in QUESTIONS}
        run("backup", SAMPLES / f"format_{FORMAT}_in_use.jsonl")
    (SAMPLES / f"format_{FORMAT}_in_use.answers.json").write_text(json.dumps(answers) + "\n")


if __name__ == "__main__":
    build()
    print(f"Wrote format {FORMAT} to {SAMPLES}.")
