"""The `privacy` section: the stores that erasers may open, what identifies a person, and what to do where."""

import re
from typing import Annotated, Literal

from msgspec import Meta, field

from headwater.config.secrets import Secret
from headwater.config.section import Section, require, require_a_url
from headwater.model.errors import did_you_mean
from headwater.model.time import parse_duration, parse_instant

KIND = re.compile(r"[a-z][a-z0-9_]{0,63}")
Role = Literal["person", "contact", "owned"]
"""A person has one `person` value of a kind, may share a `contact` one, and has many `owned` ones."""


class StoreConnection(Section, frozen=True, tag_field="kind"):
    pass


class SqlConnection(StoreConnection, frozen=True, tag="sql"):
    namespace: str
    url: Secret | None = None
    """A SQLAlchemy address."""
    file: str | None = None
    """A SQLite database, instead of `url`."""
    database: str | None = None
    """The first part of three-part names that it serves, if not the address's database."""
    rewrite_below_megabytes: Annotated[int, Meta(ge=0)] = 256
    """PostgreSQL locks a table while it rewrites it, so larger ones are left to their owner."""

    def __post_init__(self) -> None:
        if (self.url is None) == (self.file is None):
            raise ValueError("give either url or file")


class LakeConnection(StoreConnection, frozen=True, tag="lake"):
    root: str
    """A folder, or an address such as `s3://bucket/prefix`. Nothing outside it is opened."""
    namespace: str | None = None
    """With one, its datasets are named by their paths under `root`."""
    endpoint: str | None = None
    region: str | None = None
    access_key: Secret | None = None
    secret_key: Secret | None = None
    replicas: tuple[str, ...] = ()
    """Lake connections that the store itself copies this one to."""
    exclusive: bool = False
    """Whether nothing else writes while an erasure runs, so that a Delta table's log may be cut short."""
    orphans_after: str = "1d"
    """How old a file that no Delta log names must be before it cannot be a write in progress."""

    def __post_init__(self) -> None:
        require(parse_duration, self.orphans_after)
        if self.endpoint:
            require_a_url(self.endpoint)
        if (self.access_key is None) != (self.secret_key is None):
            raise ValueError("give both access_key and secret_key, or neither")


class KafkaConnection(StoreConnection, frozen=True, tag="kafka"):
    cluster: str | None = None
    """Its name under `kafka.clusters`; without one, the only cluster."""
    namespace: str | None = None
    compact_within: str | None = "1h"
    """The topic's `max.compaction.lag.ms` until the person is gone. None leaves the topic's settings."""

    def __post_init__(self) -> None:
        require(parse_duration, self.compact_within)


class WebhookConnection(StoreConnection, frozen=True, tag="webhook"):
    url: str
    secret: Secret
    namespace: str | None = None
    """It erases the datasets of this namespace."""
    identifiers: tuple[str, ...] = ()
    """It is asked about every person for whom one of these kinds is known, whatever the graph says."""

    def __post_init__(self) -> None:
        require_a_url(self.url)


class PluginConnection(StoreConnection, frozen=True, tag="plugin"):
    plugin: str
    """An entry point in the group `headwater.erasers`."""
    namespace: str
    options: dict[str, str | int | bool | Secret] = field(default_factory=dict)


AnyConnection = SqlConnection | LakeConnection | KafkaConnection | WebhookConnection | PluginConnection


class IdentifierSettings(Section, frozen=True):
    """Columns are written `DATASET:FIELD`."""

    columns: tuple[str, ...] = ()
    """They name the person whom the row is about."""
    mentions: tuple[str, ...] = ()
    """They name a person in somebody else's row."""
    role: Role | None = None

    def __post_init__(self) -> None:
        for column in (*self.columns, *self.mentions):
            if not all(column.rpartition(":")):
                raise ValueError(f"write {column} as DATASET:FIELD")


class DatasetRule(Section, frozen=True):
    datasets: str
    """A name, a dotted tail of one, `namespace/name`, or a pattern with `*`."""
    action: Literal["delete", "anonymise", "recompute", "keep", "manual"] | None = None
    columns: tuple[str, ...] = ()
    """To anonymise. Without any, every personal column."""
    reason: str | None = None
    until: str | None = None
    """The day on which a hold or a duty to keep ends."""
    statements: tuple[str, ...] = ()
    """SQL that recomputes the dataset, run in one transaction."""
    via: str | None = None
    """A webhook connection that recomputes it instead."""
    on_expiry: Literal["delete", "anonymise", "archive"] | None = None
    archive: str | None = None
    """The lake connection that takes expired rows."""
    age_field: str | None = None
    """What a row's age is counted from, if not the contract's event time."""

    def __post_init__(self) -> None:
        if self.action == "keep" and not self.reason:
            raise ValueError("keep needs a reason, which the certificate gives")
        if self.action == "recompute" and bool(self.statements) == bool(self.via):
            raise ValueError("recompute takes either statements or via")
        if (self.on_expiry == "archive") != (self.archive is not None):
            raise ValueError("on_expiry: archive goes with archive, the name of a lake connection")
        if self.action is None and self.on_expiry is None and self.age_field is None:
            raise ValueError("give an action, or on_expiry")
        require(parse_instant, self.until)


class AirflowSettings(Section, frozen=True):
    url: str
    user: str
    password: Secret
    dag: str = "headwater_erasure"

    def __post_init__(self) -> None:
        require_a_url(self.url)


class PrivacySettings(Section, frozen=True):
    connections: dict[str, AnyConnection] = field(default_factory=dict)
    identifiers: dict[str, IdentifierSettings] = field(default_factory=dict)
    rules: tuple[DatasetRule, ...] = ()
    """The first that fits a dataset holds."""
    confirm_above: Annotated[int, Meta(ge=0)] = 10_000
    """Rows for each person."""
    lookback: str = "7d"
    recheck_every: str = "6h"
    drain_timeout: str = "5m"
    deadline: str = "30d"
    phone_region: Annotated[str, Meta(pattern="^[A-Z]{2}$")] | None = None
    """The country of phone numbers that are written without one."""
    officer: str | None = None
    """The team that is told of stuck and late requests."""
    airflow: AirflowSettings | None = None
    """It runs each round as a DAG, in place of Headwater's own worker."""

    def __post_init__(self) -> None:
        require(parse_duration, self.lookback, self.recheck_every, self.drain_timeout, self.deadline)
        for kind in self.identifiers:
            if not KIND.fullmatch(kind):
                raise ValueError(f"write the kind {kind} in lower case with underscores, like customer_id")
        lakes = [one for one in self.connections.values() if isinstance(one, LakeConnection)]
        for name in (*(name for lake in lakes for name in lake.replicas), *(r.archive for r in self.rules)):
            self._require_connection(name, LakeConnection, "lake")
        for rule in self.rules:
            self._require_connection(rule.via, WebhookConnection, "webhook")

    def _require_connection(self, name: str | None, kind: type, word: str) -> None:
        if name is not None and not isinstance(self.connections.get(name), kind):
            raise ValueError(f"there is no {word} connection {name}.{did_you_mean(name, self.connections)}")
