"""Where in a schema's text a field is written, so that a finding about it gets a line."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import lru_cache

from headwater.schemas.base import Format

_NAMINGS: dict[Format, re.Pattern[str]] = {
    "AVRO": re.compile(r"""name["']?\s*+:\s*+["']?(\w+)"""),
    "JSON": re.compile(r""""([^"\n]*+)"\s*+:|'([^'\n]*+)'\s*+:|(?<![\w$-])([\w$-]++)\s*+:"""),
    "PROTOBUF": re.compile(r"\b(\w++)\s*+="),
}


def line_and_column(format: Format, text: str, path: str, from_line: int = 1) -> tuple[int, int] | None:
    """Of the first place that names each step of the path in turn. The text may be YAML around a schema."""
    offsets, line_starts = _index(format, text)
    start, found = line_starts[min(from_line, len(line_starts)) - 1], None
    for step in path.split("."):
        named = offsets.get(step)
        found = named[bisect_left(named, start) % len(named)] if named else None
        start = start if found is None else found + 1
    if found is None:
        return None
    line = bisect_right(line_starts, found)
    return line, found - line_starts[line - 1] + 1


@lru_cache(maxsize=4)
def _index(format: Format, text: str) -> tuple[dict[str, list[int]], list[int]]:
    offsets = defaultdict(list)
    for naming in _NAMINGS[format].finditer(text):
        offsets[naming[naming.lastindex or 0]].append(naming.start(naming.lastindex or 0))
    return offsets, [0, *(end.end() for end in re.finditer("\n", text))]
