"""Reading what a request sends, within limits."""

import asyncio
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from starlette.requests import ClientDisconnect, Request

from headwater.config.files import MEGABYTE
from headwater.model.errors import InvalidInput, TooLarge
from headwater.model.nesting import check_depth, too_deep
from headwater.server.lanes import lane_of

SMALL = 32_000
"""Work on fewer bytes than this costs less than handing it to a thread."""
GRACE_SECONDS, MIN_BYTES_A_SECOND = 30.0, 50_000
"""A sender that is slower would keep its place from the others."""

_QUOTED_VALUE = re.compile(r"(Invalid (?:enum )?value) .*?( - at `\$[^`]*`)?", re.DOTALL)
_ODD_KEY = re.compile(r"(Object contains unknown field) `(?!\w{1,40}`).*?( - at `\$[^`]*`)?", re.DOTALL)
_GZIP_PIECE = 16_384
_FEW_VALUES, _MIN_BYTES_A_VALUE = 2_000_000, 10


class UnsupportedEncoding(InvalidInput):
    status = 415


class TooSlow(InvalidInput):
    status = 408


async def read_body(request: Request, max_megabytes: int) -> bytes:
    """The limit holds both as sent and once decompressed."""
    encoding = request.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise UnsupportedEncoding("The Content-Encoding is not supported. Send the body plain or as gzip.")
    body, lane = await _receive(request, max_megabytes), lane_of(request.scope)
    if encoding.endswith("gzip"):
        is_small = len(body) < SMALL // 8
        body = _gunzip(body, max_megabytes) if is_small else await lane.run(_gunzip, body, max_megabytes)
        lane.hold(request.scope, len(body))
    return body


async def _receive(request: Request, max_megabytes: int) -> bytes:
    lane, pieces, size = lane_of(request.scope), [], 0
    if (stated := request.headers.get("content-length", "")).isdecimal() and len(stated) < 20:
        # Room is taken before reading, or large uploads would each get part of it and none would end.
        _check_size(int(stated), max_megabytes)
        lane.hold(request.scope, int(stated))
    began = asyncio.get_running_loop().time()
    try:
        async with asyncio.timeout_at(began + GRACE_SECONDS) as deadline:
            async for piece in request.stream():
                size += len(piece)
                _check_size(size, max_megabytes)
                lane.hold(request.scope, size)
                pieces.append(piece)
                if size > SMALL:
                    deadline.reschedule(began + GRACE_SECONDS + size / MIN_BYTES_A_SECOND)
    except ClientDisconnect:
        raise InvalidInput("The body ended early. Send it again.") from None
    except TimeoutError:
        raise TooSlow("The body arrived too slowly. Check the connection, and send it again.") from None
    return b"".join(pieces)


def _check_size(size: int, max_megabytes: int) -> None:
    if size > max_megabytes * MEGABYTE:
        raise TooLarge(f"The body is larger than {max_megabytes} MB. Split it, or raise the server's limit.")


def _gunzip(body: bytes, max_megabytes: int) -> bytes:
    damaged = InvalidInput("The body is not whole gzip data. Compress it, or drop Content-Encoding.")
    plain, member = bytearray(), zlib.decompressobj(wbits=31)
    for start in range(0, len(body), _GZIP_PIECE):
        rest = body[start : start + _GZIP_PIECE]
        while rest:
            if member.eof:
                member = zlib.decompressobj(wbits=31)
            try:
                plain += member.decompress(rest, max_megabytes * MEGABYTE + 1 - len(plain))
            except zlib.error:
                raise damaged from None
            _check_size(len(plain), max_megabytes)
            rest = member.unused_data
    if not member.eof:
        raise damaged
    return bytes(plain)


def decode_json(body: bytes, kind: Any = Any) -> Any:
    """Refuses deep nesting, and text that one of the stores could not hold."""
    check_shape(body)
    if b"\\u0000" in body and b"\\u0000" in body.replace(b"\\\\", b""):
        raise InvalidInput("The JSON holds a NUL character. Remove it.")
    return parse_json(body, kind)


def parse_json(body: bytes, kind: Any) -> Any:
    with explained("The body"):
        return msgspec.json.decode(body.removeprefix(BOM_UTF8), type=kind)


def check_shape(body: bytes) -> None:
    check_values(body)
    check_depth(body)


def check_values(body: bytes) -> None:
    """Each value becomes an object of some 70 bytes, so a body of tiny ones would take gigabytes."""
    allowed = max(_FEW_VALUES, len(body) // _MIN_BYTES_A_VALUE)
    if len(body) > allowed and sum(map(body.count, b",[{")) > allowed:
        raise TooLarge(f"The JSON holds more than {allowed:,} commas and opening brackets. Split it.")


@contextmanager
def explained(part: str) -> Iterator[None]:
    """Rewords msgspec's errors, leaving out the values that some of them quote."""
    try:
        yield
    except msgspec.ValidationError as error:
        cause = str(error)
        if quoting := _QUOTED_VALUE.fullmatch(cause) or _ODD_KEY.fullmatch(cause):
            cause = quoting[1] + (quoting[2] or "")
        raise InvalidInput(f"{part} does not fit this route: {cause}. See /openapi.json.") from None
    except msgspec.DecodeError as error:
        raise InvalidInput(f"{part} is not valid JSON ({error}). Correct it.") from None
    except UnicodeError:
        raise InvalidInput(f"{part} is not UTF-8. Encode it so.") from None
    except RecursionError:
        raise too_deep() from None
