"""How a command reaches its services."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import ParamSpec, TypeVar

from headwater.access.client import Client, connect
from headwater.access.operations import Operation
from headwater.cli.output import remark
from headwater.config.home import Home

P = ParamSpec("P")
R = TypeVar("R")


def ask(operation: Operation[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """One operation. A command that runs several holds `connect()` open itself."""
    with closing(connect()) as client:
        return client.ask(operation, *args, **kwargs)


@contextmanager
def collecting(bus: bool) -> Iterator[Client]:
    """For a command that sends events and has `--bus`."""
    if not bus:
        with closing(connect()) as client:
            yield client
        return
    from headwater.lineage.bus.client import BusClient

    with closing(BusClient(Home.from_environment())) as to_bus:
        yield to_bus
        if spooled := to_bus.spooled():
            remark(f"{spooled.message} {spooled.fix}")
