"""What every file reader yields."""

from typing import Any, NamedTuple

from headwater.gate.verdicts import UNDECODABLE, Violation
from headwater.model.errors import InvalidInput

MAX_RECORD_SIZE = 16_000_000


class Row(NamedTuple):
    number: int
    line: int | None
    """Where the record starts, in a text file."""
    record: Any
    fault: Violation | None = None
    """Why there is no record."""
    size: int = 0
    """In the file, where that is known."""


def unreadable(number: int, line: int | None, cause: str) -> Row:
    return Row(number, line, None, Violation(UNDECODABLE, "schema", None, cause))


def damaged(place: str, format: str, number: int) -> InvalidInput:
    return InvalidInput(
        f"{place} is not readable {format} from record {number:,} on. Copy or write it again."
    )
