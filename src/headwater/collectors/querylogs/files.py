"""A log file as UTF-8 bytes that can be read from any offset."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from headwater.collectors.event_files import read_items
from headwater.collectors.querylogs.model import Cursor
from headwater.config.files import MEGABYTE, unreadable
from headwater.lineage.facts import digest_of
from headwater.model.errors import InvalidInput
from headwater.model.text import encoding_of

TAIL_BYTES = 512
_SAMPLE_BYTES = 256 * 1024
_ENDS_IN_A_RETURN = re.compile(rb"[^\r\n]*+\r++[^\n]")
"""Of the first line, since a spreadsheet that ends its rows so keeps line feeds inside cells."""
_JSON_DOCUMENT = re.compile(rb'\s*(\[\s*\{|\{\r?\n\s+"|\{\s*"results"\s*:)')


def short_hash(data: bytes) -> str:
    return digest_of(data)[:16]


class _Piped(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._left = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._left:
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._left = memoryview(chunk)
        size = min(len(buffer), len(self._left))
        buffer[:size], self._left = self._left[:size], self._left[size:]
        return size


class LogFile:
    """It stays open, so it can be read to its end after it was moved or deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.failures_named():
            self.raw = path.open("rb", buffering=0)

    def close(self) -> None:
        self.raw.close()

    @contextmanager
    def failures_named(self) -> Iterator[None]:
        try:
            yield
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InvalidInput(f"{self.path} is not a whole gzip file. Compress it again.") from None
        except OSError as error:
            raise unreadable(self.path, error) from None

    def sample(self) -> bytes:
        """Its start. Of a JSON document, that is not yet laid out as lines."""
        with self.failures_named():
            return bytes(self._text().read(_SAMPLE_BYTES))

    def stream(self, offset: int = 0) -> IO[bytes]:
        stream: io.BufferedReader = self._text()
        if is_json_document(stream.peek(100)):
            stream = io.BufferedReader(_Piped(self._rows()))
        if stream.seekable():
            stream.seek(offset, io.SEEK_CUR)
        else:
            while offset and (skipped := len(stream.read(min(offset, MEGABYTE)))):
                offset -= skipped
        return stream

    def tail_at(self, cursor: Cursor) -> bytes | None:
        """The bytes before the cursor, if they are the ones that it was left after."""
        start = max(cursor.offset - TAIL_BYTES, 0)
        tail = self.stream(start).read(cursor.offset - start)
        return tail if short_hash(tail) == cursor.tail else None

    def _text(self) -> Any:
        self.raw.seek(0)
        stream: Any = open(self.raw.fileno(), "rb", closefd=False)  # noqa: SIM115
        if stream.peek(2)[:2] == b"\x1f\x8b":
            stream = gzip.GzipFile(fileobj=stream)
        start = stream.peek(4)[:4]
        if (encoding := encoding_of(start)) != "utf-8-sig":
            texts = codecs.iterdecode(iter(lambda: stream.read(MEGABYTE), b""), encoding, "ignore")
            return io.BufferedReader(_Piped(text.encode() for text in texts))
        stream.read(3 * start.startswith(codecs.BOM_UTF8))
        # A writer that keeps its place while its log is truncated leaves a hole at the start.
        while hole := len(ahead := stream.peek(1)) - len(ahead.lstrip(b"\0")):
            stream.read(hole)
        if _ENDS_IN_A_RETURN.match(ahead):
            chunks = iter(lambda: stream.read(MEGABYTE), b"")
            return io.BufferedReader(_Piped(chunk.replace(b"\r", b"\n") for chunk in chunks))
        return stream

    def _rows(self) -> Iterator[bytes]:
        """One a line, each on the line where the document has it if that is still free."""
        line = 1
        for item in read_items(self.path, 64):
            yield b"\n" * (item.line - line)
            line = max(line, item.line)
            results = item.value.get("results") if isinstance(item.value, dict) else None
            rows = [item.value]
            if isinstance(results, list):
                listed = (one.get("items") or [] for one in results if isinstance(one, dict))
                rows = [row for items in listed for row in (items if isinstance(items, list) else [items])]
            for row in rows:
                yield json.dumps(row, ensure_ascii=False).encode(errors="replace") + b"\n"
                line += 1


def is_json_document(start: bytes) -> bool:
    return bool(_JSON_DOCUMENT.match(start))
