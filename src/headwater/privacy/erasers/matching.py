"""Which rows are meant."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from headwater.gate.values import as_float, instant_of, is_number
from headwater.privacy.erasers.needles import FEW, alternation, has_any
from headwater.signatures.identifiers import ERASED, Fold, as_text, folded

LEAST_MILLISECONDS = 10**11
"""A smaller number is seconds, or a date like 20260101. As milliseconds, every row would have expired."""
Row = Mapping[str, Any]
"""By field path. A field inside an array gives a list."""


def cells_of(value: Any) -> list[Any]:
    """The values in one field of a row, without nulls."""
    if isinstance(value, list | tuple):
        return [cell for item in value for cell in cells_of(item)]
    return [] if value is None else [value]


def picked(record: Any, path: str) -> Any:
    """The value of a field of a nested record, whatever the letter case of its keys."""
    if isinstance(record, list):
        return [picked(item, path) for item in record]
    if not isinstance(record, dict):
        return None
    if (key := key_in(record, path)) is not None:
        return record[key]
    root, dot, rest = path.partition(".")
    return picked(record[key], rest) if dot and (key := key_in(record, root)) is not None else None


def key_in(keys: Collection[Any], name: str) -> Any:
    if name in keys:
        return name
    return next((key for key in keys if isinstance(key, str) and plain_name(key) == plain_name(name)), None)


def plain_name(name: str) -> str:
    """A spreadsheet's heading `Customer ID` is the column `customer_id`."""
    return name.lower().replace(" ", "_")


def row_of(record: Any, fields: Sequence[str] | None) -> Row:
    if fields is None:
        return record if isinstance(record, dict) else {"value": record}
    return {path: picked(record, path) for path in fields}


def is_blank(value: Any) -> bool:
    """Null, or what stands in for it where a column cannot be null."""
    if isinstance(value, dict):
        return all(map(is_blank, value.values()))
    return all(
        not cell
        or instant_of(cell) == 0
        or (isinstance(cell, str) and ERASED.startswith(cell[: len(ERASED)]))
        for cell in cells_of(value)
    )


@dataclass(frozen=True)
class Among:
    """The field, folded, is one of the values."""

    field: str
    fold: Fold
    values: frozenset[str]

    def __repr__(self) -> str:
        return f"<{self.field} among {len(self.values)} values>"

    def holds(self, value: Any) -> bool:
        return any(folded(self.fold, as_text(cell)) in self.values for cell in cells_of(value))


@dataclass(frozen=True)
class Before:
    """The field is an earlier time. A bare number counts milliseconds."""

    field: str
    instant: int

    def holds(self, value: Any) -> bool:
        instants = map(_instant_of, cells_of(value))
        return any(instant is not None and instant < self.instant for instant in instants)


def _instant_of(cell: Any) -> int | None:
    if isinstance(cell, str) and cell.isdecimal():
        cell = int(cell[:30])
    return None if is_number(cell) and not as_float(cell) >= LEAST_MILLISECONDS else instant_of(cell)


Condition = Among | Before
Match = tuple[Condition, ...]
"""A row matches if any of them holds."""


def matches(match: Match, row: Row) -> bool:
    return any(condition.holds(row.get(condition.field)) for condition in match)


def fields_of(match: Match) -> list[str]:
    return list(dict.fromkeys(condition.field for condition in match))


@dataclass(frozen=True)
class Change:
    match: Match
    blank: tuple[str, ...] | None = None
    """The fields to empty. None deletes the row."""

    def is_due(self, row: Row) -> bool:
        if not matches(self.match, row):
            return False
        return self.blank is None or not all(is_blank(row.get(name)) for name in self.blank)


@dataclass(frozen=True)
class Erasure:
    """What is to go from one dataset."""

    changes: tuple[Change, ...]
    needles: frozenset[str] = field(default=frozenset(), repr=False)
    """Values in lower case that are distinctive enough to look for anywhere: in free text, logs and bytes."""
    truncate: bool = False
    """Whether other people's older records may go too, where nothing else removes the person's."""
    neighbours: frozenset[str] = frozenset()
    """Where the plan's other datasets on this connection are."""

    @cached_property
    def match(self) -> Match:
        return tuple(condition for change in self.changes for condition in change.match)

    @cached_property
    def fields(self) -> list[str]:
        blanked = (name for change in self.changes for name in change.blank or ())
        return list(dict.fromkeys((*fields_of(self.match), *blanked)))

    def is_due(self, row: Row) -> bool:
        return any(change.is_due(row) for change in self.changes)

    @cached_property
    def pattern(self) -> str:
        """For text in lower case. It does not find ann@example.com in joann@example.com."""
        return rf"(?:^|[^0-9a-z._+-]){alternation(self.needles)}(?:$|[^0-9a-z.-]|\.$|\.[^0-9a-z])"

    def is_named_in(self, text: str) -> bool:
        lowered = text.lower()
        may_be = len(self.needles) > FEW or has_any(lowered, self.needles)
        return may_be and bool(re.search(self.pattern, lowered))
