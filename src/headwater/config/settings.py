"""Everything that `headwater.yaml` can say."""

from typing import Annotated

from msgspec import Meta, field
from msgspec.structs import force_setattr, replace

from headwater.config.access import AccessSettings, AuditSettings
from headwater.config.bus import BusSettings
from headwater.config.catalog_scans import CatalogScan
from headwater.config.exports import ExportSettings
from headwater.config.gate import GateSettings
from headwater.config.governance import GovernanceSettings
from headwater.config.graph import CacheSettings, GraphSettings
from headwater.config.kafka import KafkaSettings
from headwater.config.notifications import NotificationSettings
from headwater.config.privacy import PrivacySettings
from headwater.config.query_logs import QueryLogSettings
from headwater.config.regions import RegionSettings
from headwater.config.registry import RegistrySettings
from headwater.config.reviews import ReviewSettings
from headwater.config.secrets import Secret
from headwater.config.section import Section, require_a_pause

Positive = Annotated[int, Meta(gt=0)]


class NamespaceAlias(Section, frozen=True):
    name: str
    aliases: tuple[str, ...] = ()
    database: str | None = None
    """Put before `schema.table` names, for producers that leave the database out."""


class LineageSettings(Section, frozen=True):
    namespaces: tuple[NamespaceAlias, ...] = ()
    keep_parameters: tuple[str, ...] = ()
    """Patterns of run parameters and environment variables whose values may be stored."""
    max_event_megabytes: Positive = 64
    keep_runs: str | None = None
    """How long, before servers and workers prune them."""

    def __post_init__(self) -> None:
        if self.keep_runs is not None:
            require_a_pause(self.keep_runs, "keep_runs")


class Tls(Section, frozen=True):
    certificate: str
    key: str
    key_password: Secret | None = None


class RateLimit(Section, frozen=True):
    per_second: Annotated[float, Meta(ge=0.001, le=1_000_000)]
    burst: Annotated[int, Meta(gt=0, le=1_000_000_000)] | None = None
    """Ten seconds' worth, unless stated."""
    exempt: tuple[str, ...] = ()


class ServerSettings(Section, frozen=True):
    allowed_hosts: tuple[str, ...] = ()
    max_body_megabytes: Positive = 64
    tls: Tls | None = None
    rate_limit: RateLimit | None = None


class Settings(Section, frozen=True):
    store: Secret | None = None
    """A PostgreSQL address; HEADWATER_STORE comes first."""
    access: AccessSettings = AccessSettings()
    exports: ExportSettings = ExportSettings()
    audit: AuditSettings = AuditSettings()
    catalog_scans: dict[str, CatalogScan] = field(default_factory=dict)
    bus: BusSettings = BusSettings()
    gate: GateSettings = GateSettings()
    cache: CacheSettings = CacheSettings()
    graph: GraphSettings | None = None
    governance: GovernanceSettings = GovernanceSettings()
    kafka: KafkaSettings = KafkaSettings()
    lineage: LineageSettings = LineageSettings()
    notifications: NotificationSettings = NotificationSettings()
    privacy: PrivacySettings = PrivacySettings()
    regions: RegionSettings = RegionSettings()
    query_logs: QueryLogSettings = QueryLogSettings()
    registry: RegistrySettings = RegistrySettings()
    reviews: ReviewSettings = ReviewSettings()
    server: ServerSettings = ServerSettings()

    def __post_init__(self) -> None:
        # Binding a registry context to a cluster is one more alias, so it holds at once and for all history.
        bound = (NamespaceAlias(cluster, (own,)) for own, cluster in self.registry.bindings().items())
        namespaces = tuple(dict.fromkeys((*bound, *self.lineage.namespaces)))
        force_setattr(self, "lineage", replace(self.lineage, namespaces=namespaces))
