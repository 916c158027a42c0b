"""What a Delta log says about files, and what it gives away about a person.

A file's statistics hold its lowest and highest value of each column. They are optional, so they are blanked
where they stand. Removing log entries would cost everybody's history, and can lose a slow writer's commit.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from headwater.privacy.erasers.base import Unsupported
from headwater.privacy.erasers.lake.columns import records_of
from headwater.privacy.erasers.lake.datafile import is_about
from headwater.privacy.erasers.lake.folder import Folder, Stored
from headwater.privacy.erasers.matching import Erasure, fields_of, matches, row_of
from headwater.privacy.erasers.needles import has_any

LOG = "_delta_log/"
FILE_ACTIONS = ("add", "remove", "cdc")
WITHHELD = "withheld"
SALT_PREFIX = "headwater-salt-"
_SHORTEST_STATISTIC = 32
"""Writers cut long text in statistics to 32 or 64 characters."""

CHECKSUM = re.compile(r"\d{20}\.crc")
_BATCH = 8192
Action = dict[str, Any]


class _Entry(msgspec.Struct, rename="camel"):
    path: str
    stats: str | None = None
    partition_values: dict[str, str | None] | None = None


class _Shape(msgspec.Struct):
    """What is relied on in an action. `commitInfo` may be any JSON."""

    add: _Entry | None = None
    remove: _Entry | None = None
    cdc: _Entry | None = None
    sidecar: _Entry | None = None


def actions_in(folder: Folder, stored: Stored) -> Iterator[Action]:
    with suppress(FileNotFoundError):
        try:
            for action in _actions_in(folder, stored):
                msgspec.convert(action, _Shape)
                yield action
        except (ValueError, RecursionError, pa.ArrowException):
            raise Unsupported(f"{stored.name} in its log is damaged. Repair the table.") from None


def _actions_in(folder: Folder, stored: Stored) -> Iterator[Action]:
    if stored.name.endswith(".json"):
        yield from map(json.loads, filter(bytes.strip, folder.read(stored).splitlines()))
    elif CHECKSUM.fullmatch(stored.name):
        # A checksum is optional, and may list every live file with its statistics.
        with suppress(ValueError, AttributeError, TypeError):
            yield from ({"add": entry} for entry in json.loads(folder.read(stored)).get("allFiles") or ())
    elif stored.name.endswith(".parquet"):
        with folder.open(stored) as source:
            file = pq.ParquetFile(source)
            names = [name for name in (*FILE_ACTIONS, "sidecar") if name in file.schema_arrow.names]
            for batch in file.iter_batches(_BATCH, columns=names):
                yield from records_of(pa.Table.from_batches([batch]))


def sidecars_of(folder: Folder, checkpoint: Stored) -> set[str]:
    """The names of the files in which a checkpoint of the second kind keeps its actions."""
    entries = filter(None, (action.get("sidecar") for action in actions_in(folder, checkpoint)))
    return {path_in(entry).rpartition("/")[2] for entry in entries}


def _statistics(stated: Any) -> dict[str, Any]:
    """Readers pass over statistics that they cannot parse."""
    try:
        statistics = json.loads(stated) if isinstance(stated, str) else stated
    except (ValueError, RecursionError):
        return {}
    return statistics if isinstance(statistics, dict) else {}


def files_in(action: Action) -> Iterator[Action]:
    return (action[kind] for kind in FILE_ACTIONS if action.get(kind))


def path_in(entry: Action) -> str:
    return unquote(entry["path"])


@dataclass(frozen=True)
class Traces:
    erasure: Erasure
    live: Collection[str]
    going: Collection[str] = ()
    """Retired files that are about to be removed."""

    def in_statistics(self, entry: Action) -> bool:
        stated = entry.get("stats") or entry.get("stats_parsed")
        if not stated or path_in(entry) in self.live:
            return False
        if path_in(entry) in self.going:
            return True
        statistics = _statistics(stated)
        fields = fields_of(self.erasure.match)
        ends = [statistics.get(end) for end in ("minValues", "maxValues")]
        return self._names(str(stated)) or any(
            matches(self.erasure.match, row_of(end, fields)) for end in ends
        )

    def in_commit(self, action: Action) -> bool:
        return "commitInfo" in action and self._withheld(action["commitInfo"]) != action["commitInfo"]

    def _withheld(self, value: Any) -> Any:
        """A predicate, or a writer's note, that names the person."""
        if isinstance(value, dict):
            return {name: self._withheld(member) for name, member in value.items()}
        text = str(value) if isinstance(value, str | list) else ""
        return WITHHELD if SALT_PREFIX in text or self._names(text) else value

    def in_partition(self, entry: Action) -> bool:
        """It cannot be blanked: a reader that missed a file's removal would take the file for live."""
        return path_in(entry) not in self.live and is_about(
            entry.get("partitionValues") or {}, self.erasure.match
        )

    def can_be_blanked(self, action: Action) -> bool:
        return self.in_commit(action) or any(map(self.in_statistics, files_in(action)))

    def _names(self, text: str) -> bool:
        return self.erasure.is_named_in(text) or has_any(text.lower(), self._starts)

    @cached_property
    def _starts(self) -> frozenset[str]:
        return frozenset(
            n[:_SHORTEST_STATISTIC] for n in self.erasure.needles if len(n) > _SHORTEST_STATISTIC
        )

    def blank(self, folder: Folder, stored: Stored) -> None:
        lines = folder.read(stored).splitlines(keepends=True)
        blanked = [self._blanked(line) if line.strip() else line for line in lines]
        if blanked != lines:
            folder.replace(stored, partial(_write, b"".join(blanked)))

    def _blanked(self, line: bytes) -> bytes:
        action = json.loads(line)
        if not self.can_be_blanked(action):
            return line
        if self.in_commit(action):
            action["commitInfo"] = self._withheld(action["commitInfo"])
        for entry in filter(self.in_statistics, list(files_in(action))):
            count = _statistics(entry.get("stats")).get("numRecords")
            entry.pop("stats_parsed", None)
            entry["stats"] = (
                None if count is None else json.dumps({"numRecords": count}, separators=(",", ":"))
            )
        content = line.rstrip(b"\r\n")
        # Padded, for a reader that has already listed the file's size.
        written = json.dumps(action, separators=(",", ":"), ensure_ascii=False).encode(errors="replace")
        return written.ljust(len(content)) + line[len(content) :]


def _write(data: bytes, draft: Path) -> None:
    draft.write_bytes(data)
