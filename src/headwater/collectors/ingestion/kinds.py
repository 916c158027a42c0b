"""Which files are worth opening, and what kind of thing each holds."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from headwater.collectors import copybooks
from headwater.collectors.event_files import plain_suffix
from headwater.config.files import SQL_SUFFIXES, unreadable
from headwater.model.errors import InvalidInput

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_SUFFIXES = SQL_SUFFIXES + JSON_SUFFIXES + copybooks.SUFFIXES
_LOG_NAME = re.compile(r"\.(csv|tsv|log|txt|out|jsonl?)([-._]\d[\d_.T-]*)?(\.gz)?$", re.IGNORECASE)
_FLINK = re.compile(r"'connector(\.type)?'\s*=\s*'|\b(EXECUTE|BEGIN)\s+STATEMENT\s+SET\b", re.IGNORECASE)
_EVENT_KEYS = {"eventTime", "eventType", "run", "job", "dataset"}


@dataclass
class Found:
    files: dict[Path, bool] = field(default_factory=dict)
    """Each with whether it was asked for, and not only met in a folder."""
    skipped: int = 0
    closed: dict[Path, InvalidInput] = field(default_factory=dict)
    """Folders that cannot be listed."""


def files_in(paths: Iterable[Path]) -> Found:
    found = Found()
    for path in paths:
        if not path.exists():
            raise InvalidInput(f"{path} does not exist. Check the path.")
        if path.is_dir():
            _walk(path, found)
        else:
            found.files[path] = True
    return found


def _walk(top: Path, found: Found) -> None:
    def note(error: OSError) -> None:
        found.closed[Path(error.filename)] = unreadable(Path(error.filename), error)

    for folder, subfolders, names in os.walk(top, onerror=note):
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "node_modules")
        # The .sql files of a dbt project are templates, and its manifest has them compiled.
        if "dbt_project.yml" in names or {"manifest.json", "run_results.json"} <= set(names):
            subfolders.clear()
            found.files[Path(folder, "target" if "dbt_project.yml" in names else "", "manifest.json")] = True
            continue
        for file in (Path(folder, name) for name in sorted(names) if name[0] != "."):
            if plain_suffix(file) in _SUFFIXES or _LOG_NAME.search(file.name):
                found.files.setdefault(file, False)
            else:
                found.skipped += 1


def is_sql(path: Path) -> bool:
    if (suffix := plain_suffix(path)) in SQL_SUFFIXES + JSON_SUFFIXES or not path.is_file():
        return suffix in SQL_SUFFIXES
    with path.open("rb") as file:
        return file.read(1000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] not in (b"{", b"[")


def is_flink(sql: str) -> bool:
    return bool(_FLINK.search(sql))


def is_event(value: Any) -> bool:
    return isinstance(value, dict) and not _EVENT_KEYS.isdisjoint(value)


def dbt_artifact(value: Any) -> str | None:
    """Such as `manifest` or `catalog`."""
    metadata = value.get("metadata") if isinstance(value, dict) else None
    version = metadata.get("dbt_schema_version") if isinstance(metadata, dict) else None
    return Path(version).parent.name if isinstance(version, str) else None
