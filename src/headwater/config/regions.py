"""The `regions` section: which region this is, and the Headwaters of the others."""

import re

from msgspec import field

from headwater.config.secrets import Secret
from headwater.config.section import Section, require_a_pause, require_a_url

_NAME = re.compile(r"[a-z][a-z0-9-]{0,31}")


class Peer(Section, frozen=True):
    url: str
    secret: Secret
    """Known to these two regions alone. It encrypts what they exchange about an erasure."""
    token: Secret | None = None
    ca_file: str | None = None

    def __post_init__(self) -> None:
        require_a_url(self.url, query=False)


class RegionSettings(Section, frozen=True):
    here: str | None = None
    namespaces: tuple[str, ...] = ()
    """Patterns of the namespaces whose data is in this region."""
    peers: dict[str, Peer] = field(default_factory=dict)
    every: str = "2s"
    stale_after: str = "1m"

    def __post_init__(self) -> None:
        if self.peers and (self.here is None or self.here in self.peers):
            raise ValueError("name this region under here, and only the others under peers")
        if not all(_NAME.fullmatch(name) for name in (self.here or "x", *self.peers)):
            raise ValueError("a region's name is in lower case, like eu or us-east")
        require_a_pause(self.every)
        require_a_pause(self.stale_after, "stale_after")
