"""The `registry` section."""

from msgspec import field

from headwater.config.secrets import Secret
from headwater.config.section import Section, require_a_pause, require_a_url


def dotted(context: str) -> str:
    return context if context.startswith(".") else f".{context}"


def provisional_namespace(context: str) -> str:
    """Where a context's topics are declared. Binding it makes this another name for the cluster."""
    return f"registry://{'default' if context == '.' else context}"


class RemoteRegistry(Section, frozen=True):
    url: str
    user: str | None = None
    password: Secret | None = None
    token: Secret | None = None
    ca_file: str | None = None
    into: str | None = None
    """Take only its default context, and keep that here under this context's name."""
    follow: bool = False
    """Keep a read-only copy up to date."""
    every: str = "1m"

    def __post_init__(self) -> None:
        require_a_url(self.url)
        if (self.user is None) != (self.password is None) or (self.user and self.token):
            raise ValueError("give either user and password, or token")
        require_a_pause(self.every)


class RegistrySettings(Section, frozen=True):
    clusters: dict[str, str] = field(default_factory=dict)
    """For each context, the lineage namespace of the Kafka cluster that its topics are in."""
    remotes: dict[str, RemoteRegistry] = field(default_factory=dict)
    metadata_key: Secret | None = None
    """Encrypts sensitive properties. Without it, a key in the home folder does."""

    def __post_init__(self) -> None:
        followed = [remote.into and dotted(remote.into) for remote in self.remotes.values() if remote.follow]
        if len(followed) > 1 and (None in followed or len(set(followed)) < len(followed)):
            raise ValueError("to follow several registries, give each its own context with into")

    def bindings(self) -> dict[str, str]:
        """From each bound context's provisional namespace to its cluster's."""
        return {provisional_namespace(dotted(name)): cluster for name, cluster in self.clusters.items()}

    def followed_in(self, context: str) -> str | None:
        """The name of the registry that this context is a copy of."""
        for name, remote in self.remotes.items():
            if remote.follow and (remote.into is None or dotted(remote.into) == context):
                return name
        return None
