"""The configured connections. No other address is ever opened."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from msgspec import Struct

from headwater.access.call import Call
from headwater.config import privacy
from headwater.config.registry import dotted, provisional_namespace
from headwater.config.secrets import Secret
from headwater.lineage.events.naming import clean_namespace
from headwater.lineage.identity.identities import Identities
from headwater.model.errors import HeadwaterError, InvalidInput, Unavailable
from headwater.model.names import Name
from headwater.privacy.erasers.base import Eraser
from headwater.store.failures import NO_ROOM

PLUGINS = "headwater.erasers"


class Place(Struct, frozen=True, order=True):
    connection: str
    location: str

    def __str__(self) -> str:
        return f"{self.connection}:{self.location}"


def service_name(connection: str) -> Name:
    """The dataset that stands for all that a webhook's service holds."""
    return Name(f"service://{connection}", connection)


class Connections:
    """Each eraser is made on first use."""

    def __init__(self, call: Call) -> None:
        self._call, self.configured = call, call.settings.privacy.connections
        self._erasers: dict[str, Eraser] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for eraser in self._erasers.values():
            eraser.close()

    def place_of(self, identities: Identities, name: Name) -> Place | None:
        for connection in self.configured:
            if self._serves(identities, connection, name.namespace):
                with self.opened(connection) as eraser:
                    if (location := eraser.locate(name.name)) is not None:
                        return Place(connection, location)
        return None

    def name_at(self, place: Place) -> Name:
        with self.opened(place.connection) as eraser:
            return Name(self._namespaces(place.connection)[0], eraser.name_at(place.location))

    def replicas_of(self, place: Place) -> list[Place]:
        settings = self.configured[place.connection]
        names = settings.replicas if isinstance(settings, privacy.LakeConnection) else ()
        return [Place(name, place.location) for name in names]

    @contextmanager
    def opened(self, connection: str) -> Iterator[Eraser]:
        """A library's error may quote a row or a password, so only its kind comes out."""
        try:
            if connection not in self._erasers:
                self._erasers[connection] = self._make(connection)
            yield self._erasers[connection]
        except HeadwaterError:
            raise
        except Exception as error:
            if cause := next((os.strerror(n) for n in NO_ROOM if os.strerror(n) in str(error)), None):
                raise Unavailable(
                    f"The connection {connection} cannot write: {cause}. The data is left whole. "
                    "Make room for a copy of the largest file."
                ) from error
            raise Unavailable(
                f"The connection {connection} failed with {type(error).__name__}. "
                "Check that the store is reachable and that its account may read and write."
            ) from error

    def _serves(self, identities: Identities, connection: str, namespace: str) -> bool:
        own = (identities.canonical(Name(one, "")) for one in self._namespaces(connection))
        return identities.canonical(Name(namespace, "")) in own

    def _namespaces(self, connection: str) -> list[str]:
        settings = self.configured[connection]
        if isinstance(settings, privacy.WebhookConnection):
            return [service_name(connection).namespace, clean_namespace(settings.namespace or "-")]
        if settings.namespace:
            return [clean_namespace(settings.namespace)]
        if isinstance(settings, privacy.KafkaConnection):
            cluster = self._call.settings.kafka.cluster(settings.cluster)[1]
            own = [clean_namespace(f"kafka://{address.strip()}") for address in cluster.bootstrap.split(",")]
            # Until the cluster is scanned, its contracts' topics go by their registry context.
            return [*own, provisional_namespace(dotted(cluster.context))]
        if isinstance(settings, privacy.LakeConnection):
            if "://" not in settings.root:
                return ["file", "file://", "file://localhost"]
            scheme, bucket = urlsplit(settings.root)[:2]
            return [f"{one}://{bucket}" for one in (("s3", "s3a", "s3n") if scheme == "s3" else (scheme,))]
        return []

    def _make(self, connection: str) -> Eraser:
        settings, call = self.configured.get(connection), self._call
        # Paths are relative to the configuration file, so that every process means the same ones.
        base = (call.home.config_file() or Path("headwater.yaml")).absolute().parent
        if settings is None:
            raise InvalidInput(f"The connection {connection} is no longer configured. Put it back.")
        if isinstance(settings, privacy.SqlConnection):
            from headwater.privacy.erasers.sql.opening import open_database

            return open_database(connection, settings, base, call.now)
        if isinstance(settings, privacy.LakeConnection):
            from headwater.privacy.erasers.lake.eraser import LakeEraser

            return LakeEraser(settings, base, call.now)
        if isinstance(settings, privacy.KafkaConnection):
            from headwater.privacy.erasers.kafka.eraser import KafkaEraser

            return KafkaEraser(call, settings)
        if isinstance(settings, privacy.WebhookConnection):
            from headwater.privacy.erasers.webhook import WebhookEraser

            return WebhookEraser(connection, settings, call.now)
        return _plugin(settings)


def _plugin(settings: privacy.PluginConnection) -> Eraser:
    for entry in entry_points(group=PLUGINS, name=settings.plugin):
        options = {k: v.reveal() if isinstance(v, Secret) else v for k, v in settings.options.items()}
        eraser: Eraser = entry.load()(**options)
        return eraser
    raise InvalidInput(f"No installed package offers the eraser {settings.plugin} in {PLUGINS}. Install it.")
