"""Who signs in, which roles they hold, and the rules on top of the roles."""

from typing import Literal
from urllib.parse import urlsplit

from msgspec import field

from headwater.config.secrets import Secret
from headwater.config.section import Section, require, require_a_pause
from headwater.model.roles import Role, parse_roles

DataClass = Literal["none", "pseudonymous", "personal", "sensitive"]
Effect = Literal["allow", "deny", "show", "mask", "unmask"]


def is_safe_address(url: str) -> bool:
    """Credentials travel there, so it is encrypted or on this machine."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return bool(parts.hostname) and (parts.scheme == "https" or (parts.scheme == "http" and is_local))


class Oidc(Section, frozen=True):
    issuer: str
    client_id: str
    client_secret: Secret | None = None
    public_url: str | None = None
    """Where browsers reach Headwater, if a proxy stands in between."""
    scopes: tuple[str, ...] = ("openid", "email", "profile")
    name_claim: str = "email"
    groups_claim: str = "groups"
    region_claim: str = "region"
    ca_file: str | None = None

    def __post_init__(self) -> None:
        for key, url in (("issuer", self.issuer), ("public_url", self.public_url)):
            if url is not None and not is_safe_address(url):
                raise ValueError(f"{key} starts with https://, unless it is on this machine")


class Members(Section, frozen=True):
    """Gives roles to people who sign in by OIDC."""

    roles: tuple[str, ...]
    groups: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """Patterns such as `*@example.com`."""

    def __post_init__(self) -> None:
        if not (self.groups or self.names):
            raise ValueError('say who holds the roles, with groups or names; names: ["*"] is everybody')
        require(parse_roles, ",".join(self.roles))


class Askers(Section, frozen=True):
    """Every key that is given must match, by any one of its values."""

    names: tuple[str, ...] = ()
    roles: tuple[Role, ...] = ()
    groups: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    purposes: tuple[str, ...] = ()


class Data(Section, frozen=True):
    """Every key that is given must match, by any one of its values."""

    datasets: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    classes: tuple[DataClass, ...] = ()
    regions: tuple[str, ...] = ()


class Rule(Section, frozen=True):
    name: str
    effect: Effect
    data: Data = Data()
    who: Askers = Askers()
    unless: Askers | None = None

    def __post_init__(self) -> None:
        if self.unless == Askers():
            raise ValueError("an empty unless would exempt everybody: fill it in or leave it out")
        if self.effect in ("allow", "unmask") and self.who == Askers() and self.data == Data():
            raise ValueError("this would open everything to everybody: say who, or which data")


class AccessSettings(Section, frozen=True):
    oidc: Oidc | None = None
    session_length: str = "12h"
    members: tuple[Members, ...] = ()
    domains: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Patterns of the datasets in each domain. They come before what a contract says."""
    rules: tuple[Rule, ...] = ()

    def __post_init__(self) -> None:
        require_a_pause(self.session_length, "session_length")


class AuditSettings(Section, frozen=True):
    checkpoints: str | None = None
    """A folder that whoever administers the store cannot write to."""
