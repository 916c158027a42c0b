"""One POST to a configured address. A failure's text never holds the address, which may be a secret."""

import logging
import re
import ssl
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING

from headwater.model.errors import HeadwaterError, Unavailable
from headwater.model.time import DAY, SECOND

if TYPE_CHECKING:
    import httpx

TIMEOUT_SECONDS = 15
FIRST_PAUSE = 5 * SECOND
_ABOUT_THE_MESSAGE = (400, 409, 413, 422)
_NEXT_MOVES = {
    **dict.fromkeys((301, 302, 303, 307, 308), " A redirect is not followed: give the final url."),
    **dict.fromkeys((401, 403), " Check its credentials."),
    **dict.fromkeys((404, 405, 410), " Check its url."),
}
_ERROR_WORD = re.compile(rb"[a-z]{1,20}(_[a-z]{1,20}){1,5}")
"""Such as Slack's `channel_is_archived`. Any other reply might repeat what was sent."""

# It logs each address that it opens, and Slack's is a credential.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Refused(Unavailable):
    """The destination is up, and would not take this message. It may take others."""


class AskedToWait(Unavailable):
    def __init__(self, message: str, wait: int) -> None:
        super().__init__(message)
        self.wait = wait


def pause_after(error: HeadwaterError, earlier_failures: int, longest: int) -> int:
    doubling = min(FIRST_PAUSE << min(earlier_failures, 20), longest)
    return max(doubling, min(error.wait, DAY)) if isinstance(error, AskedToWait) else doubling


@cache
def trusting(ca_file: str | None = None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file)


def post(url: str, body: bytes, headers: dict[str, str], now: int) -> None:
    """A redirect is not followed: it leads to an address that no administrator allowed."""
    import httpx

    headers = {"Content-Type": "application/json", **headers}
    try:
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=TIMEOUT_SECONDS, verify=trusting()
        ) as reply:
            if not reply.is_success:
                raise _failure(reply, now)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Unavailable(f"No answer ({type(error).__name__}).") from None


def _failure(reply: "httpx.Response", now: int) -> Unavailable:
    status, said = reply.status_code, next(reply.iter_raw(200), b"").strip()
    word = f" ({said.decode()})" if _ERROR_WORD.fullmatch(said) else ""
    message = f"It answered {status}{word}.{_NEXT_MOVES.get(status, '')}"
    if status in _ABOUT_THE_MESSAGE:
        return Refused(message)
    wait = _wait(reply.headers.get("Retry-After", ""), now)
    return AskedToWait(message, wait) if wait > 0 else Unavailable(message)


def _wait(retry_after: str, now: int) -> int:
    """It is seconds, or a date."""
    try:
        if retry_after.isdecimal():
            return int(retry_after) * SECOND
        return int(parsedate_to_datetime(retry_after).timestamp()) * SECOND - now
    except (ValueError, OverflowError):
        return 0
