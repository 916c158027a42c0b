"""A real Airflow (API server, DAG processor and scheduler) runs an erasure that Headwater hands to it."""

import json
import os
import signal
import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path

import httpx
import yaml

from headwater.access.client import RemoteClient
from headwater.privacy.saga.operations import show_erasure, start_erasure
from tests.support.environments import engine_variables, environment
from tests.support.erasure import ANN, BOB, CY, KEYS, SHOP, traces
from tests.support.events import DB
from tests.support.needs import free_port, wait_until
from tests.support.server import running_server

PASSWORD = "s3cret-of-the-test-airflow"
RUNS = "/api/v2/dags/headwater_erasure/dagRuns"


@contextmanager
def running_airflow(folder, port, connection):
    programs, url = environment(Path(__file__).with_name("requirements.txt")), f"http://127.0.0.1:{port}"
    (folder / "passwords.json").write_text(json.dumps({"headwater": PASSWORD}))
    settings = {
        "CORE__LOAD_EXAMPLES": False,
        "CORE__PARALLELISM": 2,
        "CORE__SIMPLE_AUTH_MANAGER_USERS": "headwater:admin",
        "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": folder / "passwords.json",
        "CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "CORE__DAGBAG_IMPORT_TIMEOUT": 300,
        "DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": 400,
        "API__BASE_URL": url,
        "API_AUTH__JWT_SECRET": PASSWORD * 4,
        "OPENLINEAGE__DISABLED": True,
    }
    env = engine_variables(programs, AIRFLOW_HOME=folder, AIRFLOW_CONN_HEADWATER=json.dumps(connection))
    env |= {f"AIRFLOW__{name}": str(value) for name, value in settings.items()}
    subprocess.run(["airflow", "db", "migrate"], env=env, check=True, capture_output=True)
    with ExitStack() as stack, httpx.Client(base_url=url, timeout=120) as http:
        for command in (
            f"api-server --host 127.0.0.1 --port {port}",
            "dag-processor",
            "scheduler --skip-serve-logs",
        ):
            log = stack.enter_context((folder / f"{command.split()[0]}.log").open("w"))
            process = subprocess.Popen(
                ["airflow", *command.split()], env=env, stdout=log, stderr=log, start_new_session=True
            )
            stack.callback(process.wait)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)

        def token():
            try:
                return (
                    http.post("/auth/token", json={"username": "headwater", "password": PASSWORD})
                    .json()
                    .get("access_token")
                )
            except httpx.TransportError:
                return None

        http.headers["Authorization"] = f"Bearer {wait_until(token, 'the API server', 400)}"
        wait_until(lambda: http.get("/api/v2/dags/headwater_erasure").is_success, "the DAG", 400)
        yield http


def test_airflow_runs_the_saga_and_a_cleared_task_repeats_nothing(cli, home, tmp_path, monkeypatch):
    with closing(sqlite3.connect(database := tmp_path / "shop.db")) as db:
        db.executescript(SHOP)
    (dags := tmp_path / "airflow" / "dags").mkdir(parents=True)
    (dags / "headwater_erasure.py").write_text(cli("erasure", "dag").out)
    port, token = free_port(), cli("token", "create", "airflow", "--role", "privacy-officer").out.strip()
    monkeypatch.setenv("AIRFLOW_PASSWORD", PASSWORD)
    privacy = {
        "connections": {"shop": {"kind": "sql", "namespace": DB, "file": str(database)}},
        "identifiers": KEYS,
        "airflow": {
            "url": f"http://127.0.0.1:{port}",
            "user": "headwater",
            "password": {"env": "AIRFLOW_PASSWORD"},
        },
    }
    (home.path / "headwater.yaml").write_text(yaml.safe_dump({"privacy": privacy}))
    with (
        running_server() as server,
        running_airflow(
            dags.parent, port, {"conn_type": "generic", "host": server.url, "password": token}
        ) as airflow,
    ):
        headwater = RemoteClient(server.url, token)
        request = headwater.ask(start_erasure, [f"email={ANN}"]).request

        def ended():
            return [
                run for run in airflow.get(RUNS).json()["dag_runs"] if run["state"] in ("success", "failed")
            ]

        (run,) = wait_until(ended, "the DAG run", 900)
        assert (run["state"], run["conf"]) == ("success", {"request": request})
        done, written = headwater.ask(show_erasure, request), database.stat().st_mtime_ns
        assert (done.status, traces(database)) == ("complete", [])
        tasks = f"{RUNS}/{run['dag_run_id']}/taskInstances"
        changed = [
            one["rendered_map_index"]
            for one in airflow.get(tasks).json()["task_instances"]
            if one["task_id"] == "change"
        ]
        assert sorted(changed) == [f"{DB}/{name}" for name in ("customers", "order_items", "orders")]

        clearing = {
            "dry_run": False,
            "only_failed": False,
            "dag_run_id": run["dag_run_id"],
            "task_ids": ["change", "purge", "end"],
        }
        assert airflow.post("/api/v2/dags/headwater_erasure/clearTaskInstances", json=clearing).is_success
        assert wait_until(ended, "the cleared run", 900)[0]["state"] == "success"
        assert {
            one["try_number"]
            for one in airflow.get(tasks).json()["task_instances"]
            if one["task_id"] == "change"
        } == {2}
        assert (headwater.ask(show_erasure, request).steps, database.stat().st_mtime_ns) == (
            done.steps,
            written,
        )
    with closing(sqlite3.connect(database)) as db:
        assert db.execute("SELECT email FROM customers").fetchall() == [(BOB,), (CY,)]
    assert traces(dags.parent) == [] and traces(dags.parent, request)


def test_the_servers_address_is_read_from_each_form_of_connection(tmp_path):
    forms = [
        {"host": "http://hw.example:8081/"},
        {"host": "hw.example", "schema": "http", "port": 8081},
        {"uri": "https://:token@hw.example:8443"},
    ]
    script = f"""
import runpy
from airflow.models.connection import Connection
server_of = runpy.run_path({str(files("headwater.engines.airflow") / "headwater_erasure.py")!r})["server_of"]
print(*(server_of(Connection("headwater", **form)) for form in {forms!r}))
"""
    env = engine_variables(environment(Path(__file__).with_name("requirements.txt")), AIRFLOW_HOME=tmp_path)
    ran = subprocess.run(["python", "-c", script], env=env, capture_output=True, text=True, check=True)
    assert ran.stdout.split()[-3:] == ["http://hw.example:8081"] * 2 + ["https://hw.example:8443"]
