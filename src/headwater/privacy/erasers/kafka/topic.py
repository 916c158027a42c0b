"""A topic's settings, and the dates that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass

from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, ConfigSource

from headwater.kafka.clients import REQUEST_SECONDS
from headwater.model.time import DAY

MAX_LAG = "max.compaction.lag.ms"
_UNBOUNDED = 100 * 365 * DAY


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int
    settings: Mapping[str, str]
    own: Mapping[str, str]
    """Those that are set on the topic, rather than on the broker."""

    @classmethod
    def described(cls, admin: AdminClient, name: str, partitions: int) -> "Topic":
        (answer,) = admin.describe_configs(
            [ConfigResource("topic", name)], request_timeout=REQUEST_SECONDS
        ).values()
        entries = answer.result()
        is_own = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
        own = {key: entry.value for key, entry in entries.items() if entry.source == is_own}
        return cls(name, partitions, {key: entry.value for key, entry in entries.items()}, own)

    @property
    def is_compacted(self) -> bool:
        return "compact" in self.settings["cleanup.policy"]

    @property
    def can_truncate(self) -> bool:
        return "delete" in self.settings["cleanup.policy"]

    def span(self, setting: str) -> int | None:
        """None for no limit, or where the broker does not have the setting."""
        span = int(self.settings.get(setting) or -1) * 1000
        return span if 0 <= span < _UNBOUNDED else None

    def expiry_of(self, written: int) -> int | None:
        """A record goes with its segment, once the segment's last record is past retention."""
        retention, roll = self.span("retention.ms"), self.span("segment.ms")
        if not self.can_truncate or retention is None or roll is None:
            return None
        return written + roll + retention + (self.span("file.delete.delay.ms") or 0)

    def compaction_after(self, written: int) -> int | None:
        """One lag for the segment to roll, and one for the cleaner to get to it."""
        lag = self.span(MAX_LAG)
        return None if lag is None else written + 2 * lag + (self.span("file.delete.delay.ms") or 0)

    def alter(self, admin: AdminClient, settings: Mapping[str, str | None]) -> None:
        """None gives a setting back to the broker."""
        entries = [
            ConfigEntry(
                key,
                value,
                incremental_operation=AlterConfigOpType.DELETE if value is None else AlterConfigOpType.SET,
            )
            for key, value in settings.items()
        ]
        resource = ConfigResource("topic", self.name, incremental_configs=entries)
        admin.incremental_alter_configs([resource], request_timeout=REQUEST_SECONDS)[resource].result()
