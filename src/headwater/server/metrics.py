"""`/metrics`, for Prometheus."""

from starlette.requests import Request
from starlette.responses import Response

from headwater.governance.watch.metrics import exposition
from headwater.server.openapi import Route
from headwater.server.site import Site


def install(site: Site) -> None:
    async def metrics(request: Request) -> Response:
        text = await site.lanes.metrics.run(exposition, site.call_for(request.scope))
        return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")

    description = "Lag, promises and incidents in Prometheus's text format."
    site.add(
        Route("GET", "/metrics", "reader", metrics, description, media_type="text/plain"), site.lanes.metrics
    )
