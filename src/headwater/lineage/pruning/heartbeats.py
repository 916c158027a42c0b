"""The events within a run that say again what the one before and the one after them say."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from headwater.lineage.facts import Observation
from headwater.model.time import DAY

KEPT_EVERY = 7 * DAY
"""One repeat is kept this often. That bounds how long a change that is reported late can seem to last."""
_PASSING = ("RUNNING", "OTHER", None)


@dataclass
class Logged:
    seq: int
    recorded_at: int
    event: Observation


@dataclass
class Thinned:
    """A run without its heartbeats, or one design-time event."""

    entries: list[Logged] = field(default_factory=list)
    heartbeats: list[int] = field(default_factory=list)
    known_at: int = 0
    """When the last event that says something new arrived."""
    _said_since: int = 0
    _ends_with_repeat: bool = False

    def add(self, entry: Logged, horizon: int) -> None:
        """In event order."""
        repeats = bool(self.entries) and _saying(self.entries[-1].event) == _saying(entry.event)
        repeats = repeats and entry.recorded_at >= self._said_since
        if repeats and self._ends_with_repeat and entry.event.at - self.entries[-2].event.at <= KEPT_EVERY:
            heartbeat = self.entries.pop()
            if heartbeat.event.at < horizon:
                self.heartbeats.append(heartbeat.seq)
        self._ends_with_repeat = repeats and entry.event.state in _PASSING
        if not self._ends_with_repeat:
            self.known_at = max(self.known_at, entry.recorded_at)
        if not repeats:
            self._said_since = entry.recorded_at
        self.entries.append(entry)


def thinned(ordered: Iterable[Logged], horizon: int) -> list[Thinned]:
    """One subject's runs, by when they began."""
    runs: dict[str, Thinned] = {}
    for entry in ordered:
        runs.setdefault(entry.event.run_id or entry.event.digest, Thinned()).add(entry, horizon)
    return list(runs.values())


def _saying(event: Observation) -> object:
    return event.lineage, event.descriptions, event.producer, event.details.version, event.details.commit
