"""The registry's state as of a moment after a request arrived, so that no cached reply is ever stale."""

import asyncio
from typing import Any

from headwater.registry.queries import state_of
from headwater.store.database import Store

_STATE = "SELECT coalesce(max(version), 0) FROM registry_state"
_PATIENCE_SECONDS = 5


class Freshness:
    """Requests that arrive together share one query. None joins a query that has already begun."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._connection: Any = None
        self._waiting: list[asyncio.Future[int]] = []
        self._asking: asyncio.Task[None] | None = None

    def state(self) -> "asyncio.Future[int]":
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[int] = loop.create_future()
        self._waiting.append(answer)
        if self._asking is None or self._asking.done():
            self._asking = loop.create_task(self._answer_all())
        return answer

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    async def _answer_all(self) -> None:
        while self._waiting:
            waiting, self._waiting = self._waiting, []
            try:
                state = await self._ask()
            except Exception as error:
                for answer in waiting:
                    if not answer.done():
                        answer.set_exception(error)
            else:
                for answer in waiting:
                    if not answer.done():
                        answer.set_result(state)

    async def _ask(self) -> int:
        """On the event loop, since a thread would wait for the interpreter while the loop is busy."""
        if self._connection is not None:
            try:
                if self._store.is_sqlite:
                    # An open SQLite reader never waits.
                    return int(self._connection.execute(_STATE).fetchall()[0][0])
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    return await _ask_postgres(self._connection.pgconn)
            except (self._store.engine.dialect.loaded_dbapi.Error, OSError):
                self.close()
        return await asyncio.to_thread(self._connect)

    def _connect(self) -> int:
        """The ordinary way names any failure, and leaves a connection that is known to work."""
        with self._store.read() as db:
            state = state_of(db)
        pooled = self._store.engine.raw_connection()
        self._connection = pooled.driver_connection
        pooled.detach()
        return state


async def _ask_postgres(connection: Any) -> int:
    """Through libpq's calls that never block. Outside a transaction, each query sees the latest commit."""
    loop, readable, socket = asyncio.get_running_loop(), asyncio.Event(), connection.socket
    connection.send_query(_STATE.encode())
    loop.add_reader(socket, readable.set)
    try:
        results = []
        while True:
            while connection.is_busy():
                await readable.wait()
                readable.clear()
                connection.consume_input()
            if (result := connection.get_result()) is None:
                break
            results.append(result)
    finally:
        loop.remove_reader(socket)
    if [result.ntuples for result in results] != [1]:
        raise ConnectionError
    return int(results[0].get_value(0, 0))
