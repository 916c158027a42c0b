"""Staying with a request until its round has ended."""

import time
from collections.abc import Callable

from headwater.access.client import Client, LocalClient
from headwater.privacy.saga.operations import Progress, show_erasure
from headwater.privacy.saga.running import advance

POLL_SECONDS = 0.25


def follow(
    client: Client,
    id: str,
    remark: Callable[[str], None],
    *,
    wait: bool = True,
    show: Callable[[str], None] = lambda text: None,
) -> Progress:
    """With no server, the caller does the work itself."""
    said: set[str | None] = {None}
    while True:
        if isinstance(client, LocalClient):
            advance(client.call, id, show)
        progress = client.ask(show_erasure, id)
        for step in (step for step in progress.steps if step.state == "waiting" and step.problem not in said):
            said.add(step.problem)
            remark(f"{step.target}: {step.problem}")
        if not progress.is_working or not wait:
            return progress
        show(f"{sum(step.state != 'waiting' for step in progress.steps):,} steps have ended")
        time.sleep(POLL_SECONDS)
