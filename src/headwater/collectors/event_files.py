"""OpenLineage events in files: one a line, or JSON documents and arrays of them."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from headwater.config.files import MEGABYTE, unreadable
from headwater.model.errors import InvalidInput, TooLarge
from headwater.model.text import decode, encoding_of

MAX_DOCUMENT_MEGABYTES = 500
_MAX_BROKEN = 100
_DOCUMENT_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*\{|\{\r?\n\s+\")")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")


class Item(NamedTuple):
    line: int
    value: Any
    size: int
    problem: str | None = None


def plain_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_items(path: Path, max_event_megabytes: int) -> Iterator[Item]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if plain_suffix(path) in (".jsonl", ".ndjson") and not _starts_a_document(file):
                yield from _lines(path, file, max_event_megabytes)
            else:
                yield from _documents(path, file)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidInput(f"{path} is not a whole gzip file. Compress it again.") from None
    except UnicodeError:
        raise InvalidInput(f"{path} breaks off in the middle of a character. Save it as UTF-8.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def _starts_a_document(file: Any) -> bool:
    """An array, or an event printed over many lines, is often saved under a JSON Lines name."""
    return bool(_DOCUMENT_START.match(file.peek(100)))


def _lines(path: Path, file: Any, max_megabytes: int) -> Iterator[Item]:
    start = file.peek(4)[:4]
    if b"\0" in start and encoding_of(start) == "utf-8-sig":
        decode(start, str(path))
    text = io.TextIOWrapper(file, encoding_of(start), errors="surrogateescape")
    limit = max_megabytes * MEGABYTE
    for number, line in enumerate(iter(lambda: text.readline(limit), ""), start=1):
        if len(line) == limit and not line.endswith("\n"):
            _skip_rest_of_line(text)
            yield Item(number, None, 0, f"This line is longer than {max_megabytes} MB. Send smaller events.")
        elif line := line.strip().removeprefix("\ufeff"):
            yield _line_item(number, line)


def _skip_rest_of_line(text: IO[str]) -> None:
    while (rest := text.readline(MEGABYTE)) and not rest.endswith("\n"):
        pass


def _line_item(number: int, line: str) -> Item:
    try:
        return Item(number, msgspec.json.decode(line), len(line))
    except UnicodeError:
        return Item(number, None, 0, "This line is not UTF-8 text. Save the file as UTF-8.")
    except RecursionError:
        return Item(number, None, 0, "This line is nested too deep. Flatten the event.")
    except msgspec.DecodeError as error:
        return Item(number, None, 0, f"This line is not JSON ({error}). Put one whole event on each line.")


def _whole(path: Path, file: IO[bytes]) -> bytes:
    limit, held = MAX_DOCUMENT_MEGABYTES * MEGABYTE, io.BytesIO()
    is_too_large = path.stat().st_size > limit
    while not is_too_large and (piece := file.read(MEGABYTE)):
        is_too_large = held.tell() + len(piece) > limit
        held.write(piece)
    if is_too_large:
        raise TooLarge(f"{path} is larger than {MAX_DOCUMENT_MEGABYTES} MB. Use .jsonl, which has no limit.")
    return held.getvalue()


def _documents(path: Path, file: Any) -> Iterator[Item]:
    text, decoder = decode(_whole(path, file), str(path)), json.JSONDecoder()
    line, counted_to, end, broken = 1, 0, 0, 0
    while (start := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted_to = line + text.count("\n", counted_to, start), start
        try:
            value, end = decoder.raw_decode(text, start)
            yield Item(line, value, end - start)
        except (ValueError, RecursionError) as error:
            cause = (
                f"{error.msg} on line {error.lineno}"
                if isinstance(error, json.JSONDecodeError)
                else "too deep or large"
            )
            yield Item(line, None, 0, f"This is not valid JSON: {cause}. Correct it and ingest again.")
            end = _next_event(text, start)
            # Placing each fault costs a pass over the text before it.
            if (broken := broken + 1) == _MAX_BROKEN:
                raise InvalidInput(
                    f"{path} has {_MAX_BROKEN} values that are not valid JSON, so it was read only to line "
                    f"{line}. Correct them and ingest again."
                ) from None


def _next_event(text: str, broken: int) -> int:
    """Where the next value at the same indentation starts."""
    indentation = text[text.rfind("\n", 0, broken) + 1 : broken]
    following = text.find(f"\n{' ' * len(indentation) if indentation.strip() else indentation}{{", broken)
    return len(text) if following < 0 else following
