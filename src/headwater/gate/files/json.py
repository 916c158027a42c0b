"""JSON Lines, and JSON files that hold an array of records or records in a row."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import TextIO

from headwater.gate.decoding.json import parse_json
from headwater.gate.files.rows import MAX_RECORD_SIZE, Row
from headwater.gate.verdicts import InvalidRecord
from headwater.model.errors import InvalidInput, TooLarge

_CHUNK = 1 << 16
_SPACE = re.compile(r"[\s\ufeff\x1a]*")
_AROUND = " \t\n\ufeff\x1a\x1e"


def lines_of(text: TextIO, place: str) -> Iterator[str]:
    for number in count(1):
        line = text.readline(MAX_RECORD_SIZE + 1)
        if len(line) > MAX_RECORD_SIZE:
            raise TooLarge(f"{place}:{number}: the line is over {MAX_RECORD_SIZE:,} characters. Split it.")
        if not line:
            return
        yield line


def json_lines(text: TextIO, place: str) -> Iterator[Row]:
    numbers = count(1)
    for line, content in enumerate(lines_of(text, place), 1):
        if content := content.strip(_AROUND):
            yield _row(next(numbers), line, content)


def json_values(text: TextIO, place: str) -> Iterator[Row]:
    """After a syntax error nothing can be told apart, so that ends the reading."""
    scanner, numbers = _Scanner(text, place), count(1)
    while scanner.peek():
        if not scanner.take("["):
            yield _row(next(numbers), *scanner.value())
            continue
        while not scanner.take("]"):
            yield _row(next(numbers), *scanner.value())
            if not scanner.take(",") and scanner.peek() != "]":
                raise scanner.error("a comma or a closing bracket is missing")


def _row(number: int, line: int, content: str) -> Row:
    try:
        return Row(number, line, parse_json(content), size=len(content))
    except InvalidRecord as error:
        return Row(number, line, None, error.violations[0])


class _Scanner:
    def __init__(self, text: TextIO, place: str) -> None:
        self._text, self._place = text, place
        self._buffer, self._at, self._line = "", 0, 1
        self._find_end = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode

    def peek(self) -> str:
        while True:
            space = _SPACE.match(self._buffer, self._at)
            self._advance(space.end() if space else self._at)
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def take(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> tuple[int, str]:
        self.peek()
        while True:
            try:
                _, end = self._find_end(self._buffer, self._at)
            except json.JSONDecodeError as error:
                # An error well before the buffer's end is not for want of more text.
                is_final = len(self._buffer) - error.pos > 16 and not error.msg.startswith("Unterminated")
                if is_final or not self._fill():
                    self._line += error.doc.count("\n", self._at, error.pos)
                    raise self.error(error.msg.removesuffix(" at").removesuffix(" starting")) from None
            except RecursionError:
                raise self.error("it is nested too deeply") from None
            else:
                # A number may go on in the next chunk.
                if len(self._buffer) - end > 2 or not self._fill():
                    found = self._line, self._buffer[self._at : end]
                    self._advance(end)
                    return found

    def error(self, cause: str) -> InvalidInput:
        return InvalidInput(f"{self._place}:{self._line}: this is not valid JSON: {cause}. Correct it.")

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> bool:
        held = len(self._buffer) - self._at
        if held > MAX_RECORD_SIZE:
            raise TooLarge(
                f"{self._place}:{self._line}: the record is over {MAX_RECORD_SIZE:,} characters. "
                "Make the file one array of records, or JSON Lines."
            )
        if more := self._text.read(max(_CHUNK, held)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
