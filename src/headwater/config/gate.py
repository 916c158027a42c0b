"""The `gate` section."""

from typing import Literal

from msgspec import field

from headwater.config.secrets import Secret
from headwater.config.section import Section, require
from headwater.model.time import parse_duration

Framing = Literal["auto", "registry", "plain"]


class ReferenceSettings(Section, frozen=True):
    """What a lookup rule finds under this name."""

    file: str | None = None
    database: Secret | None = None
    query: str | None = None
    refresh: str = "5m"

    def __post_init__(self) -> None:
        if (self.file is None) == (self.database is None) or (self.database is None) != (self.query is None):
            raise ValueError("give either file, or database and query")
        require(parse_duration, self.refresh)


class GateSettings(Section, frozen=True):
    registry: str | None = None
    """A URL, or a name under `registry.remotes`. Without it, Headwater's own registry."""
    framing: Framing = "auto"
    references: dict[str, ReferenceSettings] = field(default_factory=dict)
