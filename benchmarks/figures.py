"""What a benchmark's `run(scale)` yields, and how it is kept until the table is printed."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from benchmarks.fixtures import cache_folder


class Target(Struct, frozen=True):
    side: Literal["at least", "under"]
    limit: float
    of_ratio: bool = False

    def is_met_by(self, value: float) -> bool:
        return value >= self.limit if self.side == "at least" else value < self.limit


FLAT = Target("under", 1.25, of_ratio=True)


class Figure(Struct, frozen=True):
    what: str
    size: str
    value: float
    unit: str
    baseline: tuple[str, float] | None = None
    """Its name, and its figure in the same unit."""
    targets: tuple[Target, ...] = ()
    flat: bool = False
    """It should not grow with the data, so its baseline is the same figure at the smallest size."""


class Result(Struct):
    """Of one benchmark at one scale."""

    name: str
    scale: float
    figures: list[Figure] = []
    problem: str | None = "not run"
    machine: str = ""
    seconds: float = 0

    @classmethod
    def saved(cls, name: str, scale: float) -> "Result":
        blank = cls(name, scale)
        return msgspec.json.decode(blank.file.read_bytes(), type=cls) if blank.file.exists() else blank

    @property
    def file(self) -> Path:
        return cache_folder() / "results" / f"{self.name}-{self.scale:g}.json"

    def save(self) -> None:
        self.file.parent.mkdir(exist_ok=True)
        (draft := self.file.with_suffix(".draft")).write_bytes(msgspec.json.encode(self))
        draft.replace(self.file)
