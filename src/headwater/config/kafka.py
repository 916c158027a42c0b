"""The `kafka` section: the clusters and Connect workers that Headwater may open."""

import re

from msgspec import field

from headwater.config.secrets import Secret
from headwater.config.section import Section, require_a_pause, require_a_url
from headwater.model.errors import InvalidInput, NotFound, did_you_mean

_SECRET_SETTING = re.compile(r"password|secret|passphrase|jaas|key\.pem|oauthbearer\.config", re.IGNORECASE)


def is_secret_setting(key: str) -> bool:
    return bool(_SECRET_SETTING.search(key))


class ConnectEndpoint(Section, frozen=True):
    url: str
    user: str | None = None
    password: Secret | None = None
    token: Secret | None = None
    ca_file: str | None = None

    def __post_init__(self) -> None:
        require_a_url(self.url, query=False)
        if (self.user is None) != (self.password is None) or (self.user and self.token):
            raise ValueError("give either user and password, or token")


class KafkaCluster(Section, frozen=True):
    bootstrap: str
    """One `host:port`, or several with commas."""
    client: dict[str, str | int | bool | Secret] = field(default_factory=dict)
    """Handed to librdkafka as they are."""
    client_file: str | None = None
    """A properties file of client settings; `client` comes first."""
    connect: tuple[ConnectEndpoint, ...] = ()
    context: str = "."
    """The registry context that holds its topics' schemas."""
    watch: bool = True
    """Whether `serve` and `worker` scan it."""
    every: str = "3s"
    record_times: bool = True
    """Whether to ask for the times of each partition's first and newest record."""
    read_change_events: bool = True
    """Whether to read the last records of Debezium's topics, for the names of their fields."""

    def __post_init__(self) -> None:
        for key, value in self.client.items():
            if is_secret_setting(key) and not isinstance(value, Secret):
                raise ValueError(f"{key} is a secret: write it as {{env: NAME}} or {{file: PATH}}")
        require_a_pause(self.every)


class KafkaSettings(Section, frozen=True):
    clusters: dict[str, KafkaCluster] = field(default_factory=dict)

    def cluster(self, name: str | None) -> tuple[str, KafkaCluster]:
        """The cluster of that name, or without a name the only one."""
        if name in self.clusters:
            return name, self.clusters[name]
        if name is None and len(self.clusters) == 1:
            return next(iter(self.clusters.items()))
        if not self.clusters:
            raise NotFound("No Kafka cluster is configured. Add one under kafka.clusters in headwater.yaml.")
        names = ", ".join(self.clusters)
        if name is None:
            raise InvalidInput(f"Several Kafka clusters are configured. Name one of {names} with --cluster.")
        hint = did_you_mean(name, self.clusters) or f" Use one of {names}."
        raise NotFound(f"No Kafka cluster called {name} is configured.{hint}")
