"""The `governance` section: who stands above the contracts in Kafka, and what follows each event."""

from typing import Annotated, Literal

from msgspec import Meta, field

from headwater.config.section import Section, require
from headwater.model.errors import did_you_mean
from headwater.model.time import parse_duration

Action = Literal["incident", "notify", "record", "ignore"]


class Reaction(Section, frozen=True):
    action: Action = "incident"
    severity: Literal["P1", "P2", "P3", "P4"] | None = None
    """Fixed. Without it, the usual one is moved by the contract's criticality and volume."""
    team: str | None = None
    """Told in place of the owner."""


USUAL_REACTIONS = {
    "topic-created": Reaction("record", "P4"),
    "topic-deleted": Reaction("record", "P4"),
    "consumer-added": Reaction("notify", "P4"),
    "schema-changed": Reaction("notify", "P4"),
    "topic-unmanaged": Reaction("incident", "P4"),
    "topic-misnamed": Reaction("incident", "P4"),
    "consumer-unapproved": Reaction("incident", "P3"),
    "schema-uncontracted": Reaction("incident", "P3"),
    "retention-exceeded": Reaction("incident", "P3"),
    "plaintext-personal-data": Reaction("incident", "P2"),
    "drift": Reaction("incident", "P3"),
    "partition-skew": Reaction("notify", "P4"),
    "cluster-unreachable": Reaction("incident", "P2"),
    "connector-failed": Reaction("incident", "P2"),
    "topic-offline": Reaction("incident", "P2"),
    "freshness": Reaction("incident", "P3"),
    "latency": Reaction("incident", "P3"),
    "throughput": Reaction("incident", "P3"),
    "availability": Reaction("incident", "P3"),
    "backlog": Reaction("incident", "P3"),
    "records-lost": Reaction("incident", "P2"),
}


class GovernanceSettings(Section, frozen=True):
    team: str | None = None
    """Told about what has no owner."""
    auditors: tuple[str, ...] = ()
    """Kafka principals that may read everything."""
    platform: tuple[str, ...] = ()
    """Kafka principals whose rights are managed elsewhere, and so are not drift."""
    observe_only: tuple[str, ...] = ()
    """Configured clusters that Headwater never changes."""
    free_topics: tuple[str, ...] = ()
    """Patterns of topics that may appear with no contract."""
    longest_access: str = "90d"
    """For a contract that states no `access.expiresAfter`."""
    window: str = "5m"
    """Over which throughput is averaged."""
    max_backlog: Annotated[int, Meta(ge=0)] = 100_000
    max_skew: Annotated[float, Meta(gt=1)] = 1.5
    """The fullest partition over the average one."""
    reactions: dict[str, Action | Reaction] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(parse_duration, self.longest_access, self.window)
        if not all(map(parse_duration, (self.longest_access, self.window))):
            raise ValueError("longest_access and window are longer than zero")
        for kind in self.reactions.keys() - USUAL_REACTIONS.keys():
            hint = did_you_mean(kind, USUAL_REACTIONS) or f" Use one of {', '.join(USUAL_REACTIONS)}."
            raise ValueError(f"there is no event called {kind}.{hint}")

    def reaction_to(self, kind: str) -> Reaction:
        given = self.reactions.get(kind, USUAL_REACTIONS[kind].action)
        return given if isinstance(given, Reaction) else Reaction(given)
