"""The Confluent protocol, at the root of the server."""

from headwater.server.registry import associations, schemas, settings, subjects
from headwater.server.registry.app import RegistryApp, error_response
from headwater.server.registry.routing import Router
from headwater.server.site import Site


def install(site: Site) -> None:
    router = Router([*subjects.routes, *schemas.routes, *settings.routes, *associations.routes])
    site.mount(
        router.first_segments, RegistryApp(site, router), error_response, "browse", site.lanes.registry
    )
    site.description.paths |= router.openapi_paths()
