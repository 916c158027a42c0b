"""The two OpenLineage routes. They answer only once the events are durable and queryable."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, Literal, TypeVar

from msgspec import Raw, Struct
from starlette.requests import Request
from starlette.responses import Response

from headwater.access.call import Call
from headwater.access.operations import API_PREFIX
from headwater.access.principals import Principal
from headwater.lineage.facts import Observation
from headwater.lineage.intake import prepare, record
from headwater.model.errors import TooLarge, Unavailable
from headwater.server.bodies import SMALL, check_shape, check_values, parse_json, read_body
from headwater.server.openapi import Route
from headwater.server.replies import json_response, presentable
from headwater.server.site import Site
from headwater.store.bulk import chunks
from headwater.store.grouped import GroupCommit

MAX_BATCH = 100_000
_STEP = 500
"""A large batch goes in by steps, so that other clients get their turn."""

T = TypeVar("T")
_Sent = tuple[Principal, Observation]


class Accepted(Struct, frozen=True):
    status: Literal["success"]


class BatchSummary(Struct, frozen=True):
    received: int
    successful: int
    failed: int
    retriable: int
    non_retriable: int


class FailedEvent(Struct, frozen=True):
    index: int
    reason: str
    retriable: bool


class BatchReply(Struct, frozen=True):
    status: Literal["success", "partial_success"]
    summary: BatchSummary
    failed_events: list[FailedEvent]


def install(site: Site) -> None:
    intake, lane, path = _Intake(site), site.lanes.intake, f"{API_PREFIX}/lineage"
    one = "One OpenLineage run, job or dataset event, plain or gzipped. Sending it again is harmless."
    many = "An array of OpenLineage events. A bad one is reported by its index, and the rest go in."
    site.add(Route("POST", path, "writer", intake.one, one, dict[str, Any], Accepted), lane)
    site.add(
        Route("POST", f"{path}/batch", "writer", intake.batch, many, list[dict[str, Any]], BatchReply), lane
    )


class _Intake:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._commits: GroupCommit[_Sent, None] = GroupCommit(self._write)
        site.closing.callback(self._commits.close)

    async def one(self, request: Request) -> Response:
        call, body = await self._read(request)
        await self._commits.submit_async(await self._sized(len(body), lambda: _prepared(call, body)))
        return json_response(Accepted("success"))

    async def batch(self, request: Request) -> Response:
        call, body = await self._read(request)
        events = await self._sized(len(body), lambda: _events_in(body))
        failed: list[FailedEvent] = []
        for step in chunks(enumerate(events), _STEP):
            failed += await self._take(call, step)
        return json_response(_reply(len(events), failed))

    async def _read(self, request: Request) -> tuple[Call, bytes]:
        call = self._site.call_for(request.scope)
        return call, await read_body(request, call.settings.lineage.max_event_megabytes)

    async def _take(self, call: Call, events: Sequence[tuple[int, Raw]]) -> list[FailedEvent]:
        ready, failed = await self._site.lanes.intake.run(_prepare_each, call, events)
        outcomes = await self._commits.submit_all_async(list(ready.values()))
        for index, outcome in zip(ready, outcomes, strict=True):
            # Clients retry a 503 by themselves, but need not read a 200.
            if isinstance(outcome, Unavailable):
                raise outcome
            if isinstance(outcome, Exception):
                failed.append(_failure(index, outcome))
        return sorted(failed, key=lambda event: event.index)

    def _write(self, group: list[_Sent]) -> list[None]:
        with self._site.call.store.write() as write:
            for principal, sent in groupby(sorted(group, key=lambda s: s[0].name), key=lambda s: s[0]):
                record(write, principal, [observation for _, observation in sent])
        return [None] * len(group)

    async def _sized(self, size: int, work: Callable[[], T]) -> T:
        return work() if size < SMALL else await self._site.lanes.intake.run(work)


def _events_in(batch: bytes) -> list[Raw]:
    check_values(batch)
    events: list[Raw] = parse_json(batch, list[Raw])
    if len(events) > MAX_BATCH:
        raise TooLarge(f"The batch holds more than {MAX_BATCH:,} events. Split it.")
    return events


def _prepared(call: Call, event: bytes) -> _Sent:
    """A NUL in a facet that is not kept does no harm, so that check is left to `prepare`."""
    check_shape(event)
    return call.principal, prepare(call, parse_json(event, Any))


def _prepare_each(
    call: Call, events: Sequence[tuple[int, Raw]]
) -> tuple[dict[int, _Sent], list[FailedEvent]]:
    ready, failed = {}, []
    for index, event in events:
        try:
            ready[index] = _prepared(call, bytes(event))
        except Exception as error:
            failed.append(_failure(index, error))
    return ready, failed


def _failure(index: int, error: Exception) -> FailedEvent:
    shown = presentable(error)
    return FailedEvent(index, str(shown), shown.status >= 500)


def _reply(received: int, failed: list[FailedEvent]) -> BatchReply:
    retriable = sum(event.retriable for event in failed)
    summary = BatchSummary(received, received - len(failed), len(failed), retriable, len(failed) - retriable)
    return BatchReply("partial_success" if failed else "success", summary, failed)
