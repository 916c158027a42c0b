"""What every part of the configuration is built from."""

import re
from collections.abc import Callable
from urllib.parse import urlsplit

from msgspec import Struct

from headwater.model.errors import InvalidInput
from headwater.model.time import SECOND, parse_duration


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error, never ignored."""


# These are for `__post_init__`, where a ValueError gets its place in the file.


def require(parse: Callable[[str], object], *texts: str | None) -> None:
    try:
        for text in texts:
            if text is not None:
                parse(text)
    except InvalidInput as error:
        raise ValueError(str(error)) from None


def require_a_pause(every: str, key: str = "every") -> None:
    require(parse_duration, every)
    if parse_duration(every) < SECOND:
        raise ValueError(f"{key} is at least 1s")


def require_a_url(url: str, *, query: bool = True) -> None:
    if not re.fullmatch(r"https?://[^/@\s]+(/\S*)?", url):
        raise ValueError("the url starts with http:// or https://, and holds no user or password")
    if not query and re.search("[?#]", url):
        raise ValueError("the url is the server's, so it ends before any ? or #")
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ValueError("the url's host or port is mistyped") from None
