"""Each kind of request has its own places, threads and bytes, so a flood of one kind stalls no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from starlette.types import Scope

from headwater.config.files import MEGABYTE
from headwater.config.settings import Settings
from headwater.model.errors import Unavailable

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

MAX_WAIT_SECONDS = 20.0
"""For a thread. By then most clients have given up, and their work would only delay the others."""
_HELD = "headwater.bytes"


class Overloaded(Unavailable):
    """Nothing of the request was done, so it can be sent again whatever it asks."""

    retry_after = 1


class Lane:
    """Its counts are touched by the event loop alone."""

    def __init__(self, name: str, *, places: int, threads: int, megabytes: int = 0) -> None:
        self.name = name
        self.places = places
        self.max_bytes = megabytes * MEGABYTE
        self.requests = 0
        self.bytes = 0
        self._threads = ThreadPoolExecutor(threads, name)

    def enter(self) -> None:
        if self.requests >= self.places:
            raise self._full()
        self.requests += 1

    def hold(self, scope: Scope, size: int) -> None:
        """The request's body takes at least `size` bytes until it leaves."""
        if (more := size - scope.get(_HELD, 0)) > 0:
            if self.bytes + more > self.max_bytes:
                raise self._full()
            self.bytes += more
            scope[_HELD] = size

    def leave(self, scope: Scope) -> None:
        self.requests -= 1
        self.bytes -= scope.get(_HELD, 0)

    async def run(self, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
        job = self._threads.submit(work, *arguments)
        # Cancelling does nothing to a job that has started.
        timer = asyncio.get_running_loop().call_later(MAX_WAIT_SECONDS, job.cancel)
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._full() from None
        finally:
            timer.cancel()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _full(self) -> Overloaded:
        return Overloaded(f"The server has too many {self.name} requests in progress. Try again shortly.")


class Lanes:
    """Together they take fewer connections than Granian accepts, and fewer threads than the store's pool."""

    def __init__(self, settings: Settings) -> None:
        events, bodies = settings.lineage.max_event_megabytes, settings.server.max_body_megabytes
        # More threads would only take the interpreter from the one that writes.
        self.intake = Lane("lineage", places=1000, threads=2, megabytes=2 * events)
        self.registry = Lane("registry", places=2000, threads=4, megabytes=64)
        self.gets = Lane("GET", places=250, threads=12)
        self.posts = Lane("POST", places=250, threads=16, megabytes=2 * bodies)
        self.sign_in = Lane("sign-in", places=100, threads=4, megabytes=8)
        self.metrics = Lane("metrics", places=10, threads=1)

    def close(self) -> None:
        for lane in vars(self).values():
            lane.close()


def lane_of(scope: Scope) -> Lane:
    lane: Lane = scope["headwater.lane"]
    return lane
