"""Opens a file of records, whichever kind it is."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from headwater.gate.decoding.json import parse_json
from headwater.gate.files.csv import csv_rows
from headwater.gate.files.json import json_lines, json_values
from headwater.gate.files.rows import Row
from headwater.gate.verdicts import InvalidRecord
from headwater.model.errors import InvalidInput
from headwater.model.fields import Field
from headwater.model.text import encoding_of

Kind = Literal["jsonl", "json", "csv", "avro", "parquet"]

_SNIFFED = 1 << 16
_MAGIC: dict[bytes, Kind] = {b"Obj\x01": "avro", b"PAR1": "parquet"}
_WINDOWS_FALLBACK = "headwater-windows-1252"

# A spreadsheet's first accented letter may come after any number of rows.
codecs.register_error(
    _WINDOWS_FALLBACK,
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[union-attr]
)


class Records:
    def __init__(self, file: Any, place: str, fields: Sequence[Field]) -> None:
        self.place, self._raw, self._fields = place, file, fields
        self._size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        self._file: Any = (
            io.BufferedReader(gzip.GzipFile(fileobj=file), _SNIFFED)
            if file.peek(2)[:2] == b"\x1f\x8b"
            else file
        )
        self.kind: Kind = "jsonl"
        """Known once reading has begun."""

    @property
    def share_read(self) -> float | None:
        return self._raw.tell() / self._size if self._size and not self._raw.closed else None

    def __iter__(self) -> Iterator[Row]:
        try:
            yield from self._rows()
        except (OSError, EOFError, zlib.error, UnicodeError):
            raise InvalidInput(f"{self.place} is damaged or cut short. Copy or write it again.") from None

    def close(self) -> None:
        self._raw.close()

    def _rows(self) -> Iterator[Row]:
        start = self._file.peek(_SNIFFED)
        if start[:4] in _MAGIC:
            from headwater.gate.files.avro import avro_rows
            from headwater.gate.files.parquet import parquet_rows

            self.kind = _MAGIC[start[:4]]
            if self.kind == "parquet" and not self._size:
                raise InvalidInput("Parquet cannot be read from a pipe. Name the file.")
            return (avro_rows if self.kind == "avro" else parquet_rows)(self._file, self.place)
        encoding = encoding_of(start)
        self.kind = self._text_kind(start.decode(encoding, "replace"))
        errors = _WINDOWS_FALLBACK if self.kind == "csv" else "surrogateescape"
        text = io.TextIOWrapper(self._file, encoding, errors if encoding == "utf-8-sig" else "strict")
        if self.kind == "csv":
            return csv_rows(text, self.place, self._fields)
        return (json_lines if self.kind == "jsonl" else json_values)(text, self.place)

    def _text_kind(self, start: str) -> Kind:
        suffix = Path(self.place.lower().removesuffix(".gz")).suffix
        if start.startswith("PK\x03\x04"):
            raise InvalidInput(f"{self.place} is a workbook or an archive. Save the records as CSV.")
        if "\0" in start[:1000] or suffix in (".avro", ".parquet"):
            raise InvalidInput(
                f"{self.place} is not JSON, CSV, an Avro container or Parquet. Save text as UTF-8."
            )
        first, _, rest = start.lstrip("\ufeff \t\r\n").replace("\r", "\n").partition("\n")
        is_lines = suffix in (".jsonl", ".ndjson")
        if suffix in (".csv", ".tsv") or not (is_lines or suffix == ".json" or first.startswith(("{", "["))):
            return "csv"
        if first.strip() in ("[", "{") or first.startswith("[{"):
            return "json"
        try:
            return "jsonl" if is_lines or (rest and isinstance(parse_json(first), dict)) else "json"
        except InvalidRecord:
            return "json"


def open_records(path: Path, fields: Sequence[Field] = ()) -> Records:
    """`-` is standard input. `fields` give a CSV file's cells their types."""
    try:
        if str(path) == "-":
            return Records(open(sys.stdin.fileno(), "rb", _SNIFFED, closefd=False), "standard input", fields)
        return Records(path.open("rb", _SNIFFED), str(path), fields)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}. Check the path.") from None
