"""Downloading a backup."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from headwater.access.audit import record_read
from headwater.access.call import Call
from headwater.access.operations import API_PREFIX
from headwater.config.files import MEGABYTE
from headwater.model.errors import Unavailable
from headwater.server.openapi import Route
from headwater.server.site import Site
from headwater.store.backup import back_up


def install(site: Site) -> None:
    async def download(request: Request) -> Response:
        call = site.call_for(request.scope)
        return StreamingResponse(
            _pieces(await site.lanes.gets.run(_spool, call)), media_type="application/gzip"
        )

    description = "A gzipped archive of the whole store, as `headwater restore` reads."
    route = Route(
        "GET", f"{API_PREFIX}/backup", "admin", download, description, media_type="application/gzip"
    )
    site.add(route, site.lanes.gets)


def _spool(call: Call) -> IO[bytes]:
    """A slow client must not hold a snapshot of the store open."""
    record_read(call, "backup", "store")
    try:
        with ExitStack() as unfinished:
            file = unfinished.enter_context(tempfile.TemporaryFile(dir=call.home.folder()))
            back_up(call.store, file)
            file.seek(0)
            unfinished.pop_all()
    except OSError as error:
        raise Unavailable(
            f"The server cannot hold the backup in its home folder: {error.strerror}. "
            "Free some space there, or run headwater backup beside the store, without HEADWATER_URL."
        ) from None
    return file


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while piece := file.read(MEGABYTE):
            yield piece
