"""From an event's publication until its edge can be queried, by each route.

`http`, straight to the server, is the baseline. Every event carries SQL that was never seen before, and so
changes the graph. An event's clock starts when it was due, however late the publisher is.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import Any

import httpx
from sqlalchemy import select

from benchmarks.common import percentile, sampled, scaled, scratch_folder
from benchmarks.figures import Figure, Target
from benchmarks.runner import alone
from headwater.access.call import Call
from headwater.config.home import Home
from headwater.lineage.bus.publishing import Publisher
from headwater.lineage.tables import edges
from headwater.model.time import format_instant, now
from headwater.store.bulk import chunks
from tests.support.bus import configure
from tests.support.events import run_event, table
from tests.support.flink import flink_for, running_job
from tests.support.kafka import running_kafka
from tests.support.needs import wait_until
from tests.support.pulsar import running_pulsar
from tests.support.server import running_server

ISOLATED = True
ROUTES = ("kafka", "pulsar", "kafka+flink", "pulsar+flink")
SERVICES = 500
RATE, SECONDS = 50, 8


def event(number: int, services: int) -> dict[str, Any]:
    service = number % services
    left, right, own = f"feed{service // 2}", f"feed{service // 3 + services}", f"mart{service}"
    query = (
        f"INSERT INTO {own} (id, total, latest) SELECT l.id, sum(l.amount * r.rate), max(l.v{number}) "
        f"FROM {left} l JOIN {right} r ON r.id = l.id WHERE r.state = 'open' GROUP BY l.id"
    )
    output = table(own, "id:int total:numeric latest:text")
    return run_event(
        f"service{service}", format_instant(now()), [left, right], [output], sql={"query": query}
    )


class Arrivals:
    """Notes when a reader of the store first sees each event's own edge."""

    def __init__(self, call: Call) -> None:
        self.seen: dict[int, float] = {}
        self._call, self._stop = call, threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def _watch(self) -> None:
        last = 0
        while not self._stop.wait(0.05):
            with self._call.store.read() as db:
                rows = db.execute(select(edges.c.seq, edges.c.source_field).where(edges.c.seq > last)).all()
            moment = time.monotonic()
            for seq, field in rows:
                last = max(last, seq)
                if field and field[0] == "v":
                    self.seen.setdefault(int(field[1:]), moment)


def measure(route: str, services: int, total: int) -> list[float]:
    with ExitStack() as stack:
        home = Home(stack.enter_context(scratch_folder()))
        if route != "http":
            broker = stack.enter_context((running_kafka if "kafka" in route else running_pulsar)(quick=False))
            configure(home, broker, **({"flink": flink_for(broker)} if "flink" in route else {}))
        call = Call.local(home)
        stack.callback(call.store.close)
        server = stack.enter_context(running_server(env={"HEADWATER_HOME": home.path}))
        if "flink" in route:
            stack.enter_context(running_job(home))
        send: Callable[[list[Any]], object]
        if route == "http":
            http = stack.enter_context(httpx.Client(base_url=server.url, timeout=300, trust_env=False))
            send = lambda events: http.post("/api/v1/lineage/batch", json=events).raise_for_status()  # noqa: E731
        else:
            send = stack.enter_context(closing(Publisher(home, call.settings))).publish
        seen = stack.enter_context(closing(Arrivals(call))).seen
        for numbers in chunks(range(services), 500):
            send([event(number, services) for number in numbers])
        wait_until(lambda: len(seen) == services, "the estate", 900)
        began, sent = time.monotonic(), 0
        while sent < total:
            time.sleep(max(0, began + sent / RATE - time.monotonic()))
            due = min(total, max(sent + 1, int((time.monotonic() - began) * RATE) + 1))
            send([event(services + number, services) for number in range(sent, due)])
            sent = due
        wait_until(lambda: len(seen) == services + total, "the last event", 900)
        return [seen[services + number] - (began + number / RATE) for number in range(total)]


def prepare(scale: float) -> None:
    flink_for("kafka")
    flink_for("pulsar")


def run(scale: float) -> Iterator[Figure]:
    services, events = scaled(SERVICES, scale), sampled(RATE * SECONDS, scale)
    baseline = ("HTTP", percentile(measure("http", services, events), 0.99))
    for route in ROUTES if scale <= 1 else ROUTES[:1]:
        p99, what = percentile(measure(route, services, events), 0.99), route.title().replace("+", " and ")
        yield Figure(f"{what}, p99", f"{services:,} services", p99, "s", baseline, (Target("under", 10),))


if __name__ == "__main__":
    alone(__file__)
