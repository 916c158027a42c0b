"""Opening SQLite and PostgreSQL with the settings that durability needs."""

from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from headwater.model.errors import InvalidInput, missing_extra

LOCK_WAIT_SECONDS = 60
_PRAGMAS = (
    "synchronous=FULL",
    "secure_delete=ON",
    "cache_size=-32000",
    "wal_autocheckpoint=4000",
    "journal_size_limit=64000000",
)
# Left to the system, a host that vanishes in a failover is waited for from a quarter of an hour to two hours.
_LIBPQ_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "application_name": "headwater",
}


def open_engine(address: str) -> Engine:
    url = _parse(address)
    # Parameters are hidden so that no value reaches a log through an exception.
    options: dict[str, Any] = {"hide_parameters": True, "pool_size": 8, "max_overflow": 40}
    if url.get_backend_name() == "sqlite":
        # Transactions are begun by hand, to choose between a reader's and a writer's lock.
        arguments = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None}
        engine = create_engine(url, connect_args=arguments, **options)
        event.listen(engine, "connect", _tune_sqlite)
        return engine
    try:
        url = url.set(drivername="postgresql+psycopg")
        unstated = {name: value for name, value in _LIBPQ_DEFAULTS.items() if name not in url.query}
        return create_engine(url, connect_args=unstated, pool_pre_ping=True, **options)
    except ImportError:
        raise missing_extra("A PostgreSQL store", "postgres") from None


def _parse(address: str) -> URL:
    if address.startswith("sqlite:///"):
        return URL.create("sqlite", database=address.removeprefix("sqlite:///"))
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidInput("The store's address is not PostgreSQL's. Write postgresql://user@host:5432/name.")
    return url


def _tune_sqlite(connection: Any, _: Any) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
