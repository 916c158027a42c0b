"""CSV and JSON Lines, as a stream. Every byte of another person's row is written back as it was read."""

import codecs
import csv
import gzip
import io
import json
import re
import zlib
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from headwater.gate.files.rows import MAX_RECORD_SIZE
from headwater.gate.values import MAX_DEPTH
from headwater.privacy.erasers.lake.datafile import DataFile, Unreadable
from headwater.privacy.erasers.matching import (
    Erasure,
    Match,
    Row,
    fields_of,
    key_in,
    matches,
    plain_name,
    row_of,
)

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_BOM = "\ufeff"
_BUFFER = 1 << 20
_SAMPLE = 50
_SEPARATORS = ",;\t|"
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_AS_TEXT = re.compile(r"=\"(.*)\"|'(\d+)")
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0{1,2}|(?![1-9]\d{0,2}\.000\Z)(\d+)\.0*")
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}(?:[,.' \xa0\u202f]\d{3})+(?=(?:[.,]0{1,2})?\Z)")


class Piece(NamedTuple):
    text: str
    record: Any = None
    """None for a heading, a title or an empty line."""
    doubtful: Sequence[str] = ()
    """What its cells would be if they were read otherwise."""


class TextFile(DataFile):
    _encoding, _mark = "utf-8", ""

    @property
    def _is_gzipped(self) -> bool:
        return self.stored.name.lower().endswith(".gz")

    def _lines(self) -> Iterator[str]:
        """Without the byte order mark. A byte that is not UTF-8 stands as a surrogate."""
        with self.folder.open(self.stored) as source:
            try:
                data: Any = io.BufferedReader(source, _BUFFER)
                data = gzip.GzipFile(fileobj=data) if self._is_gzipped else data
                self._encoding = next(
                    (name for mark, name in _MARKS if data.peek(4).startswith(mark)), "utf-8"
                )
                text = io.TextIOWrapper(data, self._encoding, self._errors, newline="")
                line = text.readline(MAX_RECORD_SIZE + 1)
                self._mark, line = _BOM * line.startswith(_BOM), line.removeprefix(_BOM)
                while line:
                    if len(line) >= MAX_RECORD_SIZE:
                        raise Unreadable(f"has a line of over {MAX_RECORD_SIZE:,} characters")
                    if "\0" in line:
                        raise Unreadable("is binary, or UTF-16 without a byte order mark")
                    yield line
                    line = text.readline(MAX_RECORD_SIZE + 1)
            except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError):
                raise Unreadable("is damaged or cut short") from None

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self._encoding == "utf-8" else "strict"

    @abstractmethod
    def _pieces(self) -> Iterator[Piece]: ...

    @abstractmethod
    def _blanked(self, piece: Piece, paths: Sequence[str]) -> str: ...

    def _records(self) -> Iterator[Any]:
        return ({**self.partition, **piece.record} for piece in self._pieces() if piece.record is not None)

    def rows(self, match: Match | None, fields: Sequence[str] | None) -> Iterator[Row]:
        tested = fields_of(match or ())
        for record in self._records():
            if match is None or matches(match, row_of(record, tested)):
                yield row_of(record, fields)

    def named_in(self, erasure: Erasure) -> list[str]:
        found, held, size = set[str](), list[str](), 0
        for piece in chain(self._pieces(), [Piece("")]):
            if piece.doubtful and any(condition.holds(piece.doubtful) for condition in erasure.match):
                found.add("a row or a number that can be read in two ways")
            held.append(piece.text)
            if (size := size + len(piece.text)) > _BUFFER or not piece.text:
                if erasure.is_named_in(_legible("".join(held))):
                    found.add("its text")
                held, size = [], 0
        return sorted(found)

    def rewrite(self, erasure: Erasure) -> None:
        def write(draft: Path) -> None:
            with gzip.open(draft, "wb", 6) if self._is_gzipped else draft.open("wb") as file:
                for number, piece in enumerate(self._pieces()):
                    text = self._mark * (not number) + self._changed(piece, erasure)
                    file.write(text.encode(self._encoding, self._errors))

        self.folder.replace(self.stored, write)

    def _changed(self, piece: Piece, erasure: Erasure) -> str:
        row = {} if piece.record is None else row_of({**self.partition, **piece.record}, erasure.fields)
        due = [change for change in erasure.changes if change.is_due(row)]
        if any(change.blank is None for change in due):
            return ""
        paths = [path for change in due for path in change.blank or ()]
        return self._blanked(piece, paths) if paths else piece.text


def _legible(text: str) -> str:
    """Bytes that are not UTF-8 are most likely Windows' code page."""
    if text.isascii():
        return text
    return _STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) & 255]).decode("cp1252", "replace"), text)


def _ending(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def _value_of(cell: str) -> str | None:
    """A key that went through a spreadsheet or a column of floats comes out as ="7001", '7001 or 7001.0."""
    cell = _legible(cell).strip().removesuffix("\x1a")
    if cell.endswith(('"', "0", ".")) or cell.startswith("'"):
        dressed = _AS_TEXT.fullmatch(cell) or _WHOLE_NUMBER.fullmatch(cell)
        cell = (dressed[1] or dressed[2]) if dressed else cell
    return cell or None


class Layout(NamedTuple):
    separator: str
    heading: int
    names: list[str]


class CsvFile(TextFile):
    _layout = Layout(",", 0, [])

    def paths(self) -> list[str]:
        with closing(self._lines()) as lines:  # type: ignore[type-var]
            return _layout_of(_sample_of(lines)).names

    def _pieces(self) -> Iterator[Piece]:
        lines, taken = self._lines(), list[str]()
        sample = _sample_of(lines)
        separator, heading, names = self._layout = _layout_of(sample)
        repeated = [name for name, count in Counter(names).items() if count > 1]

        def noted() -> Iterator[str]:
            size = 0
            for line in chain(sample, lines):
                if (size := len(line) + size * bool(taken)) > MAX_RECORD_SIZE:
                    raise Unreadable(f"has a row of over {MAX_RECORD_SIZE:,} characters, or a stray quote")
                taken.append(line)
                yield line

        reader = _reader(noted(), separator, strict=True)
        try:
            for at, cells in enumerate(reader):
                values = list(map(_value_of, cells))
                record: dict[str, Any] = dict(zip(names, values, strict=False))
                for name in repeated:
                    record[name] = [value for own, value in zip(names, values, strict=False) if own == name]
                is_row = at > heading and any(values)
                yield Piece("".join(taken), record if is_row else None, _doubtful(values, len(names)))
                taken.clear()
        except csv.Error:
            # After a stray quote, one row would swallow those that follow, and take them with it.
            raise Unreadable(f"has a stray quote at or before line {reader.line_num}") from None

    def _blanked(self, piece: Piece, paths: Sequence[str]) -> str:
        separator, _, names = self._layout
        cells = next(_reader(io.StringIO(piece.text, newline=""), separator))
        blanked = set(map(plain_name, paths))
        for at, name in enumerate(names[: len(cells)]):
            cells[at] = "" if plain_name(name) in blanked else cells[at]
        written = io.StringIO()
        csv.writer(written, delimiter=separator).writerow(cells)
        return written.getvalue().removesuffix("\r\n") + _ending(piece.text)


def _reader(lines: Any, separator: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(MAX_RECORD_SIZE)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _doubtful(values: list[str | None], width: int) -> list[str]:
    """A separator that was not quoted has moved the cells after it, and 7,001 may or may not be 7001."""
    cells = list(filter(None, values))
    grouped = [re.sub(r"\D", "", found[0]) for found in map(_GROUPED_NUMBER.match, cells) if found]
    grouped += [cell[:-4] for cell in cells if cell.endswith(".000")]
    return grouped + cells if any(values[width:]) else grouped


def _sample_of(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, 20 * _SAMPLE):
        sample.append(line)
        if (size := size + len(line)) > _BUFFER:
            break
    return sample


def _layout_of(sample: list[str]) -> Layout:
    """The separator that gives the most rows of one width, and the first full row of that width."""
    choices = []
    for separator in _SEPARATORS:
        try:
            rows = list(islice(_reader(sample, separator), _SAMPLE))
        except csv.Error:
            rows = []
        widths = Counter(len(row) for row in rows if any(row))
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        choices.append(((width > 1, count, width), separator, rows))
    (_, _, width), separator, rows = max(choices, key=lambda choice: choice[0])
    filled = [sum(bool(cell.strip()) for cell in row) if len(row) == width else 0 for row in rows]
    # A spreadsheet pads a title with empty cells, and an index column has no heading.
    at = next((at for at, count in enumerate(filled) if count >= min(2, width) and 2 * count >= width), 0)
    return Layout(separator, at, [_legible(cell).strip() for cell in rows[at]] if width else [])


class JsonLinesFile(TextFile):
    def paths(self) -> list[str]:
        return list({path: 0 for record in self._records() for path in _paths_in(record)})

    def _pieces(self) -> Iterator[Piece]:
        for number, line in enumerate(self._lines(), 1):
            content = _legible(line).strip(" \t\r\n\ufeff\x1a\x1e")
            try:
                record = json.loads(content) if content else None
            except (ValueError, RecursionError):
                record = False
            if not isinstance(record, dict | None):
                raise Unreadable(f"has no JSON object on line {number}")
            if line.count("{") + line.count("[") > MAX_DEPTH and _is_deeper(record, MAX_DEPTH):
                raise Unreadable(f"is nested too deeply on line {number}")
            yield Piece(line, record)

    def _blanked(self, piece: Piece, paths: Sequence[str]) -> str:
        for path in paths:
            _blank(piece.record, path)
        return json.dumps(piece.record, separators=(",", ":")) + _ending(piece.text)


def _is_deeper(value: Any, depth: int) -> bool:
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(not depth or _is_deeper(member, depth - 1) for member in members)


def _paths_in(value: Any, parent: str = "") -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _paths_in(item, parent)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield parent + key
            if isinstance(member, list | dict):
                yield from _paths_in(member, f"{parent}{key}.")


def _blank(value: Any, path: str) -> None:
    if isinstance(value, list):
        for item in value:
            _blank(item, path)
    elif isinstance(value, dict):
        root, dot, rest = path.partition(".")
        if (key := key_in(value, path)) is not None:
            value[key] = None
        elif dot and (key := key_in(value, root)) is not None:
            _blank(value[key], rest)
