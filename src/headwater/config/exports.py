"""The `exports` section: the only places that lineage may be forwarded to."""

from typing import Literal

from msgspec import field

from headwater.config.access import is_safe_address
from headwater.config.secrets import Secret
from headwater.config.section import Section, require, require_a_url
from headwater.model.roles import parse_roles

_PATHS = {"marquez": "/api/v1/lineage", "datahub": "/openapi/openlineage/api/v1/lineage", "openlineage": ""}


class Receiver(Section, frozen=True):
    kind: Literal["marquez", "datahub", "openlineage"]
    url: str
    """The server's address; for the kind `openlineage`, the whole endpoint."""
    token: Secret | None = None
    sees: str = "reader"
    """It is sent what these roles may see."""

    def __post_init__(self) -> None:
        require_a_url(self.url, query=False)
        if self.token and not is_safe_address(self.url):
            raise ValueError("a token is sent only over https://, or to this machine")
        require(parse_roles, self.sees)

    @property
    def endpoint(self) -> str:
        path = _PATHS[self.kind]
        return self.url.rstrip("/").removesuffix(path) + path if path else self.url


class ExportSettings(Section, frozen=True):
    destinations: dict[str, Receiver] = field(default_factory=dict)
