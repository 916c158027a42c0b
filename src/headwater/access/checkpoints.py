"""Signed statements of how far the audit log went. They and their key are kept outside the store."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec
from msgspec import Struct

from headwater.access.call import Call
from headwater.model.errors import Unavailable
from headwater.model.time import format_instant
from headwater.store.failures import NO_ROOM

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

KEY = "audit"
_TAIL_BYTES = 16_384


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    id: int
    hash: str
    """Of the record `id`, and through the chain of every record before it."""
    at: str
    public_key: str
    signature: str
    restart: str | None = None
    """Why the checkpoints before this one no longer apply, as after a restore."""


class Damaged(Exception):
    """The file is not as it was written."""


def file_of(call: Call) -> Path:
    """One for each store, since a home folder may be used with several."""
    url, folder = call.store.engine.url, call.settings.audit.checkpoints
    place = hashlib.sha256(f"{url.host}:{url.port or 5432}/{url.database}".encode()).hexdigest()[:12]
    name = "embedded" if call.store.is_sqlite else f"postgres-{place}"
    return (Path(folder).expanduser() if folder else call.home.path / "checkpoints") / f"{name}.jsonl"


def read_all(call: Call) -> list[Checkpoint]:
    try:
        *lines, _unfinished = file_of(call).read_bytes().split(b"\n")
    except FileNotFoundError:
        return []
    except OSError as error:
        raise _unusable(call, error) from None
    return [_decoded(line, f"Line {number}") for number, line in enumerate(lines, 1) if line.strip()]


def is_genuine(call: Call, checkpoint: Checkpoint) -> bool:
    """Ed25519 is deterministic, so the holder of the key can simply sign again."""
    stated = (checkpoint.id, checkpoint.hash, checkpoint.at, checkpoint.restart)
    return call.home.existing_key(KEY) is not None and _signed(call, *stated) == checkpoint


class Ledger:
    def __init__(self, call: Call, file: IO[bytes]) -> None:
        self._call, self._file = call, file
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _TAIL_BYTES, 0))
        *self._lines, unfinished = file.read().split(b"\n")
        # A crash may have left half a line, which was never relied on.
        self._end = size - len(unfinished)

    def last(self) -> Checkpoint | None:
        lines = [line for line in self._lines if line.strip()]
        return _decoded(lines[-1], "The last line") if lines else None

    def add(self, id: int, hash: str, restart: str | None = None) -> Checkpoint:
        checkpoint = _signed(self._call, id, hash, format_instant(self._call.now()), restart)
        if self._file.tell() != self._end:
            self._file.truncate(self._end)
        self._file.write(msgspec.json.encode(checkpoint) + b"\n")
        self._file.flush()
        os.fsync(self._file.fileno())
        return checkpoint


@contextmanager
def ledger(call: Call) -> Iterator[Ledger]:
    """One process at a time."""
    path = file_of(call)
    call.home.folder()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield Ledger(call, file)
    except OSError as error:
        raise _unusable(call, error) from None


def _signed(call: Call, id: int, hash: str, at: str, restart: str | None) -> Checkpoint:
    key = _key(call)
    signature = key.sign(f"headwater-audit-1\n{id}\n{hash}\n{at}\n{restart or ''}".encode())
    return Checkpoint(id, hash, at, key.public_key().public_bytes_raw().hex(), signature.hex(), restart)


def _key(call: Call) -> "Ed25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(call.home.key(KEY)).digest())


def _decoded(line: bytes, place: str) -> Checkpoint:
    try:
        return msgspec.json.decode(line, type=Checkpoint)
    except (msgspec.DecodeError, UnicodeError):
        raise Damaged(f"{place} of the checkpoints is damaged.") from None


def _unusable(call: Call, error: OSError) -> Unavailable:
    next_move = "Free some space." if error.errno in NO_ROOM else "Check audit.checkpoints."
    return Unavailable(f"{file_of(call).parent} cannot be used: {error.strerror}. {next_move}")
