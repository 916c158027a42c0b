"""When a client sends a request again."""

import random
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx

NOT_STARTED = "Headwater-Not-Started"
"""The header of a refusal that came before any of the request was done."""
MAX_PAUSE_SECONDS = 30


def patiently(send: Callable[[], "httpx.Response"], seconds: float = 60) -> "httpx.Response":
    """Waits as long as a busy server asks, for at most `seconds` in all. Gives the last reply."""
    tries = 0
    while True:
        reply, tries = send(), tries + 1
        asked = reply.headers.get("Retry-After", "").strip()
        # Clients that were refused together must not come back together.
        pause = (float(asked) if asked.isascii() and asked.isdecimal() else tries) * random.uniform(1, 1.5)
        if tries >= _tries_for(reply) or pause > min(seconds, MAX_PAUSE_SECONDS):
            return reply
        reply.close()
        time.sleep(pause)
        seconds -= pause


def _tries_for(reply: "httpx.Response") -> int:
    if reply.status_code == 429 or NOT_STARTED in reply.headers:
        return 20
    # A change that met a failure may be half done outside the store, so its author decides.
    return 2 if reply.status_code == 503 and reply.request.method == "GET" else 1
