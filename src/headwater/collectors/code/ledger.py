"""What one function did with records, and which fields that amounts to."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from headwater.collectors.code.values import Data, Source

PAYLOAD = "\0value"
ENVELOPE = frozenset(
    {"value", "key", "topic", "partition", "offset", "headers", "timestamp", "error", "timestamp_type"}
)
"""A Kafka message's members. Whether a parameter is a message shows only later, so they are marked."""

_RECORD_NAME = re.compile(
    r"(\w*_)?(event|evt|record|rec|row|msg|message|payload|body|data|doc|document|df|pdf|frame|batch)s?"
)


class Place(NamedTuple):
    file: str
    line: int


class Doubt(NamedTuple):
    data: Data
    reason: str
    if_record: bool
    """It would be harmless on a plain value, such as a number."""


@dataclass
class Reading:
    """What was read from one source."""

    source: Source
    fields: dict[str, Place] = field(default_factory=dict)
    unresolved: list[tuple[str, str, Place]] = field(default_factory=list)
    """The field within which it happened (empty for the record), why, and where."""
    is_record: bool = False


class Ledger:
    def __init__(self) -> None:
        self.touched: dict[Data, Place] = {}
        self.tested: dict[Data, Place] = {}
        """Right of `in`, where a key cannot be told from an element or a substring."""
        self.whole: set[Data] = set()
        self.doubts: dict[Doubt, Place] = {}
        self.keyed: set[Source] = set()
        self.messages: set[Source] = set()

    def readings(self, parameters: list[Source]) -> dict[Source, Reading]:
        """One for each parameter, and for each other source that was used."""
        self.messages |= {d.source for d in self.touched if d.path[0] == PAYLOAD and len(d.path) > 1}
        positioned = {d.source for d in self.touched if d.path[0] in ("\0offset", "\0partition")}
        self.messages |= {d.source for d in self.touched if d.path[0] == PAYLOAD} & positioned
        used = [data.source for data in (*self.touched, *self.tested, *(d.data for d in self.doubts))]
        sources = dict.fromkeys([*parameters, *(source for source in used if source.kind != "parameter")])
        found = {source: self._reading(source) for source in sources}
        for source in self._records_among(found):
            found[source].is_record = True
        return found

    def path_of(self, data: Data) -> str | None:
        """Empty for the whole record; None for what a message holds beside it."""
        path = data.path
        if path and path[0][:1] == "\0":
            if data.source in self.messages or data.source.kind == "consumer":
                return ".".join(path[1:]) if path[0] == PAYLOAD else None
            path = (path[0][1:], *path[1:])
        return ".".join(path)

    def _paths(self, source: Source, places: dict[Data, Place]) -> dict[str, Place]:
        own = ((self.path_of(data), place) for data, place in places.items() if data.source is source)
        return {path: place for path, place in reversed(list(own)) if path}

    def _reading(self, source: Source) -> Reading:
        touched = self._paths(source, self.touched)
        is_record = bool(touched) or source.kind != "parameter" or _is_named_so(source)
        is_record |= source in self.messages
        parents = _parents(touched) | ({""} if is_record else set())
        tested = self._paths(source, self.tested)
        touched = {p: place for p, place in tested.items() if p.rpartition(".")[0] in parents} | touched
        whole = {self.path_of(data) for data in self.whole if data.source is source}
        passed_through = _parents(touched) - whole
        reading = Reading(source, {p: touched[p] for p in sorted(touched) if p not in passed_through})
        for doubt, place in self.doubts.items():
            within = self.path_of(doubt.data) if doubt.data.source is source else None
            if within is not None and (not doubt.if_record or (is_record and not within)):
                reading.unresolved.append((within, doubt.reason, place))
        return reading

    def _records_among(self, found: dict[Source, Reading]) -> list[Source]:
        """A parameter may as well be a threshold, a lookup table or a client."""
        kinds = defaultdict(list)
        for source in found:
            kinds[source.kind].append(source)
        parameters, opened = kinds["parameter"], kinds["consumer"] + kinds["table"]
        named = [s for s in parameters if _is_named_so(s) or s.model or s in self.messages]
        read = [source for source in parameters if found[source].fields]
        main = [s for s in named if s in read] or named or read[:1] or parameters[: 0 if opened else 1]
        by_attribute = not any(source in self.keyed for source in main)
        records = opened + named + main + [s for s in read if s in self.keyed or by_attribute]
        has_fields = any(found[source].fields for source in records)
        return records if has_fields else records + kinds["decoded"]


def _is_named_so(source: Source) -> bool:
    return bool(_RECORD_NAME.fullmatch(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", source.name).lower()))


def _parents(paths: dict[str, Place]) -> set[str]:
    return {path[: dot.start()] for path in paths for dot in re.finditer(r"\.", path)}
