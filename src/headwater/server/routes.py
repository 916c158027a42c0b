"""Turns an operation into a route."""

import inspect
from functools import cache
from typing import Any, cast
from urllib.parse import parse_qs

import msgspec
from msgspec.inspect import CollectionType, Metadata, Type, UnionType
from starlette.requests import Request
from starlette.responses import Response

from headwater.access.call import Call
from headwater.access.operations import API_PREFIX, Operation
from headwater.model.errors import InvalidInput
from headwater.server.bodies import decode_json, explained, read_body
from headwater.server.lanes import lane_of
from headwater.server.openapi import Route
from headwater.server.reads import Reads, is_sensitive
from headwater.server.replies import json_response
from headwater.server.site import Site


def route_for(site: Site, operation: Operation[..., Any]) -> Route:
    reads = Reads(operation) if is_sensitive(operation) else None

    def answer(call: Call, sent: bytes) -> Response:
        if operation.method == "GET":
            arguments = _from_query(sent, operation.request_type)
        else:
            arguments = decode_json(sent or b"{}", operation.request_type)
        result = operation(call, **msgspec.structs.asdict(arguments))
        if reads:
            reads.note(call, sent)
        return json_response(result)

    async def endpoint(request: Request) -> Response:
        call = site.call_for(request.scope)
        if operation.method == "GET":
            sent = request.scope["query_string"]
        else:
            sent = await read_body(request, call.settings.server.max_body_megabytes)
        return await lane_of(request.scope).run(answer, call, sent)

    return Route(
        operation.method,
        API_PREFIX + operation.path,
        operation.policy,
        endpoint,
        inspect.getdoc(operation.function) or "",
        takes=operation.request_type,
        gives=operation.result_type,
    )


def _from_query(query: bytes, kind: type[msgspec.Struct]) -> msgspec.Struct:
    with explained("The query string"):
        given: dict[str, Any] = parse_qs(query.decode(), keep_blank_values=True, errors="strict")
        for field in _fields(kind):
            values = given.get(field.name)
            if _is_list(field.type):
                if values is None and field.required:
                    given[field.name] = []
            elif values is not None:
                if len(values) > 1:
                    raise InvalidInput(f"The query string gives {field.name} twice. Give it once.")
                given[field.name] = values[0]
        return msgspec.convert(given, kind, strict=False)


@cache
def _fields(kind: type[msgspec.Struct]) -> tuple[msgspec.inspect.Field, ...]:
    return cast(msgspec.inspect.StructType, msgspec.inspect.type_info(kind)).fields


def _is_list(kind: Type) -> bool:
    if isinstance(kind, UnionType):
        return any(map(_is_list, kind.types))
    return _is_list(kind.type) if isinstance(kind, Metadata) else isinstance(kind, CollectionType)
