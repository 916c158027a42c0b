"""Runs the protocol's routes: reads from a cache or a snapshot, writes in shared transactions."""

from dataclasses import replace
from functools import partial
from time import monotonic
from typing import NamedTuple
from urllib.parse import parse_qs

import msgspec
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from headwater.lineage.visibility import pinned
from headwater.model.errors import HeadwaterError, InvalidInput, TooLarge
from headwater.registry import batch
from headwater.registry.errors import Code, RegistryError
from headwater.registry.queries import state_of
from headwater.server.bodies import SMALL, read_body
from headwater.server.registry import limits
from headwater.server.registry.asks import Ask
from headwater.server.registry.freshness import Freshness
from headwater.server.registry.routing import Reader, Route, Router, Writer
from headwater.server.site import Site, principal_of
from headwater.store.grouped import GroupCommit

MEDIA_TYPE = "application/vnd.schemaregistry.v1+json"
MAX_BODY_MEGABYTES = 8
"""Room for the largest schema with every character escaped."""
CACHE_BYTES = 64_000_000
_ENTRY_OVERHEAD = 300
_BURST_SECONDS = 1
_OFFERED = (MEDIA_TYPE.encode(), b"application/vnd.schemaregistry+json", b"application/json")
_CODES: dict[type, int] = {TooLarge: Code.TOO_LARGE, HeadwaterError: Code.STORE}

_Read = tuple[int, bytes | Response | None]


class _Cached(NamedTuple):
    state: int
    body: bytes


class RegistryApp:
    def __init__(self, site: Site, router: Router) -> None:
        self._site = site
        self._router = router
        self._store = site.call.store
        self._cache: dict[tuple[bytes, bytes], _Cached] = {}
        self._cached_bytes = 0
        self._burst_ends = 0.0
        self._freshness = Freshness(self._store)
        self._lane = site.lanes.registry
        self._writes = GroupCommit(self._write_group, max_group=100)
        self._quick_reads = GroupCommit(self._read_group, max_group=50)
        site.closing.callback(self._quick_reads.close)
        site.closing.callback(self._freshness.close)
        site.closing.callback(self._writes.close)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Only those who see everything share the cache.
        is_shared = scope["method"] == "GET" and principal_of(scope).may("reader")
        cached = self._cache.get((scope["raw_path"], scope["query_string"])) if is_shared else None
        if cached and cached.state == await self._freshness.state():
            reply: bytes | Response = cached.body
        else:
            reply = await self._answer(scope, receive)
        if isinstance(reply, Response):
            await reply(scope, receive, send)
            return
        await send(
            {"type": "http.response.start", "status": 200, "headers": [(b"content-type", _media_type(scope))]}
        )
        await send({"type": "http.response.body", "body": reply})

    async def _answer(self, scope: Scope, receive: Receive) -> bytes | Response:
        route, ask = await self._parse(scope, receive)
        if route.read and not (route.write and self._likely_new(ask)):
            if _is_quick(route, ask):
                state, reply = await self._quick_reads.submit_async((route.read, ask))
            else:
                state, reply = await self._lane.run(self._read, route.read, ask)
            if route.method == "GET" and ask.call.principal.may("reader") and isinstance(reply, bytes):
                self._remember((scope["raw_path"], scope["query_string"]), _Cached(state, reply))
            if reply is not None:
                return reply
        assert route.write
        return _encoded(await self._writes.submit_async((route.write, ask)))

    def _likely_new(self, ask: Ask) -> bool:
        """In a burst of changes, looking first only doubles the work. Slow parsing stays out of the lock."""
        return monotonic() < self._burst_ends and _parses_quickly(ask)

    async def _parse(self, scope: Scope, receive: Receive) -> tuple[Route, Ask]:
        try:
            route, path = self._router.match(scope["method"], scope["raw_path"])
            query = parse_qs(scope["query_string"].decode(), keep_blank_values=True, errors="strict")
        except UnicodeError:
            raise InvalidInput("The address is not UTF-8. Encode it so.") from None
        call = self._site.call_for(scope)
        call.principal.require(route.policy)
        sent = b"" if route.method == "GET" else await read_body(Request(scope, receive), MAX_BODY_MEGABYTES)
        ask = Ask(call, path, query, dict(scope["headers"]), sent)
        if not call.principal.may("writer" if route.write else "reader"):
            ask = await self._lane.run(self._admit, route, ask)
        return route, ask

    def _admit(self, route: Route, ask: Ask) -> Ask:
        with self._store.read() as db:
            limits.admit(ask, db, route.policy)
            return replace(ask, call=pinned(ask.call, db))

    def _read(self, read: Reader, ask: Ask) -> _Read:
        [outcome] = self._read_group([(read, ask)])
        if isinstance(outcome, HeadwaterError):
            raise outcome
        return outcome

    def _read_group(self, group: list[tuple[Reader, Ask]]) -> list[_Read | HeadwaterError]:
        """Opening a snapshot costs more than most questions, so those that wait together share one."""
        outcomes: list[_Read | HeadwaterError] = []
        with self._store.read() as db:
            state = state_of(db)
            for read, ask in group:
                try:
                    reply = read(ask, db)
                    outcomes.append((state, None if reply is None else _encoded(reply)))
                except HeadwaterError as error:
                    outcomes.append(error)
            # A rollback would make psycopg forget its prepared statements.
            db.commit()
        return outcomes

    def _remember(self, key: tuple[bytes, bytes], entry: _Cached) -> None:
        self._cached_bytes += sum(map(len, key)) + len(entry.body) + _ENTRY_OVERHEAD
        if self._cached_bytes > CACHE_BYTES:
            self._cache, self._cached_bytes = {}, 0
        else:
            self._cache[key] = entry

    def _write_group(self, group: list[tuple[Writer, Ask]]) -> list[object]:
        with self._store.write() as write:
            outcomes = batch.each(write, [partial(step, ask, write) for step, ask in group])
            changed = state_of(write.db) == write.version
        self._burst_ends = monotonic() + _BURST_SECONDS if changed else 0
        return outcomes


def error_response(error: HeadwaterError) -> Response:
    code = error.code if isinstance(error, RegistryError) else _CODES.get(type(error), error.status)
    body = msgspec.json.encode({"error_code": code, "message": str(error)})
    return Response(body, int(str(int(code))[:3]), media_type=MEDIA_TYPE)


def _is_quick(route: Route, ask: Ask) -> bool:
    """What serializers ask: one schema, as it is stored. Anything slower would hold up its group."""
    if route.method == "GET":
        return ("id" in ask.path or "version" in ask.path) and "format" not in ask.query
    return route.write is not None and _parses_quickly(ask)


def _parses_quickly(ask: Ask) -> bool:
    return len(ask.sent) < SMALL and b"PROTOBUF" not in ask.sent


def _encoded(reply: object) -> bytes | Response:
    return reply if isinstance(reply, bytes | Response) else msgspec.json.encode(reply)


def _media_type(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == b"accept":
            return next((offered for offered in _OFFERED if offered in value), _OFFERED[0])
    return _OFFERED[0]
