"""Roles, and what each permits."""

import re
from typing import Literal, NamedTuple, get_args

from headwater.model.errors import InvalidInput, did_you_mean

Role = Literal[
    "consumer",
    "producer",
    "steward",
    "engineer",
    "auditor",
    "privacy-officer",
    "administrator",
    "reader",
    "writer",
    "admin",
]
ROLES: tuple[Role, ...] = get_args(Role)

Permission = Literal[
    "browse",
    "request",
    "rows",
    "publish",
    "approve",
    "report",
    "reader",
    "writer",
    "audit",
    "privacy",
    "admin",
]
PERMISSIONS: tuple[Permission, ...] = get_args(Permission)

PERMITS: dict[Role, tuple[Permission, ...]] = {
    "consumer": ("browse", "request", "rows"),
    "producer": ("browse", "request", "rows", "publish"),
    "steward": ("browse", "request", "rows", "publish", "approve"),
    "engineer": ("browse", "request", "rows", "publish", "reader", "writer"),
    "auditor": ("browse", "report", "reader", "audit"),
    "privacy-officer": ("browse", "request", "rows", "report", "reader", "privacy"),
    "administrator": PERMISSIONS,
    "reader": ("browse", "reader"),
    "writer": ("browse", "request", "publish", "reader", "writer"),
    "admin": PERMISSIONS,
}
_SPANNING: tuple[Permission, ...] = ("reader", "writer", "audit", "privacy", "admin")
"""These reach into every domain, so a role that is held in one domain does not give them."""
_SEE_EVERYTHING: tuple[Role, ...] = ("engineer", "auditor")


class Held(NamedTuple):
    role: Role
    domain: str | None = None
    """In lower case. None for every domain, and for data that is in none."""

    def __str__(self) -> str:
        return self.role if self.domain is None else f"{self.role}@{self.domain}"

    def permits(self, permission: Permission) -> bool:
        if self.domain is not None and permission in _SPANNING:
            return permission == "reader" and self.role in _SEE_EVERYTHING
        return permission in PERMITS[self.role]


def parse_roles(text: str) -> tuple[Held, ...]:
    """Such as `steward@payments, consumer@sales, auditor`."""
    return tuple(dict.fromkeys(_held(part) for part in text.split(",") if part.strip()))


def _held(text: str) -> Held:
    name, at, domain = (part.strip() for part in text.lower().partition("@"))
    role = next((role for role in ROLES if role == re.sub("[ _]", "-", name)), None)
    if role is None:
        hint = did_you_mean(name, ROLES) or f" The roles are {', '.join(ROLES)}."
        raise InvalidInput(f"{name[:40]!r} is not a role.{hint}")
    if at and not (domain and domain.isprintable() and "*" not in domain):
        raise InvalidInput(f"{role}@ needs one domain's name. Leave the @ out to mean every domain.")
    return Held(role, domain or None)
