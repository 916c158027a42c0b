"""What the gate tells Headwater. It runs beside the relay, so a server that is down holds nothing up."""

import socket
import threading
import time as clock
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from headwater.access.client import Client
from headwater.contracts.model import Contract
from headwater.gate.engine import Engine
from headwater.gate.relay.suppression import OUT_OF_REACH, cause_of
from headwater.gate.relay.tally import Tally
from headwater.gate.relay.topics import Topics
from headwater.governance.cluster_names import name_cluster
from headwater.governance.topics import context_of
from headwater.incidents.model import Priority, Problem
from headwater.incidents.operations import clear_problem, report_problem
from headwater.lineage.facts import TOLERATED_INVALID_SHARE
from headwater.lineage.intake import ingest
from headwater.model import time
from headwater.model.fields import root_of

REPORT_SECONDS = 30
_RATE_SECONDS = 300
_LAST_REPORT_SECONDS = 15


@dataclass
class Reporter:
    client: Client
    contract: Contract
    engine: Engine
    topics: Topics
    namespace: str
    group: str
    instance: str
    observe: bool
    remark: Callable[[str], None]

    def __post_init__(self) -> None:
        self.overall = Tally()
        self._latest, self._unjudged, self._unsent = Tally(), Tally(), Tally()
        self._recent: deque[tuple[float, Tally]] = deque()
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._run_id, self._is_down = str(uuid.uuid4()), False
        self._is_named = False
        self._thread = threading.Thread(target=self._keep_reporting, name="gate-reports", daemon=True)
        self._thread.start()

    def add(self, tally: Tally) -> None:
        with self._lock:
            self.overall.add(tally)
            self._latest.add(tally)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_LAST_REPORT_SECONDS)

    def _keep_reporting(self) -> None:
        self._report("START")
        while not self._closing.wait(REPORT_SECONDS):
            self._report("RUNNING")
        self._report("COMPLETE")

    def _report(self, state: str) -> None:
        with self._lock:
            latest, self._latest = self._latest, Tally()
        self._unjudged.add(latest)
        self._unsent.add(latest)
        failure = None
        # Each by itself, since the bus takes events while the server is down.
        for duty in (self._judge, partial(self._send, state)):
            try:
                duty()
            except OUT_OF_REACH as error:
                failure = error
        if failure and not self._is_down:
            self.remark(f"Records keep moving, and reports are kept for later. {cause_of(failure)}")
        self._is_down = failure is not None

    def _judge(self) -> None:
        self._name_cluster()
        self._raise_incidents(self._unjudged)
        self._recent.append((clock.monotonic(), self._unjudged))
        self._unjudged = Tally()

    def _send(self, state: str) -> None:
        self.client.ask(ingest, [self._event(state, self._unsent)])
        self._unsent = Tally()

    def _name_cluster(self) -> None:
        """Or else the contract's topic and the one that the gate writes would be two datasets."""
        if not self._is_named:
            address, context = self.namespace.removeprefix("kafka://"), context_of(self.engine.dataset)
            for finding in self.client.ask(name_cluster, address, self.topics.cluster_id, context):
                self.remark(f"{finding.message} If it is this cluster, run `headwater kafka scan` on it.")
            self._is_named = True

    def _raise_incidents(self, latest: Tally) -> None:
        while self._recent and self._recent[0][0] < clock.monotonic() - _RATE_SECONDS:
            self._recent.popleft()
        if not latest.total:
            return
        recent, topic = Tally(), self.topics.target.name
        for tally in (*(tally for _, tally in self._recent), latest):
            recent.add(tally)
        share = recent.invalid / recent.total
        if not self.observe:
            title = f"{share:.1%} of the records for {topic} are dead-lettered"
            lines = tuple(f"{rule}: {count:,}" for rule, count in recent.by_rule.most_common(5))
            self._set("dead-letters", "P2", title if share > TOLERATED_INVALID_SHARE else None, lines)
        causes = {
            breach.rule: breach.cause
            for breach in self.engine.breaches(recent.matched, recent.total - recent.erased)
        }
        causes |= {rule: alert.message for rule, alert in recent.alerts.items()}
        for rule in (rule.id for rule in self.engine.dataset.rules if rule.level == "statistics"):
            alert = f"{topic} breaks {rule}. {causes[rule]}" if rule in causes else None
            self._set("quality-alert", "P3", alert, rule=rule)

    def _set(
        self, kind: str, severity: Priority, title: str | None, lines: tuple[str, ...] = (), rule: str = ""
    ) -> None:
        """Each instance judges its own partitions, so it opens and clears only its own incident."""
        contract, subject = self.contract, f"{self.namespace}/{self.topics.target.name}"
        key = f"{kind}:{self.group}:{rule}:{self.instance}"
        if title is None:
            self.client.ask(clear_problem, key)
            return
        fix = f"See what is refused with `headwater dlq summary {contract.id}`." if lines else None
        rank = (contract.criticality, contract.volume)
        problem = Problem(key, kind, subject, title[:300], severity, contract.owner, lines, fix, *rank)
        self.client.ask(report_problem, problem)

    def _event(self, state: str, tally: Tally) -> dict[str, Any]:
        source = {"namespace": self.namespace, "name": self.topics.source.name}
        copied = [{"type": "DIRECT", "subtype": "IDENTITY"}]
        columns = dict.fromkeys(root_of(field.path) for field in self.engine.dataset.fields)
        fields = {
            name: {"inputFields": [source | {"field": name, "transformations": copied}]} for name in columns
        }
        outputs = [
            {"namespace": self.namespace, "name": topic.name, "facets": {"columnLineage": {"fields": fields}}}
            for topic in (self.topics.target, self.topics.dead)
        ]
        read = {"topic": source["name"], "direction": "read", "group": self.group}
        own = {
            "version": self.contract.version,
            "host": socket.gethostname(),
            "offsets": [read | {"partition": n, "start": a, "end": b} for n, (a, b) in tally.offsets.items()],
            "quality": {
                "total": tally.total,
                "invalid": tally.invalid,
                "by_rule": dict(tally.by_rule),
                "erased": tally.erased,
            },
        }
        kind = {"processingType": "STREAMING", "integration": "HEADWATER", "jobType": "GATE"}
        return {
            "eventType": state,
            "eventTime": time.format_instant(time.now()),
            "producer": "urn:headwater:gate",
            "run": {"runId": self._run_id, "facets": {"headwater": own}},
            "job": {"namespace": self.namespace, "name": self.group, "facets": {"jobType": kind}},
            "inputs": [source],
            "outputs": outputs,
        }
