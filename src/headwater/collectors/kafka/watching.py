"""Scanning a cluster once, or again and again."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka.admin import AdminClient
from msgspec.structs import replace

from headwater.access.background import periodic
from headwater.access.call import Call
from headwater.access.client import Client, LocalClient
from headwater.collectors.connect.change_events import Sampler
from headwater.collectors.connect.discovery import with_connectors
from headwater.collectors.kafka.recording import Scanned, known_topics, record_scan
from headwater.config.kafka import KafkaCluster
from headwater.governance.clusters import keep_failure
from headwater.kafka.clients import Connection
from headwater.kafka.scan import scan_cluster
from headwater.kafka.survey import Survey
from headwater.model import time
from headwater.model.errors import HeadwaterError
from headwater.model.time import SECOND, parse_duration

_log = logging.getLogger("headwater")
SETTINGS_PER_SCAN = 200
"""Topics' settings are most of a scan's cost and seldom change, so later scans read them in turns."""
_PAUSE_AFTER_FAILURE = 10 * SECOND


class Scanner:
    """It stays signed in between scans."""

    def __init__(
        self, cluster: KafkaCluster, name: str | None = None, overrides: Mapping[str, str] | None = None
    ) -> None:
        self.cluster, self.name, self._overrides = cluster, name, overrides
        self.due_at = 0
        self._turns: list[str] = []
        """Topics whose settings are stored, those read longest ago first."""
        self._open: tuple[Connection, AdminClient, Sampler] | None = None

    def scan(self, client: Client, clock: Callable[[], int] = time.now, *, rebuilt: bool = False) -> Scanned:
        connection, admin, sampler = self._open or self._sign_in()
        # After a failure all starts afresh: secrets may have been rotated, and samples were not stored.
        self._open, turns, self._turns = None, self._turns[SETTINGS_PER_SCAN:], []
        snapshot = scan_cluster(
            connection,
            clock(),
            admin=admin,
            record_times=self.cluster.record_times,
            known_topics=lambda cluster_id: client.ask(known_topics, cluster_id),
            settled=set(turns),
        )
        snapshot, connected = with_connectors(snapshot, self.cluster, Survey(connection, admin), sampler)
        snapshot = replace(snapshot, name=self.name)
        scanned = client.ask(record_scan, snapshot, connected, self.cluster.context, rebuilt)
        self._open = connection, admin, sampler
        self._turns = [name for name in turns if name in snapshot.topics]
        self._turns += (name for name, topic in snapshot.topics.items() if topic.config is not None)
        return scanned

    def _sign_in(self) -> tuple[Connection, AdminClient, Sampler]:
        connection = Connection.to(self.cluster, self._overrides)
        return connection, connection.admin(), Sampler()


_scanners: dict[tuple[object, str], Scanner] = {}


@periodic("kafka-scan", every=SECOND, when=lambda call: call.settings.kafka.clusters)
def scan_due_clusters(call: Call) -> None:
    due = []
    for name, cluster in call.settings.kafka.clusters.items():
        scanner = _scanners.get((call.home, name))
        if scanner is None or scanner.cluster != cluster:
            scanner = _scanners[call.home, name] = Scanner(cluster, name)
        if cluster.watch and scanner.due_at <= call.now():
            due.append((name, scanner))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda one: _scan_and_note(call, *one), due))


def _scan_and_note(call: Call, name: str, scanner: Scanner) -> None:
    pause = parse_duration(scanner.cluster.every)
    try:
        scanner.scan(LocalClient(call), call.now)
    except HeadwaterError as error:
        pause = max(pause, _PAUSE_AFTER_FAILURE)
        if keep_failure(call, name, str(error)):
            _log.error("Scanning the Kafka cluster %s failed: %s", name, error)
    finally:
        scanner.due_at = call.now() + pause
