"""Mixed load on a real server for a long time: its answers by status, and its memory minute by minute.

python -m benchmarks.soak [--minutes 10] [--rate 40] [--store sqlite]
Exits with 1 after a failed request, or if memory grew by more than a tenth in the second half. Needs Linux.
"""

import argparse
import itertools
import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks.common import STORES, machine, percentile, scratch_store
from benchmarks.intake import COLUMNS, run_event
from tests.support.registry import avro
from tests.support.server import running_server

JOBS, TOPICS, BATCH, CLIENTS, SAMPLES = 300, 50, 50, 16, 10
MAX_GROWTH = 0.1
API = "/api/v1"

Request = tuple[str, str, Any]


class Workload:
    """Runs, schemas and questions are ever new, as in use; the datasets stay the same."""

    def __init__(self) -> None:
        self._chance = random.Random(1)
        self._numbers = itertools.count()
        self.kinds: dict[str, tuple[int, Callable[[], Request]]] = {
            "one event": (35, lambda: ("POST", f"{API}/lineage", self._event())),
            "batch": (1, lambda: ("POST", f"{API}/lineage/batch", [self._event() for _ in range(BATCH)])),
            "registry read": (30, self._registry_read),
            "registration": (3, lambda: self._registration(self._chance.randrange(TOPICS))),
            "impact": (12, self._impact),
            "search": (6, lambda: ("GET", f"{API}/search?q=table_{self._chance.randrange(JOBS)}", None)),
            "check": (3, self._check),
            "page": (9, self._page),
            "health, metrics": (1, lambda: ("GET", self._chance.choice(("/health", "/metrics")), None)),
        }

    def estate(self) -> list[Request]:
        events = [run_event(next(self._numbers), job) for job in range(JOBS)]
        return [("POST", f"{API}/lineage/batch", events), *map(self._registration, range(TOPICS))]

    def draw(self) -> tuple[str, Request]:
        [kind] = self._chance.choices(list(self.kinds), [share for share, _ in self.kinds.values()])
        return kind, self.kinds[kind][1]()

    def _event(self) -> dict[str, Any]:
        event = run_event(next(self._numbers), self._chance.randrange(JOBS))
        if self._chance.random() < 0.02:
            # The job's lineage changes, and changes back with its next run.
            event["outputs"][0]["facets"]["columnLineage"]["fields"].popitem()
        return event

    def _registration(self, topic: int) -> Request:
        schema = avro("id:string", "amount:long", f"extra_{next(self._numbers)}?", name=f"bank.Event{topic}")
        return "POST", f"/subjects/topic{topic}-value/versions", {"schema": schema}

    def _registry_read(self) -> Request:
        number = self._chance.randrange(TOPICS)
        paths = (f"/schemas/ids/{number + 1}", f"/subjects/topic{number}-value/versions/latest", "/subjects")
        return "GET", self._chance.choices(paths, (6, 3, 1))[0], None

    def _table(self) -> str:
        return f"bank.public.table_{self._chance.randrange(JOBS)}"

    def _impact(self) -> Request:
        column = self._chance.randrange(COLUMNS)
        return "GET", f"{API}/impact?dataset={self._table()}&field=column_{column}", None

    def _check(self) -> Request:
        text = f"ALTER TABLE {self._table()} DROP COLUMN column_{self._chance.randrange(COLUMNS)}"
        return "POST", f"{API}/check", {"proposals": [{"file": "change.sql", "text": text, "format": "SQL"}]}

    def _page(self) -> Request:
        views = (
            f"dataset?dataset={self._table()}",
            f"neighbourhood?dataset={self._table()}",
            "health",
            "datasets",
        )
        paths = ("/ui", "/ui/app.js", f"{API}/session", *(f"{API}/catalog/{view}" for view in views))
        return "GET", self._chance.choice(paths), None


class Usage(NamedTuple):
    megabytes: float
    threads: int
    files: int


def usage_of(group: int) -> Usage:
    """Summed over the supervisor and its worker. Memory is the resident size."""
    kilobytes = threads = files = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int((process / "stat").read_text().rpartition(")")[2].split()[2]) == group:
                status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
                kilobytes += int(status.get("VmRSS", "0").split()[0])
                threads += int(status["Threads"])
                files += len(list((process / "fd").iterdir()))
    return Usage(kilobytes * 1024 / 1e6, threads, files)


class Tally:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        self.answers: dict[str, list[tuple[str, float]]] = defaultdict(list)
        self.failures: dict[tuple[str, str], str] = {}

    def send(self, kind: str, request: Request, due: float) -> None:
        """Time counts from when the request was due, so that waiting for a client hides no stall."""
        method, path, body = request
        try:
            reply = self._http.request(method, path, json=body)
            status = str(reply.status_code)
            if not reply.is_success or (kind == "batch" and reply.json()["status"] != "success"):
                self.failures[kind, status] = reply.text[:300]
        except httpx.HTTPError as error:
            status = type(error).__name__
            self.failures[kind, status] = str(error)
        self.answers[kind].append((status, time.monotonic() - due))

    def report(self) -> None:
        for kind, answers in sorted(self.answers.items()):
            statuses = ", ".join(f"{n:,} x {status}" for status, n in Counter(s for s, _ in answers).items())
            median, slowest = (percentile([t for _, t in answers], share) * 1000 for share in (0.5, 0.99))
            print(f"  {kind}: {statuses}; p50 {median:,.0f} ms, p99 {slowest:,.0f} ms")
        for (kind, status), text in self.failures.items():
            print(f"  FAILED {kind}, {status}: {text}")


def soak(http: httpx.Client, group: int, seconds: float, rate: float) -> bool:
    workload, tally, samples = Workload(), Tally(http), []
    for method, path, body in workload.estate():
        http.request(method, path, json=body).raise_for_status()
    each, began = max(round(seconds * rate / SAMPLES), 1), time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as clients:
        for number in range(1, each * SAMPLES + 1):
            due = began + number / rate
            time.sleep(max(due - time.monotonic(), 0))
            clients.submit(tally.send, *workload.draw(), due)
            if number % each == 0:
                samples.append(used := usage_of(group))
                answered = sum(map(len, list(tally.answers.values())))
                print(
                    f"  {time.monotonic() - began:4.0f} s: {answered:,} answered, {used.megabytes:.0f} MB, "
                    f"{used.threads} threads, {used.files} open files",
                    flush=True,
                )
    tally.report()
    growth = samples[-1].megabytes / samples[SAMPLES // 2 - 1].megabytes - 1
    print(f"  memory in the second half: {growth:+.1%}")
    return not tally.failures and growth <= MAX_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=40, help="requests a second")
    parser.add_argument("--store", choices=STORES, default="sqlite")
    options = parser.parse_args()
    print(f"{machine()}; {options.store}, {options.rate:g} requests a second")
    with (
        scratch_store(options.store) as env,
        running_server(env=env) as server,
        httpx.Client(base_url=server.url, timeout=120) as http,
    ):
        held = soak(http, server.process.pid, options.minutes * 60, options.rate)
        errors = [line for line in server.log.splitlines() if " ERROR " in line]
    print(f"  errors in the server's log: {len(errors)}", *errors[:5], sep="\n    ")
    sys.exit(0 if held and not errors else 1)


if __name__ == "__main__":
    main()
