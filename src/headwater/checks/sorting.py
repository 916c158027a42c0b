"""Which of the paths given to `check` are contracts, and which are schemas or DDL that stand alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from headwater.config.files import SQL_SUFFIXES
from headwater.contracts.formats.files import files_under
from headwater.contracts.loading import Loaded, is_contract_file
from headwater.contracts.model import Bundle
from headwater.contracts.reading import read_with_policy


@dataclass(frozen=True)
class Sorted:
    paths: Sequence[Path]
    loaded: Loaded | None
    """None if there is no contract, policy or organisation among them."""
    others: Sequence[Path]


def sort_out(paths: Sequence[Path]) -> Sorted:
    if not any(path.is_dir() or _is_document(path) for path in paths):
        return Sorted(paths, None, paths)
    loaded = read_with_policy([path for path in paths if path.is_dir() or not _is_sql(path)])
    refused = (Path(finding.file or "") for finding in loaded.findings if finding.severity == "error")
    if loaded.bundle == Bundle(policy=loaded.bundle.policy) and not (
        any(map(_is_document, paths)) or any(map(_is_document, refused))
    ):
        return Sorted(paths, None, paths)
    inside = (
        file for path in paths for file in (files_under(path, SQL_SUFFIXES) if path.is_dir() else [path])
    )
    others = [*(Path(bare.source.file) for bare in loaded.schemas), *filter(_is_sql, inside)]
    return Sorted(paths, loaded, others)


def _is_document(path: Path) -> bool:
    return not path.is_dir() and (path.suffix.lower() in (".yaml", ".yml") or is_contract_file(path))


def _is_sql(path: Path) -> bool:
    return path.suffix.lower() in SQL_SUFFIXES
