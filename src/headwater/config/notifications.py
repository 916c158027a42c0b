"""The `notifications` section: the only places that a notice may be sent to."""

import re
from typing import Annotated, Literal

from msgspec import Meta, field

from headwater.config.secrets import Secret
from headwater.config.section import Section, require_a_url

_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[A-Za-z0-9.-]{1,250}", re.ASCII)


def is_address(text: str) -> bool:
    return bool(_ADDRESS.fullmatch(text))


class Destination(Section, frozen=True):
    kind: Literal["webhook", "slack", "email"]
    url: str | Secret | None = None
    secret: Secret | None = None
    """Signs a webhook's messages."""
    to: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    """It gets what is addressed to these."""
    events: tuple[str, ...] = ()
    """It also gets every event whose kind fits one of these patterns."""

    def __post_init__(self) -> None:
        if self.kind == "email":
            if self.url or self.secret or not self.to or not all(map(is_address, self.to)):
                raise ValueError("email takes a list of plain addresses under to, and no url or secret")
        elif self.kind == "slack":
            if not isinstance(self.url, Secret) or self.secret or self.to:
                raise ValueError("a Slack url is itself the secret: give only url, as {env: NAME}")
        elif not (self.url and self.secret) or self.to:
            raise ValueError("a webhook takes a url and the secret that signs its messages")
        if isinstance(self.url, str):
            require_a_url(self.url)


class MailServer(Section, frozen=True):
    host: str
    sender: str
    port: Annotated[int, Meta(ge=1, le=65535)] = 587
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: str | None = None
    password: Secret | None = None
    ca_file: str | None = None
    domains: tuple[str, ...] = ()
    """An owner or consumer named by an address in one of these is written to directly."""

    def __post_init__(self) -> None:
        if not is_address(self.sender):
            raise ValueError("the sender is a plain address, such as headwater@example.com")
        if (self.user is None) != (self.password is None):
            raise ValueError("give both user and password, or neither")
        if self.user and self.security == "none":
            raise ValueError("a password is sent only with security starttls or tls")


class NotificationSettings(Section, frozen=True):
    destinations: dict[str, Destination] = field(default_factory=dict)
    smtp: MailServer | None = None

    def __post_init__(self) -> None:
        if self.smtp is None and any(one.kind == "email" for one in self.destinations.values()):
            raise ValueError("an email destination needs the smtp key beside destinations")

    @property
    def in_use(self) -> bool:
        return bool(self.destinations or self.smtp)

    def allowed(self, name: str) -> Destination | None:
        """A configured destination, or an address in an allowed domain."""
        if name in self.destinations:
            return self.destinations[name]
        domains = [domain.lower() for domain in self.smtp.domains] if self.smtp else []
        if is_address(name) and name.partition("@")[2].lower() in domains:
            return Destination("email", to=(name,))
        return None
