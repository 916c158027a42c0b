"""A dataset that is a file, or a folder of files."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote

from headwater.model.text import counted
from headwater.privacy.erasers.base import (
    EraserDescription,
    Inspection,
    Journal,
    Remainder,
    Unsupported,
    named_elsewhere,
)
from headwater.privacy.erasers.lake.datafile import DataFile, Holding, Unreadable, is_about, partition_of
from headwater.privacy.erasers.lake.folder import DRAFT, Folder, Stored
from headwater.privacy.erasers.lake.parquet import ParquetFile
from headwater.privacy.erasers.lake.textfiles import CsvFile, JsonLinesFile
from headwater.privacy.erasers.matching import Erasure, Match, Row, fields_of, plain_name

_FORMATS: dict[str, type[DataFile]] = {
    **dict.fromkeys(("parquet", "pq", "parq"), ParquetFile),
    **dict.fromkeys(("csv", "tsv", "psv"), CsvFile),
    **dict.fromkeys(("jsonl", "ndjson", "json"), JsonLinesFile),
}
_BOOKKEEPING = re.compile(r"_SUCCESS|_(started|committed)_\d+|\.DS_Store|.*\.crc")
_OTHER_TABLE_FORMATS = re.compile(
    r"(^|/)(\.hoodie/|metadata/[^/]*metadata\.json|_spark_metadata/|_delta_log/)"
)
_LISTED = 5


def data_file(folder: Folder, stored: Stored, partition: Mapping[str, str | None] | None = None) -> DataFile:
    if stored.is_link:
        raise Unreadable("is a link, which may lead anywhere")
    suffix = stored.name.lower().removesuffix(DRAFT).removesuffix(".gz").rpartition(".")[2]
    # Hive and Athena write Parquet without a suffix.
    kind = _FORMATS.get(suffix, ParquetFile if "." not in stored.name else None)
    if kind is None:
        raise Unreadable("is not Parquet, CSV or JSON Lines")
    return kind(folder, stored, partition)


def is_data(stored: Stored) -> bool:
    return stored.size > 0 and not _BOOKKEEPING.fullmatch(stored.name)


def path_names(path: str, erasure: Erasure) -> bool:
    """Whether a file's or folder's path gives the person away. Writers encode it once or twice."""
    partition = partition_of(f"{path}/")
    is_theirs = any(is_about(partition, change.match) for change in erasure.changes if change.blank is None)
    return is_theirs or erasure.is_named_in(re.sub(r"\.(csv|parquet|jsonl?)\b", " ", unquote(unquote(path))))


@dataclass
class Survey:
    """Adds up what the files of one dataset hold. No path is kept: a path may name a person."""

    erasure: Erasure
    returned: int = 0
    named_in: set[str] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)
    remains: list[Remainder] = field(default_factory=list)

    def add_live(
        self, folder: Folder, stored: Stored, partition: Mapping[str, str | None] | None = None
    ) -> None:
        try:
            file = data_file(folder, stored, partition)
            holding = file.holding(self.erasure)
            if holding.due:
                # Damage in another column is why a rewrite would have left them.
                deque(file.rows(self.erasure.match, None), 0)
            if partition is None and not _has_a_key(file, self.erasure.match):
                raise Unreadable("has none of the columns that identify a person")
        except Unreadable as why:
            self.unread.append(str(why))
            return
        self.returned += holding.due
        if holding.is_hidden:
            self.remains.append(Remainder("The dictionary of a categorical column holds the person."))
        self.named_in |= set() if holding.due else set(holding.named_in)

    def inspection(self, folder: Folder) -> Inspection:
        if self.named_in:
            self.remains.append(named_elsewhere(sorted(self.named_in)))
        reasons = sorted(set(self.unread))[:_LISTED]
        unread = tuple(f"{counted(self.unread.count(why), 'file')} that {why}." for why in reasons)
        return Inspection(
            self.returned, tuple(dict.fromkeys(self.remains)), unread, folder.hidden, not unread
        )


def _has_a_key(file: DataFile, match: Match) -> bool:
    own = set(map(plain_name, file.paths()))
    known = own | set(map(plain_name, file.partition))
    return not own or not match or any(plain_name(path) in known for path in fields_of(match))


def holding_of(folder: Folder, stored: Stored, erasure: Erasure) -> Holding:
    """Of a file that no query reads. One that cannot be decoded is searched as bytes."""
    if stored.is_marker or stored.is_link or not is_data(stored):
        return Holding()
    try:
        return data_file(folder, stored).holding(erasure)
    except Unreadable:
        return Holding(named_in=["its bytes"] * erasure.is_named_in(folder.read(stored).decode("latin-1")))
    except FileNotFoundError:
        return Holding()


class Files:
    def __init__(self, folder: Folder, location: str, listing: list[Stored]) -> None:
        self.folder, self.location, self.listing = folder, location, listing

    def live_files(self) -> list[Stored]:
        return [
            one
            for one in self.listing
            if one.version is None and is_data(one) and not one.path.endswith(DRAFT)
        ]

    def has_its_own_log(self) -> bool:
        return any(_OTHER_TABLE_FORMATS.search(stored.path) for stored in self.listing)

    def describe(self) -> EraserDescription:
        if self.has_its_own_log():
            raise Unsupported(
                "It holds a table with a log of its own, which rewriting its files would break."
            )
        paths: dict[str, str] = {}
        for stored in self.live_files():
            with suppress(Unreadable):
                file = data_file(self.folder, stored)
                paths |= {plain_name(path): path for path in (*file.paths(), *file.partition)}
        return EraserDescription(fields=paths or None)

    def rows(self, match: Match | None, fields: Sequence[str] | None) -> Iterator[Row]:
        for stored in self.live_files():
            # `inspect` owns up to what is passed over here.
            with suppress(Unreadable):
                yield from data_file(self.folder, stored).rows(match, fields)

    def erase(self, erasure: Erasure) -> None:
        for stored in self.live_files():
            with suppress(Unreadable):
                file = data_file(self.folder, stored)
                if file.count_due(erasure) or file.hides(erasure):
                    file.rewrite(erasure)

    def purge(self, erasure: Erasure, journal: Journal) -> None:
        for stored in self.live_files():
            with suppress(Unreadable):
                if path_names(stored.path, erasure):
                    self._remove_if_empty(stored)
        # Removing a file from a versioned bucket has just made one more old version.
        self.listing = self.folder.listing(self.location)
        for stored in self._leftovers(erasure):
            self.folder.remove(stored)
        self.remove_empty_folders(erasure)

    def _remove_if_empty(self, stored: Stored) -> None:
        if next(data_file(self.folder, stored).rows(None, ()), None) is None:
            self.folder.remove(stored)

    def remove_empty_folders(self, erasure: Erasure) -> None:
        for path in self.folder.empty_folders(self.location):
            if path_names(path, erasure):
                self.folder.remove_folder(path)

    def _leftovers(self, erasure: Erasure) -> list[Stored]:
        """Old versions, and drafts that a crash left behind."""
        return [
            stored
            for stored in self.listing
            if stored.path.endswith(DRAFT)
            or (
                stored.version
                and (path_names(stored.path, erasure) or holding_of(self.folder, stored, erasure))
            )
        ]

    def inspect(self, erasure: Erasure) -> Inspection:
        survey = Survey(erasure)
        for stored in self.live_files():
            survey.add_live(self.folder, stored)
        if self._leftovers(erasure):
            survey.remains.append(Remainder("Older versions of its files hold the person."))
        self.check_names(survey)
        return survey.inspection(self.folder)

    def check_names(self, survey: Survey) -> None:
        paths = (*(one.path for one in self.listing), *self.folder.empty_folders(self.location))
        if any(path_names(path, survey.erasure) for path in paths):
            survey.remains.append(Remainder("The name of a file or a folder holds the person."))

    def restore(self, journal: Journal) -> None:
        journal.clear()
