"""The optional limit on each caller's rate: a bucket that refills."""

import math
from collections import OrderedDict
from collections.abc import Callable
from time import monotonic

from headwater.config.settings import RateLimit
from headwater.server.lanes import Overloaded

MAX_CALLERS = 10_000


class TooManyRequests(Overloaded):
    status = 429


class Rates:
    def __init__(self, limit: RateLimit, clock: Callable[[], float] = monotonic) -> None:
        self._rate = limit.per_second
        self._burst = limit.burst or math.ceil(10 * limit.per_second)
        self._exempt = frozenset(limit.exempt)
        self._clock = clock
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def take(self, caller: str, refusal: type[Overloaded] = TooManyRequests) -> None:
        if caller in self._exempt:
            return
        now = self._clock()
        left, then = self._buckets.pop(caller, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._rate)
        self._buckets[caller] = (left - 1 if left >= 1 else left, now)
        if len(self._buckets) > MAX_CALLERS:
            self._buckets.popitem(last=False)
        if left < 1:
            error = refusal(
                f"{caller} sends more than {self._rate:g} requests a second. "
                "Slow down, or ask an admin to raise server.rate_limit."
            )
            error.retry_after = math.ceil((1 - left) / self._rate)
            raise error
