"""The probes. They are in no lane and have their own thread, so they answer however busy the server is."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from headwater.access.faults import log_fault
from headwater.model.errors import Unavailable
from headwater.server.openapi import Route
from headwater.server.replies import json_response
from headwater.server.site import Site
from headwater.store.database import version_of

PATIENCE_SECONDS = 10.0


class Health(Struct, frozen=True):
    status: Literal["ok"]


def install(site: Site) -> None:
    ready = _Readiness(site).answer
    site.add(Route("GET", "/health", "public", ready, "200 while the store answers.", gives=Health), None)
    site.add(
        Route("GET", "/health/live", "public", _live, "200 while the process answers.", gives=Health), None
    )


async def _live(_: Request) -> Response:
    return json_response(Health("ok"))


class _Readiness:
    """Probes that overlap share one question to the store."""

    def __init__(self, site: Site) -> None:
        self._store = site.call.store
        self._thread = site.closing.enter_context(ThreadPoolExecutor(1, "health"))
        self._asking: asyncio.Future[bool] | None = None

    async def answer(self, _: Request) -> Response:
        if self._asking is None or self._asking.done():
            self._asking = asyncio.wrap_future(self._thread.submit(self._store_answers))
        answered, _late = await asyncio.wait([self._asking], timeout=PATIENCE_SECONDS)
        if not (answered and answered.pop().result()):
            raise Unavailable("The store cannot be reached. See the server's log.")
        return json_response(Health("ok"))

    def _store_answers(self) -> bool:
        try:
            with self._store.read() as db:
                version_of(db)
        except Unavailable as error:
            # Anyone may ask for health, so where the store lives goes only to the log.
            log_fault("The health check", error)
            return False
        return True
