"""One round of a Headwater erasure. It needs Airflow 3, and a connection `headwater`: the server's address
as its host, and a privacy officer's token as its password.

Airflow stores and prints what passes through it, so it is given only the request's id. The steps run in
Headwater, beside the data, and a retried or cleared task repeats no effect.
"""

import json
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from airflow.sdk import BaseHook, Param, PokeReturnValue, dag, task

WAITING = {"poke_interval": 1, "timeout": 6 * 3600}


def server_of(connection: Any) -> str:
    """Airflow's form and its URIs keep the scheme and the port apart from the host."""
    start = "" if "://" in connection.host else "http://" if connection.schema == "http" else "https://"
    parts = urlsplit(start + connection.host.rstrip("/"))
    port = f":{connection.port}" if connection.port and not parts.port else ""
    return str(parts._replace(netloc=parts.netloc + port).geturl())


def ask(path: str, **arguments: object) -> Any:
    connection = BaseHook.get_connection("headwater")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {connection.password}"}
    address = f"{server_of(connection)}/api/v1/erasures/{path}"
    with urlopen(Request(address, json.dumps(arguments).encode(), headers), timeout=3600) as reply:
        return json.load(reply)


@task.sensor(**WAITING)
def plan(params: dict[str, str]) -> Any:
    view = ask("round", id=params["request"])
    return PokeReturnValue(view["ready"], view)


@task
def targets_of(view: dict[str, Any]) -> Any:
    return view["targets"]


# One at a time and in order, since a target waits for those that feed it.
@task.sensor(max_active_tis_per_dagrun=1, map_index_template="{{ task.op_kwargs['target'] }}", **WAITING)
def step(stage: str, view: dict[str, Any], target: str, params: dict[str, str]) -> Any:
    return view["round"] is None or ask(
        "step", id=params["request"], round=view["round"], stage=stage, target=target
    )


@dag(
    schedule=None,
    is_paused_upon_creation=False,
    params={"request": Param("er-00000000-00000000", type="string", pattern=r"^er-\d{8}-[0-9a-f]{8}$")},
    default_args={"retries": 5, "retry_delay": timedelta(seconds=15), "retry_exponential_backoff": True},
)
def headwater_erasure() -> None:
    view = plan()
    last = targets = targets_of(view)
    for stage in ("change", "purge", "verify"):
        last = last >> step.override(task_id=stage).partial(stage=stage, view=view).expand(target=targets)
    last >> step.override(task_id="end", trigger_rule="none_failed")(stage="end", view=view, target="")


headwater_erasure()
