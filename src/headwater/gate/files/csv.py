"""CSV as spreadsheets and people save it. The first row names the fields; `a.b` is a nested one."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice
from statistics import median_high
from typing import Any, NamedTuple, TextIO

from headwater.gate.files.cells import cell_reader
from headwater.gate.files.json import lines_of
from headwater.gate.files.rows import MAX_RECORD_SIZE, Row, unreadable
from headwater.model.errors import InvalidInput, TooLarge
from headwater.model.fields import Field
from headwater.model.text import counted

_DELIMITERS = ",;\t|"
_STATED = re.compile(r'"?sep=(.)"?\s*')
_MAX_PREAMBLE = 20
MAX_COLUMNS = 20_000


class _Column(NamedTuple):
    position: int
    parents: list[str]
    name: str
    read: Callable[[str], Any]
    nullable: bool


def csv_rows(text: TextIO, place: str, fields: Sequence[Field]) -> Iterator[Row]:
    lines = (line.strip("\ufeff\x1a") for line in lines_of(text, place))
    start = list(islice(lines, _MAX_PREAMBLE))
    known = {_loose(field.path): field for field in fields} | {field.path: field for field in fields}
    csv.field_size_limit(MAX_RECORD_SIZE)
    skipped, delimiter = _find_header(start, known)
    has_ended = False

    def until_the_end() -> Iterator[str]:
        nonlocal has_ended
        yield from chain(start[skipped:], lines)
        has_ended = True

    reader = csv.reader(until_the_end(), delimiter=delimiter, skipinitialspace=True)
    numbers, line = count(1), skipped + 1
    try:
        header = [name.strip() for name in next(reader, [])]
        columns = _columns(header, known, f"{place}:{line}", decimal_comma=delimiter != ",")
        line = skipped + reader.line_num + 1
        for cells in reader:
            # A strict reader would also refuse a space after a closing quote.
            if has_ended:
                raise csv.Error
            if any(map(str.strip, cells)):
                yield _row(next(numbers), line, cells, columns, len(header))
            line = skipped + reader.line_num + 1
    except csv.Error:
        raise InvalidInput(f"{place}:{line}: a quoted cell never ends. Close its quotes.") from None


def _loose(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _find_header(lines: list[str], known: dict[str, Field]) -> tuple[int, str]:
    """The line and delimiter that name the most fields, so that a title or comment above is passed over."""
    stated = _STATED.fullmatch(lines[0]) if lines else None

    def cells_at(position: int, delimiter: str) -> list[str]:
        return next(csv.reader([lines[position]], delimiter=delimiter, skipinitialspace=True))

    def fit(candidate: tuple[int, str]) -> tuple[int, int, int]:
        cells = cells_at(*candidate)
        # With no names to look for, the header is the first line that is more than half full.
        named = len({_loose(cell) for cell in cells} & known.keys())
        return named if known else 2 * sum(map(bool, cells)) > width, -candidate[0], len(cells)

    filled = [position for position, line in enumerate(lines) if line.strip()][bool(stated) :]
    delimiters = stated[1] if stated else _DELIMITERS
    width = max(median_high([len(cells_at(at, each)) for at in filled] or [0]) for each in delimiters)
    return max(((at, each) for at in filled for each in delimiters), key=fit, default=(len(lines), ","))


def _columns(header: list[str], known: dict[str, Field], place: str, *, decimal_comma: bool) -> list[_Column]:
    if len(header) > MAX_COLUMNS:
        raise TooLarge(
            f"{place}: the header has over {MAX_COLUMNS:,} columns. Check the file's line endings."
        )
    found = [
        (at, known.get(name) or known.get(_loose(name)) or Field(name))
        for at, name in enumerate(header)
        if name
    ]
    if header and known and not any(field.path in known for _, field in found):
        example = next(iter(known.values())).path
        raise InvalidInput(f"{place}: no column has an expected name. Add a header row with {example}.")
    columns: dict[str, _Column] = {}
    for position, field in found:
        if field.path in columns:
            raise InvalidInput(
                f"{place}: column {position + 1} repeats an earlier column's name. Rename one."
            )
        *parents, name = field.path.split(".") if field.path.partition(".")[0] in known else [field.path]
        read = cell_reader(field.type, decimal_comma=decimal_comma)
        columns[field.path] = _Column(position, parents, name, read, bool(field.nullable))
    return list(columns.values())


def _row(number: int, line: int, cells: list[str], columns: list[_Column], width: int) -> Row:
    if any(map(str.strip, cells[width:])):
        cause = f"The row has more than the header's {counted(width, 'cell')}. Quote those with a delimiter."
        return unreadable(number, line, cause)
    record: dict[str, Any] = {}
    for position, parents, name, read, nullable in columns:
        cell = cells[position] if position < len(cells) else ""
        if cell.strip() or (nullable and not parents):
            holder = record
            for parent in parents:
                if not isinstance(holder.get(parent), dict):
                    holder[parent] = {}
                holder = holder[parent]
            holder[name] = read(cell) if cell.strip() else None
    return Row(number, line, record, size=sum(map(len, cells)))
