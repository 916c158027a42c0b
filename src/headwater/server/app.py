"""Puts the server together."""

from functools import cache

from starlette.requests import Request
from starlette.responses import Response

from headwater.access.call import Call
from headwater.server.openapi import Route
from headwater.server.operations import all_installers, all_operations
from headwater.server.replies import json_response
from headwater.server.routes import route_for
from headwater.server.site import Site


def create_app(call: Call, *, loopback: bool = True) -> Site:
    """Off loopback, credentials are always required and any Host is accepted."""
    site = Site(call, loopback=loopback)
    document = cache(site.description.document)

    async def openapi(_: Request) -> Response:
        return await site.lanes.gets.run(lambda: json_response(document()))

    site.add(Route("GET", "/openapi.json", "public", openapi, "This document."), site.lanes.gets)
    for install in all_installers():
        install(site)
    for operation in all_operations():
        site.add(
            route_for(site, operation), site.lanes.gets if operation.method == "GET" else site.lanes.posts
        )
    return site
