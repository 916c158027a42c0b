"""Running the application on Granian: one supervising process and its workers."""

import errno
import gc
import logging
import multiprocessing
import os
import resource
import socket
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from headwater.access import checkpoints
from headwater.access.background import working
from headwater.access.call import Call
from headwater.access.faults import log_fault
from headwater.access.tokens import read_keyring
from headwater.access.verification import sign_checkpoint
from headwater.config.settings import Settings, Tls
from headwater.lineage.bus.reading import reading_bus
from headwater.model.errors import HeadwaterError, InvalidInput
from headwater.server.app import create_app
from headwater.server.logs import log_to_stderr
from headwater.server.operations import all_tasks
from headwater.server.origins import is_loopback
from headwater.server.site import Site
from headwater.server.tls import granian_options

STOP_SECONDS = 20
"""How long requests in progress get to finish."""
MAX_CONNECTIONS = 4096
_LOG_TO_STDERR = {"loggers": {"_granian": {"handlers": [], "propagate": True}}}


def serve(
    host: str, port: int, workers: int, on_ready: Callable[[str], None], tls: Tls | None = None
) -> None:
    """Returns on SIGTERM or SIGINT. `tls` comes before the configuration's."""
    family, address = _resolve(host, port)
    loopback = is_loopback(address)
    settings = _checked_settings(host, loopback=loopback)
    secure = granian_options(tls or settings.server.tls)
    _check_port(family, address, port)
    log_to_stderr()
    if not (secure or loopback):
        logging.warning("Tokens will cross the network in clear. Set server.tls, or put a proxy in front.")
    server = granian_for(address, port, workers, **secure)
    server.on_startup(announcer(family, address, port, on_ready, "https" if secure else "http"))
    try:
        server.serve(target_loader=partial(_start_worker, loopback=loopback), wrap_loader=False)
    except SystemExit:
        raise HeadwaterError("The server's workers keep failing. See the messages above.") from None


def granian_for(address: str, port: int, workers: int, **options: Any) -> Any:
    return Granian(
        "headwater",
        address=address,
        port=port,
        interface=Interfaces.ASGI,
        workers=workers,
        http=HTTPModes.http1,
        websockets=False,
        backpressure=MAX_CONNECTIONS,
        log_level=LogLevels.error,
        log_dictconfig=_LOG_TO_STDERR,
        respawn_failed_workers=True,
        respawn_interval=0,
        workers_kill_timeout=STOP_SECONDS,
        **options,
    )


def announcer(
    family: socket.AddressFamily,
    address: str,
    port: int,
    on_ready: Callable[[str], None],
    scheme: str = "http",
) -> Callable[[], None]:
    """A start-up hook that passes on the URL once a worker is listening."""

    def watch() -> None:
        listening = False
        while not listening:
            time.sleep(0.05)
            with socket.socket(family) as probe:
                listening = probe.connect_ex((address, port)) == 0
        name = f"[{address}]" if family == socket.AF_INET6 else address
        on_ready(f"{scheme}://{name}:{port}")

    return threading.Thread(target=watch, daemon=True).start


def _resolve(host: str, port: int) -> tuple[socket.AddressFamily, str]:
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise InvalidInput(f"--host {host} is not an address. Give one such as 127.0.0.1.") from None
    family, _, _, _, place = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, str(place[0])


def _checked_settings(host: str, *, loopback: bool) -> Settings:
    """Migrates and fails here, once and in plain words, rather than in each worker."""
    call = Call.local()
    with closing(call.store) as store:
        call.home.existing_key(checkpoints.KEY)
        if not (loopback or call.settings.access.oidc or read_keyring(store).holders):
            raise InvalidInput(
                f"--host {host} would let other machines in, and no token is set up. "
                "First run: headwater token create NAME --role admin"
            )
    return call.settings


def _check_port(family: socket.AddressFamily, address: str, port: int) -> None:
    """Granian binds with SO_REUSEPORT, so by itself it would quietly share a port with another server."""
    with socket.socket(family) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((address, port))
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                message = f"Port {port} is in use. Stop what listens there, or choose another with --port."
            else:
                message = (
                    f"Cannot listen on {address} port {port}: {error.strerror}. Check --host and --port."
                )
            raise HeadwaterError(message) from None


def _start_worker(*, loopback: bool) -> Site:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    log_to_stderr()
    _allow_open_files()
    call = Call.local()
    site = create_app(call, loopback=loopback)
    site.closing.callback(_sign_last_records, call)
    site.closing.enter_context(working(call, all_tasks()))
    site.closing.enter_context(reading_bus(call))
    calm_the_collector()
    return site


def _allow_open_files() -> None:
    """At the usual limit of 1,024, connections would leave none for the store long before any was refused."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MAX_CONNECTIONS if hard == resource.RLIM_INFINITY else min(2 * MAX_CONNECTIONS, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _sign_last_records(call: Call) -> None:
    try:
        sign_checkpoint(call)
    except HeadwaterError as error:
        log_fault("Signing the audit log", error)


def calm_the_collector() -> None:
    """Requests make many short-lived objects and few cycles, so the collector can run far less often."""
    gc.freeze()
    # At ten and ten, the cycles that outlive a request would pile up for a quarter of an hour.
    gc.set_threshold(20_000, 2, 2)


def _end_with_parent() -> None:
    """Whatever was acknowledged is already durable, so there is nothing to finish."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
