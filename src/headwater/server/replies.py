"""Answers, and the one mapping from errors to HTTP."""

from collections.abc import Callable

import msgspec
from sqlalchemy.exc import DataError
from starlette.responses import Response

from headwater.access.faults import log_fault
from headwater.access.retries import NOT_STARTED
from headwater.model.errors import HeadwaterError, InvalidInput, Unavailable
from headwater.server.lanes import Overloaded
from headwater.store.failures import NO_ROOM

ErrorResponse = Callable[[HeadwaterError], Response]


class Problem(msgspec.Struct, frozen=True):
    """The place, the cause and the next move."""

    message: str


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def error_response(error: HeadwaterError) -> Response:
    return json_response(Problem(str(error)), error.status)


def retry_headers(error: HeadwaterError) -> dict[str, str]:
    if isinstance(error, Overloaded):
        return {"Retry-After": str(error.retry_after), NOT_STARTED: "true"}
    return {"Retry-After": "1"} if isinstance(error, Unavailable) else {}


def presentable(error: Exception) -> HeadwaterError:
    """What the caller may be told. Any other exception's text may quote the input."""
    if isinstance(error, HeadwaterError):
        return error
    if isinstance(error, OverflowError | DataError):
        return InvalidInput("A value in the request is outside what the store can hold. Use a smaller one.")
    log_fault("A request", error)
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return Unavailable(f"The server cannot write a file: {error.strerror}. Free some space on its disk.")
    return HeadwaterError(f"Headwater has a fault ({type(error).__name__}). Report it with the server's log.")
