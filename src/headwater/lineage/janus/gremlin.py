"""Running our scripts on a Gremlin server. The scripts are constants, and every value is bound."""

import logging
import threading
import time
import zlib
from base64 import b64encode
from concurrent.futures import Future
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from headwater.config.graph import GraphSettings
from headwater.model.errors import TooLarge, Unavailable, missing_extra

ANSWER_SECONDS = 60
RETRY_AFTER_SECONDS = 2
MAX_REQUEST_BYTES = 65_536
"""The `maxContentLength` that JanusGraph ships with. It answers a longer request by hanging up."""
_ENVELOPE_BYTES = 1000
_POOL = 4
_AROUND = """import groovy.json.*
def work = { a, graph ->
%s
}
def unpacked = new java.util.zip.InflaterInputStream(new ByteArrayInputStream(arguments.decodeBase64()))
JsonOutput.toJson([work(new JsonSlurper().parseText(unpacked.getText('UTF-8')), g.graph)])"""

# It logs each failed request with its bindings.
logging.getLogger("gremlinpython").setLevel(logging.CRITICAL)


@cache
def _script(name: str) -> str:
    return _AROUND % files(__package__).joinpath(f"{name}.groovy").read_text(encoding="utf-8")


class Gremlin:
    """Arguments and results are JSON text, since the driver cannot send or read 64-bit keys unaided."""

    def __init__(self, settings: GraphSettings) -> None:
        self.settings, self.is_down = settings, False
        self._client: Any = None
        self._lock, self._failed_at = threading.Lock(), float("-inf")
        self._connections = threading.Semaphore(_POOL)

    def run(self, script: str, seconds: float = ANSWER_SECONDS, **arguments: object) -> Any:
        packed = b64encode(zlib.compress(msgspec.json.encode(arguments), 3)).decode()
        if len(_script(script)) + len(packed) + _ENVELOPE_BYTES > MAX_REQUEST_BYTES:
            raise TooLarge("A name or an expression is too long for a request to JanusGraph. Shorten it.")
        # The driver would wait for ever for a connection, even one that it has lost.
        if not self._connections.acquire(timeout=seconds):
            raise Unavailable(f"JanusGraph at {self.settings.url} is busy. Try again shortly.")
        try:
            return msgspec.json.decode(self._ask(_script(script), packed, seconds))[0]
        finally:
            self._connections.release()

    def _ask(self, script: str, packed: str, seconds: float) -> str:
        client, answer = self._connected(), Future[list[str]]()

        def submit() -> None:
            try:
                # A timeout on the server can break BerkeleyDB until it is restarted, so only we give up.
                asked = client.submit(script, {"arguments": packed}, {"evaluationTimeout": 0})
                answer.set_result(asked.all().result())
            except Exception as error:
                answer.set_exception(error)

        # In a thread, since the driver's handshake waits five minutes for a server that is silent.
        threading.Thread(target=submit, daemon=True).start()
        try:
            (text,) = answer.result(seconds)
        except Exception as error:
            # The server's own message may quote a bound value.
            kinds = getattr(error, "status_attributes", {}).get("exceptions") or [type(error).__name__]
            if not hasattr(error, "status_code"):
                self._drop(client)
            cause = str(kinds[-1]).rpartition(".")[2]
            raise Unavailable(f"JanusGraph at {self.settings.url} failed ({cause}). See its log.") from error
        return text

    def _connected(self) -> Any:
        try:
            from gremlin_python.driver.client import Client
        except ImportError:
            raise missing_extra("JanusGraph", "janusgraph") from None
        settings = self.settings
        with self._lock:
            if self._client is None:
                if time.monotonic() < self._failed_at + RETRY_AFTER_SECONDS:
                    raise Unavailable(f"JanusGraph at {settings.url} did not answer a moment ago. Check it.")
                login = (
                    {"username": settings.user, "password": settings.password.reveal()}
                    if settings.password
                    else {}
                )
                self._client = Client(
                    settings.url,
                    settings.traversal_source,
                    pool_size=_POOL,
                    max_content_length=2**28,
                    **login,
                )
            return self._client

    def _drop(self, client: Any) -> None:
        with self._lock:
            if self._client is client:
                self._client, self._failed_at = None, time.monotonic()
                threading.Thread(target=client.close, daemon=True).start()


@cache
def gremlin_for(settings: GraphSettings) -> Gremlin:
    return Gremlin(settings)
