"""Granian as `headwater serve` sets it up, with none of Headwater behind it."""

import json
import socket
import sys
from contextlib import AbstractContextManager
from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response

from headwater.server.process import announcer, granian_for
from tests.support.server import Server, running_server


def running_bare(kind: str = "fastapi", answer: object = None) -> AbstractContextManager[Server]:
    """`fastapi` parses what is posted and gives `answer` to a GET. `asgi` is the least that ASGI allows."""
    return running_server(command=("-m", "benchmarks.bare", kind, json.dumps(answer)))


def _app(kind: str, body: bytes) -> Any:
    api = FastAPI()

    @api.get("/schemas/ids/{id}")
    async def read(id: str) -> Response:
        return Response(body, media_type="application/json")

    @api.post("/{path:path}")
    async def parse(request: Request) -> Response:
        msgspec.json.decode(await request.body())
        return Response()

    async def plain(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await api(scope, receive, send)
            return
        headers = [(b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    return api if kind == "fastapi" else plain


def _serve(app: Any, port: int) -> None:
    server = granian_for("127.0.0.1", port, workers=1)
    server.on_startup(
        announcer(socket.AF_INET, "127.0.0.1", port, lambda url: print("serving at", url, file=sys.stderr))
    )
    server.serve(target_loader=lambda: app, wrap_loader=False)


if __name__ == "__main__":
    _, kind, answer, _, port = sys.argv
    _serve(_app(kind, answer.encode()), int(port))
